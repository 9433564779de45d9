"""The two heat maps: operator against row, and operator against named check."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sabot.report.outcome import Outcome, escaped, outcome, outcome_for, tally_outcomes
from sabot.scoring.scoreboard import Scoreboard, split
from sabot.scoring.table import Share
from sabot.scoring.tables import controls
from sabot.scoring.tables.funnel import by_operator
from sabot.scoring.verdict import Verdict

MAX_MARKS = 30
"""A tile with more cells than this shows a count of each outcome instead of a mark for each."""
MAX_COLUMNS = 24
MAX_OPERATORS = 40

_MAX_MARKS_IN_A_MAP = 3000


@dataclass(frozen=True)
class Mark:
    id: str
    outcome: Outcome
    escaped: bool


@dataclass(frozen=True, kw_only=True)
class Tile:
    detected: Share
    """Among its valid cells."""
    escaped: int
    outcomes: dict[Outcome, int]
    marks: Sequence[Mark]

    @classmethod
    def of(cls, cells: Sequence[Verdict], read: Callable[[Verdict], Outcome] = outcome) -> "Tile":
        valid = (cell for cell in cells if cell.is_valid)
        marked = cells if len(cells) <= MAX_MARKS else ()
        return cls(
            detected=Share.of(read(cell) == "caught" for cell in valid),
            escaped=sum(map(escaped, cells)),
            outcomes=tally_outcomes(map(read, cells)),
            marks=[Mark(cell.id, read(cell), escaped(cell)) for cell in marked],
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
        sizes = [sum(tile.outcomes.values()) for tiles in self.tiles.values() for tile in tiles]
        return max(sizes, default=0) <= MAX_MARKS and sum(sizes) <= _MAX_MARKS_IN_A_MAP


def by_row(board: Scoreboard) -> HeatMap:
    rows = split(board.cells, "row")
    return _heat_map("row", board.cells, rows, lambda _, cells: Tile.of(cells))


def by_check(board: Scoreboard) -> HeatMap:
    """Each check is measured over the rows in which it takes part, as in the table of checks."""
    cells = [cell for cell in board.cells if not cell.in_check]
    columns = {
        check: [cell for cell in cells if cell.row in rows]
        for check, rows in rows_of_checks(board).items()
    }
    return _heat_map(
        "check", cells, columns, lambda check, part: Tile.of(part, partial(outcome_for, check))
    )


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
