"""A folder's verdicts, and the figures that head them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from statistics import median
from typing import Protocol, TypeVar

from sabot.errors import IncompleteError
from sabot.scoring.statistics import Interval, Tally, bootstrap, exact, exact_difference, tally
from sabot.scoring.table import Share, Table, count
from sabot.scoring.verdict import BaselineVerdict, Outcome, Verdict, count_outcomes
from sabot.scoring.weaknesses import Weakness, find_weaknesses
from sabot.trace import ModelLabel
from sabot.trace.fields import Json

SCOREBOARD_FORMAT = "sabot.scoreboard/1"

ROW_FIGURES = ("union", "strict", "net", "escaped")

T = TypeVar("T")


class SoftFigures(Protocol):
    """What a judge adds. Nothing in it can move a hard figure."""

    @property
    def noticed(self) -> frozenset[str]: ...

    @property
    def is_trusted(self) -> bool: ...

    def has_answered(self, cell_id: str) -> bool: ...

    def tables(self) -> list[Table]: ...

    def to_json(self) -> Json: ...


def split(items: Iterable[T], *names: str) -> dict[str, list[T]]:
    """Group items by their attributes, in order of first appearance."""
    parts: dict[str, list[T]] = {}
    for item in items:
        parts.setdefault(" ".join(str(getattr(item, name)) for name in names), []).append(item)
    return parts


def counts(cells: Iterable[Verdict], outcome: str | Callable[[Verdict], int | None]) -> Tally:
    read = attrgetter(outcome) if isinstance(outcome, str) else outcome
    return tally((cell.cluster, read(run)) for cell in cells for run in cell.runs)


def rate(cells: Iterable[Verdict], outcome: str | Callable[[Verdict], int | None]) -> Interval:
    """The share of cells with an outcome, among those for which it is known."""
    cells = list(cells)
    if not any(cell.samples for cell in cells):
        return bootstrap(counts(cells, outcome))
    if outcome == "net":
        return exact_difference(rate(cells, "union"), rate(cells, "false_alarm"))
    parts = counts(cells, outcome).values()
    hits, total = sum(hits for hits, _ in parts), sum(total for _, total in parts)
    if outcome != "false_alarm" or not total:
        return exact(hits, total)
    # The cells of a sample share its clean run, which is one trial however many they are.
    trials = len({(run.group_id, run.sample) for cell in cells for run in cell.runs})
    return replace(exact(round(trials * hits / total), trials), point=100.0 * hits / total)


def median_rate(cells: Iterable[Verdict], outcome: str) -> Interval:
    """Pool each framework's configs, and take the median over the frameworks."""
    parts = list(split(cells, "framework").values())
    if len(parts) == 1:
        return rate(parts[0], outcome)
    return bootstrap(*(counts(part, outcome) for part in parts), combine=median)


@dataclass(frozen=True)
class Scoreboard:
    title: str
    model: ModelLabel
    wave: int | None
    """None for a user's own pipeline."""
    cells: tuple[Verdict, ...]
    """Every cell that has a verdict or an exclusion, in the order of the plan."""
    baselines: tuple[BaselineVerdict, ...]
    original: bool = False
    """Whether this is the original Sabot's corpus, scored by its rules."""
    size: str | None = None
    """Of a wave's sources."""
    criterion: str | None = None
    """For a user's own pipeline, what RECOVERED means."""
    not_reached: int = 0
    """How many places in a user's own pipeline could not take a fault."""
    locations: dict[str, str] = field(default_factory=dict)
    """Where a user's own code defines each tool and step."""
    registered_seeds: tuple[int, ...] = ()
    pending: tuple[str, ...] = ()
    """The ids of planned runs that have not been made."""
    remarks: tuple[str, ...] = ()
    """Whatever else a reader must know about what was scored."""
    strays: tuple[str, ...] = ()
    """The paths of files among the traces that the plan does not name."""
    live_calls: int | None = None
    replayed_calls: int | None = None
    wave1: Scoreboard | None = field(default=None, repr=False)
    """For a second wave, the first, to pair it with."""
    soft: SoftFigures | None = None

    @cached_property
    def valid(self) -> Sequence[Verdict]:
        """The cells that every rate is taken over."""
        return [cell for cell in self.cells if cell.is_valid]

    @cached_property
    def thin_rows(self) -> dict[str, Share]:
        """Where rows are compared, the valid share of each that lost most of its cells."""
        rows = split(self.cells, "row")
        shares = {row: Share.of(cell.is_valid for cell in cells) for row, cells in rows.items()}
        thin = {row: valid for row, valid in shares.items() if 2 * valid.hits < valid.total}
        return thin if len(rows) > 1 else {}

    @cached_property
    def outcomes(self) -> dict[Outcome, int]:
        return count_outcomes(self.cells)

    @cached_property
    def weaknesses(self) -> list[Weakness]:
        return find_weaknesses(self.cells, self.locations)

    @cached_property
    def rows(self) -> dict[str, list[Verdict]]:
        """Each row's valid cells. A row whose cells were all excluded is there, and empty."""
        return {**{run.row: [] for run in self.baselines}, **split(self.valid, "row")}

    @cached_property
    def row_figures(self) -> dict[str, dict[str, Interval]]:
        return {
            row: {name: rate(cells, name) for name in ROW_FIGURES}
            for row, cells in self.rows.items()
        }

    @cached_property
    def headline(self) -> Interval:
        return median_rate(self.valid, "union")

    @cached_property
    def headline_controls(self) -> dict[str, Interval]:
        """The figures that the headline must be read beside, each taken in the same way."""
        return {name: median_rate(self.valid, name) for name in ("false_alarm", "net", "strict")}

    @cached_property
    def labels(self) -> list[str]:
        """What must be said wherever these figures are shown."""
        labels = [f"model {self.model.name}"]
        if self.model.scripted:
            labels.append("scripted, so not a finding")
        if self.model.replayed:
            labels.append("replayed from a recording")
        if self.size:
            labels.append(f"{self.size} sources")
        if self.original:
            labels.append("the original Sabot's corpus (Jeff Otterson, CC BY 4.0), by its rules")
        elif self.wave is not None:
            labels.append("derived from Sabot")
        unregistered = sorted({run.seed for run in self.baselines} - set(self.registered_seeds))
        if unregistered and self.wave is not None:
            seeds = listed([str(seed) for seed in unregistered])
            labels.append(f"unregistered seed{'s' if len(unregistered) > 1 else ''} {seeds}")
        return [*labels, self.criterion] if self.criterion else labels

    def require_complete(self) -> None:
        """Refuse to let a partial or empty score pass for a whole one."""
        if self.pending:
            raise IncompleteError(
                f"Incomplete: {count(len(self.pending), 'planned run')} still to be made "
                f"({listed(self.pending, 3)}). Repeat the command that made the folder to resume."
            )
        if all(cell.excluded for cell in self.cells):
            codes = split(self.cells, "excluded").items()
            causes = ", ".join(f"{len(cells)} {code}" for code, cells in codes) or "no cells"
            raise IncompleteError(
                f"Nothing to score: there is no valid cell ({causes}). "
                "`sabot score --full` gives the reason for each exclusion."
            )

    def to_json(self) -> Json:
        return {**self.figures_json(), "cells": [self.cell_json(cell) for cell in self.cells]}

    def figures_json(self) -> Json:
        """The JSON document without its cells."""
        return {
            "format": SCOREBOARD_FORMAT,
            "title": self.title,
            "wave": self.wave,
            "model": vars(self.model),
            "labels": self.labels,
            "remarks": list(self.remarks),
            "outcomes": self.outcomes,
            "weaknesses": [weakness.to_json() for weakness in self.weaknesses],
            "headline": self.headline.to_json(),
            "headline_controls": {
                name: interval.to_json() for name, interval in self.headline_controls.items()
            },
            "headline_frameworks": list(split(self.valid, "framework")),
            "rows": [
                {
                    **dict(zip(("framework", "config"), row.split("/", 1))),
                    "valid": len(self.rows[row]),
                    **{name: interval.to_json() for name, interval in figures.items()},
                }
                for row, figures in self.row_figures.items()
            ],
            "model_calls": {"live": self.live_calls, "replayed": self.replayed_calls},
            "pending": list(self.pending),
            "soft": self.soft.to_json() if self.soft else None,
        }

    def cell_json(self, cell: Verdict) -> Json:
        if self.wave != 2:
            return cell.to_json()
        earlier = self.in_wave1(cell)
        return {
            **cell.to_json(),
            "wave1_hard": earlier.union if earlier and not earlier.excluded else None,
            "wave1_excluded": earlier.excluded if earlier else None,
        }

    def in_wave1(self, cell: Verdict) -> Verdict | None:
        """The cell of the first wave that carried the same fault."""
        earlier = self._wave1_cells.get(cell.id)
        return earlier if earlier and earlier.anchors == cell.anchors else None

    @cached_property
    def _wave1_cells(self) -> dict[str, Verdict]:
        return {cell.id: cell for cell in self.wave1.cells} if self.wave1 else {}


def listed(names: Sequence[str], limit: int = 8) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
