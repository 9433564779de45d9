"""Which anchors can be trusted, and whether a fault's evidence reached a check."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sabot.scoring.acts import check_name
from sabot.scoring.verdict import DroppedAnchor
from sabot.trace import ActMapping, Anchor, Event
from sabot.trace.tokens import normalised, quotes

MIN_ANCHOR_CHARACTERS = 3

TOO_SHORT = f"fewer than {MIN_ANCHOR_CHARACTERS} letters or digits, so it may match by chance"
IN_BASELINE = "it occurs in the baseline's trace, where no fault was planted"

_INPUTS = {"step_start": "input", "model": "messages", "tool": "result", "signal": "input"}
# A token count or a request's hash can equal an anchor, and no pipeline reads them.
_BOOKKEEPING = ("usage", "key", "executions")


def trace_text(events: Iterable[Event]) -> str:
    """Every string and number that passed through a run."""
    values = [
        value for event in events for key, value in event.data.items() if key not in _BOOKKEEPING
    ]
    return _text(values)


def quotes_any(text: str, tokens: Iterable[str]) -> bool:
    return any(quotes(text, token) for token in tokens)


def dropped_anchors(anchors: Iterable[Anchor], clean_text: str) -> Iterator[DroppedAnchor]:
    """Yield the anchors that a check could quote without having met the fault."""
    for anchor in anchors:
        if sum(map(str.isalnum, normalised(anchor.planted))) < MIN_ANCHOR_CHARACTERS:
            yield DroppedAnchor(anchor.planted, TOO_SHORT)
        elif quotes(clean_text, anchor.planted):
            yield DroppedAnchor(anchor.planted, IN_BASELINE)


class CheckInputs:
    """What each check was given in some part of a run."""

    def __init__(self, events: Iterable[Event], mapping: ActMapping) -> None:
        self.given: dict[str, list[Any]] = {}
        """By each check that ran. The list is empty if none of its input was recorded."""
        self.looked_up: dict[tuple[str, str], Any] = {}
        """By check and tool: the first result of a call that the check made itself."""
        for event in events:
            check = check_name(event, mapping)
            if check is None or event.kind == "fault":
                continue
            given = self.given.setdefault(check, [])
            if (value := event.data.get(_INPUTS.get(event.kind, ""))) is not None:
                given.append(value)
            if event.kind == "tool":
                self.looked_up.setdefault((check, event.name), value)

    def holding(self, tokens: Sequence[str]) -> list[str]:
        """The checks whose input quotes one of `tokens`."""
        return [name for name, given in self.given.items() if quotes_any(_text(given), tokens)]

    def finding_otherwise(self, clean: CheckInputs) -> list[str]:
        """The checks whose own look-up came back different from the baseline's."""
        found = self.looked_up.items()
        return [key[0] for key, value in found if clean.looked_up.get(key, value) != value]


def in_view(
    faulted: CheckInputs, clean: CheckInputs | None, anchors: Sequence[Anchor]
) -> tuple[bool | None, tuple[str, ...]]:
    """Whether the evidence reached a check, and which. `anchors` are the injection-only ones."""
    seen_by = faulted.holding([anchor.planted for anchor in anchors])
    # The evidence of work that never happened is an absence, which no anchor can name.
    if clean is not None and all(anchor.displaced is None for anchor in anchors):
        seen_by += faulted.finding_otherwise(clean)
    if seen_by:
        return True, tuple(dict.fromkeys(seen_by))
    if not all(faulted.given.values()):
        return None, ()
    unchanged = not faulted.given or (clean is not None and faulted.given == clean.given)
    return (False if anchors or unchanged else None), ()


def _text(value: Any) -> str:
    # The bar keeps a phrase from matching across two values.
    return " | ".join(dict.fromkeys(_leaves(value)))


def _leaves(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend(item.values())
        elif isinstance(item, (list, tuple)):
            pending.extend(item)
        elif item is not None:
            yield str(item)
