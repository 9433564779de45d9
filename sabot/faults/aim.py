"""Which pass of a site a fault is meant for, when parallel passes come in any order."""

import json
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any, Protocol

from sabot.faults.edits import walk
from sabot.trace import Event, Fault, ModelEvent, Site, StepEnd, StepStart, ToolEvent
from sabot.values import to_plain

PASSES = "passes"
"""The key in a fault's values for the marks of each pass of its site in the clean run."""
_MARKS_PER_PASS = 6
_MAX_PARTS = 200


class Aim(Protocol):
    def hits(self, site: Site, given: Any) -> bool:
        """Learn of each pass of any site, in order, and say whether it is the fault's own."""

    def is_retry(self, given: Any) -> bool:
        """Whether a later pass of the site that was hit repeats the same work."""


class PlannedAim:
    """Knows its pass by what it is given. Where that tells nothing, the order decides."""

    def __init__(self, fault: Fault) -> None:
        self._site = fault.site
        self._passes = dict(enumerate(map(set, fault.values.get(PASSES, ())), start=1))
        self._awaited = list(self._passes)
        # Faults of the first release waited for their value, at any pass.
        self._takes_any = bool(fault.values.get("any_occurrence"))

    def hits(self, site: Site, given: Any) -> bool:
        if not is_same_place(site, self._site):
            return False
        if not self._awaited:
            return self._takes_any or (not self._passes and site == self._site)
        marks = set(_marks(given))
        number = max(self._awaited, key=lambda number: len(marks & self._passes[number]))
        self._awaited.remove(number)
        return number == self._site.occurrence

    def is_retry(self, given: Any) -> bool:
        marks = set(_marks(given)) if self._passes else set()
        shared = {number: len(marks & own) for number, own in self._passes.items()}
        return shared.get(self._site.occurrence, 0) == max(shared.values(), default=0)


def is_same_place(one: Site, other: Site) -> bool:
    return (one.kind, one.agent, one.name) == (other.kind, other.agent, other.name)


def latest_texts(texts: Sequence[object]) -> list[object]:
    """What a model call is known by. All that comes earlier is history, which grows."""
    return list(texts[-2:])


def given_at(site: Site, event: Event) -> Any:
    """Read from a clean run's event what the runtime tells a planter at that site."""
    if isinstance(event, ModelEvent):
        is_call = site.name == "model" and site.kind != "context"
        return latest_texts([m.get("text") for m in event.messages]) if is_call else None
    if isinstance(event, ToolEvent):
        return event.arguments
    if isinstance(event, StepEnd):
        return event.output
    return event.input if isinstance(event, StepStart) else None


def telling_marks(passes: Sequence[Any]) -> list[list[str]]:
    """For each pass, list the hashed parts of what it was given that tell passes apart."""
    each = [_marks(given) for given in passes]
    counts = Counter(mark for marks in each for mark in marks)
    rarest = (sorted(marks, key=counts.__getitem__)[:_MARKS_PER_PASS] for marks in each)
    telling = {mark for marks in rarest for mark in marks if counts[mark] < len(each)}
    return [[mark for mark in marks if mark in telling] for marks in each]


def _marks(given: Any) -> tuple[str, ...]:
    parts = islice(walk(to_plain(given)), _MAX_PARTS)
    told = ((path, part) for path, part in parts if not (path and isinstance(part, dict | list)))
    return tuple(f"{zlib.crc32(json.dumps(part, sort_keys=True).encode()):08x}" for part in told)
