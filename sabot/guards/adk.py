"""Guards in Google's ADK: a callback after the model."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from sabot.errors import UsageError
from sabot.guards.guard import Guard, adecide, require_guards
from sabot.guards.work import ToolUse, Work

__all__ = ["after_model", "tool_uses"]


def after_model(*guards: Guard) -> Callable[[Any, Any], Awaitable[None]]:
    """Return the guards as an agent's `after_model_callback`, which judges its final reply.

    A callback cannot ask the model again, so an objection raises `Blocked` at once.
    """
    require_guards(guards)
    if any(guard.needs == "seal" for guard in guards):
        raise UsageError(
            "A callback runs before the reply is handed on, so it has no seal to check. "
            "Use `sabot.guarding.after_step` with `intact()`."
        )

    async def sabot_guards(callback_context: Any, llm_response: Any) -> None:
        if llm_response.partial or any(part.function_call for part in _parts(llm_response)):
            return
        events = callback_context.session.events
        work = Work(
            _text(llm_response),
            tools=list(tool_uses(events)),
            context=[_text(event) for event in events if event.author == "user"],
            served=[llm_response.model_version],
            state=callback_context.state.to_dict(),
        )
        (await adecide(guards, work, retried=None)).enforce()

    return sabot_guards


def tool_uses(events: Sequence[Any]) -> Iterator[ToolUse]:
    """Read the tool calls among a session's events. A result with an `error` is a failure."""
    calls = {}
    for part in (part for event in events for part in _parts(event)):
        if call := part.function_call:
            calls[call.id] = call
        elif (answer := part.function_response) and (call := calls.get(answer.id)):
            result = answer.response or {}
            failed = bool(result.get("error") or result.get("isError"))
            # The framework wraps any result that is not a dict.
            result = result["result"] if list(result) == ["result"] else result
            if not call.name.startswith("adk_"):
                yield ToolUse(call.name, call.args or {}, result, failed)


def _parts(reply: Any) -> Sequence[Any]:
    return (reply.content and reply.content.parts) or ()


def _text(reply: Any) -> str:
    return "".join(part.text for part in _parts(reply) if part.text and not part.thought)
