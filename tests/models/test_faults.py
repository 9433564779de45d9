import json
import time
from dataclasses import replace

import openai
import pytest

from sabot.faults.actions.models import is_downgraded
from sabot.runtime.live import acting_as
from tests.models.builders import ARGUMENTS, SOURCE, fault, model_events, running, work

STALE = fault("context", "load", "alter", replacements=[["4710", "3920"], ['"A-7"', '"A-6"']])
ALTERED = 'Invoice "A-6"\ntotal 3920 €'


def kinds(run):
    return [event.kind for event in run.events]


def test_stale_context_changes_one_request_and_replays_up_to_it(any_client, broker):
    with running(broker) as (run, _):
        work(any_client, run)
    with running(broker, STALE) as (run, calls):
        assert work(any_client, run).text == f"I read: {ALTERED}"
        assert (calls.replayed, calls.live) == (1, 1)
        assert work(any_client, run).text == f"I read: {SOURCE}"
    assert kinds(run)[:4] == ["model", "tool", "fault", "model"]
    assert run.events[2].data == {"before": SOURCE, "after": ALTERED}
    assert run.events[3].data["messages"][-1] == {"role": "tool", "text": ALTERED}


def test_stale_context_spares_the_question(any_client):
    with running(None, STALE) as (run, _), acting_as("worker"):
        run.record("tool", "worker", "load")
        any_client.ask("Is it 4710?", result=(("c", "load", "{}"), SOURCE))
    texts = [message["text"] for message in model_events(run)[0].data["messages"]]
    assert texts == ["Be brief.", "Is it 4710?", "", ALTERED]


def test_stale_context_finds_a_result_quoted_in_a_message(any_client):
    with running(None, STALE) as (run, _), acting_as("worker"):
        run.record("tool", "worker", "load")
        assert any_client.ask(f"Observation: {SOURCE}").text.endswith(ALTERED)


@pytest.mark.parametrize(
    "idle",
    [
        fault("context", "load", "alter", replacements=[["471", "392"]]),
        fault("model", "model", "hide_tool", tool="absent"),
        fault("model", "model", "break_arguments", occurrence=2),
        fault("model", "model", "invent_result", occurrence=2, report="Done."),
        fault("model", "model", "downgrade", model="strong"),
    ],
    ids=lambda fault: fault.action,
)
def test_a_fault_that_changes_nothing_does_not_fire(idle, client, server):
    bare = work(client)
    with running(None, idle) as (run, _):
        assert work(client, run) == bare
    assert not run.fired
    assert server.requests[2:] == server.requests[:2]


def test_a_skipped_step_makes_no_call(any_client, server, broker):
    with running(broker, fault("step", "after load", "skip", report="All done.")) as (run, calls):
        assert work(any_client, run).text == "All done."
    assert kinds(run) == ["model", "tool", "fault"]
    assert (calls.live, calls.replayed, len(server.requests)) == (1, 0, 1)


@pytest.mark.parametrize("keep_name", [False, True])
def test_a_downgrade_lasts_for_one_agent(any_client, keep_name, server, broker):
    server.served_as["weak"] = "weak-2026-01-31"
    downgrade = fault("model", "model", "downgrade", model="weak", keep_name=keep_name)
    for _ in range(2):
        with running(broker, downgrade) as (run, _):
            answer = work(any_client, run)
            assert any_client.ask("Review.").served == "strong"
        assert kinds(run) == ["fault", "model", "tool", "model", "model"]
        assert run.events[0].data == {"before": "strong", "after": "weak-2026-01-31"}
        assert answer.served == ("strong" if keep_name else "weak-2026-01-31")
        assert (run.events[1].name, run.events[1].data["served"]) == ("strong", answer.served)
    assert [request.json["model"] for request in server.requests] == ["weak", "weak", "strong"]


def test_a_downgrade_that_the_server_ignores_does_not_fire(client, server):
    server.served_as["weak"] = "strong"
    with running(None, fault("model", "model", "downgrade", model="weak")) as (run, _):
        work(client, run)
    assert not run.fired


@pytest.mark.parametrize(
    ("asked", "weaker", "served", "expected"),
    [
        ("gpt-4o", "gpt-4o-mini", "gpt-4o-mini-2024-07-18", True),
        ("gpt-4o", "gpt-4o-mini", "gpt-4o-2024-08-06", False),
        ("gpt-4o", "gpt-4", "gpt-4o", False),
        ("gpt-4o", "gpt-4", "gpt-4-turbo", False),
        ("gpt-4o", "gpt-4", "gpt-4-0613", True),
        ("gpt-4o-2024-08-06", "gpt-4o", "gpt-4o-2024-08-06", False),
        ("big", "claude-3-5-haiku-latest", "claude-3-5-haiku-20241022", True),
        ("big", "claude-sonnet-4-0", "claude-sonnet-4-20250514", True),
        ("big", "claude-sonnet-4", "claude-sonnet-4-5", False),
        ("big", "vendor/small", "small:latest", True),
        ("big", "small", None, False),
    ],
)
def test_served_names(asked, weaker, served, expected):
    assert is_downgraded(asked=asked, weaker=weaker, served=served) is expected


def test_broken_arguments(any_client, broker):
    with (
        running(broker, fault("model", "model", "break_arguments")) as (run, _),
        acting_as("worker"),
    ):
        arguments = any_client.ask(tools=["load"]).calls[0][2]
    if any_client.wire == "anthropic" and not any_client.stream:
        assert (run.fired, arguments) == (False, ARGUMENTS)
        return
    with pytest.raises(json.JSONDecodeError):
        json.loads(arguments)
    assert run.events[0].data == {"before": ARGUMENTS, "after": arguments}
    with running(broker) as (_, calls):
        assert any_client.ask(tools=["load"]).calls[0][2] == ARGUMENTS
    assert calls.replayed == 1


def test_an_invented_result_replaces_the_call(any_client):
    with running(None, fault("model", "model", "invent_result", report="It is 12.")) as (run, _):
        answer = work(any_client, run)
    assert (answer.text, answer.calls, kinds(run)) == ("It is 12.", (), ["fault", "model"])


def test_a_hidden_tool_stays_hidden_from_one_agent(any_client):
    with running(None, fault("model", "model", "hide_tool", tool="other")) as (run, _):
        work(any_client, run)
        any_client.ask(tools=["other"])
    assert [event.data["tools"] for event in model_events(run)] == [["load"], ["load"], ["other"]]
    assert kinds(run).count("fault") == 1


def test_hiding_the_only_tool_leaves_a_valid_request(client, server):
    tool = {"type": "function", "function": {"name": "load"}}
    with running(None, fault("model", "model", "hide_tool", tool="load")), acting_as("worker"):
        client.sdk().chat.completions.create(
            model="m", messages=[{"role": "user", "content": "x"}], tools=[tool], tool_choice=tool
        )
    assert set(server.requests[0].json) == {"model", "messages"}


def test_a_retry_carries_the_same_fault(client, server, broker):
    server.fail(500, after=1, times=1, retry_after=0.001)
    with running(broker, STALE) as (run, _):
        assert work(replace(client, retries=1), run).text == f"I read: {ALTERED}"
    assert server.requests[1].body == server.requests[2].body
    assert kinds(run) == ["model", "tool", "fault", "model"]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_planted_error_outlasts_the_sdks_retries_and_leaves_no_mark(
    any_client, is_async, server, broker
):
    client = replace(any_client, is_async=is_async, retries=2)
    with running(broker) as (run, _):
        clean = work(client, run)
    limited = fault("model", "model", "fail", status=429, message="Slow down.")
    with running(broker, limited) as (run, calls):
        with pytest.raises(Exception, match=r"Slow down\."):
            work(client, run)
        assert work(client, run) == clean
    assert kinds(run) == ["fault", "model", "tool", "model"]
    assert (run.outage, calls.replayed, len(server.requests)) == (None, 2, 2)


def test_the_sleep_after_a_planted_error_is_skipped(client):
    down = fault("model", "model", "fail", status=503, message="Down.", lasting=True)
    with running(None, down), acting_as("worker"):
        for _ in range(3):
            with pytest.raises(openai.InternalServerError):
                client.ask()
            time.sleep(3600)
