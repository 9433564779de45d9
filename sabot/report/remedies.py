"""What the page offers for a weakness: a verified fix, or the command that finds one."""

from collections.abc import Sequence
from dataclasses import dataclass

from sabot.report.findings import Findings
from sabot.report.words import describe_site


@dataclass(frozen=True)
class Leak:
    id: str
    title: str
    cells: Sequence[str]


@dataclass(frozen=True)
class Remedy:
    text: str
    code: str = ""


@dataclass(frozen=True)
class Remedies:
    fixes: dict[str, Remedy]
    """By the id of a weakness."""
    command: str = ""


def weaknesses_of(findings: Findings) -> list[Leak]:
    places: dict[str, list[str]] = {}
    for cell in findings.escapes:
        place = f" at the {describe_site(cell.site)}" if cell.site else ""
        places.setdefault(f"{findings.operator_names[cell.operator]}{place}", []).append(cell.id)
    ranked = sorted(places.items(), key=lambda place: -len(place[1]))
    return [Leak(f"W{number}", *place) for number, place in enumerate(ranked, 1)]


def remedies_of(findings: Findings) -> Remedies:
    return Remedies({})
