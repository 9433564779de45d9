"""Guardrails of an agent's input and output, and of a tool's."""

from collections.abc import Callable
from typing import Any

from agents import (
    GuardrailFunctionOutput,
    InputGuardrailResult,
    OutputGuardrailResult,
    ToolGuardrailFunctionOutput,
)

from sabot.runtime.check import ANNOUNCED, InterceptedCheck
from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams
from sabot.values import to_plain, to_text

Original = Callable[..., Any]


def install(seams: Seams) -> None:
    seams.intercept("agents:InputGuardrail.run", _input, takes=("agent", "input", "context"))
    seams.intercept("agents:OutputGuardrail.run", _output, takes=("context", "agent_output"))
    seams.intercept("agents:ToolInputGuardrail.run", _of_tool, takes=("data",))
    seams.intercept("agents:ToolOutputGuardrail.run", _of_tool, takes=("data",))


def _input(
    run: LiveRun, original: Original, guardrail: Any, agent: Any, input: Any, context: Any
) -> Any:
    def result(output: Any) -> Any:
        return InputGuardrailResult(guardrail=guardrail, output=output)

    check = _tripwire(run, guardrail, input, result)
    return check.acall(lambda: original(guardrail, agent, input, context))


def _output(
    run: LiveRun, original: Original, guardrail: Any, context: Any, agent: Any, agent_output: Any
) -> Any:
    def result(output: Any) -> Any:
        return OutputGuardrailResult(
            guardrail=guardrail, agent=agent, agent_output=agent_output, output=output
        )

    def judge() -> Any:
        return original(guardrail, context, agent, agent_output)

    if getattr(guardrail.guardrail_function, "announces", False):  # It holds Sabot's guards.
        return judge()
    return _tripwire(run, guardrail, agent_output, result).acall(judge)


def _tripwire(
    run: LiveRun, guardrail: Any, judged: Any, result: Callable[[Any], Any]
) -> InterceptedCheck:
    def objection(verdict: Any) -> str | None:
        return _reason(verdict.output.output_info) if verdict.output.tripwire_triggered else None

    def rejection(reason: str) -> Any:
        return result(GuardrailFunctionOutput(output_info=reason, tripwire_triggered=True))

    name = guardrail.get_name()
    return InterceptedCheck(
        run, name, judged, objection=objection, rejection=rejection, act="block"
    )


async def _of_tool(run: LiveRun, original: Original, guardrail: Any, data: Any) -> Any:
    def objection(verdict: Any) -> str | None:
        if verdict.behavior["type"] == "allow":
            return None
        return _reason(verdict.behavior.get("message") or verdict.output_info)

    judged = getattr(data, "output", data.context.tool_arguments)
    rejection = ToolGuardrailFunctionOutput.reject_content
    check = InterceptedCheck(
        run, guardrail.get_name(), judged, objection=objection, rejection=rejection
    )
    verdict = await check.acall(lambda: original(guardrail, data))
    if verdict.behavior["type"] == "raise_exception":
        run.signal(f"{ANNOUNCED}block", guardrail.get_name(), _reason(verdict.output_info))
    return verdict


def _reason(info: Any) -> str:
    return to_text(to_plain(info)) or "It gave no reason."
