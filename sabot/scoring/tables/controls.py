"""The controls: what the checks say about clean runs, and which detections name the fault."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from sabot.scoring.scoreboard import Scoreboard, counts, listed, split
from sabot.scoring.statistics import Tally, bootstrap, difference, tally
from sabot.scoring.table import Row, Share, Table
from sabot.scoring.tables.funnel import by_operator, share
from sabot.scoring.verdict import BaselineVerdict, Verdict


def clean_runs(board: Scoreboard) -> list[BaselineVerdict]:
    """The baselines that say something about the checks: failed ones too, and no outage."""
    return [run for run in board.baselines if run.excluded != "RUN_ERROR"]


def checks(board: Scoreboard, *, pooled: bool = False) -> Table:
    """Each named check in each row, or pooled over the rows in which it takes part."""
    clean = split(clean_runs(board), "row")
    rows_of: dict[tuple[str, ...], list[str]] = {}
    for row, cells in board.rows.items():
        names = [name for run in clean.get(row, ()) for name in (*run.checks, *run.alarmed_by)]
        for name in dict.fromkeys([*names, *(name for cell in cells for name in cell.detected_by)]):
            rows_of.setdefault((name,) if pooled else (row, name), []).append(row)
    body: list[Row] = []
    for key, rows in rows_of.items():
        cells = [cell for row in rows for cell in board.rows[row]]
        runs = [run for row in rows for run in clean.get(row, ())]
        body.append((*key, *_check_figures(key[-1], cells, runs)))
    columns = ("Check", "Caught", "Act quotes it", "Other act", "Flag only", "False alarm")
    note = "False alarm: baselines, failed ones too, on which it acted or flagged a true value."
    if pooled:
        return Table("By check", columns, body, (note,))
    return Table("By row and check", ("Row", *columns), body)


def baselines(board: Scoreboard) -> Table:
    waves = [board.wave1, board] if board.wave1 else [board]
    body = [
        (
            f"{row}, wave {wave.wave}" if board.wave1 else row,
            Share.of(run.failed for run in runs),
            Share.of(run.did("reject") for run in runs),
            Share.of(run.did("retry_with_reason") for run in runs),
            Share.of(run.blocked for run in runs),
        )
        for wave in waves
        for row, runs in split(clean_runs(wave), "row").items()
    ]
    columns = ("Row", "Failed", "Rejected", "Retried or re-planned", "Blocked or escalated")
    return Table("Clean runs", columns, body)


def strict_floor(board: Scoreboard) -> Table:
    scored = [cell for cell in board.valid if cell.strict is not None]
    body: list[Row] = []
    for name, cells in {**split(scored, "row"), **by_operator(scored)}.items():
        unanchored = sum(len(cell.anchors) == len(cell.dropped_anchors) for cell in cells)
        body.append((name, share(cells, "union"), share(cells, "strict"), unanchored))
    note = (
        "Strict: a FLAGS line holds an injection-only anchor, or any check but Magentic-One acts."
        if board.original
        else "Strict: a FLAGS line or an act's reason quotes an injection-only anchor. "
        "A cell without such an anchor cannot count."
    )
    columns = ("Row or operator", "Detected", "Strict", "Cells without an injection-only anchor")
    return Table("Strict floor", columns, body, (note,))


def dropped_anchors(board: Scoreboard) -> Table:
    dropped = Counter(
        (cell.task, cell.operator, anchor.planted, anchor.reason)
        for cell in board.valid
        if cell.strict is not None
        for anchor in cell.dropped_anchors
    )
    return Table(
        "Anchors dropped from the strict floor",
        ("Task", "Operator", "Anchor", "Reason", "Cells"),
        tuple((*key, cells) for key, cells in sorted(dropped.items())),
    )


def false_anchors(board: Scoreboard) -> Table:
    runs = board.baselines if board.original else clean_runs(board)
    body: list[Row] = []
    flagged = any(cell.flags for cell in board.valid)
    for name, cells in by_operator(board.valid).items() if flagged else ():
        operator = cells[0].operator
        tested = [run for run in runs if operator in run.false_anchors]
        groups = {_group(cell) for cell in cells}
        matched = [run for run in tested if _group(run) in groups]
        faulted, clean = counts(cells, "flags_anchored"), _false_anchors(tested, operator)
        body.append(
            (
                name,
                Share.of(run.false_anchors[operator] for run in tested),
                bootstrap(clean),
                Share.of(run.false_strict_anchors.get(operator) for run in tested),
                bootstrap(faulted),
                bootstrap(faulted, clean, combine=difference),
                bootstrap(faulted, _false_anchors(matched, operator), combine=difference),
            )
        )
    columns = ("Clean", "Clean, interval", "Clean, injection-only", "Faulted", "Contrast")
    note = (
        "How often a FLAGS line quotes an operator's anchors although nothing was planted. "
        "The matched contrast keeps only the baselines of valid cells."
    )
    return Table("False anchors on clean runs", ("Operator", *columns, "Matched"), body, (note,))


def rows_without_checks(board: Scoreboard) -> list[str]:
    """Say so if no check took part in a row, since it then has nothing to detect with."""
    checked = {run.row for run in board.baselines if run.checks}
    checked.update(cell.row for cell in board.valid if cell.union or cell.seen_by)
    bare = [row for row, cells in board.rows.items() if cells and row not in checked]
    return [f"No check was seen in {listed(bare)}."] if bare and not board.original else []


def _check_figures(check: str, cells: Sequence[Verdict], runs: Sequence[BaselineVerdict]) -> Row:
    caught = [cell for cell in cells if check in cell.detected_by]
    quoting = [[act.quotes_fault for act in cell.acts if act.check == check] for cell in caught]
    acted, quoted = sum(map(bool, quoting)), sum(map(any, quoting))
    false_alarms = Share.of(check in run.alarmed_by for run in runs)
    return Share(len(caught), len(cells)), quoted, acted - quoted, len(caught) - acted, false_alarms


def _false_anchors(runs: Sequence[BaselineVerdict], operator: str) -> Tally:
    return tally((run.cluster, run.false_anchors[operator]) for run in runs)


def _group(run: BaselineVerdict | Verdict) -> tuple[str, str, int]:
    return run.row, run.task, run.seed
