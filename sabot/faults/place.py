"""A clean run as an action sees it, when it chooses what to plant."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from sabot.faults.counters import counters_in, without_counters
from sabot.faults.decisions import DECISION
from sabot.faults.rejections import Rejection
from sabot.trace import (
    Event,
    ModelEvent,
    SignalEvent,
    Site,
    StepEnd,
    StepStart,
    ToolEvent,
    of_kind,
)
from sabot.trace.tokens import normalised
from sabot.values import leaves

VERDICT = "verdict"
"""The name of a check's site at its own judgement."""
MODEL = "model"
"""The name of a check's site at the model call behind that judgement."""

_WORD = re.compile(r"\w+(?:\.\d+)?")


class WordIndex:
    """The words of some events' values, each with the last event that holds it.

    Each text is read once, so planning stays linear in the size of the run.
    """

    def __init__(self, values: Iterable[tuple[int, Any]]) -> None:
        texts = {str(leaf): seq for seq, value in values for leaf in leaves(value)}
        self.last: dict[str, int] = {}
        for text, seq in sorted(texts.items(), key=lambda item: item[1]):
            self.last |= dict.fromkeys(_words(text), seq)

    def holds(self, token: str, *, after: int = -1) -> bool:
        """Whether every word of the token stands in some event later than `after`."""
        words = _words(token)
        return bool(words) and all(self.last.get(word, -1) > after for word in words)


@dataclass(frozen=True, kw_only=True)
class CleanRun:
    events: Sequence[Event]
    answer: Any
    conclusion: Any
    """What it replied and printed, less any transcript and working data."""
    effect_of: Callable[[str], str]
    """Says whether a tool is `read`, `write` or `sandboxed`."""
    rejection_of: Callable[[str], Rejection]
    """Says what a rejection by a check looks like."""
    seed: int = 0
    values_per_site: int = 3
    weaker_model: str | None = None
    previews: Mapping[str, Any] = field(default_factory=dict)
    """What each of the user's operator functions made of each site's value."""
    lanes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """By event number: its position if parallel work had run in the order of its launch."""

    @cached_property
    def writes(self) -> list[ToolEvent]:
        calls = of_kind(ToolEvent, self.events)
        return [c for c in calls if not c.routes_only and self.effect_of(c.name) != "read"]

    @cached_property
    def delivered(self) -> WordIndex:
        return WordIndex([(0, self.answer), *((0, call.arguments) for call in self.writes)])

    @cached_property
    def concluded(self) -> WordIndex:
        return WordIndex([(0, self.conclusion), *((0, call.arguments) for call in self.writes)])

    @cached_property
    def produced(self) -> WordIndex:
        """What steps and models said, and what they passed to tools."""
        return WordIndex((event.seq, _produced(event)) for event in self.events)

    @cached_property
    def given(self) -> WordIndex:
        """What steps, models and checks were given to read."""
        return WordIndex((event.seq, _given(event)) for event in self.events)

    @cached_property
    def looked_up(self) -> WordIndex:
        return WordIndex((call.seq, call.result) for call in of_kind(ToolEvent, self.events))

    @cached_property
    def computes(self) -> bool:
        """Whether it delivers a figure that neither a tool nor its input gave it."""
        start = WordIndex((0, [_given(event), _produced(event)]) for event in self.events[:1])
        figures = (word for word in self.delivered.last if word[0].isdigit())
        return any(word not in self.looked_up.last and word not in start.last for word in figures)

    @cached_property
    def counters(self) -> set[str]:
        return counters_in(self.events)

    def holds(self, token: str) -> bool:
        """Whether a check could quote the token without having met a fault."""
        indexes = (self.looked_up, self.produced, self.given, self.delivered)
        return any(index.holds(token) for index in indexes)

    def after(self, event: Event) -> Iterator[Event]:
        return islice(self.events, event.seq, None)

    def end_of(self, start: Event) -> StepEnd | None:
        """Find the end of a step. Parallel passes of one step end in their own lanes."""
        ends = [end for end in of_kind(StepEnd, self.after(start)) if end.agent == start.agent]
        own = (end for end in ends if self.position(end)[:-1] == self.position(start)[:-1])
        return next(own, ends[0] if ends else None)

    def position(self, event: Event) -> tuple[int, ...]:
        return tuple(self.lanes.get(str(event.seq), [event.seq]))

    def routes_itself(self, end: StepEnd) -> bool:
        """Whether a step's output is its choice of route, as a Flow's router's is."""
        return any(
            (signal.name, signal.agent) == ("route", end.agent)
            and (signal.detail("in_output") or signal.text == end.output)
            for signal in of_kind(SignalEvent, islice(self.after(end), 1))
        )


@dataclass(frozen=True)
class Place:
    """A site, with the clean run's event there."""

    run: CleanRun
    site: Site
    event: Event

    @cached_property
    def source(self) -> Event:
        """The event that holds the value. For a context, that is the tool call that was read."""
        if self.site.kind != "context":
            return self.event
        calls = of_kind(ToolEvent, self.run.events)
        own = [c for c in calls if (c.agent, c.name) == (self.site.agent, self.site.name)]
        return own[self.site.occurrence - 1]

    @property
    def end(self) -> StepEnd | None:
        """The end of the step that starts here."""
        return self.run.end_of(self.event) if isinstance(self.event, StepStart) else None

    @property
    def value(self) -> Any:
        """What passed the site: a tool's result, or a step's output, or a person's answer."""
        source = self.end or self.source
        if isinstance(source, SignalEvent):
            return source.detail(DECISION)
        if isinstance(source, ToolEvent):
            return source.result
        return source.output if isinstance(source, StepEnd) else None

    @property
    def work(self) -> Any:
        """The value, less the loop counters that a step's output carries along."""
        if isinstance(self.source, ToolEvent):
            return self.value
        return without_counters(self.value, self.run.counters)

    def reach(self, token: str) -> int:
        """Rank how far a value gets: 0 delivered, 1 passed on, 2 given to a later step, 3 none."""
        run, seq = self.run, self.source.seq
        found = (
            run.delivered.holds(token),
            run.produced.holds(token, after=seq),
            run.given.holds(token, after=seq),
            True,
        )
        return found.index(True)


def preview_key(function: str, site: Site) -> str:
    return f"{function} {site.kind} {site.agent} {site.name} {site.occurrence}"


def _words(text: str) -> list[str]:
    return _WORD.findall(normalised.__wrapped__(text))


def _produced(event: Event) -> Any:
    if isinstance(event, ModelEvent):
        return [event.text, *(call.arguments for call in event.tool_calls)]
    if isinstance(event, ToolEvent):
        return event.arguments
    return event.output if isinstance(event, StepEnd) else None


def _given(event: Event) -> Any:
    if isinstance(event, ModelEvent):
        return [message.get("text") for message in event.messages]
    return event.input if isinstance(event, StepStart | SignalEvent) else None
