"""The two ways to run: a plan in worker processes, and one job in this process."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Self

from sabot.engine import store
from sabot.engine.execute import attached, attempt
from sabot.engine.ledger import Bookkeeper, cannot_write
from sabot.engine.pool import Pool
from sabot.engine.process import Machines, ThisMachine
from sabot.engine.progress import Progress
from sabot.engine.schedule import Schedule, plan_arms
from sabot.engine.settings import Settings
from sabot.engine.subject import Job, Subject, may_repeat
from sabot.engine.summary import Summary
from sabot.engine.supervisor import Supervisor
from sabot.errors import IncompleteError, missing_extra
from sabot.models.broker import Broker
from sabot.models.meter import Meter, Reading
from sabot.models.seam import bind
from sabot.models.settings import ModelSettings
from sabot.runtime.live import LiveRun
from sabot.trace import Group, Manifest, RunFolder, RunRecord
from sabot.trace.folder import checks_off_id


class Engine:
    """Runs one plan after another, and keeps its workers warm until it is closed.

    The settings of its first plan choose the machines, and whether workers are forked.
    """

    def __init__(self, *, progress: bool = True) -> None:
        self.progress = Progress(enabled=progress)
        self._pool: Pool | None = None
        self._held = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End the workers and the bar. A later plan would start new ones."""
        self.progress.close()
        self._pool = None
        self._held.close()

    def run_plan(
        self,
        manifest: Manifest,
        groups: Sequence[Group],
        subject: Subject,
        settings: Settings,
        *,
        only: Collection[str] | None = None,
        stage: str = "Runs",
    ) -> Summary:
        """Do as the function `run_plan` does. `stage` is what the progress bar calls these runs."""
        began = time.monotonic()
        folder = RunFolder(settings.out)
        arms = plan_arms(groups, only)
        Meter(settings.models)  # It refuses a budget that it cannot hold, before any clearing.
        if only is not None:
            groups = _narrowed(groups, only)
        with store.locked(folder):
            pool = self._pool_for(settings)
            _write_plan(folder, manifest, groups, settings)
            finished = partial(store.finished_run, folder) if only is None else lambda run_id: None
            ledger = Bookkeeper(folder, Schedule(arms, finished))
            if not ledger.schedule.pending:
                return _summary(ledger, {}, began)
            self.progress.begin(stage, len(ledger.schedule.pending))
            with Broker(settings.broker_settings) as broker:

                def show(in_flight: int) -> None:
                    self.progress.show_runs(_summary(ledger, broker.meter(), began), in_flight)

                Supervisor(subject, settings, pool, broker, ledger).run(show)
                return _summary(ledger, broker.meter(), began)

    def _pool_for(self, settings: Settings) -> Pool:
        if self._pool is None:
            self._pool = Pool(self._held.enter_context(_machines(settings)))
            self._held.callback(self._pool.close)
        return self._pool


def run_plan(
    manifest: Manifest,
    groups: Sequence[Group],
    subject: Subject,
    settings: Settings,
    *,
    only: Collection[str] | None = None,
) -> Summary:
    """Add the groups to the run folder, and make those of their runs that it lacks.

    An interruption, an outage, a reached budget and a full disk return with runs pending.
    `only` names runs to make whether or not they exist, and whatever their baselines did.
    """
    with Engine(progress=settings.progress) as engine:
        return engine.run_plan(manifest, groups, subject, settings, only=only)


def run_here(subject: Subject, job: Job, settings: Settings | None = None) -> RunRecord:
    """Make one run on the calling thread, with no time limit, and return its record unwritten.

    Model calls are recorded only if `settings.models` names a recording.
    """
    models = settings.models if settings else ModelSettings()
    with Broker(models) as broker, attached(subject):
        for _ in range(2 if may_repeat(subject, job) else 1):
            with (
                LiveRun(job.fault).active(process_wide=True) as run,
                bind(run, broker, seed=job.call_seed, routes=models.routes) as calls,
            ):
                record = attempt(subject, job, run, calls)
            if calls.stop:
                raise IncompleteError(calls.stop.message)
            if record.ending != "run_error":
                break
    return RunRecord.from_json(calls.mask(record.to_json()))


def _write_plan(
    folder: RunFolder, manifest: Manifest, groups: Sequence[Group], settings: Settings
) -> None:
    try:
        if settings.fresh:
            store.clear(folder)
            if settings.models.recording is None:
                store.remove_if_own(settings.recording)
        store.write_plan(folder, *store.merge_plan(folder, manifest, groups))
        store.remove_partial_files(folder)
    except OSError as error:
        raise IncompleteError(cannot_write(folder, error)) from error


def _narrowed(groups: Sequence[Group], only: Collection[str]) -> list[Group]:
    """Plan no cell that was not chosen, or a new folder would look unfinished."""

    def chosen(run_id: str) -> bool:
        return run_id in only or checks_off_id(run_id) in only

    narrowed = []
    for group in groups:
        cells = tuple(cell for cell in group.cells if chosen(cell.id))
        run_ids = [group.baseline_id, *(cell.id for cell in cells)]
        if any(map(chosen, run_ids)):
            checks_off = any(checks_off_id(run_id) in only for run_id in run_ids)
            narrowed.append(replace(group, cells=cells, checks_off=checks_off))
    return narrowed


@contextmanager
def _machines(settings: Settings) -> Iterator[Machines]:
    if settings.scheduler is None:
        machine = ThisMachine(
            fork=settings.fork and settings.isolation != "fresh_process",
            threads=settings.isolation == "thread",
            show_output=settings.show_output,
        )
        with closing(machine):
            yield machine
        return
    try:
        from sabot.engine.cluster import connect
    except ModuleNotFoundError as error:
        raise missing_extra("dask", "--scheduler") from error
    with connect(settings.scheduler, settings.models.routes) as cluster:
        yield cluster


def _summary(ledger: Bookkeeper, usage: Mapping[str, Reading], began: float) -> Summary:
    schedule = ledger.schedule
    return Summary(
        made=schedule.made,
        reused=schedule.reused,
        pending=len(schedule.pending),
        stopped=(ledger.stopped or ledger.left_pending) if schedule.pending else None,
        run_errors=ledger.run_errors,
        usage=usage,
        seconds=time.monotonic() - began,
    )
