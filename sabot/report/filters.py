"""The filters above the page's list of cells."""

from collections.abc import Iterable
from dataclasses import dataclass

from sabot.report.exclusions import by_cause
from sabot.report.findings import Findings
from sabot.report.heat import rows_of_checks
from sabot.report.sightings import OUTCOME_NAMES, SIGHTING_NAMES
from sabot.report.words import site_name

_STAGES = {"reacted": "Reacted", "recovered": "Recovered", "false_alarm": "False alarm"}


@dataclass(frozen=True)
class Filter:
    name: str
    """Its key in the page's address."""
    label: str
    choices: dict[str, str]
    """Each value with its name."""
    narrows: bool = True
    """Whether it is worth showing. A hidden filter still follows the address."""


def filters_of(findings: Findings) -> list[Filter]:
    board, cells = findings.board, findings.cells
    broken = [cell.site.agent for cell in cells if cell.site and cell.in_check]
    checks = _named_as_they_are([*rows_of_checks(board), *broken])
    causes = {weakness.id: weakness.title.replace("`", "") for weakness in board.weaknesses}
    causes |= {cause.id: cause.title for cause in by_cause(cells)}
    sites = _named_as_they_are(site_name(cell.site) for cell in cells if cell.site)
    frameworks = _named_as_they_are(cell.framework for cell in cells)
    rows = _named_as_they_are(cell.row for cell in cells)
    return [
        Filter("outcome", "Outcome", OUTCOME_NAMES),
        Filter("cause", "Weakness or cause", causes, bool(causes)),
        Filter("operator", "Operator", findings.operator_names),
        Filter("site", "Site", sites, bool(sites)),
        Filter("check", "Check", checks, bool(checks)),
        Filter("sighting", "Detection", SIGHTING_NAMES | _STAGES),
        Filter("framework", "Framework", frameworks, len(frameworks) > 1),
        Filter("row", "Row", rows, len(rows) > 1),
    ]


def _named_as_they_are(values: Iterable[str]) -> dict[str, str]:
    return {value: value for value in values}
