"""Steps: a model-driven agent's work, a custom agent's, and a workflow's function node.

An agent's step ends before its `output_key` is saved, so the state holds what it handed on.
"""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from google.adk.agents.base_agent import BaseAgent
from google.adk.events.event import Event
from google.adk.models.llm_response import LlmResponse

from sabot.frameworks.adk.events import questions_in, said_in, saying, text_of
from sabot.frameworks.adk.tools import expect_tools
from sabot.runtime.check import is_judging
from sabot.runtime.live import LiveRun
from sabot.runtime.route import routed
from sabot.runtime.seams import Seams
from sabot.runtime.step import Envelope, InterceptedStep
from sabot.values import as_text

Original = Callable[..., Any]

_END: Any = object()
_FLOW = "google.adk.flows.llm_flows.base_llm_flow:BaseLlmFlow"
_report: ContextVar[str | None] = ContextVar("sabot_report", default=None)
"""What a skipped step's model says, so that the callbacks meet it."""


def install(seams: Seams) -> None:
    seams.require(_FLOW, "_handle_after_model_callback")
    seams.intercept(f"{_FLOW}.run_async", _run_flow, takes=("invocation_context",))
    seams.intercept(f"{_FLOW}._handle_before_model_callback", _before_model, takes=("llm_request",))
    seams.intercept("google.adk.workflow:FunctionNode._run_impl", _run_node, takes=("node_input",))
    seams.intercept_subclasses(BaseAgent, {"_run_async_impl": _run_custom})
    seams.intercept(
        "google.adk.workflow._graph:Graph.get_next_pending_nodes",
        _follow_route,
        takes=("node_name", "routes_to_match"),
    )


class EventStep:
    """Follows a stream of events up to its reply. It stays open while a person is asked."""

    def __init__(self, run: LiveRun, name: str, given: Any) -> None:
        self._run, self._name = run, name
        envelope = Envelope(_read, _write, routes=lambda event: bool(event and _steers(event)))
        paused = run.open_pauses.pop((__name__, name), None)
        self._step: InterceptedStep = paused or InterceptedStep(run, name, given, envelope)
        self._is_open = not self._step.skipped
        self.report = self._step.finish(None) if self._step.skipped else None
        self.skipped = self._step.skipped

    async def follow(self, events: AsyncGenerator[Any]) -> AsyncIterator[Any]:
        pieces: list[Any] = []  # Only a whole reply can be altered, so a fault holds these back.
        async with aclosing(events):
            while True:
                with self._running():
                    event: Any = await anext(events, _END)
                if event is _END:
                    break
                if self._run.fault and getattr(event, "partial", False):
                    pieces.append(event)
                    continue
                heard = self._hear(event) if self._is_open and event is not None else event
                if pieces and heard is not event:
                    pieces = [pieces[0].model_copy(update={"content": heard.content})]
                for each in (*pieces, heard):
                    yield each
                pieces = []
        for piece in pieces:
            yield piece
        if self._is_open:
            self._step.finish(None)

    @contextmanager
    def _running(self) -> Iterator[None]:
        token = _report.set(as_text(self.report) if self.skipped else None)
        try:
            # After a transfer, the next agent may run within this one's stream.
            with self._step.running() if self._is_open or self.skipped else nullcontext():
                yield
        finally:
            _report.reset(token)

    def _hear(self, event: Any) -> Any:
        if not isinstance(event, Event):  # A node's request for input. It may never run again.
            self._is_open = False
            self._step.finish(None)
        elif questions_in(event):
            self._is_open = False
            self._run.open_pauses[__name__, self._name] = self._step
        elif event.author in ("", self._name) and (said_in(event) is not None or _steers(event)):
            self._is_open = False
            return self._step.finish(event)
        return event


def _steers(event: Any) -> bool:
    return bool(event.actions.transfer_to_agent) or event.actions.route is not None


def _read(event: Any) -> Any:
    return event and said_in(event)


def _write(event: Any, words: Any) -> Any:
    if event is None:
        return words
    if event.output is not None:
        return event.model_copy(update={"output": words})
    if event.get_function_responses():  # The model needs the answer to its call.
        return event
    return event.model_copy(update={"content": saying(words)})


def _given(context: Any) -> Any:
    """Return the latest words that an agent can read."""
    texts = (text_of(event.content) for event in reversed(context.session.events))
    return next(filter(None, texts), text_of(context.user_content))


def _run_flow(run: LiveRun, original: Original, flow: Any, invocation_context: Any) -> Any:
    if is_judging():
        return original(flow, invocation_context)
    step = EventStep(run, invocation_context.agent.name, _given(invocation_context))
    return step.follow(original(flow, invocation_context))


async def _before_model(
    run: LiveRun, original: Original, flow: Any, context: Any, llm_request: Any, event: Any
) -> Any:
    expect_tools(run, llm_request.tools_dict)
    replacement, report = await original(flow, context, llm_request, event), _report.get()
    if replacement or report is None or is_judging():
        return replacement
    reply = LlmResponse(content=saying(report))
    return await flow._handle_after_model_callback(context, reply, event) or reply


def _run_custom(run: LiveRun, original: Original, agent: Any, ctx: Any) -> Any:
    """An agent with sub-agents only arranges their steps."""
    is_model_driven = hasattr(agent, "_llm_flow")
    if is_model_driven or agent.sub_agents:
        return original(agent, ctx)
    step = EventStep(run, agent.name, _given(ctx))
    if not step.skipped:
        return step.follow(original(agent, ctx))
    ids = {"invocation_id": ctx.invocation_id, "author": agent.name, "branch": ctx.branch}
    return _only(Event(**ids, content=saying(step.report)))


def _run_node(run: LiveRun, original: Original, node: Any, *, ctx: Any, node_input: Any) -> Any:
    given = text_of(node_input) if hasattr(node_input, "parts") else node_input
    step = EventStep(run, node.name, given)
    if step.skipped:
        return _only(Event(output=step.report))
    return step.follow(original(node, ctx=ctx, node_input=node_input))


def _follow_route(
    run: LiveRun, original: Original, graph: Any, node_name: str, routes_to_match: Any
) -> Any:
    if isinstance(routes_to_match, str | int):
        edges = (e for e in graph.edges if e.from_node.name == node_name and e.route is not None)
        ends = {
            route: edge.to_node.name
            for edge in edges
            for route in (edge.route if isinstance(edge.route, list) else [edge.route])
        }
        options = {str(route): end for route, end in ends.items()}
        label = routed(run, node_name, str(routes_to_match), options, in_output=True)
        routes_to_match = next((route for route in ends if str(route) == label), routes_to_match)
    return original(graph, node_name, routes_to_match)


async def _only(event: Any) -> AsyncIterator[Any]:
    yield event
