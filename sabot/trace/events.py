"""The things that happen in a run, with a class for each kind.

An event keeps what is stored, its `data`, and gives it back through typed properties. Values are
the ones that the pipeline saw, so after any fault.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from sabot.trace.fault import Anchor, Site
from sabot.trace.fields import Json, one_of, optional, required

EventKind = Literal["step_start", "step_end", "tool", "model", "signal", "fault"]

FAULT_WITHDRAWN = "fault_withdrawn"
"""The signal that a provider refused a request because of Sabot's edit, so no fault landed."""


@dataclass(frozen=True)
class Event:
    """What every kind has. `Event.of` makes one of the right class."""

    seq: int
    kind: EventKind
    agent: str
    name: str
    data: Json = field(default_factory=dict)
    sites: tuple[Site, ...] = ()
    """The sites that the run passed here. They tie a cell's fault to a place in its baseline."""

    @staticmethod
    def of(
        seq: int, kind: EventKind, agent: str, name: str, data: Json, sites: tuple[Site, ...] = ()
    ) -> Event:
        return _CLASSES[kind](seq, kind, agent, name, data, sites)

    @property
    def text(self) -> str:
        return str(self.data.get("text") or "")

    @property
    def error(self) -> str | None:
        """What a step or a tool raised, or why a server refused a model call."""
        return self.data.get("error")

    def to_json(self) -> Json:
        return {**vars(self), "sites": [site.to_json() for site in self.sites]}

    @staticmethod
    def from_json(data: Json) -> Event:
        return Event.of(
            required(data, "seq", int),
            one_of(data, "kind", EventKind),
            required(data, "agent", str),
            required(data, "name", str),
            required(data, "data", dict),
            tuple(Site.from_json(site) for site in optional(data, "sites", list, ())),
        )


class StepStart(Event):
    @property
    def input(self) -> Any:
        return self.data.get("input")


class StepEnd(Event):
    """It has an `output` and its `text`, or else an `error`."""

    @property
    def output(self) -> Any:
        return self.data.get("output")

    @property
    def skipped(self) -> bool:
        """Whether a fault kept the step from running, and wrote its output."""
        return bool(self.data.get("skipped"))


class ToolEvent(Event):
    """One call of the tool `name`. It has a `result`, or else an `error`."""

    @property
    def arguments(self) -> Any:
        return self.data.get("arguments")

    @property
    def result(self) -> Any:
        return self.data.get("result")

    @property
    def executions(self) -> int:
        """How often the tool's body ran. It is 0 if a record or a fault answered for it."""
        return int(self.data.get("executions", 0))

    @property
    def stubbed(self) -> bool:
        """Whether it got an answer that was recorded for other arguments."""
        return bool(self.data.get("stubbed"))

    @property
    def hosted(self) -> bool:
        """Whether the provider runs the tool, so that the call is a whole request to a model."""
        return bool(self.data.get("hosted"))

    @property
    def routes_only(self) -> bool:
        """Whether it is a framework's own tool, which only passes control to another agent."""
        return bool(self.data.get("routes_only"))


def is_lookup(tool: str) -> bool:
    """Whether it is a retriever or a memory, which is recorded as a tool and only ever reads."""
    return tool.startswith(("<retriever ", "<memory "))


class RequestedCall(NamedTuple):
    """A model's request that a tool be called."""

    name: str
    arguments: Any


class ModelEvent(Event):
    """One call of a model. `name` is the model that was asked for, and `text` is its reply."""

    @property
    def messages(self) -> list[Json]:
        return list(self.data.get("messages") or ())

    @property
    def tools(self) -> list[str]:
        """The names of the tools that the model was offered."""
        return list(self.data.get("tools") or ())

    @property
    def tool_calls(self) -> list[RequestedCall]:
        calls = self.data.get("tool_calls") or ()
        return [RequestedCall(call["name"], call["arguments"]) for call in calls]

    @property
    def arguments_are_parsed(self) -> bool:
        """Whether the provider sent the arguments of the tool calls as data, and not as text."""
        return bool(self.data.get("arguments_are_parsed"))

    @property
    def enums(self) -> list[list[str]]:
        """For each field of the reply that its schema limits to a few words, those words."""
        return list(self.data.get("enums") or ())

    @property
    def address(self) -> str:
        """The scheme and host of a provider that was reached over HTTPS, which decide the price."""
        return str(self.data.get("address", ""))

    @property
    def served(self) -> str | None:
        """The model that the reply itself names."""
        return self.data.get("served")

    @property
    def key(self) -> str:
        """Its name in the recording, which is a hash of the request."""
        return str(self.data.get("key") or "")

    @property
    def tokens(self) -> tuple[int, int] | None:
        """The tokens in and out, if the server counted them."""
        usage = self.data.get("usage")
        return (usage["input_tokens"], usage["output_tokens"]) if usage else None

    @property
    def stop(self) -> str | None:
        """`length` if the reply was cut off, and `refusal` if the model declined to answer."""
        return self.data.get("stop")

    @property
    def in_memory(self) -> bool:
        """Whether the model lives in the pipeline's process, and so made no request."""
        return bool(self.data.get("in_memory"))


class SignalEvent(Event):
    """What a framework or a check made known. `agent` is who did, and `name` says what it is."""

    @property
    def input(self) -> Any:
        """What a check judged, if it said."""
        return self.data.get("input")

    def detail(self, key: str) -> Any:
        """Return a value that only signals of this name have."""
        return self.data.get(key)


class FaultEvent(Event):
    """The proof that the operator `name` landed. It comes before the event that it changed."""

    @property
    def before(self) -> Any:
        return self.data.get("before")

    @property
    def after(self) -> Any:
        return self.data.get("after")

    @property
    def anchors(self) -> tuple[Anchor, ...]:
        """What it planted, if it met a fresh value in place of the one that was planned."""
        return tuple(Anchor(**anchor) for anchor in self.data.get("anchors") or ())


_CLASSES: dict[EventKind, type[Event]] = {
    "step_start": StepStart,
    "step_end": StepEnd,
    "tool": ToolEvent,
    "model": ModelEvent,
    "signal": SignalEvent,
    "fault": FaultEvent,
}

OneKind = TypeVar("OneKind", bound=Event)


def of_kind(kind: type[OneKind], events: Iterable[Event]) -> list[OneKind]:
    return [event for event in events if isinstance(event, kind)]
