"""Graphs and other runnables as targets."""

import uuid
from typing import TYPE_CHECKING, Any

from sabot.errors import UsageError
from sabot.faults.decisions import is_yes
from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    SimpleTarget,
    Target,
    blocking,
    keyed,
    refuse_unused,
)
from sabot.runtime.live import current_run
from sabot.runtime.pause import Pause
from sabot.runtime.seams import is_instance
from sabot.values import describe_error, to_plain

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case

INTERRUPTS = "__interrupt__"
"""The key under which a paused graph's result holds its questions."""

_GRAPH = "langgraph.pregel:Pregel"


def target_for(obj: Any) -> Target | None:
    if is_instance(obj, "langgraph.graph.state:StateGraph"):
        return SimpleTarget(lambda case: GraphConversation(obj.compile(), case))
    if is_instance(obj, _GRAPH):
        return SimpleTarget(lambda case: GraphConversation(obj, case))
    if is_instance(obj, "langchain_core.runnables.base:Runnable"):
        return SimpleTarget(lambda case: RunnableConversation(obj, case))
    return None


class RunnableConversation(Conversation):
    def __init__(self, runnable: Any, case: "Case") -> None:
        refuse_unused(case, "context", by="a runnable")
        self._runnable = runnable
        self._config = case.config or None

    async def send(self, turn: Any) -> Finished:
        return Finished(await blocking(self._runnable.invoke, turn, self._config))


class GraphConversation(Conversation):
    """One thread of a graph. A graph that needs a checkpointer gets one, as on a graph server."""

    def __init__(self, graph: Any, case: "Case") -> None:
        from langgraph.checkpoint.memory import InMemorySaver

        if not graph.checkpointer and (len(case.all_turns) > 1 or case.approve is not None):
            graph = graph.copy({"checkpointer": InMemorySaver()})
        self._graph = graph
        self._config = _with_thread(case.config) if graph.checkpointer else dict(case.config)
        self._context = {"context": _context_for(graph, case)} if case.context else {}
        self._result: Any = None
        self._breakpoint: Pause | None = None

    async def send(self, turn: Any) -> Finished | Paused:
        return await self._invoke(_graph_input(self._graph, turn, self._result))

    async def resume(self, decision: Any) -> Finished | Paused:
        from langgraph.types import Command

        if pause := self._breakpoint:
            # A breakpoint takes no answer. To refuse is to leave the graph where it is.
            pause.answered(decision, is_site=False)
            refused = is_yes(to_plain(decision)) is False
            return Finished(self._result) if refused else await self._invoke(None)
        first = _interrupts_in(self._result)[0]
        return await self._invoke(Command(resume={first.id: _in_its_form(decision, first.value)}))

    async def _invoke(self, given: Any) -> Finished | Paused:
        graph, self._breakpoint = self._graph, None
        self._result = await self._call("invoke", given, self._config, **self._context)
        if interrupts := _interrupts_in(self._result):
            return Paused(interrupts[0].value, self._result, is_reported=True)
        if graph.checkpointer and (graph.interrupt_before_nodes or graph.interrupt_after_nodes):
            state = await self._call("get_state", self._config)
            if state.next and (run := current_run()):
                self._breakpoint = Pause(run, f"before {state.next[0]}", state.values)
                return Paused(state.values, self._result, is_reported=True)
        return Finished(self._result)

    async def _call(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        if _needs_loop(self._graph):
            return await getattr(self._graph, f"a{method}")(*args, **kwargs)
        return await blocking(getattr(self._graph, method), *args, **kwargs)


def _with_thread(config: dict[str, Any]) -> dict[str, Any]:
    thread = {"thread_id": config.get("thread_id", uuid.uuid4().hex)}
    return config | {"configurable": thread | config.get("configurable", {})}


def _context_for(graph: Any, case: "Case") -> Any:
    schema = graph.context_schema
    try:
        return schema(**case.context) if schema else dict(case.context)
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"The `context` of the case {case.name} does not fit the graph's {schema.__name__}: "
            f"{describe_error(error)}. Give a key for each of its fields."
        ) from error


def _interrupts_in(result: Any) -> list[Any]:
    return list(result.get(INTERRUPTS) or ()) if isinstance(result, dict) else []


def _in_its_form(decision: Any, request: Any) -> Any:
    """LangChain's human-in-the-loop middleware wants a decision for each call that it holds."""
    if not (isinstance(decision, bool) and isinstance(request, dict)):
        return decision
    verdict = {"type": "approve" if decision else "reject"}
    if "action_requests" in request:
        return {"decisions": [verdict for _ in request["action_requests"]]}
    return verdict if request.get("type") == "tool_approval" else decision


def _needs_loop(graph: Any) -> bool:
    """Whether a node, a tool or the checkpointer can only be awaited."""
    if not is_instance(graph, _GRAPH):
        return False
    for node in graph.nodes.values():
        tools = getattr(node.bound, "tools_by_name", {}).values()
        if any(getattr(part, "func", True) is None for part in (node.bound, *tools)):
            return True
        if any(map(_needs_loop, node.subgraphs)):
            return True
    return type(graph.checkpointer).__name__.startswith("Async")


def _graph_input(graph: Any, turn: Any, last_result: Any) -> Any:
    from langchain_core.messages import HumanMessage

    builder = getattr(graph, "builder", None)
    if builder is None or not (turn is None or isinstance(turn, str)):
        return turn
    channels = builder.schemas[builder.input_schema]
    if "messages" not in channels or turn is None:
        return keyed(turn, list(channels))
    # With no reducer, the new message would replace the conversation so far.
    replaces = is_instance(channels["messages"], "langgraph.channels:LastValue")
    earlier = (last_result or {}).get("messages", []) if replaces else []
    return {"messages": [*earlier, HumanMessage(turn)]}
