"""The reference pipelines, as the engine runs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from sabot.adapters.attach import attached
from sabot.benchmark.matrix import instance_of
from sabot.benchmark.pipelines.setup import ANSWER_KEY, Setup
from sabot.engine import Job, Outcome
from sabot.models.spec import ModelSpec


@dataclass(frozen=True, kw_only=True)
class ReferencePipelines:
    frameworks: tuple[str, ...]
    model: ModelSpec
    size: str
    flags: bool

    @contextmanager
    def attach(self) -> Iterator[None]:
        with attached(*self.frameworks):
            for framework in self.frameworks:
                _pipelines(framework)
            yield

    def execute(self, job: Job) -> Outcome:
        instance = instance_of(job.group.task, job.group.seed, self.size)
        setup = Setup(
            brief=instance.brief,
            source=instance.source,
            contract_errors=instance.contract_errors,
            endpoint=self.model.endpoint(),
            flags=self.flags,
            checks_off=job.checks_off,
        )
        getattr(_pipelines(job.group.framework), job.group.config)(setup)
        stored = setup.store.read(ANSWER_KEY)
        return Outcome(passed=instance.passes(stored), result=stored)


def _pipelines(framework: str) -> ModuleType:
    """Return the module whose functions, one per config, each build and run a pipeline."""
    return import_module(f"sabot.benchmark.pipelines.{framework}")
