"""The cells that a page lists and the traces that it carries, within a fixed size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from sabot.report.bundle import pack, pack_traces
from sabot.report.exclusions import Answers, by_cause, cause_of
from sabot.report.findings import Findings
from sabot.report.heat import rows_of_checks
from sabot.report.sightings import OUTCOME_NAMES, SIGHTING_NAMES, FalseAlarms, sighting
from sabot.report.words import cell_command, site_name
from sabot.scoring.scoreboard import split
from sabot.scoring.verdict import OUTCOMES, Verdict, count_outcomes
from sabot.trace.fields import Json

MAX_LISTED = 10_000
MAX_TRACED = 2500
MAX_TRACE_BYTES = 6_000_000

_CELLS_IN_A_BUNDLE = 24
_SCORES = ("union", "strict", "reacted", "recovered", "in_view", "false_alarm", "harmful")


@dataclass(frozen=True, kw_only=True)
class Explorer:
    index: str
    """What the page's script needs at once."""
    bundles: Sequence[str]
    listed: int
    traced: int


def build_explorer(
    findings: Findings, featured: Sequence[Verdict], answers: Answers | None = None
) -> Explorer:
    """Under a cap, `featured` cells go first, then escapes, with every kind of cell in turn."""
    ranked = list({cell.id: cell for cell in (*featured, *_ranked(findings.board.cells))}.values())
    listed = ranked[:MAX_LISTED]
    bundles: list[str] = []
    bundle_of: dict[str, int] = {}
    room = MAX_TRACE_BYTES
    for cells in _batches(listed[:MAX_TRACED] if findings.manifest else ()):
        bundle = pack_traces(cells, findings, answers)
        room -= len(bundle)
        if room < 0:
            break
        bundle_of.update((cell.id, len(bundles)) for cell in cells)
        bundles.append(bundle)

    kept = {cell.id for cell in listed}
    unscored = (cell for cause in by_cause(findings.cells) for cell in cause.cells)
    scored = sorted((cell for cell in findings.cells if not cell.excluded), key=_urgency)
    listing = _Listing(findings)
    entries = [
        {**listing.entry(cell), "bundle": bundle_of.get(cell.id)}
        for cell in chain(scored, unscored)
        if cell.id in kept
    ]
    index = pack({"cells": entries, "outcomes": OUTCOME_NAMES, "sightings": SIGHTING_NAMES})
    return Explorer(index=index, bundles=bundles, listed=len(listed), traced=len(bundle_of))


def reason_of(cell: Verdict) -> str:
    if cell.excluded:
        return cause_of(cell)
    counts = [f"{n} {name}" for name, n in count_outcomes(cell.samples).items() if n]
    return f"{cell.reason} Samples: {', '.join(counts)}." if counts else cell.reason


def _ranked(cells: Sequence[Verdict]) -> list[Verdict]:
    """One cell of each kind, so that none is unrepresented, and then the escapes."""
    kinds: dict[object, list[Verdict]] = {}
    for cell in cells:
        kinds.setdefault((cell.row, cell.operator, cell.outcome), []).append(cell)
    in_turn = [cell for cell in chain.from_iterable(zip_longest(*kinds.values())) if cell]
    firsts, others = in_turn[: len(kinds)], in_turn[len(kinds) :]
    return [cell for part in (firsts, others) for cell in sorted(part, key=_urgency)]


def _urgency(cell: Verdict) -> int:
    return OUTCOMES.index(cell.outcome)


def _batches(cells: Sequence[Verdict]) -> Iterator[list[Verdict]]:
    for group in split(cells, "group_id").values():
        for start in range(0, len(group), _CELLS_IN_A_BUNDLE):
            yield group[start : start + _CELLS_IN_A_BUNDLE]


class _Listing:
    """Gives each cell what the list shows of it, and what the filters ask."""

    def __init__(self, findings: Findings) -> None:
        board = findings.board
        self._findings = findings
        self._rows_of_checks = rows_of_checks(board)
        self._alarms = FalseAlarms(board.baselines)
        self._causes = {id: weakness.id for id, weakness in findings.weakness_of.items()}
        self._causes |= {cell.id: each.id for each in by_cause(board.cells) for cell in each.cells}

    def entry(self, cell: Verdict) -> Json:
        return {
            "id": cell.id,
            "framework": cell.framework,
            "row": cell.row,
            "operator": cell.operator,
            "name": self._findings.operator_names[cell.operator],
            "site": site_name(cell.site),
            "outcome": cell.outcome,
            "reason": reason_of(cell),
            "cause": self._causes.get(cell.id),
            **self._at(cell, None),
            "checks": [{"name": name, **self._at(cell, name)} for name in self._checks(cell)],
            "mentions": " ".join(dict.fromkeys(self._mentions(cell))),
            "commands": [
                cell_command(verb, cell.id, self._findings.folder) for verb in self._verbs(cell)
            ],
            **{score: getattr(cell, score) for score in _SCORES},
        }

    def _at(self, cell: Verdict, check: str | None) -> Json:
        return {"sighting": sighting(cell, check), "alarm": self._alarms.include(cell, check)}

    def _checks(self, cell: Verdict) -> list[str]:
        """The checks of the cell's row, or the one that it broke."""
        if cell.site and cell.in_check:
            return [cell.site.agent]
        return [name for name, rows in self._rows_of_checks.items() if cell.row in rows]

    def _mentions(self, cell: Verdict) -> Iterator[str]:
        """What a search should find, beyond the texts that the list shows."""
        yield from (*cell.detected_by, *cell.seen_by)
        yield from (act.reason for act in cell.acts)
        yield from (flag.text for flag in cell.flags)
        for anchor in cell.anchors:
            yield from (anchor.planted, anchor.displaced or "")

    def _verbs(self, cell: Verdict) -> tuple[str, ...]:
        """The commands that work on the cell. Replaying one that has no verdict is an error."""
        if not self._findings.manifest:
            return ()
        if not cell.excluded:
            return "replay", "show"
        return ("show",) if self._findings.run(cell.id) else ()
