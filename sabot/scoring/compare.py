"""Two scoreboards side by side, cell against cell."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from sabot.errors import IncompleteError, UsageError
from sabot.scoring.scoreboard import Scoreboard, split
from sabot.scoring.statistics import Interval, bootstrap, tally
from sabot.scoring.table import Row, Share, Table, count
from sabot.scoring.tables.funnel import by_operator
from sabot.scoring.tables.uncertainty import change
from sabot.scoring.verdict import BaselineVerdict, Placed, Verdict
from sabot.trace.fields import Json

COMPARISON_FORMAT = "sabot.comparison/1"

_MEASURES = {
    "escaped": "Escaped",
    "union": "Detected",
    "false_alarm": "False alarm",
    "reacted": "Reacted",
    "recovered": "Recovered",
}
_READINGS = {1: "higher in B", -1: "lower in B", 0: "not ranked"}

Run = TypeVar("Run", bound=Placed)


@dataclass(frozen=True)
class Difference:
    """One outcome over the pairs in which both sides know it."""

    a: Share
    b: Share
    points: Interval
    """B minus A."""

    @classmethod
    def of(cls, pairs: Iterable[tuple[Placed, Placed]], outcome: str) -> Difference:
        known = [(a, b) for a, b in pairs if change(a, b, outcome) is not None]
        return cls(
            Share.of(getattr(a, outcome) for a, _ in known),
            Share.of(getattr(b, outcome) for _, b in known),
            bootstrap(tally((a.cluster, change(a, b, outcome)) for a, b in known)),
        )

    def values(self) -> Row:
        return self.a, self.b, self.points, _READINGS[self.points.sign]

    def to_json(self) -> Json:
        sides = {"pairs": self.a.total, "a": self.a.percent, "b": self.b.percent}
        return {**sides, "difference": self.points.to_json(), "reading": self.values()[-1]}


@dataclass(frozen=True)
class Change:
    """A pair of cells whose verdicts differ in `outcomes`."""

    a: Verdict
    b: Verdict
    outcomes: tuple[str, ...]

    @property
    def description(self) -> str:
        if self.outcomes == ("outcome",):
            return f"now {self.b.outcome}, and was {self.a.outcome}"
        return ", ".join(
            f"{'now' if getattr(self.b, name) else 'no longer'} "
            f"{_MEASURES.get(name, 'gate held').lower()}"
            for name in self.outcomes
        )


@dataclass(frozen=True)
class Unpaired:
    side: str
    id: str
    reason: str

    @classmethod
    def excluded(cls, a: Verdict, b: Verdict) -> Unpaired:
        """One entry for the pair, so that a cell excluded on both sides counts once."""
        if not (a.excluded and b.excluded):
            side, cell = ("A", a) if a.excluded else ("B", b)
            return cls(side, cell.id, f"excluded as {cell.excluded}")
        kinds = " and ".join(dict.fromkeys((a.excluded, b.excluded)))
        return cls("both", a.id, f"excluded as {kinds}")


@dataclass(frozen=True)
class Comparison:
    a: Scoreboard
    b: Scoreboard
    pairs: Sequence[tuple[Verdict, Verdict]]
    """The cells that are valid on both sides."""
    baselines: Sequence[tuple[BaselineVerdict, BaselineVerdict]]
    """Failed ones too, since a false block is what makes a baseline fail."""
    changed: Sequence[Change]
    unpaired: Sequence[Unpaired]

    @cached_property
    def overall(self) -> dict[str, Difference]:
        clean = {name: Difference.of(self.baselines, name) for name in ("blocked", "failed")}
        return {**_differences(self.pairs), **clean}

    @cached_property
    def operators(self) -> dict[str, dict[str, Difference]]:
        return self._parts(by_operator([a for a, _ in self.pairs]))

    @cached_property
    def rows(self) -> dict[str, dict[str, Difference]]:
        return self._parts(split((a for a, _ in self.pairs), "row"))

    @property
    def sentences(self) -> list[str]:
        sides = [
            f"{side}: {board.title} ({'; '.join(board.labels)})."
            for side, board in (("A", self.a), ("B", self.b))
        ]
        sides.append(
            f"{count(len(self.pairs), 'pair')} of valid cells; {len(self.changed):,} changed; "
            f"{len(self.unpaired):,} could not be paired."
        )
        return [*sides, *self.remarks]

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if other := sum(a.anchors != b.anchors for a, b in self.pairs):
            remarks.append(f"In {count(other, 'pair')} the two sides planted different values.")
        if pending := len(self.a.pending) + len(self.b.pending):
            remarks.append(f"Incomplete: {count(pending, 'planned run')} still to be made.")
        return remarks

    @cached_property
    def tables(self) -> list[Table]:
        names = {**_MEASURES, "blocked": "Baseline blocked", "failed": "Baseline failed"}
        columns = ("A", "B", "B minus A", "Reading")
        overall = tuple((names[name], *each.values()) for name, each in self.overall.items())
        escapes = tuple((name, *part["escaped"].values()) for name, part in self.operators.items())
        notes = (
            "Differences are in points, with 95% intervals. One that includes zero is not ranked.",
            "Baselines are counted before any is excluded.",
        )
        tables = [
            Table("Overall", ("Measure", *columns), overall, notes),
            Table("Escapes by operator", ("Operator", *columns), escapes),
            _points("B minus A by operator", "Operator", self.operators),
            _points("B minus A by row", "Row", self.rows if len(self.rows) > 1 else {}),
            Table("Model calls a run", ("Runs", "A", "B", "Extra in B"), self._model_calls()),
            Table(
                "Cells that changed",
                ("Cell", "In B"),
                tuple((each.b.id, each.description) for each in self.changed),
            ),
            Table(
                "Cells that could not be paired",
                ("Cell", "Side", "Reason"),
                tuple((each.id, each.side, each.reason) for each in self.unpaired),
            ),
        ]
        return [table for table in tables if table.rows]

    def require_complete(self) -> None:
        self.a.require_complete()
        self.b.require_complete()
        if not self.pairs and not self.changed:
            raise IncompleteError(
                "Nothing to compare: no cell is valid on both sides. "
                "Run both with the same tasks, seeds and operators."
            )

    def to_json(self) -> Json:
        def measures(part: dict[str, Difference]) -> Json:
            return {name: difference.to_json() for name, difference in part.items()}

        return {
            "format": COMPARISON_FORMAT,
            "a": {"title": self.a.title, "labels": self.a.labels},
            "b": {"title": self.b.title, "labels": self.b.labels},
            "pairs": len(self.pairs),
            "remarks": self.remarks,
            "overall": measures(self.overall),
            "operators": {name: measures(part) for name, part in self.operators.items()},
            "rows": {name: measures(part) for name, part in self.rows.items()},
            "model_calls": {
                row[0]: dict(zip(("a", "b", "extra"), row[1:])) for row in self._model_calls()
            },
            "changed": [
                {
                    "a": each.a.id,
                    "b": each.b.id,
                    "now": {n: getattr(each.b, n) for n in each.outcomes},
                }
                for each in self.changed
            ],
            "unpaired": [vars(each) for each in self.unpaired],
        }

    def _parts(self, parts: dict[str, list[Verdict]]) -> dict[str, dict[str, Difference]]:
        partner = {a.id: b for a, b in self.pairs}
        return {
            name: _differences([(a, partner[a.id]) for a in cells]) for name, cells in parts.items()
        }

    def _model_calls(self) -> tuple[Row, ...]:
        rows = []
        for name, pairs in (("baselines", self.baselines), ("cells", self.pairs)):
            if pairs and not self.a.original:
                a, b = (sum(pair[side].model_calls or 0 for pair in pairs) for side in (0, 1))
                rows.append((name, a / len(pairs), b / len(pairs), (b - a) / len(pairs)))
        return tuple(rows)


def compare(a: Scoreboard, b: Scoreboard) -> Comparison:
    """Pair cells by their ids, in which the row is ignored if each side has only one."""
    if a.original != b.original:
        raise UsageError(
            "The original corpus has other tasks and rules, so its cells pair only with its own. "
            "Score each folder by itself."
        )
    by_row = len(a.rows) > 1 or len(b.rows) > 1

    def group(run: Placed) -> Hashable:
        return run.row if by_row else "", run.task, run.seed

    # Several cells of a test may share a site, and only their ids tell which value each altered.
    def place(cell: Verdict) -> Hashable:
        name = cell.id.rpartition("/")[2]
        return group(cell), name if a.wave is None or b.wave is None else (cell.operator, cell.site)

    cells, only_a, only_b = _pair(a.cells, b.cells, place)
    unpaired = [
        *(Unpaired("A", cell.id, "B has no such cell") for cell in only_a),
        *(Unpaired("B", cell.id, "A has no such cell") for cell in only_b),
        *(Unpaired.excluded(old, new) for old, new in cells if old.excluded or new.excluded),
    ]
    scored = [(old, new) for old, new in cells if not old.excluded and not new.excluded]
    changes = (Change(old, new, _changed_outcomes(old, new)) for old, new in scored)
    clean, _, _ = _pair(a.baselines, b.baselines, group)
    return Comparison(
        a,
        b,
        pairs=[pair for pair in scored if not pair[0].in_check],
        baselines=[pair for pair in clean if all(run.excluded != "RUN_ERROR" for run in pair)],
        changed=[each for each in changes if each.outcomes],
        unpaired=unpaired,
    )


def _pair(
    first: Iterable[Run], second: Iterable[Run], key: Callable[[Run], Hashable]
) -> tuple[list[tuple[Run, Run]], list[Run], list[Run]]:
    """The pairs, and what is left on each side. Runs with one key pair in order."""
    waiting: dict[Hashable, list[Run]] = {}
    for run in second:
        waiting.setdefault(key(run), []).append(run)
    pairs, alone = [], []
    for run in first:
        if partners := waiting.get(key(run)):
            pairs.append((run, partners.pop(0)))
        else:
            alone.append(run)
    return pairs, alone, [run for runs in waiting.values() for run in runs]


def _changed_outcomes(a: Verdict, b: Verdict) -> tuple[str, ...]:
    outcomes = ("gate_held",) if a.in_check else _MEASURES
    changed = tuple(outcome for outcome in outcomes if change(a, b, outcome))
    # A cell that has become unknown, or known, differs in no measure that both sides have.
    return changed or ("outcome",) * ((a.outcome == "unknown") != (b.outcome == "unknown"))


def _differences(pairs: Sequence[tuple[Verdict, Verdict]]) -> dict[str, Difference]:
    return {outcome: Difference.of(pairs, outcome) for outcome in _MEASURES}


def _points(title: str, heading: str, parts: dict[str, dict[str, Difference]]) -> Table:
    rows: list[Row] = [
        (name, *(each.points for each in part.values())) for name, part in parts.items()
    ]
    return Table(title, (heading, *_MEASURES.values()), rows)
