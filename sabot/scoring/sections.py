"""What a scoreboard says, in reading order. Every sentence is generated from the verdicts."""

from __future__ import annotations

from sabot.scoring.scoreboard import Scoreboard, listed, split
from sabot.scoring.statistics import Interval
from sabot.scoring.table import Table, count, show
from sabot.scoring.tables import controls, funnel, uncertainty


def summary(board: Scoreboard) -> list[Table]:
    """The few tables that fit a terminal, escapes first."""
    return _filled(
        funnel.escapes(board),
        funnel.rows(board),
        controls.checks(board, pooled=True),
        funnel.gates(board),
        funnel.harm(board),
        *(board.soft.tables() if board.soft else ()),
    )


def strict(board: Scoreboard) -> list[Table]:
    return _filled(
        controls.strict_floor(board), controls.false_anchors(board), controls.dropped_anchors(board)
    )


def intervals(board: Scoreboard) -> list[Table]:
    return _filled(
        uncertainty.wave_effect(board),
        uncertainty.intervals(board),
        uncertainty.row_differences(board),
    )


def details(board: Scoreboard) -> list[Table]:
    return _filled(
        *funnel.funnels(board),
        *([funnel.grid(board), controls.checks(board)] if len(board.rows) > 1 else ()),
        funnel.misses(board),
        funnel.silent_recovery(board),
        controls.baselines(board),
    )


def everything(board: Scoreboard) -> list[Table]:
    appendix = _filled(funnel.exclusions(board))
    return [*summary(board), *details(board), *strict(board), *intervals(board), *appendix]


def headline(board: Scoreboard) -> list[str]:
    """The headline with its controls, and what it was taken over."""
    frameworks = list(split(board.valid, "framework"))
    if not frameworks:
        return ["There is no headline: no valid cell."]
    basis = f"the median of {listed(frameworks)}"
    if len(frameworks) < 3:
        names = " and ".join(frameworks)
        basis = f"{names} alone" if len(frameworks) == 1 else f"the median of only {names}"
    sentences = [f"Headline: {_spoken(board.headline, '% detected')}, {basis}."]
    false_alarm, net, strict = board.headline_controls.values()
    beside = [
        f"{name} {show(figure.point)}%"
        for name, figure in (("strict floor", strict), ("false alarms", false_alarm))
        if figure.point is not None
    ]
    if net.point is not None:
        beside.append(f"net {_spoken(net, ' points')}")
    lead = "Beside it" if len(frameworks) == 1 else "Medians beside it"
    return [*sentences, f"{lead}: {', '.join(beside)}."] if beside else sentences


def coverage(board: Scoreboard) -> list[str]:
    """What was scored, and everything that was not."""
    parts = [count(len(board.valid), "valid cell")]
    if in_checks := sum(cell.in_check and not cell.excluded for cell in board.cells):
        parts.append(f"{in_checks:,} with a fault in a check")
    codes = split((cell for cell in board.cells if cell.excluded), "excluded")
    parts += [f"{len(cells):,} excluded as {code}" for code, cells in codes.items()]
    sentences = [*controls.rows_without_checks(board), f"{', '.join(parts)}."]
    sentences += mostly_excluded(board)
    # Blocking fails a baseline, which takes its cells out of every false-alarm rate.
    clean = controls.clean_runs(board)
    if blocked := sum(run.blocked for run in clean):
        runs = count(len(clean), "clean run")
        sentences.append(f"Checks blocked or escalated {blocked:,} of {runs}.")
    if unknown := sum(cell.escaped is None for cell in board.valid):
        sentences.append(f"Whether the task passed is unknown in {count(unknown, 'cell')}.")
    if board.not_reached:
        places = count(board.not_reached, "place")
        sentences.append(f"Not tested: {places}. The manifest gives the reasons.")
    if board.pending:
        pending = count(len(board.pending), "planned run")
        sentences.append(f"Incomplete: {pending} still to be made, and in no figure.")
    return [*sentences, *board.remarks]


def mostly_excluded(board: Scoreboard) -> list[str]:
    return [
        f"Too few valid cells to read: {row}, with {valid.hits:,} of {valid.total:,}."
        for row, valid in board.thin_rows.items()
    ]


def _spoken(figure: Interval, unit: str) -> str:
    doubt = f"95% interval {show(figure.low)} to {show(figure.high)}"
    if figure.low is None:
        doubt = "too few clusters for an interval"
    elif figure.degenerate:
        doubt = "no spread between clusters"
    return f"{show(figure.point)}{unit} ({doubt})"


def _filled(*tables: Table) -> list[Table]:
    return [table.without_unknown_columns() for table in tables if table.rows]
