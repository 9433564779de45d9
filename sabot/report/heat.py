"""The two heat maps: operator against row, and operator against named check."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sabot.report.sightings import MARK_NAMES, FalseAlarms, Sighting, sighting
from sabot.scoring.scoreboard import Scoreboard, split
from sabot.scoring.table import Share
from sabot.scoring.tables import controls
from sabot.scoring.tables.funnel import by_operator
from sabot.scoring.verdict import Outcome, Verdict

MAX_MARKS = 30
"""A tile with more cells than this shows a count of each outcome instead of a mark for each."""
MAX_COLUMNS = 24
MAX_OPERATORS = 40

_MAX_MARKS_IN_A_MAP = 3000


@dataclass(frozen=True)
class Mark:
    id: str
    name: Outcome | Sighting
    false_alarm: bool


@dataclass(frozen=True, kw_only=True)
class Tile:
    detected: Share
    """Among its valid cells."""
    counts: dict[str, int]
    """By the name of a mark."""
    false_alarms: int
    marks: Sequence[Mark]

    @classmethod
    def of(cls, cells: Sequence[Verdict], alarms: FalseAlarms, check: str | None = None) -> "Tile":
        """Mark each cell with its outcome, or with what one `check` made of it."""
        marks = [
            Mark(
                cell.id,
                (sighting(cell, check) if check else None) or cell.outcome,
                alarms.include(cell, check),
            )
            for cell in cells
        ]
        counts: Counter[str] = Counter(mark.name for mark in marks)
        valid = (cell for cell in cells if cell.is_valid)
        return cls(
            detected=Share.of(sighting(cell, check) == "detected" for cell in valid),
            counts={name: counts[name] for name in MARK_NAMES if name in counts},
            false_alarms=sum(mark.false_alarm for mark in marks),
            marks=marks if len(marks) <= MAX_MARKS else (),
        )


@dataclass(frozen=True)
class HeatMap:
    filter: str
    """The filter of the cell list that a column stands for."""
    columns: Sequence[str]
    tiles: dict[str, list[Tile]]
    """By operator, one for each column."""
    capped: bool

    @property
    def marked(self) -> bool:
        """Whether every tile can show a mark for each of its cells."""
        sizes = [sum(tile.counts.values()) for tile in self._every_tile]
        return max(sizes, default=0) <= MAX_MARKS and sum(sizes) <= _MAX_MARKS_IN_A_MAP

    @property
    def names(self) -> set[str]:
        """The marks that its legend must explain."""
        return {name for tile in self._every_tile for name in tile.counts}

    @property
    def has_false_alarms(self) -> bool:
        return any(tile.false_alarms for tile in self._every_tile)

    @property
    def _every_tile(self) -> list[Tile]:
        return [tile for tiles in self.tiles.values() for tile in tiles]


def by_row(board: Scoreboard) -> HeatMap:
    rows, alarms = split(board.cells, "row"), FalseAlarms(board.baselines)
    return _heat_map("row", board.cells, rows, lambda _, cells: Tile.of(cells, alarms))


def by_check(board: Scoreboard) -> HeatMap:
    """Each check is measured over the rows in which it takes part, as in the table of checks."""
    cells = [cell for cell in board.cells if not cell.in_check]
    alarms = FalseAlarms(board.baselines)
    columns = {
        check: [cell for cell in cells if cell.row in rows]
        for check, rows in rows_of_checks(board).items()
    }
    return _heat_map("check", cells, columns, lambda check, part: Tile.of(part, alarms, check))


def rows_of_checks(board: Scoreboard) -> dict[str, list[str]]:
    rows: dict[str, list[str]] = {}
    for row, check, *_ in controls.checks(board).rows:
        rows.setdefault(str(check), []).append(str(row))
    return rows


def _heat_map(
    name: str,
    cells: Sequence[Verdict],
    columns: dict[str, list[Verdict]],
    tile: Callable[[str, Sequence[Verdict]], Tile],
) -> HeatMap:
    operators = [part[0].operator for part in by_operator(cells).values()]
    shown = {column: split(columns[column], "operator") for column in list(columns)[:MAX_COLUMNS]}
    tiles = {
        operator: [tile(column, parts.get(operator, ())) for column, parts in shown.items()]
        for operator in operators[:MAX_OPERATORS]
    }
    capped = len(shown) < len(columns) or len(tiles) < len(operators)
    return HeatMap(name, list(shown), tiles, capped)
