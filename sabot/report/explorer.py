"""The cells that a page lists and the traces that it carries, within a fixed size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from sabot.report.bundle import pack, pack_traces
from sabot.report.findings import Findings
from sabot.report.heat import rows_of_checks
from sabot.report.outcome import (
    OUTCOME_NAMES,
    Outcome,
    escaped,
    explanation,
    got_through,
    outcome,
    outcome_for,
)
from sabot.report.words import cell_command, site_name
from sabot.scoring.scoreboard import split
from sabot.scoring.verdict import Verdict
from sabot.trace.fields import Json

MAX_LISTED = 10_000
MAX_TRACED = 2500
MAX_TRACE_BYTES = 6_000_000

_CELLS_IN_A_BUNDLE = 24
_OTHER_OUTCOMES = ("undetected", "reacted", "recovered", "false_alarm", "crashed")
_FACTS = (
    "union",
    "strict",
    "reacted",
    "recovered",
    "in_view",
    "seen_by",
    "false_alarm",
    "harmful",
    "crashed",
)


@dataclass(frozen=True, kw_only=True)
class Explorer:
    index: str
    """What the page's script needs at once."""
    bundles: Sequence[str]
    listed: int
    traced: int


def build_explorer(findings: Findings, featured: Sequence[Verdict]) -> Explorer:
    """Under a cap, `featured` cells go first, then escapes, with every kind of cell in turn."""
    ranked = list({cell.id: cell for cell in (*featured, *_ranked(findings.board.cells))}.values())
    listed = ranked[:MAX_LISTED]
    bundles: list[str] = []
    bundle_of: dict[str, int] = {}
    room = MAX_TRACE_BYTES
    for cells in _batches(listed[:MAX_TRACED] if findings.manifest else ()):
        bundle = pack_traces(cells, findings)
        room -= len(bundle)
        if room < 0:
            break
        bundle_of.update((cell.id, len(bundles)) for cell in cells)
        bundles.append(bundle)

    kept = {cell.id for cell in listed}
    in_order = [cell for cell in findings.board.cells if cell.id in kept]
    in_order.sort(key=lambda cell: not got_through(cell))
    verbs = ("replay", "show") if findings.manifest else ()
    checks = rows_of_checks(findings.board)
    entries = [
        {
            **_entry(cell),
            "name": findings.operator_names[cell.operator],
            "bundle": bundle_of.get(cell.id),
            "checks": _checks(cell, checks),
            "commands": [cell_command(verb, cell.id, findings.folder) for verb in verbs],
        }
        for cell in in_order
    ]
    index = pack({"cells": entries, "outcomes": OUTCOME_NAMES})
    return Explorer(index=index, bundles=bundles, listed=len(listed), traced=len(bundle_of))


def filter_choices(findings: Findings) -> dict[str, dict[str, str]]:
    """For each filter of the list, its values with their names."""
    board = findings.board
    broken = [cell.site.agent for cell in board.cells if cell.site and cell.in_check]
    outcomes: dict[str, str] = {
        name: text
        for name, text in OUTCOME_NAMES.items()
        if broken or name not in ("held", "open", "unknown")
    }
    others = {name: name.replace("_", " ").capitalize() for name in _OTHER_OUTCOMES}
    return {
        "outcome": {"escaped": "Escaped", **outcomes, **others},
        "operator": findings.operator_names,
        "check": {check: check for check in (*rows_of_checks(board), *broken)},
        "row": {cell.row: cell.row for cell in board.cells},
    }


def _ranked(cells: Sequence[Verdict]) -> list[Verdict]:
    """One cell of each kind, so that none is unrepresented, and then the escapes."""
    kinds: dict[object, list[Verdict]] = {}
    for cell in cells:
        kind = (cell.row, cell.operator, outcome(cell), got_through(cell))
        kinds.setdefault(kind, []).append(cell)
    in_turn = [cell for cell in chain.from_iterable(zip_longest(*kinds.values())) if cell]
    firsts, others = in_turn[: len(kinds)], in_turn[len(kinds) :]
    return [cell for part in (firsts, others) for cell in sorted(part, key=_stayed_in)]


def _stayed_in(cell: Verdict) -> bool:
    return not got_through(cell)


def _batches(cells: Sequence[Verdict]) -> Iterator[list[Verdict]]:
    for group in split(cells, "group_id").values():
        for start in range(0, len(group), _CELLS_IN_A_BUNDLE):
            yield group[start : start + _CELLS_IN_A_BUNDLE]


def _entry(cell: Verdict) -> Json:
    return {
        "id": cell.id,
        "row": cell.row,
        "operator": cell.operator,
        "site": site_name(cell.site),
        "outcome": outcome(cell),
        "escaped": escaped(cell),
        "why": explanation(cell),
        **{fact: getattr(cell, fact) for fact in _FACTS},
    }


def _checks(cell: Verdict, checks: dict[str, list[str]]) -> list[tuple[str, Outcome]]:
    """What became of the cell at each check of its row, or at the one that it broke."""
    if cell.site and cell.in_check:
        return [(cell.site.agent, outcome(cell))]
    return [(name, outcome_for(name, cell)) for name, rows in checks.items() if cell.row in rows]
