"""The run in progress: where adapters report what they see, and learn where the fault goes."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any, NoReturn

from sabot.errors import SabotError
from sabot.faults.aim import Aim, latest_texts
from sabot.faults.place import MODEL
from sabot.faults.planter import Planter
from sabot.runtime import lanes
from sabot.runtime.policy import HaltedError, RunPolicy, Watcher
from sabot.trace import Event, EventKind, Fault, Site, SiteKind
from sabot.trace.fields import Json
from sabot.values import to_plain

UNATTRIBUTED = "pipeline"
"""The agent for whatever happens outside every step."""

_current_run: ContextVar["LiveRun | None"] = ContextVar("sabot_run", default=None)
_current_agent: ContextVar[str] = ContextVar("sabot_agent", default=UNATTRIBUTED)
_enclosing_tools: ContextVar[tuple[str, ...]] = ContextVar("sabot_tools", default=())
_model_watches: ContextVar[tuple[threading.Event, ...]] = ContextVar("sabot_watches", default=())
_process_wide_runs: list["LiveRun"] = []


class LiveRun:
    """One execution's trace so far, and the one fault that it may carry. Thread-safe."""

    def __init__(self, fault: Fault | None = None, aim: Aim | None = None) -> None:
        self.fault = fault
        self.planter: Planter | None = None
        if fault is not None:
            self.planter = Planter(
                fault, aim=aim, on_landing=self._record_landing, on_bug=self._mark_outage
            )
        self.outage: str | None = None
        """Why the infrastructure failed, kept here because pipelines swallow exceptions."""
        self.halted: str | None = None
        """Why Sabot ended the run. Its trace ends there, whatever the pipeline goes on to do."""
        self.adapter_failure: SabotError | None = None
        """A failure of Sabot's own patches, after which the run says nothing of the pipeline."""
        self.policy = RunPolicy()
        self.open_pauses: dict[Hashable, Any] = {}
        """Each `Pause` that waits for its answer, under a key of its adapter's choosing."""
        self.watcher = Watcher()
        self._length: int | None = None
        self._events: list[Event] = []
        self._visits: Counter[tuple[SiteKind, str, str]] = Counter()
        self._unread: defaultdict[str, list[str]] = defaultdict(list)
        self._lock = threading.RLock()

    @property
    def fired(self) -> bool:
        return self.planter is not None and self.planter.fired

    @property
    def events(self) -> tuple[Event, ...]:
        with self._lock:
            return tuple(self._events[: self._length])

    @contextmanager
    def active(self, *, process_wide: bool = False) -> Iterator["LiveRun"]:
        """Make this the current run for the block, and for the tasks that inherit it.

        With `process_wide`, threads that inherit no context belong to it too. That is sound only
        while no other run shares the process.
        """
        token = _current_run.set(self)
        try:
            with self.in_background() if process_wide else nullcontext():
                yield self
        finally:
            _current_run.reset(token)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Take whatever belongs to no other run."""
        _process_wide_runs.append(self)
        try:
            yield
        finally:
            _process_wide_runs.remove(self)

    def record(
        self, kind: EventKind, agent: str, name: str, sites: tuple[Site, ...] = (), /, **data: Any
    ) -> None:
        snapshot = to_plain(data)
        with self._lock:
            event = Event.of(len(self._events) + 1, kind, agent, name, snapshot, sites)
            self._events.append(event)
            if kind == "tool":
                self._unread[agent].append(name)
            self.policy.saw(event)

    def halt(self, reason: str) -> NoReturn:
        """End the run. Frameworks swallow exceptions, so every later site raises again."""
        with self._lock:
            if self.halted is None:
                self.halted, self._length = reason, len(self._events)
        raise HaltedError(self.halted)

    def break_down(self, problem: SabotError) -> None:
        """End the run because an adapter failed, so that no later tool runs."""
        self.adapter_failure = self.adapter_failure or problem
        with suppress(HaltedError):
            self.halt(str(problem))

    def signal(self, name: str, agent: str, text: str = "", /, **data: Any) -> None:
        self.record("signal", agent, name, text=text, **data)

    def visit(self, kind: SiteKind, agent: str, name: str, given: object = None) -> Site:
        """Count a pass of a site. `given` tells it from parallel passes of the same site."""
        with self._lock:
            if self.halted:
                self.halt(self.halted)
            self._visits[kind, agent, name] += 1
            site = Site(kind, agent, name, self._visits[kind, agent, name])
            if self.planter:
                self.planter.meet(site, given)
            return site

    def visit_model(
        self, agent: str, texts: Sequence[object] = (), *, in_memory: bool = False
    ) -> tuple[Site, ...]:
        """Visit the sites of one model call, whose messages have these texts.

        The first is the call itself. Each tool result that the agent is about to read adds two:
        that result in its context, and the rest of its step from there on. A model that lives in
        memory has answered by now, and so has neither.
        """
        given = latest_texts(texts)
        for watch in _model_watches.get():
            watch.set()
        with self._lock:
            sites = [self.visit("model", agent, "model", given)]
            for tool in () if in_memory else self._unread.pop(agent, ()):
                sites += (
                    self.visit("context", agent, tool),
                    self.visit("step", agent, f"after {tool}"),
                )
            if self.policy.is_check(agent):
                sites.append(self.visit("check", agent, MODEL, given))
            return tuple(sites)

    def planter_at(self, *sites: Site) -> Planter | None:
        """Return the run's planter if its fault is due at one of these sites."""
        return self.planter if self.planter and self.planter.is_due(*sites) else None

    def _record_landing(self, site: Site, proof: Json) -> None:
        assert self.fault is not None
        self.record("fault", site.agent, self.fault.operator, **proof)

    def _mark_outage(self, cause: str) -> None:
        self.outage = cause


def current_run() -> LiveRun | None:
    return _current_run.get() or next(reversed(_process_wide_runs), None)


def current_agent() -> str:
    return _current_agent.get()


def watch_model_sites() -> threading.Event:
    """Return a flag that is set once the caller, or a task that it starts, visits a model."""
    watches = [watch for watch in _model_watches.get() if not watch.is_set()]
    _model_watches.set((*watches, watch := threading.Event()))
    return watch


def enclosing_tools() -> tuple[str, ...]:
    """Name the tools within whose bodies the caller runs, outermost first."""
    return _enclosing_tools.get()


@contextmanager
def inside_tool(name: str) -> Iterator[None]:
    token = _enclosing_tools.set((*enclosing_tools(), name))
    try:
        yield
    finally:
        _enclosing_tools.reset(token)


def carried(work: Callable[..., Any]) -> Callable[..., Any]:
    """Bind `work` to the caller's agent and tools, for a thread that inherits no context."""
    agent, tools, lane = current_agent(), enclosing_tools(), lanes.branch()

    def bound(*args: Any, **kwargs: Any) -> Any:
        token = _enclosing_tools.set(tools)
        try:
            with acting_as(agent), lanes.following(lane):
                return work(*args, **kwargs)
        finally:
            _enclosing_tools.reset(token)

    return bound


@contextmanager
def acting_as(agent: str) -> Iterator[None]:
    """Attribute the block's tool and model calls to `agent`."""
    token = _current_agent.set(agent)
    try:
        yield
    finally:
        _current_agent.reset(token)
