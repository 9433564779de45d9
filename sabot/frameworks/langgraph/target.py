"""Graphs and other runnables as targets."""

import uuid
from typing import Any

from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    SimpleTarget,
    Target,
    blocking,
    keyed,
)
from sabot.runtime.seams import is_instance

INTERRUPTS = "__interrupt__"
"""The key under which a paused graph's result holds its questions."""

_GRAPH = "langgraph.pregel:Pregel"


def target_for(obj: Any) -> Target | None:
    if is_instance(obj, "langgraph.graph.state:StateGraph"):
        return SimpleTarget(lambda case: GraphConversation(obj.compile()))
    if is_instance(obj, _GRAPH):
        return SimpleTarget(lambda case: GraphConversation(obj))
    if is_instance(obj, "langchain_core.runnables.base:Runnable"):
        return SimpleTarget(lambda case: RunnableConversation(obj))
    return None


class RunnableConversation(Conversation):
    def __init__(self, runnable: Any) -> None:
        self._runnable = runnable

    async def send(self, turn: Any) -> Finished:
        return Finished(await blocking(self._runnable.invoke, turn))


class GraphConversation(Conversation):
    def __init__(self, graph: Any) -> None:
        self._graph = graph
        thread = {"configurable": {"thread_id": uuid.uuid4().hex}}
        self._config = thread if graph.checkpointer else {}

    async def send(self, turn: Any) -> Finished | Paused:
        return await self._invoke(_graph_input(self._graph, turn))

    async def resume(self, decision: Any) -> Finished | Paused:
        from langgraph.types import Command

        return await self._invoke(Command(resume=decision))

    async def _invoke(self, given: Any) -> Finished | Paused:
        if _needs_loop(self._graph):
            result = await self._graph.ainvoke(given, self._config)
        else:
            result = await blocking(self._graph.invoke, given, self._config)
        if isinstance(result, dict) and (interrupts := result.get(INTERRUPTS)):
            return Paused(interrupts[0].value, result)
        return Finished(result)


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


def _graph_input(graph: Any, turn: Any) -> Any:
    from langchain_core.messages import HumanMessage

    builder = getattr(graph, "builder", None)
    if builder is None or not (turn is None or isinstance(turn, str)):
        return turn
    channels = builder.schemas[builder.input_schema]
    if "messages" in channels and turn is not None:
        return {"messages": [HumanMessage(turn)]}
    return keyed(turn, list(channels))
