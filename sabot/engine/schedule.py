"""Which run comes next: a baseline before its cells, and one group before the next."""

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from sabot.engine.subject import Job
from sabot.errors import UsageError, unknown_name
from sabot.trace import Group, RunRecord
from sabot.trace.folder import checks_off_id, sample_id


@dataclass(frozen=True)
class Arm:
    """A run, and the runs that are worth making only if it passes."""

    first: Job
    cells: tuple[Job, ...] = ()


def plan_arms(groups: Sequence[Group], only: Collection[str] | None = None) -> list[Arm]:
    """Split each group by whether its checks are on. Runs chosen by `only` wait for nothing."""
    arms = [arm for group in groups for arm in _arms(group)]
    jobs: dict[str, Job] = {}
    for job in (job for arm in arms for job in (arm.first, *arm.cells)):
        if jobs.setdefault(job.id, job) is not job:
            raise UsageError(f"The plan holds {job.id} twice. Give each run an id of its own.")
    if only is None:
        return arms
    if unknown := sorted(set(only) - jobs.keys()):
        raise unknown_name("run", unknown[0], jobs)
    return [Arm(job) for job in jobs.values() if job.id in only]


def _arms(group: Group) -> Iterator[Arm]:
    for checks_off in (False, True) if group.checks_off else (False,):
        faults = [(group.baseline_id, None), *((cell.id, cell.fault) for cell in group.cells)]
        baseline, *cells = (
            Job(
                id=checks_off_id(run_id) if checks_off else sample_id(run_id, sample),
                group=group,
                fault=fault,
                checks_off=checks_off,
                sample=sample,
            )
            for sample in range(1 if checks_off else group.samples)
            for run_id, fault in faults
        )
        yield Arm(baseline, tuple(cells))


class Schedule:
    """The runs that are left. `finished` looks up what an earlier command made."""

    def __init__(self, arms: Sequence[Arm], finished: Callable[[str], RunRecord | None]) -> None:
        self.made = 0
        self.reused = 0
        self.pending: dict[str, Job] = {}
        self._rank: dict[str, int] = {}
        self._ready: list[tuple[int, str]] = []
        self._gated: dict[str, list[Job]] = {}
        for arm in arms:
            self._add(arm, finished)

    def peek(self) -> Job | None:
        return self.pending[self._ready[0][1]] if self._ready else None

    def take(self) -> Job:
        return self.pending[heapq.heappop(self._ready)[1]]

    def offer(self, job: Job) -> None:
        heapq.heappush(self._ready, (self._rank[job.id], job.id))

    def complete(self, job: Job, *, passed: bool) -> None:
        self.made += 1
        del self.pending[job.id]
        for cell in self._gated.pop(job.id, ()):
            if passed:
                self.offer(cell)
            else:
                del self.pending[cell.id]

    def _add(self, arm: Arm, finished: Callable[[str], RunRecord | None]) -> None:
        baseline = finished(arm.first.id)
        if baseline and not baseline.passed:
            self.reused += 1
            return
        cells = [cell for cell in arm.cells if not finished(cell.id)]
        left = cells if baseline else [arm.first, *cells]
        self.reused += 1 + len(arm.cells) - len(left)
        for job in left:
            self.pending[job.id] = job
            self._rank[job.id] = len(self._rank)
        if not baseline:
            self._gated[arm.first.id] = cells
        for job in cells if baseline else [arm.first]:
            self.offer(job)
