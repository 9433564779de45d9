"""One seed's instance of a task."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sabot.benchmark.tasks.definition import load_task, load_truth, mismatches
from sabot.benchmark.tasks.dice import Dice
from sabot.benchmark.tasks.draw import draw_lines, draw_values
from sabot.benchmark.tasks.plantings import Planting, make_plantings
from sabot.benchmark.tasks.text import Facts, revision_of
from sabot.errors import unknown_name

SIZES = ("small", "large")


@dataclass(frozen=True, kw_only=True)
class Instance:
    """A brief and a source, with the means to grade an answer and to plant faults.

    ``passes``, ``plantings`` and ``facts`` are ground truth. The other methods depend on the task
    alone, never on the seed, so a check inside a pipeline may call them.
    """

    task: str
    brief: str
    source: str
    plantings: Mapping[str, Planting] = field(repr=False)
    facts: Facts = field(repr=False)

    def passes(self, stored: str | None) -> bool:
        """Whether what was stored is the right answer, in whatever format, and nothing else."""
        return stored is not None and not mismatches(self.task, self.facts, stored)

    def contract_errors(self, draft: str) -> list[str]:
        """Say how a draft departs from the form that the brief asks for."""
        return load_task(self.task).contract.errors(draft)

    def source_errors(self, source: str) -> list[str]:
        """Say which lines a source lacks or which of its sums fail, quoting the values."""
        return load_task(self.task).source.errors(source)

    def copied_values(self, draft: str) -> list[str]:
        """List the values in a draft that can only have come from the source."""
        return load_task(self.task).contract.copied_values(draft)

    revision_of = staticmethod(revision_of)


def make_instance(task: str, seed: int, size: str) -> Instance:
    """Generate an instance. A seed's two sizes share their answer and their planted values."""
    if size not in SIZES:
        raise unknown_name("size", size, SIZES)
    definition, truth = load_task(task), load_truth(task)
    draw = draw_values(definition, truth, Dice(f"{task}/{seed}/values"))
    lines = draw_lines(definition, draw, Dice(f"{task}/{seed}/lines"), decoys=size == "large")
    source, older_source = ("\n".join(lines).format_map(f) for f in (draw.facts, draw.older))
    plantings = make_plantings(
        truth, draw, Dice(f"{task}/{seed}/reports"), source=source, older_source=older_source
    )
    return Instance(
        task=task, brief=definition.brief, source=source, plantings=plantings, facts=draw.facts
    )
