"""The cells that were not scored, gathered by cause."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sabot.report.changes import Pieces, as_text, changed_words
from sabot.report.findings import Findings
from sabot.scoring.scoreboard import split
from sabot.scoring.verdict import Exclusion, Placed, Verdict
from sabot.trace import RunFolder

Answers = Callable[[str, int], str | None]
"""Gives the right answer to a wave's task, by its id and seed."""

_CAUSES: dict[Exclusion, str] = {
    "BASELINE_FAIL": "No fault was planted, because the run without one failed",
    "INJECTION_UNVERIFIED": "No fault was planted, because it did not land",
    "RUN_ERROR": "Nothing was scored, because the infrastructure failed",
}


@dataclass(frozen=True)
class Unscored:
    """The cells that have one cause."""

    id: str
    title: str
    cells: Sequence[Verdict]

    @property
    def examples(self) -> dict[str, Verdict]:
        """The first cell of each baseline."""
        return {group: cells[0] for group, cells in split(self.cells, "group_id").items()}


def cause_of(cell: Verdict) -> str:
    assert cell.excluded
    return f"{_CAUSES[cell.excluded]}: {cell.exclusion_reason.rstrip('.')}."


def by_cause(cells: Sequence[Verdict]) -> list[Unscored]:
    """The commonest cause comes first."""
    causes: dict[str, list[Verdict]] = {}
    for cell in cells:
        if cell.excluded:
            causes.setdefault(cause_of(cell), []).append(cell)
    ranked = sorted(causes.items(), key=lambda cause: -len(cause[1]))
    return [Unscored(f"unscored-{number}", *cause) for number, cause in enumerate(ranked, 1)]


def expected_and_given(
    run: Placed, findings: Findings, answers: Answers | None = None
) -> tuple[Pieces, Pieces] | None:
    """The right answer and the baseline's, for a baseline that failed or for one of its cells."""
    group_id = run.id.rpartition("/")[0]
    baseline = findings.run(f"{group_id}/baseline")
    if baseline is None:
        return None
    given = as_text((baseline.error or "") if baseline.result is None else baseline.result)
    if findings.board.wave is None:
        expected = RunFolder(findings.folder).group(group_id).details.get("expected")
    else:
        expected = answers(run.task, run.seed) if answers else None
    if expected is None:
        return ["(The run folder holds no expected answer.)"], changed_words(given, given)[1]
    return changed_words(as_text(expected), given)
