import os

import pytest

from sabot.engine import Job, Settings, run_here
from sabot.errors import IncompleteError, UsageError
from sabot.models.settings import ModelSettings
from sabot.runtime.live import current_run
from tests.engine.builders import Pipeline, group, lie, settings

CELL = Job(id="g0/lie900", group=group(0), fault=lie("900"))


def test_one_job_runs_in_this_process_and_leaves_nothing_behind(out, log, server):
    pipeline = Pipeline(log, server.openai_url)
    record = run_here(pipeline, CELL, settings(out))
    assert (record.passed, record.result, record.live_calls) == (False, "900", 2)
    assert pipeline.notes() == [(what, os.getpid()) for what in ("attach", CELL.id, "detach")]
    assert current_run() is None
    assert not out.exists()


def test_an_outage_is_retried_once(log):
    pipeline = Pipeline(log, quirks={CELL.id: "outage"})
    assert run_here(pipeline, CELL).ending == "run_error"
    assert len(pipeline.started()) == 2


def test_a_stopped_run_is_no_result(out, server):
    config = settings(out, models=ModelSettings(max_calls=1))
    with pytest.raises(IncompleteError, match="budget of 1 live"):
        run_here(Pipeline(url=server.openai_url), CELL, config)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"concurrency": 0}, "Give 1 or more"),
        ({"time_limit": float("nan")}, "time limit is nan"),
        ({"isolation": "proces"}, "Did you mean 'process'"),
    ],
)
def test_bad_settings_are_refused(out, fields, message):
    with pytest.raises(UsageError, match=message):
        Settings(out=out, **fields)
