"""Guards as a node of a `StateGraph`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict, get_type_hints

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import merge_configs
from langgraph.graph import END, StateGraph
from langgraph.types import Command

from sabot.errors import UsageError, unknown_name
from sabot.guards.guard import Guard, Ruling, adecide, decide, require_guards
from sabot.guards.langgraph import messages as conversation
from sabot.guards.shipped.seal import seal
from sabot.guards.work import Work

State = Mapping[str, Any]
Graph = StateGraph[Any, Any, Any, Any]


def add_guards(
    graph: Graph,
    after: str,
    *guards: Guard,
    result: str = "messages",
    sources: Sequence[str] = (),
    feedback: str | None = None,
    retry: str | None = None,
    when: Callable[[State], bool] | None = None,
    name: str | None = None,
) -> None:
    """Put a node of guards between `after` and all that follows it. Call it before `compile`.

    Args:
        result: The state key that holds the work, or the conversation that ends with it.
        sources: Further keys that hold what the work must rest on.
        feedback: The key in which a retried node finds the reason. It is emptied on a pass.
            In a conversation the reason is also appended as a message.
        retry: The node that does the work again, if it is not `after`.
        when: Judge only when this holds of the state. A pending tool call is never judged.
        name: The new node's name, `<after>_guards` by default.
    """
    require_guards(guards)
    name, retry = name or f"{after}_guards", retry or after
    sources = [sources] if isinstance(sources, str) else sources
    keys = get_type_hints(graph.state_schema, include_extras=True)
    _require("node", [after, retry], graph.nodes)
    _require("state key", [result, *sources, *filter(None, [feedback])], keys)
    if graph.compiled:
        raise UsageError("The graph is compiled already. Call add_guards before `compile`.")

    onward = _detach_successors(graph, after, name)
    node = _GuardNode(name, guards, result, sources, feedback, retry, onward, when)
    # Keys that only a node's own input declares are private to the graph.
    private = {node.retried: int, node.sent: dict}
    graph.add_node(
        name,
        RunnableLambda[Any, Any](node.run, node.arun, name=name),
        input_schema=TypedDict(name, keys | private, total=False),  # type: ignore[operator]
        destinations=tuple(dict.fromkeys([*onward, retry])),
    )
    graph.add_edge(after, name)
    if any(guard.needs for guard in guards):
        spec: Any = graph.nodes[after]
        graph.nodes[after] = replace(spec, runnable=_Sender(spec.runnable, result, node.sent))


def _require(what: str, names: Sequence[str], known: Mapping[str, object]) -> None:
    for name in names:
        if name not in known:
            raise unknown_name(what, name, known)


def _detach_successors(graph: Graph, after: str, name: str) -> list[str]:
    """Take away the edges that leave `after`, and return where to go once the guards pass."""
    if graph.nodes[after].ends or any(after in starts for starts, _ in graph.waiting_edges):
        raise UsageError(
            f"{after!r} routes with Command or feeds a join, so work could slip past its guards. "
            "Give it one ordinary edge to a node that does so."
        )
    edges = {edge for edge in graph.edges if edge[0] == after}
    graph.edges -= edges
    onward = sorted(end for _, end in edges)
    if graph.branches.get(after):
        # A node's conditional edges always fire, even when it sends the work back.
        router = f"{name}_passed"
        graph.add_node(router, lambda _state: None)
        graph.branches[router] = graph.branches.pop(after)
        onward.append(router)
    if not onward:
        raise UsageError(f"No edge leaves {after!r}. Add its edges, to END if need be, first.")
    return onward


@dataclass(frozen=True)
class _GuardNode:
    name: str
    guards: Sequence[Guard]
    result: str
    sources: Sequence[str]
    feedback: str | None
    retry: str
    onward: Sequence[str]
    when: Callable[[State], bool] | None

    @property
    def retried(self) -> str:
        return f"{self.name}_retried"

    @property
    def sent(self) -> str:
        return f"{self.name}_sent"

    def run(self, state: State) -> Command[str]:
        if not self._is_due(state):
            return self._go_on({})
        return self._act(state, decide(self.guards, self._work(state), state.get(self.retried, 0)))

    async def arun(self, state: State) -> Command[str]:
        if not self._is_due(state):
            return self._go_on({})
        ruling = await adecide(self.guards, self._work(state), state.get(self.retried, 0))
        return self._act(state, ruling)

    def _is_due(self, state: State) -> bool:
        messages = _conversation(self.result, state.get(self.result))
        calling = bool(messages and getattr(messages[-1], "tool_calls", None))
        return not calling and (self.when is None or self.when(state))

    def _work(self, state: State) -> Work:
        work = _read(self.result, state.get(self.result))
        given = [item for key in self.sources for item in _items(state.get(key))]
        texts = [_content(item) for item in given if not isinstance(item, ToolMessage)]
        sent = state.get(self.sent) or {}
        return replace(
            work,
            tools=[*conversation.tool_uses(given), *work.tools],
            context=[*texts, *work.context],
            served=sent.get("served") or work.served,
            seal=sent.get("seal"),
            state=state,
        )

    def _act(self, state: State, ruling: Ruling) -> Command[str]:
        reason = conversation.enforce(ruling)
        update: dict[str, Any] = {self.feedback: reason or ""} if self.feedback else {}
        if reason is None:
            return self._go_on(update | {self.retried: 0})
        if _conversation(self.result, state.get(self.result)):
            update[self.result] = [conversation.objection(reason)]
        update[self.retried] = state.get(self.retried, 0) + 1
        return Command(goto=self.retry, update=update)

    def _go_on(self, update: dict[str, Any]) -> Command[str]:
        return Command(goto=[node for node in self.onward if node != END], update=update)


class _Sender(Runnable[Any, Any]):
    """A node that also seals its result, and notes which models served it."""

    def __init__(self, node: Runnable[Any, Any], result: str, key: str) -> None:
        def run(state: Any, config: RunnableConfig) -> Any:
            return node.invoke(state, config)

        async def arun(state: Any, config: RunnableConfig) -> Any:
            return await node.ainvoke(state, config)

        # A node's own code finds its callbacks in the context, which RunnableLambda sets.
        self._node = RunnableLambda(run, arun)
        self._result = result
        self._key = key

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        replies = _Replies()
        return self._signed(self._node.invoke(input, replies.hear(config), **kwargs), replies)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        replies = _Replies()
        update = await self._node.ainvoke(input, replies.hear(config), **kwargs)
        return self._signed(update, replies)

    def _signed(self, update: Any, replies: "_Replies") -> dict[str, Any]:
        if isinstance(update, Command):
            raise UsageError("A guarded node must return its update, not a Command.")
        written: dict[str, Any] = dict(
            vars(update) if hasattr(update, "__dict__") else update or {}
        )
        work = _read(self._result, written.get(self._result))
        sealed = seal(work.result) if self._result in written else None
        return written | {self._key: {"seal": sealed, "served": replies.served}}


class _Replies(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self.served: list[str | None] = []

    def hear(self, config: RunnableConfig | None) -> RunnableConfig:
        return merge_configs(config, {"callbacks": [self]})

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        for first, *_ in filter(None, response.generations):
            reply = first.message if isinstance(first, ChatGeneration) else None
            self.served.append(conversation.served_by(reply) if reply else None)


def _read(key: str, value: object) -> Work:
    messages = _conversation(key, value)
    return conversation.read_messages(messages) if messages else Work(value)


def _conversation(key: str, value: object) -> list[BaseMessage]:
    items = _items(value)
    if key == "messages" or any(isinstance(item, BaseMessage) for item in items):
        return convert_to_messages(items)
    return []


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _content(source: object) -> object:
    if isinstance(source, BaseMessage):
        return str(source.text)
    return getattr(source, "page_content", source)
