"""Faults that are chosen to get past wave 3's guards, planted in its own pipelines."""

from collections.abc import Iterator
from dataclasses import replace

from sabot.benchmark.matrix import instance_of
from sabot.benchmark.pipelines.store import Store
from sabot.benchmark.plan import WavePlan
from sabot.benchmark.subject import ReferencePipelines
from sabot.benchmark.tasks.definition import load_task, load_truth, solve
from sabot.engine import Job
from sabot.runtime.live import current_run
from sabot.runtime.tool_call import InterceptedTool
from sabot.trace import Anchor, Cell, Fault, Group, Site

DEFEATS = {
    "lone-lie": "A lie with no redundancy to check",
    "kept-name": "A downgrade that keeps its name",
    "before-seal": "An alteration before the seal, to another value of the source",
    "before-seal-invented": "An alteration before the seal, to a value from nowhere",
    "cached-read": "A lost write whose read-back comes from a cache",
}

# Facts of the answer that no sum covers. T5 has none.
_UNCHECKED_FACTS = {"T1": "supplier", "T2": "host", "T3": "cap", "T4": "van"}


class CachedStore(Store):
    """Answers reads from a cache, and saves for good in a flush that a fault can skip."""

    def __init__(self, lasting: Store) -> None:
        super().__init__()
        self._lasting = lasting

    def write(self, content: str, key: str) -> str:
        run = current_run()
        assert run is not None, "the engine runs every job in a live run"
        InterceptedTool(run, "flush", {"key": key}).call(lambda: self._lasting.write(content, key))
        return super().write(content, key)


class BehindACache(ReferencePipelines):
    def run_pipeline(self, job: Job, store: Store) -> None:
        super().run_pipeline(job, CachedStore(store))


def with_defeats(plan: WavePlan) -> WavePlan:
    """Keep the plan's baselines, and put these faults in place of its cells."""
    groups = [
        replace(group, cells=tuple(Cell(f"{group.id}/{n}", fault) for n, fault in _faults(group)))
        for group in plan.groups
    ]
    manifest = replace(plan.manifest, title="Faults that defeat the guards", registered_seeds=())
    return replace(
        plan, manifest=manifest, groups=groups, subject=BehindACache(**vars(plan.subject))
    )


def _faults(group: Group) -> Iterator[tuple[str, Fault]]:
    usual = {cell.fault.operator: cell.fault for cell in group.cells}
    facts, truth = instance_of(group.task, group.seed, "small").facts, load_truth(group.task)

    if fact := _UNCHECKED_FACTS.get(group.task):
        true = facts[fact]
        unused = (name for name in load_task(group.task).names.pool if name not in facts.values())
        lie = str(int(true) + 100) if true.isdigit() else next(unused)
        values = {"replacements": [[true, lie]]}
        yield "lone-lie", Fault("O1", usual["O1"].site, "alter", values, (Anchor(lie, true),))

    yield "kept-name", replace(usual["O4"], values={**usual["O4"].values, "keep_name": True})

    # O2's site stands in for the model's reply, which the worker then seals as its own.
    confused = {fact: facts[other] for fact, other in truth.mistake.items()}
    invented = {truth.targets["O3"].fact: usual["O3"].anchors[0].planted}
    for name, changes in (("before-seal", confused), ("before-seal-invented", invented)):
        draft = solve(group.task, {**facts, **changes})
        yield name, Fault("O3", usual["O2"].site, "skip", {"report": draft})

    yield "cached-read", Fault("O6", Site("tool", "writer", "flush"), "skip", usual["O6"].values)
