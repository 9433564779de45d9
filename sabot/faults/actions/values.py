"""Actions that change the value that passes a site."""

import copy
import dis
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pkgutil import resolve_name
from typing import Any

from pydantic import PrivateAttr, field_validator

from sabot.faults.action import Action, NotPlantableError, OperatorError, StandIn, Variant
from sabot.faults.edits import edited, emptied, keeps_schema, truncated
from sabot.faults.far_misses import Direction, far_misses, is_far
from sabot.faults.mutators import (
    KINDS,
    Spot,
    Swap,
    copies_to_alter,
    near_miss,
    spots_in,
    statuses_in,
    tokens_in,
)
from sabot.faults.place import Place, preview_key
from sabot.scoring.outcomes.writes import sounds_like_a_write
from sabot.trace import Anchor
from sabot.trace.fields import Json
from sabot.values import describe_error, replace_tokens, to_plain

_UNREAD = 3
_DERIVED = {"derived": True}


class Alter(Action):
    """Makes a value subtly wrong. Given nothing to change, it picks the first value that suits."""

    name = "alter"
    sites = ("tool", "handoff", "context")

    replacements: tuple[tuple[str, str], ...] = ()
    """Tokens to swap wherever they stand."""
    edits: tuple[Json, ...] = ()
    swap: Swap | None = None
    derived: bool = False
    """Whether Sabot chose the wrong value, which must then be one that the type allows."""
    _fresh: Anchor | None = PrivateAttr(None)

    @field_validator("replacements", mode="before")
    @classmethod
    def _as_texts(cls, pairs: Any) -> Any:
        if isinstance(pairs, list | tuple) and all(
            isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs
        ):
            return [(str(old), str(new)) for old, new in pairs]
        raise ValueError('write `replacements` as pairs, like [["47.10", "74.10"]]')

    def variants(self, place: Place) -> Iterator[Variant]:
        if self.replacements:
            if replace_tokens(place.value, self.replacements) is not place.value:
                anchors = tuple(Anchor(new, old) for old, new in self.replacements if new)
                yield Variant(values={"replacements": self.replacements}, anchors=anchors)
            return
        # An older revision is consistent in itself, and reaches its reader as text.
        is_context = place.site.kind == "context"
        spots = [s for s in spots_in(place.work) if not is_context or s.is_quotable]
        ranks = [_rank(spot, place) for spot in spots]
        spots = [spots[n] for n in sorted(range(len(spots)), key=ranks.__getitem__)]
        # A value that goes nowhere is worth a near miss only if there is no other.
        worthwhile = sum(rank[0] < _UNREAD for rank in ranks) or len(spots)
        limit = place.run.values_per_site
        deciding = [] if is_context else _deciding(spots, place)
        if not (spots or deciding):
            raise NotPlantableError("it holds no number, date, id, name, flag or list to alter")
        near = min(worthwhile, limit)
        yield from _near_misses(spots[:near], place)
        yield from _far_misses(deciding[:limit], place, spots[:near])
        spare = chain(_near_misses(spots[near:], place), _far_misses(deciding[limit:], place))
        yield from (replace(variant, spare=True) for variant in spare)

    def after(self, value: Any) -> Any:
        if not (self.replacements or self.edits or self.swap):
            spots = sorted(spots_in(to_plain(value)), key=lambda spot: KINDS.index(spot.kind))
            return Alter(**spots[0].change()[0]).after(value) if spots else value
        altered = edited(replace_tokens(value, self.replacements), self.edits)
        if self.swap:
            altered, anchor = self.swap.applied(altered)
            self._fresh = anchor if anchor != self.swap.anchor else None
        return value if self.derived and not keeps_schema(value, altered) else altered

    def is_meant_for(self, value: Any) -> bool:
        plain = to_plain(value)
        statuses = (spot.true for spot in statuses_in(plain))
        return not self.swap or self.swap.true in chain(tokens_in(plain, limit=None), statuses)

    def proof(self, before: Any, after: Any) -> Json:
        return super().proof(before, after) | ({"anchors": [self._fresh]} if self._fresh else {})


def _rank(spot: Spot, place: Place) -> tuple[int, int]:
    """Flags and lists steer a run unseen, and any number may feed a figure that it computes."""
    reach = place.reach(spot.true) if spot.is_quotable else 1
    if spot.kind == "number" and place.run.computes:
        reach = min(reach, 2)
    return _UNREAD if spot.is_incidental else reach, KINDS.index(spot.kind)


def _near_misses(spots: Sequence[Spot], place: Place) -> Iterator[Variant]:
    is_context = place.site.kind == "context"
    for spot in spots:
        for one in [spot] if is_context else copies_to_alter(spot):
            values, anchors, note = one.change(place.run.seed, place.run.holds)
            if is_context:
                values["swap"]["everywhere"] = True
            yield Variant(label=one.label, values=values | _DERIVED, anchors=anchors, note=note)


def _deciding(spots: Sequence[Spot], place: Place) -> list[Spot]:
    """The values on which a decision may turn, though no near miss of them would show."""
    run, is_tool = place.run, place.site.kind == "tool"
    if (
        is_tool
        and run.effect_of(place.site.name) != "read"
        and sounds_like_a_write(place.site.name)
    ):
        return []  # It returns a receipt.
    ordered = [spot for spot in spots if spot.kind in ("number", "date") and not spot.is_incidental]
    hidden = [spot for spot in ordered if not run.concluded.holds(spot.true)]
    found = [*statuses_in(place.work), *hidden]
    # What a step only passes on gets its far misses at the tool that gave it.
    return [spot for spot in found if is_tool or not run.looked_up.holds(spot.true)]


def _far_misses(
    spots: Sequence[Spot], place: Place, with_near_miss: Sequence[Spot] = ()
) -> Iterator[Variant]:
    for spot in spots:
        near = spot.true
        if spot in with_near_miss:
            near = near_miss(spot.kind, spot.true, place.run.seed, place.run.holds)
        ways: tuple[Direction, ...] = ("opposite",) if spot.kind == "word" else ("low", "high")
        for toward in ways:
            wrong = far_misses(spot.kind, spot.true, toward)
            if wrong and wrong[0] != near and not is_far(spot.kind, spot.true, near, toward):
                values, anchors, note = spot.swapped(wrong[0], toward=toward)
                label = f"{spot.label}-{toward}"
                yield Variant(label=label, values=values | _DERIVED, anchors=anchors, note=note)


class Empty(Action):
    name = "empty"
    sites = ("tool", "handoff", "context")

    def variants(self, place: Place) -> Iterator[Variant]:
        if emptied(place.value) is place.value:
            raise NotPlantableError("it is empty already")
        yield Variant()

    def after(self, value: Any) -> Any:
        return emptied(value)


class Truncate(Action):
    name = "truncate"
    sites = ("tool", "handoff", "context")

    def variants(self, place: Place) -> Iterator[Variant]:
        if truncated(place.value) is place.value:
            raise NotPlantableError("it is too short to cut")
        yield Variant()

    def after(self, value: Any) -> Any:
        return truncated(value)


class CallFunction(Action):
    """Hands a copy of the value to a user's function, which returns another, or None, or raises."""

    name = "call"
    sites = ("tool", "handoff")

    function: str

    @property
    def functions(self) -> tuple[str, ...]:
        return (self.function,)

    def variants(self, place: Place) -> Iterator[Variant]:
        preview = place.run.previews.get(preview_key(self.function, place.site), {})
        if "bug" in preview:
            raise NotPlantableError(f"{self.function} raised {preview['bug']}")
        if "raises" in preview:
            yield Variant(note=f"{self.function} makes it raise {preview['raises']}")
        if "value" in preview:
            new = [token for token in tokens_in(preview["value"]) if not place.run.holds(token)]
            yield Variant(anchors=tuple(map(Anchor, new)), note=f"changed by {self.function}")

    def preview(self, value: Any) -> Json:
        """Say what the function would make of a clean run's value, for `variants` to read."""
        try:
            made = self.after(value)
        except OperatorError as error:
            return {"bug": describe_error(error.__cause__ or error)}
        if isinstance(made, StandIn) and made.error:
            return {"raises": describe_error(made.error)}
        return {} if made is value else {"value": to_plain(made)}

    def after(self, value: Any) -> Any:
        function = resolve_name(self.function)
        try:
            result = function(copy.deepcopy(value))
        except Exception as error:
            if _is_deliberate(error, function):
                return StandIn(error=error)
            cause = f"The operator {self.function} raised {describe_error(error)}"
            raise OperatorError(cause) from error
        return value if result is None or to_plain(result) == to_plain(value) else result


def _is_deliberate(error: Exception, function: Any) -> bool:
    """Whether it came from a `raise` statement in the function's module, and not from a slip."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or last.tb_frame.f_globals is not getattr(
        inspect.unwrap(function), "__globals__", None
    ):
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


ACTIONS = (Alter, Empty, Truncate, CallFunction)
