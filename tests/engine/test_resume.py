"""However a command is stopped, the same one finishes its work and pays for nothing twice."""

import errno
import random
import signal
import time

import psutil
import pytest

from sabot.engine import run_plan, store
from sabot.errors import UsageError
from sabot.models.prices import Price
from sabot.models.settings import ModelSettings
from tests.engine.builders import (
    Pipeline,
    command,
    endings,
    groups,
    has_ended,
    holding_replies,
    manifest,
    scoreboard,
    settings,
    wait_until,
)

CALLS = 48


def recorded_calls(config):
    return config.recording.read_bytes().count(b'"reply"') if config.recording.exists() else 0


def test_kill_9_at_random_moments(out, server, unbroken):
    server.delay = 0.03
    chance, config = random.Random(4), settings(out, concurrency=4)
    arguments = (manifest(), groups(12), Pipeline(url=server.openai_url), config)
    for _ in range(5):
        target = len(server.requests) + chance.randint(1, 7)
        with holding_replies(server, after=target + 1), command(*arguments) as process:
            wait_until(lambda target=target: len(server.requests) >= target)
            time.sleep(chance.uniform(0, 0.04))
            family = psutil.Process(process.pid).children(recursive=True)
            process.kill()
        wait_until(lambda family=family: all(has_ended(child.pid) for child in family))
    kept = recorded_calls(config)
    assert 0 < kept < CALLS
    assert len(server.requests) - kept <= 5 * config.concurrency  # Only those in flight are lost.
    assert run_plan(*arguments).live_calls == CALLS - kept
    assert scoreboard(out) == unbroken
    assert not list(out.rglob("*.partial"))


def test_kill_9_ends_a_stuck_worker_and_its_child_and_frees_the_folder(out, log):
    pipeline = Pipeline(log, quirks={"g0/baseline": "hang_with_a_child"})
    with command(manifest(), groups(1), pipeline, settings(out, time_limit=3600)):
        wait_until(lambda: pipeline.pids("child"))
        with pytest.raises(UsageError, match="Another Sabot process is writing to"):
            run_plan(manifest(), groups(1), Pipeline(), settings(out, fresh=True))
    wait_until(lambda: all(has_ended(pid) for _, pid in pipeline.notes()))
    assert run_plan(manifest(), groups(1), Pipeline(), settings(out)).made == 3


def test_ctrl_c_saves_the_calls_in_flight(out, server, unbroken):
    server.delay = 0.4
    arguments = (manifest(), groups(12), Pipeline(url=server.openai_url), settings(out))
    with command(*arguments) as process:
        with holding_replies(server, after=12):
            wait_until(lambda: len(server.requests) > 12)
            process.send_signal(signal.SIGINT)
        assert process.stdout.read() == b"Interrupted. Run the same command to resume.\n"
    server.delay = 0
    run_plan(*arguments)
    assert len(server.requests) == CALLS
    assert scoreboard(out) == unbroken


@pytest.mark.parametrize("trouble", ["disconnect", "quota"])
def test_an_outage_leaves_its_runs_pending(out, server, unbroken, trouble):
    config = settings(out, concurrency=4, models=ModelSettings(patience=0.01))
    arguments = (manifest(), groups(12), Pipeline(url=server.openai_url), config)
    server.fail(trouble, after=20)
    stopped = run_plan(*arguments)
    assert stopped.stopped.startswith("Calls to m fail")
    assert stopped.made + stopped.pending == 36
    assert list(endings(out).values()) == ["finished"] * stopped.made
    server.recover()
    assert (stopped.live_calls, run_plan(*arguments).live_calls) == (20, CALLS - 20)
    assert scoreboard(out) == unbroken


def test_a_call_budget_holds_under_concurrency(out, server, unbroken):
    config = settings(out, concurrency=32, models=ModelSettings(max_calls=30))
    arguments = (manifest(), groups(12), Pipeline(url=server.openai_url), config)
    stopped = run_plan(*arguments)
    assert stopped.stopped.startswith("The budget of 30 live model calls is used up.")
    assert len(server.requests) == 30
    assert list(endings(out).values()) == ["finished"] * (36 - stopped.pending)
    finished = run_plan(*arguments)
    assert (finished.stopped, len(server.requests)) == (None, CALLS)
    assert scoreboard(out) == unbroken


def test_a_cost_budget_stops_within_a_call_of_its_limit(out, server):
    # Every first call of a run is the same size, and the dearest.
    models = ModelSettings(max_cost=50, prices={"m": Price(input=1e6, output=0)})
    pipeline = Pipeline(url=server.openai_url)
    summary = run_plan(manifest(), groups(10), pipeline, settings(out, models=models))
    assert summary.stopped.startswith("The budget of $50 is used up")
    assert summary.cost == summary.usage["m"].input_tokens
    assert 50 <= summary.cost < 50 + 2 * summary.cost / summary.live_calls


def test_a_full_disk(out, server, unbroken, monkeypatch):
    room, write = iter(range(10)), store.write_run

    def write_until_full(*run):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*run)

    arguments = (manifest(), groups(12), Pipeline(url=server.openai_url), settings(out))
    with monkeypatch.context() as patch:
        patch.setattr(store, "write_run", write_until_full)
        stopped = run_plan(*arguments)
    assert "No space left on device" in stopped.stopped
    assert (stopped.made, stopped.pending) == (10, 26)
    run_plan(*arguments)
    assert len(server.requests) == CALLS
    assert scoreboard(out) == unbroken
