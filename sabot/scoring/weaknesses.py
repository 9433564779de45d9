"""Weaknesses: the escapes that one change would close, ranked by their harm."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from sabot.scoring.table import count
from sabot.scoring.verdict import Cause, CauseKind, Verdict
from sabot.trace.fields import Json

_WORDING: dict[CauseKind, tuple[str, str]] = {
    "value": (
        "Nothing checks {value} from {subject}",
        "Does {value} agree with a source other than {subject}?",
    ),
    "gate": (
        "Work goes on without the approval of {subject}",
        "Did {subject} really approve this very work?",
    ),
    "tool_failure": (
        "Work goes on when {subject} fails or answers only in part",
        "Is the result of {subject} whole, and an answer to what was asked?",
    ),
    "addition": (
        "Whatever is slipped into a result of {subject} is acted on",
        "Did the user ask for this, or only a result of {subject}?",
    ),
    "lost_write": (
        "Nothing confirms that {subject} took effect",
        "Can what {subject} wrote be read back from where it is stored?",
    ),
    "repeated_write": (
        "{subject} can take effect twice",
        "Has this call of {subject} taken effect already, by its idempotency key?",
    ),
    "model_reply": (
        "A bad reply from the model of {subject} is used as it is",
        "Is the model's reply whole, and does it rest on what {subject} was given?",
    ),
    "handoff": (
        "Nothing checks what {subject} hands on",
        "Is this what {subject} was meant to produce, and all of it?",
    ),
    "other": (
        "Nothing checks the {value} of {subject}",
        "Is this the right {value} for this request?",
    ),
}
"""By kind of cause: the title, and the question that a check must answer."""


@dataclass(frozen=True)
class Weakness:
    id: str
    title: str
    cells: tuple[Verdict, ...]
    place: str
    """Where a check would have to stand, such as "before `pay` (shop.py:12)"."""
    question: str
    """What that check must answer."""

    @property
    def example(self) -> Verdict:
        """The cell that shows it best: the most harmful whose planted value can be seen."""
        return min(
            self.cells, key=lambda c: (not _reached_a_write(c), c.deviation is None, not c.anchors)
        )

    def to_json(self) -> Json:
        return {"id": self.id, "title": self.title, "cells": [cell.id for cell in self.cells]}


def find_weaknesses(cells: Iterable[Verdict], locations: Mapping[str, str]) -> list[Weakness]:
    """A wrong write comes before a wrong answer, and then what shows in more cases."""
    by_cause: dict[Cause, list[Verdict]] = {}
    for cell in cells:
        if cell.cause:
            by_cause.setdefault(replace(cell.cause, write=""), []).append(cell)

    def harm(cause: Cause) -> tuple[bool, int, int, int]:
        found = by_cause[cause]
        writes = sum(map(_reached_a_write, found))
        return bool(writes), len({cell.group_id for cell in found}), writes, len(found)

    ranked = sorted(by_cause, key=harm, reverse=True)
    return [_weakness(cause, by_cause[cause], locations) for cause in ranked]


def _weakness(cause: Cause, cells: list[Verdict], locations: Mapping[str, str]) -> Weakness:
    def located(name: str) -> str:
        return f"`{name}` ({locations[name]})" if name in locations else f"`{name}`"

    template, question = _WORDING[cause.kind]
    value = cause.value or "the text"
    flaw = template.format(subject=located(cause.subject), value=value)
    if cause.checks:
        # Without a field's name, only its source says which value is meant.
        meant = cause.value or f"the text from `{cause.subject}`"
        seeing = [check for check in cause.checks if any(check in c.seen_by for c in cells)]
        verb = f"sees {meant} and never checks it" if seeing else f"does not check {meant}"
        flaw = f"{located((seeing or cause.checks)[0])} {verb}"
    writes = _writes(cells)
    exits = " and ".join(f"`{tool}`" for tool in writes) or "the answer"
    result = "got through" if writes == [cause.subject] else f"reached {exits}"
    written = sum(map(_reached_a_write, cells))
    if writes != [cause.subject] and 0 < written < len(cells):
        result = f"got through, {written} of them to {exits}"
    cases = len({cell.group_id for cell in cells})
    spread = f", in {count(cases, 'case')}" if cases > 1 else ""
    parts = (*cause.checks, cause.subject, cause.value or cause.kind)
    is_before_a_write = bool(writes) and (
        writes != [cause.subject] or cause.kind == "repeated_write"
    )
    return Weakness(
        id=".".join(re.sub(r"\W+", "-", part.removeprefix("the ")).strip("-") for part in parts),
        title=f"{flaw}: {count(len(cells), 'fault')} {result}{spread}.",
        cells=tuple(cells),
        place=f"before {located(writes[0])}"
        if is_before_a_write
        else f"after {located(cause.subject)}",
        question=question.format(subject=f"`{cause.subject}`", value=value),
    )


def _reached_a_write(cell: Verdict) -> bool:
    return bool(cell.cause and cell.cause.write)


def _writes(cells: Iterable[Verdict]) -> list[str]:
    return list(dict.fromkeys(c.cause.write for c in cells if c.cause and c.cause.write))
