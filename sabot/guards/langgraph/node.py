"""Guards as a node of a `StateGraph`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypedDict, get_type_hints

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import merge_configs
from langgraph.channels import Topic
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from sabot.errors import UsageError, unknown_name
from sabot.guards.guard import Guard, Ruling, adecide, decide, require_guards
from sabot.guards.langgraph import messages as conversation
from sabot.guards.langgraph import tool_calls
from sabot.guards.shipped.seal import seal
from sabot.guards.work import ToolUse, Work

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
    inner_tools: bool = True,
) -> None:
    """Put a node of guards between `after` and all that follows it. Call it before `compile`.

    Each call adds a node, right behind `after`, so the guards that were added last judge first.

    Args:
        result: The state key that holds the work, or the conversation that ends with it.
        sources: Further keys that hold what the work must rest on.
        feedback: The key in which a retried node finds the reason. It is emptied on a pass.
            In a conversation the reason is also appended as a message.
        retry: The node that does the work again, if it is not `after`.
        when: Judge only when this holds of the state. A pending tool call is never judged.
        name: The new node's name, `<after>_guards` by default, and then `<after>_guards_2`.
        inner_tools: Whether the guards also see the LangChain tools that are called inside
            `after`, as by an agent that it invokes.
    """
    require_guards(guards)
    name, retry = name or _free_name(graph, f"{after}_guards"), retry or after
    sources = [sources] if isinstance(sources, str) else sources
    keys = get_type_hints(graph.state_schema, include_extras=True)
    _require("node", [after, retry], graph.nodes)
    _require("state key", [result, *sources, *filter(None, [feedback])], keys)
    if graph.compiled:
        raise UsageError("The graph is compiled already. Call add_guards before `compile`.")

    _keep_branches_in_step(graph, after)
    onward = _detach_successors(graph, after, name)
    calls = _note_calls(graph, after) if inner_tools else None
    node = _GuardNode(name, guards, result, sources, feedback, retry, onward, when, calls)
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


def _free_name(graph: Graph, stem: str) -> str:
    names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(name for name in names if name not in graph.nodes)


def _note_calls(graph: Graph, after: str) -> str:
    """Return the channel that holds the tool calls of `after`, which all its guards share."""
    channel = f"{after}_tool_calls"
    spec: Any = graph.nodes[after]
    if channel not in graph.channels:
        graph.channels[channel] = Topic(dict)
        if not isinstance(spec.runnable, ToolNode):  # Its results are in the state already.
            noting = tool_calls.noting_calls(spec.runnable, channel)
            graph.nodes[after] = replace(spec, runnable=noting)
    return channel


def _keep_branches_in_step(graph: Graph, after: str) -> None:
    """Make the node where parallel branches meet wait for the branch that guards lengthen.

    It would otherwise run twice, and the first time on work that has not been judged.
    """
    if max(Counter(start for start, _ in graph.edges).values(), default=0) < 2:
        return
    arrivals = Counter(end for start, end in graph.edges if start != START)
    ahead, reached = {after}, {after, END}
    while ahead := {end for start, end in graph.edges if start in ahead} - reached:
        reached |= ahead
        meetings = {node for node in ahead if arrivals[node] > 1 and node in graph.nodes}
        for node in meetings:
            graph.nodes[node] = replace(graph.nodes[node], defer=True)
        ahead -= meetings


def _require(what: str, names: Sequence[str], known: Mapping[str, object]) -> None:
    for name in names:
        if name not in known:
            raise unknown_name(what, name, known)


def _detach_successors(graph: Graph, after: str, name: str) -> list[str]:
    """Take away the edges that leave `after`, and return where to go once the guards pass."""
    if graph.nodes[after].ends:
        raise UsageError(
            f"{after!r} routes with Command, so work could slip past its guards. "
            "Give it one ordinary edge to a node that does so."
        )
    edges = {edge for edge in graph.edges if edge[0] == after}
    graph.edges -= edges
    onward = sorted(end for _, end in edges)
    joins = {edge for edge in graph.waiting_edges if after in edge[0]}
    if graph.branches.get(after) or joins:
        # A node's conditional edges and joins always fire, even when it sends the work back.
        router = f"{name}_passed"
        graph.add_node(router, lambda _state: None)
        graph.branches[router] = graph.branches.pop(after, {})
        graph.waiting_edges -= joins
        for starts, end in joins:
            graph.add_edge([router if start == after else start for start in starts], end)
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
    calls: str | None
    """The channel that holds the tool calls made inside the guarded node."""

    @property
    def retried(self) -> str:
        return f"{self.name}_retried"

    @property
    def sent(self) -> str:
        return f"{self.name}_sent"

    def run(self, state: State, config: RunnableConfig) -> Command[str]:
        calls = self._pass_calls_on(config)
        if not self._is_due(state):
            return self._go_on({})
        ruling = decide(self.guards, self._work(state, calls), state.get(self.retried, 0))
        return self._act(state, ruling)

    async def arun(self, state: State, config: RunnableConfig) -> Command[str]:
        calls = self._pass_calls_on(config)
        if not self._is_due(state):
            return self._go_on({})
        ruling = await adecide(self.guards, self._work(state, calls), state.get(self.retried, 0))
        return self._act(state, ruling)

    def _pass_calls_on(self, config: RunnableConfig) -> list[ToolUse]:
        """Return the guarded node's tool calls, and keep them for its retry or its next guards."""
        if self.calls is None:
            return []
        calls = tool_calls.receive_calls(config, self.calls)
        tool_calls.send_calls(config, self.calls, calls)
        return calls

    def _is_due(self, state: State) -> bool:
        messages = _conversation(self.result, state.get(self.result))
        calling = bool(messages and getattr(messages[-1], "tool_calls", None))
        return not calling and (self.when is None or self.when(state))

    def _work(self, state: State, calls: Sequence[ToolUse]) -> Work:
        work = _read(self.result, state.get(self.result))
        given = [item for key in self.sources for item in _items(state.get(key))]
        texts = [_content(item) for item in given if not isinstance(item, ToolMessage)]
        sent = state.get(self.sent) or {}
        shown = [*conversation.tool_uses(given), *work.tools]
        heard = {(call.name, call.result) for call in calls}
        return replace(
            work,
            tools=[*(use for use in shown if (use.name, use.result) not in heard), *calls],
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
        self._node = tool_calls.with_own_context(node)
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
