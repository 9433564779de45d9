"""The run in progress: where adapters report what they see, and learn where the fault goes."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sabot.operators.values import to_plain
from sabot.trace import Event, EventKind, Fault, Site, SiteKind

UNATTRIBUTED = "pipeline"
"""The agent for whatever happens outside every step."""

_current_run: ContextVar["LiveRun | None"] = ContextVar("sabot_run", default=None)
_current_agent: ContextVar[str] = ContextVar("sabot_agent", default=UNATTRIBUTED)
_process_wide_runs: list["LiveRun"] = []


class LiveRun:
    """One execution's trace so far, and the one fault that it may carry. Thread-safe."""

    def __init__(self, fault: Fault | None = None) -> None:
        self.fault = fault
        self.fired = False
        self.outage: str | None = None
        """Why the infrastructure failed, kept here because pipelines swallow exceptions."""
        self._events: list[Event] = []
        self._visits: Counter[tuple[SiteKind, str, str]] = Counter()
        self._unread: defaultdict[str, list[str]] = defaultdict(list)
        self._lock = threading.RLock()

    @property
    def events(self) -> tuple[Event, ...]:
        with self._lock:
            return tuple(self._events)

    @contextmanager
    def active(self, *, process_wide: bool = False) -> Iterator["LiveRun"]:
        """Make this the current run for the block, and for the tasks that inherit it.

        With `process_wide`, threads that inherit no context belong to it too. That is sound only
        while no other run shares the process.
        """
        token = _current_run.set(self)
        if process_wide:
            _process_wide_runs.append(self)
        try:
            yield self
        finally:
            if process_wide:
                _process_wide_runs.remove(self)
            _current_run.reset(token)

    def record(
        self, kind: EventKind, agent: str, name: str, sites: tuple[Site, ...] = (), /, **data: Any
    ) -> None:
        snapshot = to_plain(data)
        with self._lock:
            self._events.append(Event(len(self._events) + 1, kind, agent, name, snapshot, sites))
            if kind == "tool":
                self._unread[agent].append(name)

    def signal(self, name: str, agent: str, text: str = "", /, **data: Any) -> None:
        self.record("signal", agent, name, text=text, **data)

    def visit(self, kind: SiteKind, agent: str, name: str) -> Site:
        with self._lock:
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
            return tuple(sites)

    def fault_at(self, *sites: Site) -> Fault | None:
        """Return the fault if it belongs at one of these sites."""
        return self.fault if self.fault is not None and self.fault.site in sites else None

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


@contextmanager
def acting_as(agent: str) -> Iterator[None]:
    """Attribute the block's tool and model calls to `agent`."""
    token = _current_agent.set(agent)
    try:
        yield
    finally:
        _current_agent.reset(token)
