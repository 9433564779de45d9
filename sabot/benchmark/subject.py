"""The reference pipelines, as the engine runs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType

from sabot.benchmark.matrix import instance_of
from sabot.benchmark.pipelines.guarded.guards import Guards
from sabot.benchmark.pipelines.setup import ANSWER_KEY, Setup
from sabot.benchmark.pipelines.store import Store
from sabot.benchmark.tasks import Instance
from sabot.engine import Job, JobResult
from sabot.frameworks.attach import attached
from sabot.models.spec import ModelSpec


@dataclass(frozen=True, kw_only=True)
class ReferencePipelines:
    frameworks: tuple[str, ...]
    model: ModelSpec
    size: str
    flags: bool
    guards: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By row."""

    @contextmanager
    def attach(self) -> Iterator[None]:
        with attached(*self.frameworks):
            for framework in self.frameworks:
                _pipelines(framework, guarded=bool(self.guards))
            yield

    def execute(self, job: Job) -> JobResult:
        store = Store()
        self.run_pipeline(job, store)
        stored = store.read(ANSWER_KEY)
        instance = instance_of(job.group.task, job.group.seed, self.size)
        return JobResult(passed=instance.passes(stored), result=stored)

    def run_pipeline(self, job: Job, store: Store) -> None:
        instance = instance_of(job.group.task, job.group.seed, self.size)
        setup = Setup(
            brief=instance.brief,
            source=instance.source,
            contract_errors=instance.contract_errors,
            endpoint=self.model.endpoint(),
            flags=self.flags,
            checks_off=job.checks_off,
            store=store,
        )
        names = () if job.checks_off else self.guards.get(job.group.row, ())
        pipeline = getattr(_pipelines(job.group.framework, guarded=bool(names)), job.group.config)
        if names:
            pipeline(setup, _guards(names, instance, setup))
        else:
            pipeline(setup)


def _guards(names: tuple[str, ...], instance: Instance, setup: Setup) -> Guards:
    return Guards(
        names=names,
        model=setup.endpoint.model,
        source_errors=instance.source_errors,
        copied_values=instance.copied_values,
        revision_of=instance.revision_of,
    )


def _pipelines(framework: str, *, guarded: bool) -> ModuleType:
    """Return the module whose functions, one per config, each build and run a pipeline."""
    return import_module(f"sabot.benchmark.pipelines{'.guarded' if guarded else ''}.{framework}")
