"""Runs that hang or take their process down, and what that costs their neighbours."""

import pytest

from sabot.engine import run_plan
from sabot.engine.flight import Flight
from sabot.engine.subject import Job
from sabot.models.gateway import Claim, Permit, Reply, Wait
from sabot.trace import RunFolder
from tests.engine.builders import (
    Pipeline,
    SendsEmail,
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
def test_a_hung_run_keeps_its_events_and_its_neighbour_finishes(out, quirk):
    pipeline = Pipeline(quirks={"g0/lie101": "dawdle", "g0/lie900": quirk})
    summary = run_plan(manifest(), groups(1), pipeline, settings(out, time_limit=1.5))
    assert summary.pending == 0
    assert endings(out) == {
        "g0/baseline": "finished",
        "g0/lie101": "finished",
        "g0/lie900": "timed_out",
    }
    hung = records(out)["g0/lie900"]
    assert [event.kind for event in hung.events] == ["step_start", "fault", "tool"]
    assert (hung.passed, hung.error) == (False, "The run was ended at its limit of 1.5 seconds.")


def test_a_neighbours_call_is_saved_before_the_worker_is_killed(out, server):
    server.delay = 0.4
    quirks = {"g0/baseline": "hang", "g1/baseline": "ask_for_ever"}
    pipeline = Pipeline(url=server.openai_url, quirks=quirks)
    limited = settings(out, time_limit=1.5, call_limit=8)
    summary = run_plan(manifest(), [group(0, ()), group(1, ())], pipeline, limited)
    assert len(server.requests) == summary.live_calls == 1 + 8
    assert [record.error for record in records(out).values()] == [
        "The run was ended at its limit of 1.5 seconds.",
        "The run was ended at its limit of 8 model calls.",
    ]


def test_a_run_that_is_slow_only_in_a_crowd_is_acquitted_and_thins_it(out, log, server):
    quirks = {"g0/baseline": "be_slow_at_first", "g0/lie101": "dawdle"}
    pipeline = Pipeline(log, server.openai_url, quirks)
    plan = [group(0), group(1, ())]
    run_plan(manifest(), plan, pipeline, settings(out, concurrency=2, time_limit=2))
    assert set(endings(out).values()) == {"finished"}
    finished = [RunFolder(out).run_path(cell.id).stat().st_mtime for cell in plan[0].cells]
    assert finished[0] < finished[1]  # Side by side, the one that dawdles would end last.


def test_waiting_for_the_model_is_not_counted(out, server):
    server.delay = 1.2
    pipeline = Pipeline(url=server.openai_url)
    run_plan(manifest(), [group(0, ())], pipeline, settings(out, time_limit=1))
    assert endings(out) == {"g0/baseline": "finished"}


def test_the_clock_stops_for_a_queue_or_a_call_but_not_for_a_call_left_open():
    flight = Flight(Job(id="g0/baseline", group=group(0)), alone=False, repeatable=True)
    claim = Claim(key="k", caller=flight.caller, agent="worker", model="m")
    flight.claimed(claim, Wait(5), now=10)
    flight.tick(1, now=14)
    flight.claimed(claim, Permit(), now=15)
    flight.tick(1, now=600)
    assert flight.seconds == 0
    flight.tick(1, now=3600)
    flight.settled(claim, Reply(body=""), None)
    flight.tick(1, now=3601)
    assert flight.seconds == 2


def test_a_hung_run_with_side_effects_is_ended_once_with_its_children(out, log):
    pipeline = SendsEmail(log, quirks={"g0/baseline": "hang_with_a_child"})
    run_plan(manifest(), groups(1), pipeline, settings(out, time_limit=1))
    assert endings(out) == {"g0/baseline": "timed_out"}
    [child] = pipeline.pids("child")
    wait_until(lambda: has_ended(child), seconds=10)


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
