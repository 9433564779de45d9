"""Tables as data, for every renderer to share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Union

from sabot.scoring.statistics import MIN_CLUSTERS, Interval

UNKNOWN = "n/a"


@dataclass(frozen=True)
class Share:
    """A count out of a total, shown with its percentage."""

    hits: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[bool | None]) -> Share:
        """Count the true outcomes among those that are known."""
        known = [outcome for outcome in outcomes if outcome is not None]
        return cls(sum(known), len(known))

    @property
    def percent(self) -> float | None:
        return 100.0 * self.hits / self.total if self.total else None


Value = Union[str, int, float, Share, Interval, None]
Row = tuple[Value, ...]


@dataclass(frozen=True)
class Table:
    """Every string in it is plain text, which a renderer must escape."""

    title: str
    columns: tuple[str, ...]
    rows: Sequence[Row]
    notes: tuple[str, ...] = ()

    def without_unknown_columns(self) -> Table:
        """Leave out each column for which the source supplies nothing."""
        known = [any(show(value) != UNKNOWN for value in column) for column in zip(*self.rows)]
        rows = tuple(tuple(compress(row, known)) for row in self.rows)
        return Table(self.title, tuple(compress(self.columns, known)), rows, self.notes)


def show(value: Value) -> str:
    """Write a value as text. `caveats` explains the marks on an interval."""
    if isinstance(value, Share):
        return f"{show(value.percent)}% ({value.hits}/{value.total})" if value.total else UNKNOWN
    if isinstance(value, Interval):
        if value.point is None:
            return UNKNOWN
        if value.low is None:
            return f"{show(value.point)} ‡"
        if value.degenerate:
            return f"{show(value.point)} †"
        return f"{show(value.point)} [{show(value.low)}, {show(value.high)}]"
    if isinstance(value, float):
        return f"{value:.1f}".replace("-0.0", "0.0")
    return UNKNOWN if value is None else str(value)


def caveats(tables: Iterable[Table]) -> list[str]:
    """Explain each mark that `show` puts on these tables' intervals."""
    values = (value for table in tables for row in table.rows for value in row)
    intervals = [value for value in values if isinstance(value, Interval)]
    notes = []
    if any(interval.degenerate for interval in intervals):
        notes.append("† The resamples agree, so the interval has no width. That is not certainty.")
    if any(interval.point is not None and interval.low is None for interval in intervals):
        notes.append(f"‡ No interval: it takes at least {MIN_CLUSTERS} clusters with a valid cell.")
    return notes


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
