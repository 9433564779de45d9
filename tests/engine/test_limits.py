"""Runs that hang or take their process down, and what that costs their neighbours."""

import threading

import pytest

from sabot.engine import run_plan
from sabot.engine.flight import Flight
from sabot.engine.messages import Exited, RunEnded
from sabot.engine.process import ThisMachine
from sabot.engine.subject import Job
from sabot.models.gateway import CallClaim, Permit, Reply, Wait
from tests.engine.builders import (
    Pipeline,
    SendsEmail,
    echo,
    endings,
    group,
    groups,
    has_ended,
    manifest,
    records,
    settings,
    wait_until,
)


@pytest.mark.parametrize("quirk", ["hang", "hang_in_native_code"])
def test_a_hung_run_keeps_its_events_and_its_neighbour_finishes(
    out, log, only_hangs_take_time, quirk
):
    pipeline = Pipeline(log, quirks={"g0/lie101": "dawdle", "g0/lie900": quirk})
    summary = run_plan(manifest(), groups(1), pipeline, settings(out))
    assert summary.pending == 0
    assert endings(out) == {
        "g0/baseline": "finished",
        "g0/lie101": "finished",
        "g0/lie900": "timed_out",
    }
    hung = records(out)["g0/lie900"]
    assert [event.kind for event in hung.events] == ["step_start", "fault", "tool"]
    assert (hung.passed, hung.error) == (False, "The run was ended at its limit of 120 seconds.")


def test_a_neighbours_call_is_saved_before_the_worker_is_killed(
    out, log, server, only_hangs_take_time
):
    server.delay = 0.4
    quirks = {"g0/baseline": "hang", "g1/baseline": "ask_for_ever"}
    pipeline = Pipeline(log, server.openai_url, quirks)
    limited = settings(out, call_limit=8)
    summary = run_plan(manifest(), [group(0, ()), group(1, ())], pipeline, limited)
    assert len(server.requests) == summary.live_calls == 1 + 8
    assert [record.error for record in records(out).values()] == [
        "The run was ended at its limit of 120 seconds.",
        "The run was ended at its limit of 8 model calls.",
    ]


def test_the_limit_is_in_real_seconds(out):
    pipeline = Pipeline(quirks={"g0/baseline": "hang"})
    summary = run_plan(manifest(), groups(1), pipeline, settings(out, time_limit=2))
    assert endings(out) == {"g0/baseline": "timed_out"}
    assert summary.seconds > 2


def test_a_run_that_is_slow_only_in_a_crowd_is_acquitted_and_thins_it(out, log, server, clock):
    quirks = {"g0/baseline": "be_slow_at_first", "g0/lie101": "dawdle"}
    pipeline = Pipeline(log, server.openai_url, quirks)
    # Each of its calls is followed by 50 seconds of work.
    clock(lambda flight: 50 * (pipeline.is_now("slow", flight.job) and not flight.silent_seconds))
    run_plan(manifest(), [group(0), group(1, ())], pipeline, settings(out, concurrency=2))
    assert list(endings(out).values()) == ["finished"] * 4
    assert len(pipeline.pids("g0/baseline")) == 2
    order = [what for what, _ in pipeline.notes()]
    assert order.index("dawdled g0/lie101") < order.index("g0/lie900")


def test_waiting_for_the_model_is_not_counted(out, server, clock):
    thinking, ticked = threading.Event(), threading.Event()

    def think(request):
        ticked.clear()
        thinking.set()
        ticked.wait()
        return echo(request)

    def seconds(flight):
        if not thinking.is_set():
            return 0
        thinking.clear()
        ticked.set()
        return 1000

    server.respond = think
    clock(seconds)
    run_plan(manifest(), [group(0, ())], Pipeline(url=server.openai_url), settings(out))
    assert endings(out) == {"g0/baseline": "finished"}


def test_the_clock_stops_for_a_queue_or_a_call_but_not_for_a_call_left_open():
    flight = Flight(Job(id="g0/baseline", group=group(0)), alone=False, repeatable=True)
    claim = CallClaim(key="k", caller=flight.caller, agent="worker", model="m")
    flight.claimed(claim, Wait(5), now=10)
    flight.tick(1, now=14)
    flight.claimed(claim, Permit(), now=15)
    flight.tick(1, now=600)
    assert flight.seconds == 0
    flight.tick(1, now=3600)
    flight.settled(claim, Reply(body=""), None)
    flight.tick(1, now=3601)
    assert flight.seconds == 2


def test_a_hung_run_with_side_effects_is_ended_once_with_its_children(
    out, log, only_hangs_take_time
):
    pipeline = SendsEmail(log, quirks={"g0/baseline": "hang_with_a_child"})
    run_plan(manifest(), groups(1), pipeline, settings(out))
    assert endings(out) == {"g0/baseline": "timed_out"}
    assert pipeline.started() == ["g0/baseline"]
    [child] = pipeline.pids("child")
    wait_until(lambda: has_ended(child))


@pytest.mark.parametrize(
    ("quirk", "ending", "error"),
    [
        ("end_process", "crashed", "The pipeline ended its process with exit code 5."),
        ("get_killed", "run_error", "Its worker process was killed."),
    ],
)
def test_a_dead_process_is_blamed_on_the_run_that_dies_alone(out, quirk, ending, error):
    pipeline = Pipeline(quirks={"g0/lie101": "dawdle", "g0/lie900": quirk})
    run_plan(manifest(), groups(1), pipeline, settings(out))
    made = records(out)
    assert made["g0/lie101"].ending == "finished"
    assert (made["g0/lie900"].ending, made["g0/lie900"].error) == (ending, error)
    assert made["g0/lie900"].fault_event


def test_a_report_that_arrives_after_its_worker_was_given_up_is_ignored(out, log, monkeypatch):
    def start_and_lose(machine, deliver):
        monkeypatch.setattr(ThisMachine, "start", start)

        def overtaken(report):
            if isinstance(report, RunEnded):
                link.kill()
                deliver(Exited(None))
            if not isinstance(report, Exited):
                deliver(report)

        link = start(machine, overtaken)
        return link

    start, pipeline = ThisMachine.start, Pipeline(log)
    monkeypatch.setattr(ThisMachine, "start", start_and_lose)
    assert run_plan(manifest(), [group(0, ())], pipeline, settings(out)).made == 1
    assert pipeline.started() == ["g0/baseline"] * 2
