"""Guards in Microsoft's Agent Framework: agent middleware."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from itertools import count
from typing import Any

from agent_framework import AgentContext, AgentMiddleware, Message, ResponseStream

from sabot.errors import UsageError
from sabot.guards.guard import Guard, adecide, require_guards
from sabot.guards.work import ToolUse, Work, parse_arguments

__all__ = ["GuardMiddleware", "tool_uses"]

_EARLIER = "sabot_guards_history"


class GuardMiddleware(AgentMiddleware):
    """Judges the agent's reply, and can send it back. A stream is held until it has passed."""

    def __init__(self, *guards: Guard) -> None:
        require_guards(guards)
        if needy := [guard.name for guard in guards if guard.needs]:
            raise UsageError(
                f"Agent middleware sees no seal and no model's name, which {needy[0]} needs. "
                "Use `sabot.guarding.after_step` for it."
            )
        self._guards = guards

    async def process(
        self, context: AgentContext, call_next: Callable[[], Awaitable[None]]
    ) -> None:
        # Earlier turns are sources too, and an approval splits one turn into two runs.
        state = context.session.state if context.session else {}
        history = [*map(Message.from_dict, state.get(_EARLIER, ())), *context.messages]
        objections: list[Any] = []
        for retried in count():
            await call_next()
            response = await _whole(context)
            history += response.messages
            work = _work(response, [m for m in history if m not in objections])
            is_paused = bool(response.user_input_requests)
            reason = not is_paused and (await adecide(self._guards, work, retried)).enforce()
            if not reason:
                break
            objections.append(Message("user", [reason]))
            history.append(objections[-1])
            context.messages = objections[-1:] if context.session else list(history)
        state[_EARLIER] = [m.to_dict() for m in history if m not in objections]


def tool_uses(messages: Sequence[Any]) -> Iterator[ToolUse]:
    """Read the tool calls among an agent's messages."""
    calls = {}
    for content in (content for message in messages for content in message.contents):
        if content.type == "function_call":
            calls[content.call_id] = content
        elif content.type == "function_result" and (call := calls.get(content.call_id)):
            arguments = parse_arguments(call.arguments)
            yield ToolUse(call.name, arguments, content.result, content.exception is not None)


async def _whole(context: AgentContext) -> Any:
    """Return the reply. A stream is read to its end, and replaced by one that repeats it."""
    stream = context.result
    if not isinstance(stream, ResponseStream):
        return stream
    updates = [update async for update in stream]
    response = await stream.get_final_response()

    async def again() -> AsyncIterator[Any]:
        for update in updates:
            yield update

    context.result = ResponseStream(again(), finalizer=lambda _updates: response)
    return response


def _work(response: Any, history: Sequence[Any]) -> Work:
    said = next((message.text for message in reversed(response.messages) if message.text), "")
    asked = [message.text for message in history if message.role in ("user", "system")]
    return Work(said, tools=list(tool_uses(history)), context=asked)
