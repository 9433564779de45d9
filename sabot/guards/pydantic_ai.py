"""Guards in Pydantic AI: an output validator."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from pydantic_ai import (
    ModelMessage,
    ModelResponse,
    ModelRetry,
    RetryPromptPart,
    RunContext,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from sabot.errors import UsageError
from sabot.guards.guard import Guard, adecide, require_guards
from sabot.guards.work import ToolUse, Work, parse_arguments

__all__ = ["tool_uses", "validator"]


def validator(*guards: Guard) -> Callable[[RunContext[Any], Any], Awaitable[Any]]:
    """Return the guards as a function for `agent.output_validator`.

    A retry needs both the guard's `retries` and the agent's own to allow it.
    """
    require_guards(guards)
    if any(guard.needs == "seal" for guard in guards):
        raise UsageError(
            "A validator runs before the output is handed on, so it has no seal to check. "
            "Use `sabot.guarding.after_step` with `intact()`."
        )

    async def sabot_guards(ctx: RunContext[Any], output: Any) -> Any:
        if ctx.partial_output:
            return output
        retried = None if ctx.last_attempt else ctx.retry
        if reason := (await adecide(guards, _work(ctx, output), retried)).enforce():
            raise ModelRetry(reason)
        return output

    vars(sabot_guards)["announces"] = True
    return sabot_guards


def tool_uses(messages: Sequence[ModelMessage]) -> Iterator[ToolUse]:
    """Read the tool calls among a run's messages."""
    calls: dict[str, ToolCallPart] = {}
    for part in (part for message in messages for part in message.parts):
        if isinstance(part, ToolCallPart):
            calls[part.tool_call_id] = part
        elif isinstance(part, ToolReturnPart | RetryPromptPart) and part.tool_call_id in calls:
            call = calls[part.tool_call_id]
            failed = getattr(part, "outcome", "retried") != "success"
            yield ToolUse(call.tool_name, parse_arguments(call.args), part.content, failed)


def _work(ctx: RunContext[Any], output: Any) -> Work:
    parts = [part for message in ctx.messages for part in message.parts]
    replies = [m for m in ctx.messages if isinstance(m, ModelResponse) and m.run_id == ctx.run_id]
    return Work(
        output,
        # A rejected output is a failed call too, of a tool that only carries the output.
        tools=[use for use in tool_uses(ctx.messages) if use.name != ctx.tool_name],
        context=[part.content for part in parts if isinstance(part, UserPromptPart)],
        served=[reply.model_name for reply in replies],
        state={"deps": ctx.deps},
    )
