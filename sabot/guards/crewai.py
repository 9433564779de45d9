"""Guards in CrewAI: one guardrail for a task. In a Flow, call `check` from a router."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import crewai.task
from crewai import Agent, Task, TaskOutput
from crewai.agents.parser import AgentFinish
from crewai.llms.hooks import BaseInterceptor
from pydantic import BaseModel

from sabot.errors import UsageError
from sabot.guards.guard import Guard, decide, require_guards
from sabot.guards.shipped.seal import seal
from sabot.guards.shipped.served import ServedModels
from sabot.guards.work import ToolUse, Work, as_text, parse_arguments

__all__ = ["ServedModelInterceptor", "add_guards", "guardrail"]

Message = Mapping[str, Any]
Guardrail = Callable[[TaskOutput], tuple[bool, Any]]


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


def add_guards(task: Task, *guards: Guard) -> None:
    """Guard a task in place, and keep its own guardrails.

    Every attempt must pass those and then the guards. All share `guardrail_max_retries`.
    """
    require_guards(guards)
    # These two hold what CrewAI runs, with each guardrail that was given as text made callable.
    own: list[Any] = [*task._guardrails, *filter(None, [task._guardrail])]
    agent = task.agent if isinstance(task.agent, Agent) else None
    combined: Any = _as_guardrail(_Attempts(guards, agent, own))
    task.guardrail = task._guardrail = combined
    task.guardrails, task._guardrails = None, []


def guardrail(*guards: Guard, agent: Agent | None = None) -> Guardrail:
    """Make a task's guardrail. For a task that has one already, use `add_guards`.

    `sealed_handoff` and `served_model` need the task's `agent`. Like the task, the guardrail
    serves one run at a time.
    """
    require_guards(guards)
    return _as_guardrail(_Attempts(guards, agent))


def _as_guardrail(attempts: "_Attempts") -> Guardrail:
    # CrewAI reads a guardrail's source code, which only a function has.
    def sabot_guards(output: TaskOutput) -> tuple[bool, Any]:
        return attempts.judge(output)

    return sabot_guards


class _Attempts:
    """One task's attempts, from the first until one passes or is stopped."""

    def __init__(
        self, guards: Sequence[Guard], agent: Agent | None, own: Sequence[Guardrail] = ()
    ) -> None:
        self._guards = guards
        self._agent = agent
        self._own = own
        self._refused: list[Work] = []
        self._retried = 0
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

    def judge(self, output: TaskOutput) -> tuple[bool, Any]:
        refused, self._refused = self._refused, []
        self._retried = self._retried if refused else 0
        work = self._work(output, refused)
        output, reason = _ask_own(self._own, output, len(refused))
        if reason is None:
            if work.seal == seal(work.result):  # The task's own guardrails may rewrite an answer.
                work = replace(work, seal=seal(output.raw))
            work = replace(work, result=output.raw, state={"output": output})
            # The task's own limit on retries may be lower than the guards'.
            reason = decide(self._guards, work, self._retried).enforce(retrying=False)
            self._retried += 1
        if reason is None:
            return True, output
        self._refused = [*refused, work]
        return False, reason

    def _work(self, output: TaskOutput, refused: Sequence[Work]) -> Work:
        messages: Sequence[Message] = output.messages
        sealed, self._seal = self._seal, None
        # CrewAI reports an answer to the step callback only when the model calls tools natively.
        if self._agent and self._agent.last_messages == messages:
            state = getattr(self._agent.agent_executor, "state", None)
            sealed = _seal_of(getattr(state, "current_answer", None)) or sealed
        return Work(
            output.raw,
            tools=[*(refused[-1].tools if refused else ()), *_tool_uses(messages)],
            # A retry's prompt quotes the refused answer, which must not become its own source.
            context=refused[0].context if refused else _request(messages),
            served=self._models.take(),
            seal=sealed,
        )

    def _seal_answers_of(self, agent: Agent) -> None:
        own_callback = agent.step_callback

        def seal_answer(step: object) -> Any:
            self._seal = _seal_of(step) or self._seal
            callback = own_callback or getattr(agent.crew, "step_callback", None)
            return callback(step) if callback else None

        agent.step_callback = seal_answer


def _seal_of(step: object) -> str | None:
    if not isinstance(step, AgentFinish):
        return None
    return seal(step.output if isinstance(step.output, str) else step.output.model_dump_json())


def _ask_own(
    guardrails: Sequence[Any], output: TaskOutput, retried: int
) -> tuple[TaskOutput, str | None]:
    """Run a task's own guardrails. Return the output as they left it, and any objection."""
    for own in guardrails:
        # Calling them as the task does keeps their events, and their names in a test.
        verdict = crewai.task.process_guardrail(output=output, guardrail=own, retry_count=retried)  # type: ignore[attr-defined]
        if not verdict.success or verdict.result is None:
            return output, verdict.error or "A guardrail did not pass the answer."
        if isinstance(verdict.result, TaskOutput):
            output = verdict.result
        elif isinstance(verdict.result, str | dict | BaseModel):
            rewritten = {"raw": as_text(verdict.result), "pydantic": None, "json_dict": None}
            output = output.model_copy(update=rewritten)
    return output, None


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
