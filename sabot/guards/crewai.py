"""Guards in CrewAI: one guardrail for a task. In a Flow, call `check` from a router."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from crewai import Agent, TaskOutput
from crewai.agents.parser import AgentFinish
from crewai.llms.hooks import BaseInterceptor

from sabot.errors import UsageError
from sabot.guards.guard import Guard, decide, require_guards
from sabot.guards.shipped.seal import seal
from sabot.guards.shipped.served import ServedModels
from sabot.guards.work import ToolUse, Work, as_text, parse_arguments

__all__ = ["ServedModelInterceptor", "guardrail"]

Message = Mapping[str, Any]


class ServedModelInterceptor(ServedModels, BaseInterceptor[Any, Any]):
    """For `LLM(interceptor=...)`. CrewAI's events name only the model that was asked for."""

    def on_outbound(self, message: Any) -> Any:
        return message

    def on_inbound(self, message: Any) -> Any:
        self.note(message)
        return message

    async def aon_outbound(self, message: Any) -> Any:
        return message

    async def aon_inbound(self, message: Any) -> Any:
        return self.on_inbound(message)


def guardrail(
    *guards: Guard, agent: Agent | None = None
) -> Callable[[TaskOutput], tuple[bool, Any]]:
    """Make a task's guardrail. Put it last: CrewAI does not rerun earlier ones after a retry.

    `sealed_handoff` and `served_model` need the task's `agent`. Like the task, the guardrail
    serves one run at a time.
    """
    require_guards(guards)
    attempts = _Attempts(guards, agent)

    # CrewAI reads a guardrail's source code, which only a function has.
    def sabot_guards(output: TaskOutput) -> tuple[bool, Any]:
        reason = attempts.judge(output)
        return (False, reason) if reason else (True, output)

    return sabot_guards


class _Attempts:
    """One task's attempts, from the first until one passes or is stopped."""

    def __init__(self, guards: Sequence[Guard], agent: Agent | None) -> None:
        self._guards = guards
        self._refused: list[Work] = []
        self._seal: str | None = None
        self._models = ServedModels()
        for guard in guards:
            if guard.needs and agent is None:
                raise UsageError(f"{guard.name} watches the agent: guardrail(..., agent=agent).")
        needs = {guard.needs for guard in guards}
        if agent and "seal" in needs:
            self._seal_answers_of(agent)
        if agent and "served" in needs:
            self._models = _interceptor_of(agent)

    def judge(self, output: TaskOutput) -> str | None:
        refused, self._refused = self._refused, []
        messages: Sequence[Message] = output.messages
        work = Work(
            output.raw,
            tools=[*(refused[-1].tools if refused else ()), *_tool_uses(messages)],
            # A retry's prompt quotes the refused answer, which must not become its own source.
            context=refused[0].context if refused else _request(messages),
            served=self._models.take(),
            seal=self._seal,
            state={"output": output},
        )
        self._seal = None
        # The task's own limit on retries may be lower than the guards'.
        reason = decide(self._guards, work, len(refused)).enforce(retrying=False)
        if reason:
            self._refused = [*refused, work]
        return reason

    def _seal_answers_of(self, agent: Agent) -> None:
        own_callback = agent.step_callback

        def seal_answer(step: object) -> Any:
            if isinstance(step, AgentFinish):
                is_text = isinstance(step.output, str)
                self._seal = seal(step.output if is_text else step.text)
            callback = own_callback or getattr(agent.crew, "step_callback", None)
            return callback(step) if callback else None

        agent.step_callback = seal_answer


def _interceptor_of(agent: Agent) -> ServedModels:
    interceptor = getattr(agent.llm, "interceptor", None)
    if not isinstance(interceptor, ServedModels):
        raise UsageError(
            "CrewAI does not report which model served. Give this agent a model of its own: "
            "LLM(..., interceptor=ServedModelInterceptor())."
        )
    return interceptor


def _request(messages: Sequence[Message]) -> list[str]:
    """The agent's instructions and its task, which holds the output of earlier tasks."""
    opening = []
    for message in messages:
        if message["role"] not in ("system", "user"):
            break
        opening.append(as_text(message["content"]))
    return opening


def _tool_uses(messages: Sequence[Message]) -> Iterator[ToolUse]:
    calls: dict[str, Message] = {}
    for message in messages:
        calls |= {call["id"]: call["function"] for call in message.get("tool_calls") or ()}
        if message["role"] == "tool":
            call = calls.get(message.get("tool_call_id", ""), {})
            result = as_text(message["content"])
            name = call.get("name") or message.get("name", "")
            failed = result.startswith("Error executing tool")
            yield ToolUse(name, parse_arguments(call.get("arguments")), result, failed)
