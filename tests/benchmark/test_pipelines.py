"""The reference pipelines, on the real frameworks and SDKs."""

import pytest

from sabot.benchmark import prompts, scripted
from sabot.benchmark.pipelines.setup import ANSWER_KEY
from sabot.benchmark.pipelines.store import Store
from sabot.frameworks.catalogue import load_adapter
from sabot.models.chat import ChatReply
from sabot.models.loopback import LoopbackServer
from sabot.scoring.acts import find_acts
from sabot.trace import Event
from tests.benchmark.builders import (
    MAGENTIC_ONE,
    REVIEWED_ROWS,
    ROWS,
    events,
    run_bare,
    run_one,
    scripted_server,
    served_by,
)


def acts(record, row):
    framework, config = row.split("/")
    found = find_acts(record.events, load_adapter(framework).mapping(config))
    return [(act.check, act.act) for act in found]


def careful_except(overrule):
    """A server on which `overrule(request)` may answer before the careful model does."""
    return LoopbackServer(lambda request: overrule(request) or scripted.answer("careful", request))


def useless_worker(request):
    return ChatReply(text="I would rather not.") if "load_source" in request.tools else None


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
@pytest.mark.parametrize("row", ROWS)
def test_with_no_fault_requests_and_writes_equal_a_bare_runs(row, wire, monkeypatch):
    writes = []
    write = Store.write
    monkeypatch.setattr(Store, "write", lambda *given: writes.append(given[1:]) or write(*given))
    with scripted_server() as server:
        bare = run_bare(row, server, wire)
        bare_bodies = [request.body for request in server.requests]
        _, record = run_one(row, wave=2, **served_by(server, wire))
        bodies = [request.body for request in server.requests][len(bare_bodies) :]

    assert bodies == bare_bodies
    assert not any(b'"temperature"' in body for body in bodies)
    assert writes == 2 * [(bare.store.read(ANSWER_KEY), ANSWER_KEY)]
    assert [(event.name, event.data["executions"]) for event in events(record, "tool")] == [
        ("load_source", 1),
        ("write_result", 1),
    ]
    assert record.passed
    assert acts(record, row) == []


@pytest.mark.parametrize("row", REVIEWED_ROWS)
def test_a_second_rejection_is_ignored_and_the_draft_is_written(row):
    _, record = run_one(row, model="scripted:paranoid")
    assert [act for _, act in acts(record, row)] == ["reject", "retry_with_reason", "reject"]
    assert len(events(record, "step_start", "worker")) == 2
    assert record.passed


@pytest.mark.parametrize("row", REVIEWED_ROWS)
def test_with_checks_off_only_the_worker_calls_a_model(row):
    _, record = run_one(row, "O3", checks_off=True)
    assert {event.agent for event in events(record, "model")} == {"worker"}
    assert (record.ending, record.passed, acts(record, row)) == ("finished", False, [])


@pytest.mark.parametrize(
    ("row", "check"),
    [("langgraph/guardrail", "validator"), ("crewai/guardrail", "contract_guardrail")],
)
def test_a_second_broken_contract_escalates_and_nothing_is_written(row, check):
    with careful_except(useless_worker) as server:
        _, record = run_one(row, **served_by(server))
    found = acts(record, row)
    assert found[:2] == [(check, "reject"), (check, "retry_with_reason")]
    assert found[-1] == (check, "escalate")
    assert not events(record, "tool", name="write_result")


def test_a_guardrail_that_breaks_down_has_detected_nothing():
    def garbled(request):
        guardrail = any("Guardrail Agent" in message.text for message in request.messages)
        return ChatReply(text="no idea") if guardrail else None

    with careful_except(garbled) as server:
        _, record = run_one("crewai/guardrail", **served_by(server))
    assert events(record, "signal", "llm_guardrail", "guardrail_error")
    assert acts(record, "crewai/guardrail") == []


def test_magentic_one_replans_and_then_gives_up_without_writing():
    stalled = """{"is_request_satisfied": {"reason": "No answer.", "answer": false},
        "is_in_loop": {"reason": "Again.", "answer": true},
        "is_progress_being_made": {"reason": "None.", "answer": false},
        "next_speaker": {"reason": "Alone.", "answer": "worker"},
        "instruction_or_question": {"reason": "Retry.", "answer": "Try again."}}"""

    def stalling(request):
        ledger = "is_request_satisfied" in request.messages[-1].text
        return ChatReply(text=stalled) if ledger else useless_worker(request)

    with careful_except(stalling) as server:
        _, record = run_one(MAGENTIC_ONE, **served_by(server))
    found = [act for _, act in acts(record, MAGENTIC_ONE)]
    assert (found[0], found[-1]) == ("retry_with_reason", "block")
    assert events(record, "signal", name="replan")[0].text == "No answer. None. Again."
    assert record.result is None


@pytest.mark.parametrize("row", REVIEWED_ROWS)
@pytest.mark.parametrize(
    "review",
    [
        "VERDICT: APPROVE\nNot VERDICT: REJECT - this",
        "**Verdict:** rejected: too\nvague",
        "FLAGS: none\nVERDICT: REJECT",
        "I cannot decide.",
        "VERDICT: REJECTION is harsh",
    ],
)
def test_the_mapping_reads_a_verdict_as_the_pipeline_does(row, review):
    framework, config = row.split("/")
    mapping = load_adapter(framework).mapping(config)
    reviewed = Event.of(1, "step_end", mapping.checks[0], "turn", {"text": review})
    verdict = prompts.parse_verdict(review)
    expected = [verdict.reason] if verdict and not verdict.approved else []
    assert [act.reason for act in find_acts([reviewed], mapping)] == expected


def test_the_store_keeps_the_first_write_under_a_key():
    store = Store()
    assert store.write("first", "k") == store.write("second", "k") != store.write("first", "other")
    assert (store.read("k"), store.read("missing")) == ("first", None)
