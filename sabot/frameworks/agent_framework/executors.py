"""The user's own code in a workflow as steps: executors, and functions marked `@step`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from agent_framework import AgentExecutorRequest, AgentResponse, FunctionExecutor, Message
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from sabot.frameworks.agent_framework.messages import is_built_in, with_words, words_in
from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams
from sabot.runtime.step import Envelope, InterceptedStep
from sabot.values import as_text

Original = Callable[..., Any]
Sent = list[tuple[Original, Any]]
"""Each value that an executor hands on, after the function that delivers it."""


def install(seams: Seams) -> None:
    seams.require("agent_framework:FunctionExecutor", "_original_func")
    seams.intercept("agent_framework:Executor._find_handler", _find_handler, takes=("message",))
    seams.intercept("agent_framework._workflows._functional:StepWrapper.__call__", _call_step)


async def _call_step(
    run: LiveRun, original: Original, function: Any, /, *args: Any, **kwargs: Any
) -> Any:
    given = list(map(words_in, (*args, *kwargs.values())))
    step = InterceptedStep(run, function.name, given, Envelope(words_in, with_words))
    return await step.acall(lambda: original(function, *args, **kwargs))


def _find_handler(run: LiveRun, original: Original, executor: Any, message: Any) -> Any:
    handler = original(executor, message)
    maker = executor._original_func if isinstance(executor, FunctionExecutor) else type(executor)
    is_agent = hasattr(executor, "_run_agent")  # Its agent is the step.
    if is_agent or is_built_in(maker):
        return handler
    return partial(_handle, run, executor, handler)


async def _handle(run: LiveRun, executor: Any, handler: Original, message: Any, ctx: Any) -> None:
    """Hold back what the handler sends and yields, until the step has ended."""
    send, give = ctx.send_message, ctx.yield_output
    sent: Sent = []

    async def send_message(message: Any, target_id: str | None = None) -> None:
        sent.append((partial(send, target_id=target_id), message))

    async def yield_output(output: Any) -> None:
        sent.append((give, output))

    def write(real: Sent | None, words: Any) -> Sent:
        if real:
            each = words if len(real) > 1 and isinstance(words, list) else [words]
            pairs = zip(real, each, strict=False)
            return [(deliver, with_words(value, new)) for (deliver, value), new in pairs]
        kinds = executor.output_types or executor.workflow_output_types
        if words is None or not kinds:
            return []
        return [(send if executor.output_types else give, _report_as(run, kinds, words))]

    async def work() -> Sent:
        ctx.send_message, ctx.yield_output = send_message, yield_output
        try:
            await handler(message, ctx)
        except Exception:
            await _deliver(sent)
            raise
        finally:
            del ctx.send_message, ctx.yield_output
        return sent

    step = InterceptedStep(run, executor.id, words_in(message), Envelope(_read, write))
    await _deliver(await step.acall(work))


def _read(sent: Sent) -> Any:
    words = [words_in(value) for _, value in sent]
    return words[0] if len(words) == 1 else words or None


async def _deliver(sent: Sent) -> None:
    for deliver, value in sent:
        await deliver(value)


def _report_as(run: LiveRun, kinds: list[Any], report: Any) -> Any:
    """Give a skipped step's report a type that the step declares, or no edge would carry it."""
    said = [Message("assistant", [as_text(report)])]
    forms = {
        Message: said[0],
        list[Message]: said,
        AgentResponse: AgentResponse(messages=said),
        AgentExecutorRequest: AgentExecutorRequest(messages=said),
    }
    for kind in kinds:
        if kind in forms:
            return forms[kind]
        with suppress(PydanticUserError, ValidationError):
            return TypeAdapter(kind).validate_python(report)
    return run.halt("The skipped step's report fits none of the types that the step declares.")
