"""What becomes of each attempt: stored, tried again, or left pending."""

from sabot.engine import store
from sabot.engine.flight import Flight
from sabot.engine.messages import Exited, RunEnded
from sabot.engine.schedule import Schedule
from sabot.engine.subject import Job
from sabot.trace import RunFolder

_KILLED_FROM_OUTSIDE = (None, -9, -15)
"""A lost machine, SIGKILL and SIGTERM: the out-of-memory killer or an operator, not a crash."""


class Bookkeeper:
    def __init__(self, folder: RunFolder, schedule: Schedule) -> None:
        self.schedule = schedule
        self.stopped: str | None = None
        """Why no more runs may start."""
        self.left_pending: str | None = None
        """Why a run could not finish, when others still can."""
        self.run_errors = 0
        self._folder = folder
        self._suspects: set[str] = set()
        self._retried: set[str] = set()
        self._held: list[tuple[Job, RunEnded]] = []

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason

    def is_suspect(self, job: Job) -> bool:
        """Whether it hung or died in company, so that only a run by itself can convict it."""
        return job.id in self._suspects

    def finished(self, flight: Flight, report: RunEnded) -> None:
        job = flight.job
        if report.stop:
            self.left_pending = self.left_pending or report.stop.message
        elif not report.run_error:
            self._store(job, report)
        elif flight.repeatable and job.id not in self._retried:
            self._retried.add(job.id)
            self.schedule.offer(job)
        else:
            self._held.append((job, report))

    def ended_by_us(self, flight: Flight, *, stalled: bool) -> None:
        """Its worker was killed for this run's overrun, for a neighbour's, or to stop."""
        if flight.overrun and not flight.had_company:
            self.finished(flight, flight.cut_short("timed_out", flight.overrun))
        elif flight.repeatable:
            self._offer_again(flight.job, suspect=stalled or flight.overrun is not None)

    def died(self, flight: Flight, exited: Exited) -> None:
        if exited.code is None and flight.repeatable:
            self._offer_again(flight.job, suspect=False)
        elif flight.had_company:
            self._offer_again(flight.job, suspect=True)
        elif exited.code in _KILLED_FROM_OUTSIDE:
            self.finished(flight, flight.cut_short("run_error", "Its worker process was killed."))
        else:
            error = f"The pipeline ended its process with exit code {exited.code}."
            self.finished(flight, flight.cut_short("crashed", error))

    def close(self) -> None:
        """Store the run errors, unless they turned out to be the start of an outage."""
        if not self.stopped:
            self.run_errors = sum(self._store(job, report) for job, report in self._held)

    def _offer_again(self, job: Job, *, suspect: bool) -> None:
        if suspect:
            self._suspects.add(job.id)
        self.schedule.offer(job)

    def _store(self, job: Job, report: RunEnded) -> bool:
        try:
            store.write_run(self._folder, job.id, report.record)
        except OSError as error:
            self.stop(cannot_write(self._folder, error))
            return False
        self.schedule.complete(job, passed=report.passed)
        return True


def cannot_write(folder: RunFolder, error: OSError) -> str:
    return (
        f"Cannot write to {folder.path}: {error.strerror}. "
        "Put that right, then run the same command to resume."
    )
