"""Guards in the OpenAI Agents SDK: an output guardrail."""

from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from agents import Agent, AgentHooks, GuardrailFunctionOutput, OutputGuardrail
from wrapt import ObjectProxy

from sabot.errors import UsageError
from sabot.guards.guard import Guard, adecide, require_guards
from sabot.guards.work import ToolUse, Work, parse_arguments

__all__ = ["add_guards", "tool_uses"]

_DEFAULT_ERROR = "An error occurred while running the tool"


def add_guards(agent: Agent[Any], *guards: Guard) -> None:
    """Judge the agent's final output, in place. An objection is a tripwire, and never a retry."""
    require_guards(guards)
    if unmet := [guard.name for guard in guards if guard.needs]:
        raise UsageError(
            f"A guardrail is shown no seal and no served model, so {unmet[0]} cannot stand in one. "
            "Leave it out."
        )
    read: WeakKeyDictionary[Any, Sequence[Any]] = WeakKeyDictionary()

    async def sabot_guards(context: Any, _agent: Any, output: Any) -> GuardrailFunctionOutput:
        items = read.get(context, ())
        requests = [item["content"] for item in items if item.get("role") == "user"]
        state = {"context": context.context}
        work = Work(output, tools=list(tool_uses(items)), context=requests, state=state)
        ruling = await adecide(guards, work, None)
        ruling.announce()
        return GuardrailFunctionOutput(ruling.reason, tripwire_triggered=ruling.act is not None)

    vars(sabot_guards)["announces"] = True
    agent.hooks = _NotingHooks(agent.hooks or AgentHooks(), read)
    agent.output_guardrails = [*agent.output_guardrails, OutputGuardrail(sabot_guards)]


def tool_uses(items: Sequence[Any]) -> Iterator[ToolUse]:
    """Read the tool calls among input items, such as a result's `to_input_list()`."""
    calls = {item["call_id"]: item for item in items if item.get("type") == "function_call"}
    for item in items:
        if item.get("type") == "function_call_output" and (call := calls.get(item["call_id"])):
            failed = str(item["output"]).startswith(_DEFAULT_ERROR)
            yield ToolUse(call["name"], parse_arguments(call["arguments"]), item["output"], failed)


class _NotingHooks(ObjectProxy):  # type: ignore[type-arg]
    """The agent's own hooks. A guardrail sees only the output, so these note the model's input."""

    def __init__(self, hooks: Any, read: WeakKeyDictionary[Any, Sequence[Any]]) -> None:
        super().__init__(hooks)
        self._self_read = read

    async def on_llm_start(self, context: Any, agent: Any, prompt: Any, items: Any) -> None:
        self._self_read[context] = list(items)
        await self.__wrapped__.on_llm_start(context, agent, prompt, items)
