"""How far each figure could move, and which differences the data supports."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from statistics import median

from sabot.scoring.scoreboard import Scoreboard, counts, rate, split
from sabot.scoring.statistics import (
    MAX_BLOCKS,
    MAX_ENUMERATED,
    RESAMPLES,
    Interval,
    bootstrap,
    difference,
    sign_test,
    tally,
)
from sabot.scoring.table import Row, Share, Table, count
from sabot.scoring.tables.funnel import by_operator
from sabot.scoring.verdict import Verdict


def intervals(board: Scoreboard) -> Table:
    valid = board.valid
    figures = {"Headline": board.headline}
    if board.wave1:
        figures["Wave 1 headline"] = board.wave1.headline
        if board.original:
            figures["Headline minus wave 1's"] = _lift(board.wave1.valid, valid)
        elif pairs := _pairs(board):
            figures["Headline minus wave 1's, on paired cells"] = _lift(*zip(*pairs))
    for name, figure in board.headline_controls.items():
        figures[f"Headline, {name.replace('_', ' ')}"] = figure
    for framework, cells in split(valid, "framework").items():
        figures[f"Detected, {framework}"] = rate(cells, "union")
    for row, cells in board.rows.items():
        figures[f"Detected, {row}"] = board.row_figures[row]["union"]
        figures[f"Strict, {row}"] = board.row_figures[row]["strict"]
        figures[f"By flag, {row}"] = rate(cells, "flags_anchored")
    for name, cells in by_operator(valid).items():
        for label, outcome in (("Escaped", "escaped"), ("Detected", "union"), ("Strict", "strict")):
            figures[f"{label}, {name}"] = rate(cells, outcome)
    figures["Recovered with no detection"] = rate(valid, _recovered_without("union"))
    figures["Recovered with no act"] = rate(valid, _recovered_without("wave1_mapping"))
    return Table(
        "Intervals",
        ("Figure", "Percent", "Clusters", "Jackknife low", "Jackknife high", "Support"),
        tuple(
            (name, each, each.clusters, *(each.jackknife or (None, None)), each.support or None)
            for name, each in figures.items()
            if each.point is not None
        ),
        (_method(board), "Jackknife: one cluster left out. Support: distinct resampled values."),
    )


def row_differences(board: Scoreboard) -> Table:
    operators = {row: split(cells, "operator") for row, cells in board.rows.items() if cells}
    body: list[Row] = []
    for first, second in combinations(operators, 2):
        shared = [name for name in operators[first] if name in operators[second]]
        sides = (
            [cell for name in shared for cell in operators[row][name]] for row in (first, second)
        )
        gap = bootstrap(*(counts(cells, "union") for cells in sides), combine=difference)
        reading = {1: f"{first} detects more", -1: f"{second} detects more"}
        sign = 0 if {first, second} & board.thin_rows.keys() else gap.sign
        body.append((f"{first} minus {second}", gap, reading.get(sign, "not ranked")))
    note = (
        "Each difference is over the operators that both rows ran. "
        "Rows are ranked only where the interval lies on one side of zero, "
        "and at least half the cells of each are valid."
    )
    return Table("Differences between rows", ("Detection", "Points", "Reading"), body, (note,))


def wave_effect(board: Scoreboard) -> Table:
    first = {after.id: before for before, after in _pairs(board)}
    paired = [cell for cell in board.valid if cell.id in first]
    parts = {"all": paired, **split(paired, "row"), **by_operator(paired)} if paired else {}
    body = tuple(
        (name, *_effect([(first[cell.id], cell) for cell in cells], keep_ties=board.original))
        for name, cells in parts.items()
    )
    ties = "count as not positive" if board.original else "are left out"
    notes = (
        f"{len(paired):,} of {count(len(board.valid), 'valid cell')} are also valid in wave 1.",
        f"Wave 1: {'; '.join(board.wave1.labels) if board.wave1 else 'not given'}.",
        *_unfinished(board.wave1),
        "By act scores both waves by the rule of wave 1, and so leaves out the new channel.",
        f"The sign test is two-sided, over clusters, and ties {ties}.",
    )
    columns = ("Cells", "Wave 1", "Wave 2", "Effect", "By act", "Net", "Reacted", "Sign test")
    return Table("Paired effect of the FLAGS line, wave 1 to wave 2", columns, body, notes)


def _pairs(board: Scoreboard) -> list[tuple[Verdict, Verdict]]:
    """The cells that are valid in both waves, each after its twin in the first."""
    twins = ((board.in_wave1(cell), cell) for cell in board.valid)
    return [(before, after) for before, after in twins if before and not before.excluded]


def _unfinished(wave1: Scoreboard | None) -> list[str]:
    pending = len(wave1.pending) if wave1 else 0
    return [f"Wave 1 is incomplete: {count(pending, 'run')} still to be made."] if pending else []


def _effect(pairs: Sequence[tuple[Verdict, Verdict]], *, keep_ties: bool) -> Row:
    changes = {
        outcome: tally((after.cluster, change(before, after, outcome)) for before, after in pairs)
        for outcome in ("union", "wave1_mapping", "net", "reacted")
    }
    signs = sign_test((hits for hits, _ in changes["union"].values()), keep_ties=keep_ties)
    return (
        Share.of(before.union for before, _ in pairs),
        Share.of(after.union for _, after in pairs),
        *map(bootstrap, changes.values()),
        f"{signs.positive} of {signs.clusters} up, p = {signs.p:.3g}",
    )


def change(before: object, after: object, outcome: str) -> int | None:
    """The paired difference in an outcome, if it is known on both sides."""
    old, new = getattr(before, outcome), getattr(after, outcome)
    return None if old is None or new is None else int(new - old)


def _lift(first: Sequence[Verdict], second: Sequence[Verdict]) -> Interval:
    before, after = split(first, "framework"), split(second, "framework")
    if set(before) != set(after):
        return Interval(None)
    tallies = [counts(cells, "union") for cells in (*after.values(), *before.values())]
    half = len(after)
    return bootstrap(*tallies, combine=lambda rates: median(rates[:half]) - median(rates[half:]))


def _recovered_without(outcome: str) -> Callable[[Verdict], bool | None]:
    return lambda cell: cell.recovered and not getattr(cell, outcome)


def _method(board: Scoreboard) -> str:
    clusters = len({cell.cluster for cell in board.valid})
    unit = "seed" if board.original else "task instance"
    blocks = f", dealt into {MAX_BLOCKS} blocks" if clusters > MAX_BLOCKS else ""
    return (
        f"95% percentile intervals from resampling {count(clusters, unit)}{blocks}: every resample "
        f"for up to {MAX_ENUMERATED} clusters, and {RESAMPLES:,} seeded ones beyond. "
        "Intervals from few clusters tend to be too narrow."
    )
