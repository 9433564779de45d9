import time
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate

import anthropic
import openai
import pytest

from sabot.models import loopback
from sabot.models.broker import Broker
from sabot.models.failures import failure_of
from sabot.models.settings import ModelSettings
from sabot.models.transports import HttpResponse
from tests.models.builders import WIRES, model_events, running, work

SDK_ERRORS = (openai.APIError, anthropic.APIError)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("status", [429, 529])
def test_an_sdk_retry_leaves_no_mark(status, wire, is_async, client, server, broker):
    client = replace(client, wire=wire, is_async=is_async, retries=2)
    server.fail(status, times=2, retry_after=0.001)
    with running(broker) as (troubled, calls):
        work(client, troubled)
    with running(broker) as (replayed, _):
        work(client, replayed)
    assert troubled.events == replayed.events
    assert (troubled.outage, calls.live, len(server.requests)) == (None, 2, 4)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("trouble", [500, 429, "disconnect"])
def test_a_swallowed_failure_is_an_outage_until_its_call_succeeds(
    trouble, is_async, client, server, broker
):
    client = replace(client, is_async=is_async)
    server.fail(trouble, times=1)
    with running(broker) as (run, calls):
        with pytest.raises(SDK_ERRORS):
            client.ask()
        assert (bool(run.outage), calls.stop, run.events) == (True, None, ())
        client.ask()
    assert run.outage is None
    assert [event.sites[0].occurrence for event in run.events] == [1]


def test_an_outage_stands_once_the_pipeline_has_acted_on_it(client, server, broker):
    server.fail(500, times=1)
    with running(broker) as (run, _):
        with pytest.raises(SDK_ERRORS):
            client.ask("Is the draft valid?")
        client.ask("The check failed. Revise.")
        client.ask("Is the draft valid?")
    assert "HTTP 500" in run.outage


@pytest.mark.parametrize("wire", WIRES)
def test_a_broken_stream_is_an_outage_and_is_not_stored(wire, client, server, broker, recording):
    server.fail("broken_stream")
    with running(broker) as (run, _), suppress(AttributeError):
        replace(client, wire=wire, stream=True).ask("x" * 200)
    assert "broke off" in run.outage
    assert not recording.exists()


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("trouble", ["quota", 401, 404])
def test_a_refused_account_stops_everything_at_once(trouble, wire, client, server, broker):
    server.fail(trouble)
    for question in ("a", "b"):
        with running(broker) as (_, calls), pytest.raises(SDK_ERRORS):
            replace(client, wire=wire, retries=2).ask(question)
        assert calls.stop.reason == broker.stopped.reason == "outage"
    assert len(server.requests) == 1


def test_a_refused_request_is_the_pipelines_affair_and_replays(
    any_client, server, broker, recording
):
    server.fail(400)
    seen = []
    for gateway in (lambda: broker, lambda: Broker(ModelSettings(layers=(recording,)))):
        with running(gateway()) as (run, calls), pytest.raises(SDK_ERRORS) as caught:
            any_client.ask()
        assert (run.outage, calls.stop) == (None, None)
        seen.append((type(caught.value), str(caught.value), run.events))
    assert seen[0] == seen[1]
    assert "too long" in model_events(run)[0].data["error"]
    assert len(server.requests) == 1


def test_a_reply_that_cannot_be_stored_stops_the_run(client, server, broker, recording):
    recording.symlink_to(recording.parent / "missing" / recording.name)
    with running(broker) as (run, calls), pytest.raises(openai.BadRequestError):
        client.ask()
    assert len(server.requests) == 1
    assert calls.stop.reason == broker.stopped.reason == "storage"
    assert run.events == ()


def test_retry_after_in_each_spelling():
    def seconds(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return failure_of(429, named, "").retry_after

    assert seconds(retry_after="7") == 7
    assert seconds(retry_after="7", retry_after_ms="250") == 0.25
    assert seconds(retry_after=formatdate(time.time() + 60, usegmt=True)) == pytest.approx(
        40, abs=21
    )
    assert seconds(retry_after="soon") is seconds(retry_after="-1") is seconds() is None


def test_a_server_error_that_the_request_caused_is_not_retried(client, server, broker, monkeypatch):
    monkeypatch.setitem(loopback._ERRORS, 500, ("error", "Failed to parse tool call arguments"))
    server.fail(500)
    for _ in range(2):
        with running(broker) as (run, _), pytest.raises(openai.InternalServerError):
            replace(client, retries=2).ask()
        assert (run.outage, len(run.events), len(server.requests)) == (None, 1, 1)


def test_a_damaged_reply_in_the_recording_is_not_the_pipelines_crash(client, broker, recording):
    with running(broker):
        client.ask()
    recording.write_text(recording.read_text().replace("choices", "chances"))
    damaged = Broker(ModelSettings(recording=recording))
    with running(damaged) as (run, _), pytest.raises(SDK_ERRORS):
        client.ask()
    assert "Sabot could not serve" in run.outage


def test_a_redirect_that_is_followed_leaves_no_mark(client, server, broker):
    answer, moved = server._server.answer, {"location": "/moved/chat/completions"}
    server._server.answer = lambda request: (
        answer(request)
        if "moved" in request.path
        else HttpResponse(status=307, headers=moved, content=b"")
    )
    with running(broker) as (run, _):
        assert client.ask().text == "I read: Go."
    assert (run.outage, len(run.events)) == (None, 1)
