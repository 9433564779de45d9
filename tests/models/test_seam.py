import asyncio
import threading
from contextlib import contextmanager
from dataclasses import replace

import httpx
import openai
import pytest

from sabot.errors import UsageError
from sabot.models import local, seam
from sabot.models.broker import Broker
from sabot.models.chat import ChatReply, ToolCall
from sabot.models.gateway import Wait
from sabot.models.loopback import LoopbackServer
from sabot.models.settings import ModelSettings
from sabot.models.spec import Routes, parse_model
from sabot.trace import Site
from tests.models.builders import (
    ARGUMENTS,
    SOURCE,
    TLS,
    WIRES,
    Client,
    fault,
    model,
    model_events,
    running,
    work,
)


@pytest.mark.parametrize("is_async", [False, True])
def test_an_idle_seam_is_invisible_and_a_replay_is_exact(
    any_client, is_async, server, broker, recording
):
    client = replace(any_client, is_async=is_async)
    bare = work(client)
    with running(broker) as (live, live_calls):
        assert work(client, live) == bare
    assert bare.text == f"I read: {SOURCE}"
    assert server.requests[2:] == server.requests[:2]

    with running(Broker(ModelSettings(layers=(recording,), replay_only=True))) as (run, calls):
        assert work(client, run) == bare
    assert run.events == live.events
    assert (live_calls.live, live_calls.replayed, calls.live, calls.replayed) == (2, 0, 0, 2)
    assert len(server.requests) == 4


def test_the_event_is_the_same_in_every_format(any_client, broker):
    with running(broker) as (run, _):
        work(any_client, run)
    first, second = model_events(run)
    call = {"name": "load", "arguments": ARGUMENTS}
    has_usage = not (any_client.wire == "chat" and any_client.stream)
    assert first.data["tool_calls"] == [call]
    assert (second.agent, second.name) == ("worker", "strong")
    assert second.data == {
        "messages": [
            {"role": "system", "text": "Be brief."},
            {"role": "user", "text": "Go."},
            {"role": "assistant", "text": "", "tool_calls": [call]},
            {"role": "tool", "text": SOURCE},
        ],
        "tools": ["load", "other"],
        "text": f"I read: {SOURCE}",
        "tool_calls": [],
        "served": "strong",
        "usage": {"input_tokens": 24, "output_tokens": 9} if has_usage else None,
        "key": second.data["key"],
    }
    assert second.sites == (
        Site("model", "worker", "model", 2),
        Site("context", "worker", "load"),
        Site("step", "worker", "after load"),
    )
    assert broker.meter()["strong"].unmetered == (0 if has_usage else 2)


def test_the_sdks_own_stream_helpers_read_our_streams(client, broker):
    messages = [{"role": "user", "content": "x" * 70}]
    expected = "I read: " + "x" * 70
    with running(broker):
        with client.sdk().responses.stream(model="m", input=messages) as stream:
            assert stream.get_final_response().output_text == expected
        claude = replace(client, wire="anthropic").sdk()
        with claude.messages.stream(model="m", messages=messages, max_tokens=9) as stream:
            assert stream.get_final_text() == expected
        options = {"include_usage": True}
        chat = client.sdk().chat.completions
        with chat.stream(model="m", messages=messages, stream_options=options) as stream:
            assert stream.get_final_completion().usage.completion_tokens == 20
    assert broker.meter()["m"].output_tokens == 60


def test_a_call_is_a_function_of_request_seed_and_occurrence(client, server, broker):
    def live_calls(seed, *questions, url=client.url):
        with running(broker, seed=seed) as (_, calls):
            for question in questions:
                replace(client, url=url).ask(question)
        return calls.live

    assert live_calls(1, "a") == 1
    assert live_calls(1, "a", "a", "b") == 2
    assert live_calls(2, "a") == 1
    with LoopbackServer(model) as other:
        assert live_calls(1, "b", "a", "a", url=f"{other.openai_url}/proxy") == 0


def test_random_tool_call_ids_do_not_change_the_key(any_client, broker):
    for call_id, live in (("call_first_id", 1), ("call_other_id", 0)):
        with running(broker) as (_, calls):
            any_client.ask(result=((call_id, "load", "{}"), SOURCE))
        assert calls.live == live


def test_counting_tokens_is_recorded_but_is_no_model_call(server, broker):
    sdk = Client(server.openai_url, "anthropic").sdk()
    for _ in range(2):
        with running(broker) as (run, calls):
            count = sdk.messages.count_tokens(
                model="m", messages=[{"role": "user", "content": "x"}]
            )
        assert (count.input_tokens, run.events, calls.live, calls.replayed) == (1, (), 0, 0)
    assert (len(server.requests), broker.meter()) == (1, {})


def test_other_traffic_passes_and_the_patch_is_undone(server, broker):
    original = httpx.HTTPTransport.handle_request
    with running(broker) as (run, _), seam.installed(), httpx.Client(verify=TLS) as http:
        assert http.get(f"{server.openai_url}/models").status_code == 200
        http.post(f"{server.openai_url}/threads/1/messages", json={"content": "Hello"})
        http.post(f"{server.openai_url}/messages", json=["no", "object"])
    assert (run.events, run.outage, len(server.requests)) == ((), None, 2)
    assert httpx.HTTPTransport.handle_request is original


def test_httpx2_is_covered(server, broker):
    httpx2 = pytest.importorskip("httpx2")
    url = f"{server.openai_url}/chat/completions"
    body = {"model": "m", "messages": [{"role": "user", "content": "x"}]}

    async def post():
        async with httpx2.AsyncClient(verify=TLS) as http:
            return await http.post(url, json=body)

    with running(broker) as (_, calls):
        replies = [httpx2.post(url, json=body, verify=TLS), asyncio.run(post())]
    assert [reply.json()["model"] for reply in replies] == ["m", "m"]
    assert calls.live == 2


def test_a_miss_in_a_replay_names_the_call(client, server):
    with (
        running(Broker(ModelSettings(replay_only=True))) as (run, calls),
        pytest.raises(openai.BadRequestError, match="Sabot stopped"),
    ):
        work(replace(client, retries=2), run)
    assert calls.stop.reason == "missing_call"
    assert "'worker' makes to strong, whose last message begins 'Go.'" in calls.stop.message
    assert (server.requests, run.outage) == ([], None)


def test_a_run_that_has_ended_makes_no_more_calls(client, server, broker):
    with seam.installed():
        with running(broker) as (run, _):
            pass
        with run.active(), pytest.raises(openai.BadRequestError):
            client.ask()
    assert server.requests == []


def test_identical_calls_in_flight_are_made_once(client, server, broker):
    server.delay = 0.2
    answers = []

    def one_run():
        with running(broker):
            answers.append(client.ask())

    threads = [threading.Thread(target=one_run) for _ in range(5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(answers), len(set(answers)), len(server.requests)) == (5, 1, 1)


def test_a_call_that_must_wait_leaves_the_event_loop_free(client, broker, monkeypatch):
    others_ran, claim = asyncio.Event(), broker.claim

    def queue(asked):
        if others_ran.is_set():
            return claim(asked)
        asyncio.get_running_loop().call_soon(others_ran.set)
        return Wait(0.01)

    monkeypatch.setattr(broker, "claim", queue)
    with running(broker) as (_, calls):
        assert replace(client, is_async=True).ask().text == "I read: Go."
    assert calls.waited == 0.01


def test_a_cancelled_call_is_handed_on(client, server, broker):
    cancelled, respond = threading.Event(), server.respond
    server.respond = lambda request: cancelled.wait() and respond(request)

    async def impatient():
        sdk = replace(client, is_async=True).sdk()
        task = asyncio.create_task(sdk.responses.create(model="m", input="x"))
        while not server.requests:
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])
        cancelled.set()

    with running(broker) as (run, _):
        asyncio.run(impatient())
        with running(broker):
            assert client.sdk().responses.create(model="m", input="x").output_text == "I read: x"
    assert (run.outage, broker.meter()["m"].unmetered) == (None, 1)


@pytest.mark.parametrize("wire", WIRES)
def test_scripted_models_answer_in_the_process(wire, broker):
    spec = parse_model("scripted:careful")
    routes = Routes(
        model=spec, downgrade=spec.downgrade(), script=lambda name, _: ChatReply(text=name)
    )
    client = Client(spec.endpoint().base_url, wire, model=spec.endpoint().model)
    with running(broker, routes=routes):
        assert work(client).text == "careful"
    downgrade = fault("model", "model", "downgrade", model="scripted-weak")
    with running(broker, downgrade, routes=routes) as (run, _):
        assert work(replace(client, is_async=True, stream=True)).text == "weak"
    assert run.fired
    assert {reading.cost for reading in broker.meter().values()} == {0.0}


def test_the_placeholder_address_never_leaves_the_process():
    client = Client(parse_model("local").endpoint().base_url)
    with seam.installed(), pytest.raises(openai.BadRequestError, match="within a run"):
        client.ask()
    with running() as (run, _), pytest.raises(openai.BadRequestError, match="Nothing was set up"):
        client.ask()
    assert run.outage


@pytest.mark.parametrize("is_async", [False, True])
def test_a_local_server_starts_once_and_only_on_a_miss(is_async, server, recording, monkeypatch):
    log = []

    @contextmanager
    def serve(model):
        log.append(model.name)
        yield server.openai_url
        log.append("stopped")

    monkeypatch.setattr(local, "serve", serve)
    spec = parse_model("local")
    routes = Routes(model=spec, downgrade=spec.downgrade())
    client = Client(spec.endpoint().base_url, model=spec.name, is_async=is_async)
    for _ in range(2):
        with Broker(ModelSettings(recording=recording)) as broker, running(broker, routes=routes):
            assert work(client).text == f"I read: {SOURCE}"
        assert log == [local.PIPELINE.name, "stopped"]
    downgrade = fault("model", "model", "downgrade", model=local.DOWNGRADE.name)
    with Broker() as broker, running(broker, downgrade, routes=routes) as (run, _):
        work(client)
    assert (run.fired, log[2:]) == (True, [local.DOWNGRADE.name, "stopped"])


def test_a_failed_download_stops_the_run_with_its_message(broker, monkeypatch):
    def serve(model):
        raise UsageError("The download failed.")

    monkeypatch.setattr(local, "serve", serve)
    spec = parse_model("local")
    with (
        running(broker, routes=Routes(model=spec)) as (_, calls),
        pytest.raises(openai.BadRequestError),
    ):
        Client(spec.endpoint().base_url).ask()
    assert calls.stop.message == broker.stopped.message == "The download failed."


SECRETS = ("an unshaped-credential", "from-the-environment", "sk-" + "a1" * 20)


def test_no_secret_reaches_the_recording_or_a_masked_record(
    any_client, server, broker, recording, monkeypatch
):
    monkeypatch.setenv("SOME_API_KEY", SECRETS[1])
    said = " and ".join(SECRETS)
    call = ToolCall(name="load", arguments=f'{{"path":"{said}"}}')
    server.respond = lambda _: ChatReply(text=said, tool_calls=(call,))
    client = replace(any_client, api_key=SECRETS[0])
    for _ in range(2):  # The cells of this process see what their baseline saw.
        with running(broker) as (run, calls):
            assert client.ask(said).text == said
    stored = recording.read_text() + str(calls.mask([event.to_json() for event in run.events]))
    assert not any(secret[:12] in stored or secret[-12:] in stored for secret in SECRETS)
    with running(Broker(ModelSettings(layers=(recording,), replay_only=True))):
        assert client.ask(said).text == "[masked] and [masked] and [masked]"


def test_a_stand_in_key_masks_nothing(client, broker):
    with running(broker) as (_, calls):
        replace(client, api_key="read").ask()
    assert calls.mask("I read") == "I read"
