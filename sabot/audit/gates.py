"""What CI asks of a test: floors on the faults caught, and no escape or doubt that is new."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sabot.audit.config.settings import OVERALL, Config
from sabot.audit.known_escapes import KnownEscapes
from sabot.audit.plan.operators import operators_of
from sabot.errors import IncompleteError
from sabot.faults.catalogue import find_operator
from sabot.faults.far_misses import FAR_MISSES
from sabot.scoring.scoreboard import rate
from sabot.scoring.statistics import exact_difference
from sabot.scoring.table import count, show
from sabot.scoring.verdict import DOUBTS, Verdict

_NEW = {"escaped": "New escape", "unknown": "New unknown cell", "not_landed": "Fault did not land"}


@dataclass(frozen=True)
class GateResults:
    """Each a list of sentences."""

    failures: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def floors_of(config: Config) -> dict[str, float]:
    """Return the floors by operator id. Raises UsageError for one that will not be run."""
    operators = operators_of(config)
    return {
        name if name == OVERALL else find_operator(name, operators).id: floor
        for name, floor in config.fail_under.items()
    }


def apply_gates(
    cells: Sequence[Verdict], floors: Mapping[str, float], known: KnownEscapes | None
) -> GateResults:
    results = GateResults()
    new = {cell.id: cell for cell in (known or KnownEscapes()).unaccepted(cells)}
    counted = [
        cell
        for cell in cells
        if cell.outcome != "excluded"
        and (cell.outcome not in DOUBTS or cell.id in new)
        # A far miss is tried in both directions, of which at most one crosses a threshold.
        and not (cell.outcome == "harmless" and cell.id.endswith(FAR_MISSES))
    ]
    for name, floor in floors.items():
        part = [c for c in counted if (not c.in_check if name == OVERALL else c.operator == name)]
        if all(cell.excluded for cell in part):
            raise IncompleteError(
                f"No fault landed that counts for the {name} floor, so it cannot pass. "
                "See what was not reached."
            )
        apply = _sampled_floor if any(cell.samples for cell in part) else _floor
        apply(name, floor, part, results)
    for cell in new.values() if known else ():
        line = f"{_NEW.get(cell.outcome, _NEW['not_landed'])}: {cell.id}"
        if known and known.predates(cell.operator):
            results.notes.append(
                f"{line}. {cell.operator} is newer than the file of known escapes, so it fails "
                "nothing until you run --accept again."
            )
        else:
            results.failures.append(line)
    return results


def _floor(name: str, floor: float, cells: Sequence[Verdict], results: GateResults) -> None:
    # A check that objects to the clean run too has caught nothing.
    caught = sum(_is_caught(cell) and (cell.in_check or not cell.false_alarm) for cell in cells)
    if 100 * caught < floor * len(cells):
        doubts = sum(cell.outcome in DOUBTS for cell in cells)
        against = f" Counted against it: {count(doubts, 'cell')} unknown or not landed."
        results.failures.append(
            f"{name}: {caught} of {len(cells)} faults caught ({100 * caught / len(cells):.1f}%), "
            f"under the floor of {floor:g}%.{against if doubts else ''}"
        )


def _sampled_floor(name: str, floor: float, cells: Sequence[Verdict], results: GateResults) -> None:
    net = rate(cells, _is_caught)
    if not all(cell.in_check for cell in cells):
        net = exact_difference(net, rate(cells, "false_alarm"))
    figure = f"{name}: {show(net)}% of faults caught beyond the false alarms"
    if net.high is not None and net.high < floor:
        results.failures.append(f"{figure}, under the floor of {floor:g}%.")
    elif floor > 0 and (net.low is None or net.low < floor):
        results.undecided.append(
            f"{figure}. That interval straddles the floor of {floor:g}%: raise --samples."
        )


def _is_caught(cell: Verdict) -> bool:
    return cell.outcome == "caught"
