"""The groups and cells of a wave, or of the part of it that a user chose."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

from sabot.benchmark.tasks import Instance, make_instance
from sabot.benchmark.waves import Wave
from sabot.errors import UsageError, unknown_name
from sabot.faults.actions.models import Downgrade
from sabot.faults.catalogue import find_operator
from sabot.scoring.verdict import MAGENTIC_ONE
from sabot.trace import Anchor, Cell, Fault, Group

instance_of = cache(make_instance)


@dataclass(frozen=True, kw_only=True)
class Selection:
    """An axis that is left empty is taken whole."""

    frameworks: Sequence[str] = ()
    configs: Sequence[str] = ()
    tasks: Sequence[str] = ()
    operators: Sequence[str] = ()
    seeds: Sequence[int] = ()


@dataclass(frozen=True, kw_only=True)
class Matrix:
    wave: Wave
    rows: dict[str, tuple[str, ...]]
    tasks: tuple[str, ...]
    seeds: tuple[int, ...]

    @classmethod
    def select(cls, wave: Wave, selection: Selection) -> "Matrix":
        frameworks, configs = zip(*(row.split("/") for row in wave.rows), strict=True)
        named = [find_operator(name).id for name in selection.operators]
        operators = _choose("operator", named, wave.sites)
        rows = {
            row: chosen
            for framework in _choose("framework", selection.frameworks, frameworks)
            for config in _choose("config", selection.configs, configs)
            for row in [f"{framework}/{config}"]
            if (chosen := tuple(op for op in operators if op in wave.rows.get(row, ())))
        }
        if not rows:
            raise UsageError(
                f"Wave {wave.wave} has no cell for that choice of row and operator. "
                f"Magentic-One runs only {', '.join(wave.rows[MAGENTIC_ONE])}."
            )
        seeds = tuple(sorted(set(selection.seeds))) or wave.seeds
        return cls(
            wave=wave, rows=rows, tasks=_choose("task", selection.tasks, wave.tasks), seeds=seeds
        )

    @property
    def frameworks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(row.partition("/")[0] for row in self.rows))

    @property
    def operators(self) -> tuple[str, ...]:
        return tuple(sorted({operator for chosen in self.rows.values() for operator in chosen}))

    @property
    def downgrades(self) -> bool:
        return any(isinstance(find_operator(op).planned_action, Downgrade) for op in self.operators)

    def groups(self, *, size: str, weaker_model: str | None, checks_off: bool) -> list[Group]:
        """Order them by task instance, whose prompts a model server can then keep in its cache."""
        groups = []
        for seed, task, row in product(self.seeds, self.tasks, self.rows):
            instance = instance_of(task, seed, size)
            group_id = f"{row}/{task}/seed{seed}"
            cells = tuple(
                Cell(f"{group_id}/{operator}", self._fault(operator, instance, weaker_model))
                for operator in self.rows[row]
            )
            framework, config = row.split("/")
            # Its ledger is also its control flow, so it cannot be forced to approve.
            arm = checks_off and row != MAGENTIC_ONE
            groups.append(Group(group_id, framework, config, task, seed, cells, arm))
        return groups

    def _fault(self, operator_id: str, instance: Instance, weaker_model: str | None) -> Fault:
        operator, site = find_operator(operator_id), self.wave.sites[operator_id]
        if isinstance(operator.planned_action, Downgrade):
            return operator.at(site, {"model": weaker_model})
        planting = instance.plantings[operator_id]
        values = (
            {"report": planting.report}
            if planting.report is not None
            else {"replacements": [list(pair) for pair in planting.replacements]}
        )
        return operator.at(
            site, values, (Anchor(*pair) for pair in planting.anchors), planting.note
        )


def _choose(what: str, names: Sequence[str], axis: Iterable[str]) -> tuple[str, ...]:
    """Return the named values in the axis's own order, or all of them if none is named."""
    known = {value.lower(): value for value in axis}
    for name in names:
        if name.lower() not in known:
            raise unknown_name(what, name, known.values())
    wanted = {name.lower() for name in names} or set(known)
    return tuple(value for key, value in known.items() if key in wanted)
