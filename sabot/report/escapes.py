"""What got through, gathered by operator and site, each with its remedy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sabot.report.findings import Advice, Findings
from sabot.report.outcome import explanation, got_through
from sabot.report.words import site_name
from sabot.scoring.verdict import Verdict
from sabot.trace import Fault

MAX_ESCAPES = 60


@dataclass(frozen=True, kw_only=True)
class Escape:
    """The faults of one operator that got through at one site."""

    site: str
    through: int
    scored: int
    explanation: str
    """The commonest one. `alike` cells have it, and `example` is one of them."""
    alike: int
    example: Verdict
    fault: Fault | None
    advice: dict[str, Advice]
    """By framework."""


def find_escapes(findings: Findings) -> tuple[list[Escape], int]:
    """The sites through which most faults got, and how many more there are."""
    places: dict[tuple[str, str], list[Verdict]] = {}
    for cell in findings.board.cells:
        if not cell.excluded:
            places.setdefault((cell.operator, site_name(cell.site)), []).append(cell)
    leaking = [cells for cells in places.values() if any(map(got_through, cells))]
    leaking.sort(key=lambda cells: (cells[0].in_check, -sum(map(got_through, cells))))
    shown = [_escape(cells, findings) for cells in leaking[:MAX_ESCAPES]]
    return shown, len(leaking) - len(shown)


def _escape(cells: Sequence[Verdict], findings: Findings) -> Escape:
    through = [cell for cell in cells if got_through(cell)]
    commonest, alike = Counter(map(explanation, through)).most_common(1)[0]
    example = next(cell for cell in through if explanation(cell) == commonest)
    examples = {cell.framework: cell for cell in through}
    advice = {framework: findings.advice(cell) for framework, cell in examples.items()}
    return Escape(
        site=site_name(example.site),
        through=len(through),
        scored=sum(
            (cell.gate_held if cell.in_check else cell.escaped) is not None for cell in cells
        ),
        example=example,
        fault=findings.fault(example),
        explanation=commonest,
        alike=alike,
        advice={framework: found for framework, found in advice.items() if found},
    )
