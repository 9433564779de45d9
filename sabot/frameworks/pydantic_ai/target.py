"""Agents and graphs as targets."""

from typing import TYPE_CHECKING, Any

from sabot.faults.decisions import is_yes
from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    SimpleTarget,
    Target,
    as_prompt,
    built,
    refuse_unused,
)
from sabot.guards.work import parse_arguments
from sabot.runtime.seams import is_instance
from sabot.values import to_plain

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case


def target_for(obj: Any) -> Target | None:
    if is_instance(obj, "pydantic_ai.agent:AbstractAgent"):
        return SimpleTarget(lambda case: AgentDialogue(obj, case))
    if is_instance(obj, "pydantic_graph.graph_builder:Graph"):
        return SimpleTarget(lambda case: GraphDialogue(obj, case))
    return None


def request_of(call: Any) -> dict[str, Any]:
    """Return what a person is asked to approve."""
    return {"tool": call.tool_name, "arguments": parse_arguments(call.args)}


class AgentDialogue(Conversation):
    """The case's `context` is the agent's `deps`. Approvals are asked for one at a time."""

    def __init__(self, agent: Any, case: "Case") -> None:
        refuse_unused(case, "config", by="Pydantic AI")
        self._agent = agent
        self._deps = built(agent.deps_type, case.context) if case.context else None
        self._result: Any = None
        self._waiting: list[Any] = []
        self._approvals: dict[str, Any] = {}

    async def send(self, turn: Any) -> Finished | Paused:
        return await self._run(as_prompt(turn))

    async def resume(self, decision: Any) -> Finished | Paused:
        from pydantic_ai import DeferredToolResults, ToolApproved, ToolDenied

        if not isinstance(decision, bool | ToolApproved | ToolDenied):
            decision = is_yes(to_plain(decision)) or ToolDenied(str(decision))
        self._approvals[self._waiting.pop(0).tool_call_id] = decision
        if self._waiting:
            return self._reached()
        return await self._run(deferred_tool_results=DeferredToolResults(approvals=self._approvals))

    async def _run(self, *prompt: Any, **answers: Any) -> Finished | Paused:
        history = self._result.all_messages() if self._result else None
        self._result = await self._agent.run(
            *prompt, message_history=history, deps=self._deps, infer_name=False, **answers
        )
        output = self._result.output
        is_deferred = is_instance(output, "pydantic_ai:DeferredToolRequests")
        self._waiting, self._approvals = list(output.approvals) if is_deferred else [], {}
        return self._reached()

    def _reached(self) -> Finished | Paused:
        if not self._waiting:
            return Finished(self._result)
        call = self._waiting[0]
        return Paused(request_of(call), self._result, agent=call.tool_name, is_reported=True)


class GraphDialogue(Conversation):
    """Each turn is the graph's input. The turns share one state, made with its defaults."""

    def __init__(self, graph: Any, case: "Case") -> None:
        refuse_unused(case, "config", by="Pydantic AI")
        self._graph = graph
        self._deps = built(graph.deps_type, case.context) if case.context else None
        self._state = built(graph.state_type, {})

    async def send(self, turn: Any) -> Finished | Paused:
        inputs = built(self._graph.input_type, turn)
        return Finished(await self._graph.run(inputs=inputs, state=self._state, deps=self._deps))
