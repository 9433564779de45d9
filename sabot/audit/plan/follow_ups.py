"""Far misses wait for their value's near miss. If that escapes, they have nothing to add."""

from collections.abc import Collection, Iterable, Mapping

from sabot.faults.far_misses import FAR_MISSES
from sabot.scoring.verdict import Verdict
from sabot.trace import Cell


def waiting_cells(planned: Mapping[str, Cell], always: Collection[str]) -> dict[str, Cell]:
    return {
        far: cell
        for far, cell in planned.items()
        if far.endswith(FAR_MISSES) and near_miss_of(far) in planned and far not in always
    }


def due_cells(waiting: Iterable[str], scored: Iterable[Verdict]) -> list[str]:
    cleared = {cell.id for cell in scored if cell.outcome not in ("escaped", "excluded")}
    return [far for far in waiting if near_miss_of(far) in cleared]


def near_miss_of(cell_id: str) -> str:
    """The id of a far miss without its direction. Any other id stays as it is."""
    return cell_id.rpartition("-")[0] if cell_id.endswith(FAR_MISSES) else cell_id
