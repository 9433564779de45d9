"""An agent's run as a step, followed by a capability that is added to it."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import DeferredToolRequests, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import SkipModelRequest

from sabot.frameworks.names import expect_schema, expect_tool
from sabot.frameworks.pydantic_ai import pauses
from sabot.frameworks.pydantic_ai.checks import watching_exhaustion
from sabot.runtime.blame import adapter_code
from sabot.runtime.check import is_judging
from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams
from sabot.runtime.step import InterceptedStep
from sabot.values import to_plain

Original = Callable[..., Any]

_STREAM = "pydantic_ai.result:StreamedRunResult"
_UNNAMED = "agent"
_current: ContextVar["AgentStep | None"] = ContextVar("sabot_agent_step", default=None)


def install(seams: Seams) -> None:
    seams.intercept("pydantic_ai:Agent.iter", _iter, takes=("capabilities",))
    seams.intercept(f"{_STREAM}.__init__", _start_stream)
    seams.intercept(f"{_STREAM}.get_output", _get_output)
    seams.intercept(f"{_STREAM}.stream_text", _stream)
    seams.intercept(f"{_STREAM}.stream_output", _stream)


class AgentStep:
    """An agent's work up to its output. It stays open while an approval is awaited."""

    def __init__(self, run: LiveRun, agent: str, prompt: Any) -> None:
        self._run, self._agent, self._prompt = run, agent, prompt
        self.step = InterceptedStep(run, agent, prompt)
        self._has_reported = False
        self._handed_on: list[Any] = []

    @property
    def may_be_altered(self) -> bool:
        site = self._run.planter.site if self._run.planter else None
        return site is not None and site.agent == self._agent and site.kind in ("handoff", "check")

    def stand_in(self, parameters: Any) -> ModelResponse | None:
        """Give a skipped step's report as the model's reply, so that the validators meet it."""
        if self._has_reported:  # It was sent back, and now does the work.
            self._has_reported = False
            self.step = InterceptedStep(self._run, self._agent, self._prompt)
        if not self.step.skipped:
            return None
        self._has_reported = True
        return ModelResponse(parts=[_saying(self.step.finish(None), parameters)])

    def finish(self, output: Any) -> Any:
        if isinstance(output, DeferredToolRequests):
            pauses.asked(self._run, output)
            self._run.open_pauses[__name__, self._agent] = self
            return output
        if not self._handed_on:
            self._handed_on.append(output if self._has_reported else self.step.finish(output))
        return self._handed_on[0]


@dataclass
class StepCapability(AbstractCapability[Any]):
    run: LiveRun
    resumes: bool

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    async def wrap_run(self, ctx: Any, *, handler: Original) -> Any:
        if is_judging():
            return await handler()
        name = ctx.agent.name or _UNNAMED
        paused = self.run.open_pauses.pop((__name__, name), None) if self.resumes else None
        current = paused or AgentStep(self.run, name, ctx.prompt)
        token = _current.set(current)
        try:
            with current.step.running(), watching_exhaustion(self.run):
                result = await handler()
                output = current.finish(result.output)
        finally:
            _current.reset(token)
        return result if output is result.output else _with_output(result, output)

    async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
        parameters = request_context.model_request_parameters
        _expect(self.run, parameters)
        current = None if is_judging() else _current.get()
        if current and (reply := current.stand_in(parameters)):
            raise SkipModelRequest(reply)
        return request_context


def _iter(run: LiveRun, original: Original, agent: Any, *args: Any, **kwargs: Any) -> Any:
    if answers := kwargs.get("deferred_tool_results"):
        kwargs["deferred_tool_results"] = pauses.answered(run, answers)
    added = StepCapability(run=run, resumes=answers is not None)
    kwargs["capabilities"] = [*(kwargs.get("capabilities") or ()), added]
    return original(agent, *args, **kwargs)


@adapter_code
def _expect(run: LiveRun, parameters: Any) -> None:
    # The user's own code runs an external tool, out of the adapter's sight.
    names = [tool.name for tool in parameters.function_tools if tool.kind != "external"]
    run.policy.exists("tool", names)
    for name in names:
        expect_tool(name)
    for tool in parameters.output_tools:
        expect_schema(tool.name)


@adapter_code
def _saying(report: Any, parameters: Any) -> TextPart | ToolCallPart:
    plain = to_plain(report)
    if not parameters.output_tools or (isinstance(plain, str) and parameters.allow_text_output):
        return TextPart(plain if isinstance(plain, str) else json.dumps(plain))
    tool = parameters.output_tools[0]
    key = tool.outer_typed_dict_key
    return ToolCallPart(tool.name, json.dumps({key: plain} if key else plain), "call_skipped")


@adapter_code
def _with_output(result: Any, output: Any) -> Any:
    """Change the last reply too, since the next agent may be given the messages instead."""

    def changed(part: Any) -> Any:
        if isinstance(part, TextPart) and part.content == result.output:
            return replace(part, content=str(output))
        if isinstance(part, ToolCallPart) and part.args_as_dict() == to_plain(result.output):
            return replace(part, args=json.dumps(to_plain(output)))
        return part

    messages = result.all_messages()
    replies = [at for at, message in enumerate(messages) if isinstance(message, ModelResponse)]
    for at in replies[-1:]:
        messages[at] = replace(messages[at], parts=list(map(changed, messages[at].parts)))
    return replace(result, output=output)


def _start_stream(run: LiveRun, original: Original, stream: Any, *args: Any, **kwargs: Any) -> None:
    original(stream, *args, **kwargs)
    stream._sabot_step = None if is_judging() else _current.get()


async def _get_output(run: LiveRun, original: Original, stream: Any) -> Any:
    """A stream's reader gets the output before the run ends, so the step ends here."""
    output = await original(stream)
    current = getattr(stream, "_sabot_step", None)
    return current.finish(output) if current else output


async def _stream(
    run: LiveRun, original: Original, stream: Any, **kwargs: Any
) -> AsyncIterator[Any]:
    current = getattr(stream, "_sabot_step", None)
    if current and current.may_be_altered:  # Only a whole output can be.
        yield await stream.get_output()
        return
    async with aclosing(original(stream, **kwargs)) as items:
        async for item in items:
            yield item
