"""What CI asks of a test: floors on detection, and no escape that was not known."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from sabot.audit.config.settings import OVERALL, Config
from sabot.audit.plan.operators import operators_of
from sabot.errors import IncompleteError, UsageError
from sabot.faults.catalogue import find_operator
from sabot.files import read_text, write_atomically
from sabot.report.findings import Findings
from sabot.scoring.verdict import Verdict

ESCAPES_FORMAT = "sabot.escapes/1"


def floors_of(config: Config) -> dict[str, float]:
    """Return the floors by operator id. Raises UsageError for one that will not be run."""
    operators = operators_of(config)
    return {
        name if name == OVERALL else find_operator(name, operators).id: floor
        for name, floor in config.fail_under.items()
    }


def below_floors(findings: Findings, floors: Mapping[str, float]) -> Iterator[str]:
    for name, floor in floors.items():
        scored = [cell for cell in findings.cells if not cell.excluded]
        cells = (
            findings.board.valid if name == OVERALL else [c for c in scored if c.operator == name]
        )
        if not cells:
            raise IncompleteError(
                f"No fault landed that counts for the {name} floor, so it cannot pass. "
                "See what was not reached."
            )
        caught = sum(map(_caught, cells))
        if 100 * caught < floor * len(cells):
            yield (
                f"{name}: {caught} of {len(cells)} faults caught "
                f"({100 * caught / len(cells):.1f}%), under the floor of {floor:g}%."
            )


def new_escapes(findings: Findings, known: Collection[str]) -> Iterator[str]:
    return (f"New escape: {cell.id}" for cell in findings.escapes if cell.id not in known)


def read_known_escapes(path: Path) -> set[str]:
    if not path.exists():
        raise UsageError(f"{path} does not exist. Add --accept to write today's escapes to it.")
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if lines[:1] != [f"# {ESCAPES_FORMAT}"]:
        raise UsageError(
            f"{path} should start with the line `# {ESCAPES_FORMAT}`, and starts with "
            f"{''.join(lines[:1])!r:.60}. Give a file that --accept wrote."
        )
    return {line.partition("#")[0].strip() for line in lines} - {""}


def write_known_escapes(path: Path, findings: Findings) -> None:
    """Replace what the file says about this test's cells, and keep what it says about others."""
    known = read_known_escapes(path) if path.exists() else set()
    scored = {cell.id for cell in findings.cells if not cell.excluded}
    ids = sorted(known - scored | {cell.id for cell in findings.escapes})
    write_atomically(path, "\n".join([f"# {ESCAPES_FORMAT}", *ids, ""]).encode())


def _caught(cell: Verdict) -> bool:
    """A check that objects to the clean run too has caught nothing."""
    return bool(cell.gate_held) if cell.in_check else bool(cell.union) and not cell.false_alarm
