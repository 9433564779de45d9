"""One attempt at one job, in this process."""

from collections.abc import Iterator
from contextlib import contextmanager

from sabot.engine.subject import Job, JobResult, Subject
from sabot.errors import SabotError
from sabot.frameworks.attach import turn_off_telemetry
from sabot.models import seam
from sabot.runtime.live import LiveRun
from sabot.trace import RunRecord
from sabot.values import describe_error, to_plain


@contextmanager
def attached(subject: Subject) -> Iterator[None]:
    turn_off_telemetry()
    with seam.installed(), subject.attach():
        yield


def attempt(subject: Subject, job: Job, run: LiveRun, calls: seam.ModelCalls) -> RunRecord:
    """Return the run's record, not yet masked. It is worthless if `calls.stop` is then set."""
    try:
        outcome = subject.execute(job)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A pipeline may call sys.exit, or be cancelled.
        if isinstance(error, SabotError) and not (calls.stop or run.outage):
            raise
        outcome = JobResult(ending="crashed", passed=False, error=describe_error(error))
    if run.adapter_failure and not calls.stop:
        raise run.adapter_failure
    # Even a pipeline that swallowed the failure did not run as it would have.
    if run.outage:
        outcome = JobResult(ending="run_error", passed=None, error=run.outage)
    return RunRecord(
        id=job.id,
        ending=outcome.ending,
        passed=None if outcome.passed is None else bool(outcome.passed),
        events=run.events,
        result=to_plain(outcome.result),
        error=outcome.error,
        live_calls=calls.live,
        replayed_calls=calls.replayed,
        delivery=outcome.delivery,
    )
