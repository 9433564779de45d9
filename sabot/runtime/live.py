"""The run in progress: where adapters report what they see, and learn where the fault goes."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NoReturn

from sabot.errors import SabotError
from sabot.faults.verdicts import MODEL, VERDICT, breakdown
from sabot.runtime.policy import HaltedError, RunPolicy
from sabot.trace import Event, EventKind, Fault, Site, SiteKind
from sabot.values import describe_error, to_plain

UNATTRIBUTED = "pipeline"
"""The agent for whatever happens outside every step."""

_current_run: ContextVar["LiveRun | None"] = ContextVar("sabot_run", default=None)
_current_agent: ContextVar[str] = ContextVar("sabot_agent", default=UNATTRIBUTED)
_enclosing_tools: ContextVar[tuple[str, ...]] = ContextVar("sabot_tools", default=())
_process_wide_runs: list["LiveRun"] = []


class LiveRun:
    """One execution's trace so far, and the one fault that it may carry. Thread-safe."""

    def __init__(self, fault: Fault | None = None) -> None:
        self.fault = fault
        self.fired = False
        self.outage: str | None = None
        """Why the infrastructure failed, kept here because pipelines swallow exceptions."""
        self.halted: str | None = None
        """Why Sabot ended the run. Its trace ends there, whatever the pipeline goes on to do."""
        self.adapter_failure: SabotError | None = None
        """A failure of Sabot's own patches, after which the run says nothing of the pipeline."""
        self.policy = RunPolicy()
        self._length: int | None = None
        self._broken_check: str | None = None
        self._events: list[Event] = []
        self._visits: Counter[tuple[SiteKind, str, str]] = Counter()
        self._unread: defaultdict[str, list[str]] = defaultdict(list)
        self._lock = threading.RLock()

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

    def visit(self, kind: SiteKind, agent: str, name: str) -> Site:
        with self._lock:
            if self.halted:
                self.halt(self.halted)
            if (kind, agent, name) == ("check", self._broken_check, VERDICT):
                self._broken_check = None
            self._visits[kind, agent, name] += 1
            return Site(kind, agent, name, self._visits[kind, agent, name])

    def visit_model(self, agent: str) -> tuple[Site, ...]:
        """Visit the sites of one model call.

        The first is the call itself. Each tool result that the agent is about to read adds two:
        that result in its context, and the rest of its step from there on.
        """
        with self._lock:
            sites = [self.visit("model", agent, "model")]
            for tool in self._unread.pop(agent, ()):
                sites += (
                    self.visit("context", agent, tool),
                    self.visit("step", agent, f"after {tool}"),
                )
            if self.policy.is_check(agent):
                sites.append(self._visit_model_of_check(agent))
            return tuple(sites)

    def _visit_model_of_check(self, agent: str) -> Site:
        site = self.visit("check", agent, MODEL)
        # Until its next judgement, or an SDK's retry would undo the fault unseen.
        fault = self.fault if self._broken_check == agent else self.fault_at(site)
        if error := breakdown(fault):
            self._broken_check = agent
            self.fire(before=None, after=describe_error(error))
            raise error
        return site

    def fault_at(self, *sites: Site) -> Fault | None:
        """Return the fault if it belongs at one of these sites.

        Parallel calls come in any order, so one with `any_occurrence` waits for its value instead.
        """
        fault = self.fault
        if fault is not None and fault.values.get("any_occurrence"):
            sites = tuple(replace(site, occurrence=fault.site.occurrence) for site in sites)
            return fault if fault.site in sites and not self.fired else None
        return fault if fault is not None and fault.site in sites else None

    def fire(self, *, before: object, after: object) -> None:
        """Record the proof that the fault landed. Later calls add nothing."""
        with self._lock:
            if self.fault is not None and not self.fired:
                self.fired = True
                site, operator = self.fault.site, self.fault.operator
                self.record("fault", site.agent, operator, before=before, after=after)


def current_run() -> LiveRun | None:
    return _current_run.get() or next(reversed(_process_wide_runs), None)


def current_agent() -> str:
    return _current_agent.get()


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
    agent, tools = current_agent(), enclosing_tools()

    def bound(*args: Any, **kwargs: Any) -> Any:
        token = _enclosing_tools.set(tools)
        try:
            with acting_as(agent):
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
