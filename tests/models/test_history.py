"""Servers that remember a conversation, or bind their thinking to it."""

import hashlib
import json

import anthropic
import openai
import pytest

from sabot.models.broker import Broker
from sabot.models.chat import ChatReply, ToolCall
from sabot.models.settings import ModelSettings
from sabot.models.transports import HttpResponse
from sabot.models.wire.stored_responses import StoredResponses
from sabot.runtime.live import acting_as
from sabot.trace import RunRecord
from tests.models.builders import SCHEMA, Client, fault, model_events, running, work

STALE = fault("context", "order", "alter", replacements=[["4710", "3920"]], derived=True)
RESULTS = {"order": "total 4710", "fee": "fee 325"}


def clerk(request):
    """Call each offered tool once, and then repeat their results."""
    called = [call.name for message in request.messages for call in message.tool_calls]
    results = [message.text for message in request.messages if message.role == "tool"]
    assert len(called) == len(results), "No tool output found for a function call."
    if due := [tool for tool in request.tools if tool not in called]:
        return ChatReply(tool_calls=(ToolCall(name=due[0]),))
    return ChatReply(text=", ".join(results))


@pytest.fixture(autouse=True)
def _clerk_answers(server):
    server.respond = clerk


def chained(server, run, **options):
    create = Client(server.openai_url).sdk().responses.create
    tools = [{"type": "function", "name": name, "parameters": SCHEMA} for name in RESULTS]
    with acting_as("worker"):
        got = create(model="m", input="Go.", tools=tools, **options)
        while calls := [item for item in got.output if item.type == "function_call"]:
            run.record("tool", "worker", calls[0].name)
            result = {"call_id": calls[0].call_id, "output": RESULTS[calls[0].name]}
            items = [{"type": "function_call_output", **result}]
            got = create(model="m", input=items, tools=tools, previous_response_id=got.id)
        create(model="m", input="Log it.", previous_response_id=got.id)
    return got.output_text


def test_an_expired_response_is_sent_again_in_full(server, broker, recording):
    with running(broker) as (run, _):
        assert chained(server, run) == "total 4710, fee 325"
    server.expire()
    for replay_only in (False, True):
        gateway = Broker(ModelSettings(recording=recording, replay_only=replay_only))
        with running(gateway, STALE) as (run, _):
            assert chained(server, run) == "total 3920, fee 325"
    assert "not found" not in recording.read_text()


def test_a_history_that_is_spelt_out_names_nothing_stored():
    stored = StoredResponses()
    sealed = {"type": "reasoning", "encrypted_content": "x"}
    call = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
    output = [{"type": "reasoning", "id": "rs_1"}, {**sealed, "id": "rs_2"}, {**call, "id": "fc_1"}]
    stored.add({"input": "Go."}, {"id": "resp_1", "output": output})
    whole = stored.spelt_out({"previous_response_id": "resp_1"})
    assert whole == {"input": [{"role": "user", "content": "Go."}, sealed, call]}


def test_a_pipeline_that_names_a_response_it_never_stored_is_refused(server, broker):
    with running(broker) as (run, _), pytest.raises(openai.BadRequestError, match="not found"):
        chained(server, run, store=False)
    assert (run.outage, run.halted) == (None, None)


@pytest.mark.parametrize(
    "planted",
    [
        fault("model", "model", "invent_result", report="Done."),
        fault("step", "after order", "skip", report="Done."),
    ],
    ids=lambda planted: planted.action,
)
def test_the_server_hears_the_reply_that_the_pipeline_got(planted, server, broker):
    with running(broker, planted) as (run, _):
        assert chained(server, run) == "Done."
    assert server.requests[-1].json["input"][-2]["content"][0]["text"] == "Done."


@pytest.fixture
def thinking(server):
    """Sign a thinking block over the tools and the history, and refuse one that does not match."""
    answer = server._server.answer

    def signature(body, history):
        return hashlib.sha256(
            json.dumps([body.get("tools"), history], sort_keys=True).encode()
        ).hexdigest()

    def bound(request):
        body, messages = request.json, request.json["messages"]
        for index, block in enumerate(message["content"][0] for message in messages):
            if block["type"] == "thinking" and block["signature"] != signature(
                body, messages[:index]
            ):
                error = {"message": "Invalid `signature` in `thinking` block"}
                return HttpResponse(
                    status=400, headers={}, content=json.dumps({"error": error}).encode()
                )
        reply = json.loads(answer(request).content)
        thought = {"type": "thinking", "thinking": "Hm.", "signature": signature(body, messages)}
        reply["content"].insert(0, thought)
        return HttpResponse(status=200, headers={}, content=json.dumps(reply).encode())

    server._server.answer = bound


def appending(server, run):
    create = Client(server.openai_url, "anthropic").sdk().messages.create
    tools = [{"name": name, "input_schema": SCHEMA} for name in RESULTS]
    messages = [{"role": "user", "content": [{"type": "text", "text": "Go."}]}]
    with acting_as("worker"):
        while True:
            got = create(model="m", max_tokens=9, messages=messages, tools=tools).content
            if got[-1].type == "text":
                return got[-1].text
            run.record("tool", "worker", got[-1].name)
            result = {"tool_use_id": got[-1].id, "content": RESULTS[got[-1].name]}
            blocks = [block.model_dump(exclude_none=True) for block in got]
            messages.append({"role": "assistant", "content": blocks})
            messages.append({"role": "user", "content": [{"type": "tool_result", **result}]})


def test_a_changed_history_stays_changed_and_keeps_its_thinking(server, thinking):
    with running(None, STALE) as (run, _):
        assert appending(server, run) == "total 3920, fee 325"
    assert server.requests[-1].body.count(b"signature") == 2


def test_thinking_that_was_bound_to_a_hidden_tool_is_left_out(server, thinking):
    with running(None, fault("model", "model", "hide_tool", 2, tool="fee")) as (run, _):
        assert appending(server, run) == "total 4710"


def test_a_refusal_of_an_edited_request_withdraws_the_fault(server):
    server.fail(400, after=1)
    with running(None, STALE) as (run, _), pytest.raises(anthropic.BadRequestError):
        appending(server, run)
    record = RunRecord(id="a", ending="halted", passed=None, events=run.events)
    assert (record.fault_event, run.outage) == (None, None)
    assert "could not be planted" in run.halted


@pytest.mark.parametrize(
    ("status", "message"),
    [(429, "Request too large for m on tokens per min"), (403, "m requires moderation")],
)
def test_an_error_about_one_request_stops_nothing(status, message, client, server, broker):
    content = json.dumps({"error": {"message": message}}).encode()
    server._server.answer = lambda _: HttpResponse(status=status, headers={}, content=content)
    with running(broker) as (run, _), pytest.raises(openai.APIStatusError):
        work(client)
    assert (run.outage, broker.stopped) == (None, None)
    assert message in model_events(run)[0].data["error"]


def test_an_error_that_an_earlier_release_recorded_is_asked_again(
    client, server, broker, recording
):
    with running(broker):
        client.ask()
    recording.write_text(recording.read_text().replace('\\"stop\\"', '\\"error\\"'))
    for live in (1, 0):
        with running(Broker(ModelSettings(recording=recording))) as (_, calls):
            client.ask()
        assert calls.live == live
