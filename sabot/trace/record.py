"""One run's record: its events, and how it ended."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from sabot.trace.delivery import Delivery
from sabot.trace.events import FAULT_WITHDRAWN, Event, FaultEvent
from sabot.trace.fault import Site
from sabot.trace.fields import Json, one_of, optional, required

RUN_FORMAT = "sabot.run/1"

Ending = Literal["finished", "crashed", "timed_out", "halted", "run_error"]
"""`crashed`: the pipeline raised. `halted`: Sabot stopped it rather than repeat a side effect.
`run_error`: the infrastructure failed, so the run says nothing about the pipeline."""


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
    delivery: Delivery | None = None
    """None in a wave, and in a test of the first release. There `result` is all that left."""

    @property
    def fault_event(self) -> FaultEvent | None:
        """The proof that a fault landed."""
        if any((event.kind, event.name) == ("signal", FAULT_WITHDRAWN) for event in self.events):
            return None
        return next((event for event in self.events if isinstance(event, FaultEvent)), None)

    def event_at(self, site: Site) -> Event | None:
        return next((event for event in self.events if site in event.sites), None)

    def to_json(self) -> Json:
        events = [event.to_json() for event in self.events]
        fields = {key: value for key, value in vars(self).items() if key != "delivery"}
        delivery = {"delivery": self.delivery.to_json()} if self.delivery else {}
        return {"format": RUN_FORMAT, **fields, "events": events, **delivery}

    @classmethod
    def from_json(cls, data: Json) -> RunRecord:
        events = tuple(Event.from_json(event) for event in required(data, "events", list))
        if [event.seq for event in events] != list(range(1, len(events) + 1)):
            raise ValueError("events are missing or out of order")
        if "passed" not in data:
            raise ValueError("'passed' is missing")
        delivery = optional(data, "delivery", dict)
        return cls(
            id=required(data, "id", str),
            ending=one_of(data, "ending", Ending),
            passed=optional(data, "passed", bool),
            events=events,
            result=data.get("result"),
            error=optional(data, "error", str),
            live_calls=optional(data, "live_calls", int, 0),
            replayed_calls=optional(data, "replayed_calls", int, 0),
            delivery=Delivery.from_json(delivery) if delivery else None,
        )
