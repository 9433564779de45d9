"""One run's record: its events, and how it ended."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from sabot.trace.fault import Site
from sabot.trace.fields import Json, one_of, optional, required

RUN_FORMAT = "sabot.run/1"

EventKind = Literal["step_start", "step_end", "tool", "model", "signal", "fault"]

Ending = Literal["finished", "crashed", "timed_out", "halted", "run_error"]
"""`crashed`: the pipeline raised. `halted`: Sabot stopped it rather than repeat a side effect.
`run_error`: the infrastructure failed, so the run says nothing about the pipeline."""


@dataclass(frozen=True)
class Event:
    """One thing that happened. `data` holds, by kind:

    - `step_start`: `input`
    - `step_end`: `output` and its `text`, or `error`; `skipped` if the step did not run
    - `tool`: `arguments`, `executions`, and `result` or `error`; `stubbed` if unsafe to run
    - `model`: `messages`, `tools`, the reply's `text` and `tool_calls`, `served`, `usage`, `key`;
      `error` if the server refused it; `name` is the model that the pipeline asked for
    - `signal`: `text`, and whatever else the framework gave; `agent` is who emitted it
    - `fault`: `before` and `after`; `name` is the operator. It precedes the event that it changed

    Values are the ones that the pipeline saw, so after any fault.
    """

    seq: int
    kind: EventKind
    agent: str
    name: str
    data: Json = field(default_factory=dict)
    sites: tuple[Site, ...] = ()
    """The sites that the run passed here. They tie a cell's fault to a place in its baseline."""

    @property
    def text(self) -> str:
        return str(self.data.get("text") or "")

    def to_json(self) -> Json:
        return {**vars(self), "sites": [site.to_json() for site in self.sites]}

    @classmethod
    def from_json(cls, data: Json) -> Event:
        return cls(
            required(data, "seq", int),
            one_of(data, "kind", EventKind),
            required(data, "agent", str),
            required(data, "name", str),
            required(data, "data", dict),
            tuple(Site.from_json(site) for site in optional(data, "sites", list, ())),
        )


@dataclass(frozen=True)
class RunRecord:
    id: str
    ending: Ending
    passed: bool | None
    """Whether the pass criterion held. None when it could not be evaluated."""
    events: tuple[Event, ...] = ()
    result: Any = None
    """What the pass criterion was applied to."""
    error: str | None = None
    live_calls: int = 0
    replayed_calls: int = 0

    @property
    def fault_event(self) -> Event | None:
        """The proof that a fault landed."""
        return next((event for event in self.events if event.kind == "fault"), None)

    def event_at(self, site: Site) -> Event | None:
        return next((event for event in self.events if site in event.sites), None)

    def to_json(self) -> Json:
        events = [event.to_json() for event in self.events]
        return {"format": RUN_FORMAT, **vars(self), "events": events}

    @classmethod
    def from_json(cls, data: Json) -> RunRecord:
        events = tuple(Event.from_json(event) for event in required(data, "events", list))
        if [event.seq for event in events] != list(range(1, len(events) + 1)):
            raise ValueError("events are missing or out of order")
        if "passed" not in data:
            raise ValueError("'passed' is missing")
        return cls(
            id=required(data, "id", str),
            ending=one_of(data, "ending", Ending),
            passed=optional(data, "passed", bool),
            events=events,
            result=data.get("result"),
            error=optional(data, "error", str),
            live_calls=optional(data, "live_calls", int, 0),
            replayed_calls=optional(data, "replayed_calls", int, 0),
        )
