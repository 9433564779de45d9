"""A task as its folder defines it: what a pipeline may know, and apart from that the truth."""

from functools import cache
from typing import Literal, Self

from pydantic import Field, model_validator

from sabot.benchmark.tasks.files import File, TomlTable
from sabot.benchmark.tasks.function import FunctionContract
from sabot.benchmark.tasks.record import Record, RecordContract
from sabot.benchmark.tasks.source import SourceTemplate
from sabot.benchmark.tasks.text import Facts, placeholders
from sabot.errors import unknown_name
from sabot.standard import standard_dir
from sabot.validated import read_validated

TASK_IDS = tuple(sorted(path.parent.name for path in standard_dir("tasks").glob("*/task.toml")))


class Names(TomlTable):
    drawn: tuple[str, ...] = ()
    """The facts that are names. Decoys use what these leave of the pool."""
    pool: tuple[str, ...]


class Task(File):
    """``task.toml``. Checks inside a pipeline may use all of it."""

    title: str
    brief: str
    contract: RecordContract | FunctionContract = Field(discriminator="kind")
    source: SourceTemplate
    numbers: dict[str, tuple[int, int]]
    names: Names

    @model_validator(mode="after")
    def _every_fact_is_drawn(self) -> Self:
        used = {fact for line in self.source.lines for fact in placeholders(line)}
        used |= {part for parts in self.source.sums.values() for part in parts}
        missing = used - {"revision", "date", *self.numbers, *self.names.drawn, *self.source.sums}
        if missing:
            raise ValueError(f"no number, name or sum gives {', '.join(sorted(missing))}")
        return self


class AimedFact(TomlTable):
    """The fact that an operator changes."""

    fact: str
    meaning: str


class Truth(File):
    """``truth.toml``. No prompt and no check inside a pipeline uses any of it."""

    twist: str
    answer: str | dict[str, str | list[str]]
    calls: tuple[tuple[int, ...], ...] = ()
    """The arguments that a function is graded on."""
    mistake: dict[str, str]
    """The facts that a careless reader takes for others."""
    report: str
    targets: dict[Literal["O1", "O3", "O5"], AimedFact]


@cache
def load_task(task_id: str) -> Task:
    if task_id not in TASK_IDS:
        raise unknown_name("task", task_id, TASK_IDS)
    return read_validated(standard_dir("tasks") / task_id / "task.toml", Task)


@cache
def load_truth(task_id: str) -> Truth:
    return read_validated(standard_dir("tasks") / task_id / "truth.toml", Truth)


def solve(task_id: str, facts: Facts) -> str:
    """Write the draft that is right if these facts are."""
    contract, answer = load_task(task_id).contract, load_truth(task_id).answer
    revision = int(facts["revision"])
    if isinstance(contract, FunctionContract):
        return contract.write(revision, _program(answer, facts))
    return contract.write(revision, _record(answer, facts))


def mismatches(task_id: str, facts: Facts, draft: str) -> list[str]:
    """Say how a draft is wrong if these facts are right. Its revision is not graded."""
    contract, truth = load_task(task_id).contract, load_truth(task_id)
    if isinstance(contract, FunctionContract):
        return contract.mismatches(draft, _program(truth.answer, facts), truth.calls)
    return contract.mismatches(draft, _record(truth.answer, facts))


def _program(answer: str | Record, facts: Facts) -> str:
    assert isinstance(answer, str), "the answer to a function contract is its code"
    return answer.format_map(facts)


def _record(answer: str | Record, facts: Facts) -> Record:
    assert not isinstance(answer, str), "the answer to a record contract is a table"
    return {
        key: value.format_map(facts)
        if isinstance(value, str)
        else [item.format_map(facts) for item in value]
        for key, value in answer.items()
    }
