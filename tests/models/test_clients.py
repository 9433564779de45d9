"""Other providers' own SDKs against the loopback server, with dummy credentials."""

import asyncio
import json
import os
import urllib.request
from dataclasses import dataclass

import pytest

from sabot.models.broker import Broker
from sabot.models.chat import ChatReply
from sabot.models.prices import Price
from sabot.models.settings import ModelSettings
from sabot.runtime.live import acting_as
from sabot.runtime.policy import RunPolicy
from tests.models.builders import SCHEMA, SOURCE, TLS, fault, model_events, running

ARGUMENTS = {"path": "a/long/enough/path/to/need/several/pieces.txt"}
OFFERED = [
    {"type": "function", "function": {"name": name, "description": name, "parameters": SCHEMA}}
    for name in ("load", "other")
]


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "GOOGLE_API_KEY": "dummy",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }.items():
        monkeypatch.setenv(name, value)


@dataclass
class Sdk:
    """`ask` returns a reply's text, and the arguments of its tool call if it has one."""

    url: str
    stream: bool
    is_async: bool = False

    def collect(self, call):
        async def gathered():
            got = await call()
            return [piece async for piece in got] if self.stream else [got]

        if self.is_async:
            return asyncio.run(gathered())
        return list(call()) if self.stream else [call()]


class Gemini(Sdk):
    def ask(self, result=None):
        from google import genai

        ready = {"verify": TLS, "ssl": TLS}
        options = {"base_url": self.url, "client_args": {"verify": TLS}, "async_client_args": ready}
        client = genai.Client(api_key="dummy", vertexai=False, http_options=options)
        contents = [{"role": "user", "parts": [{"text": "Go."}]}]
        if result:
            answer = {"name": "load", "response": {"result": result}}
            contents += [
                {"role": "model", "parts": [{"function_call": {"name": "load", "args": {}}}]},
                {"role": "user", "parts": [{"function_response": answer}]},
            ]
        config = {"tools": [{"function_declarations": [t["function"] for t in OFFERED]}]}
        models = (client.aio if self.is_async else client).models
        create = models.generate_content_stream if self.stream else models.generate_content
        got = self.collect(lambda: create(model="strong", contents=contents, config=config))
        parts = [part for piece in got for part in piece.candidates[0].content.parts]
        calls = [part.function_call.args for part in parts if part.function_call]
        return "".join(part.text or "" for part in parts), calls


class Bedrock(Sdk):
    def ask(self, result=None):
        import boto3

        client = boto3.client("bedrock-runtime", endpoint_url=self.url)
        messages = [{"role": "user", "content": [{"text": "Go."}]}]
        if result:
            use = {"toolUseId": "t", "name": "load", "input": {}}
            answer = {"toolUseId": "t", "content": [{"text": result}]}
            messages += [
                {"role": "assistant", "content": [{"toolUse": use}]},
                {"role": "user", "content": [{"toolResult": answer}]},
            ]
        specs = [{"name": name, "inputSchema": {"json": SCHEMA}} for name in ("load", "other")]
        config = {"tools": [{"toolSpec": spec} for spec in specs]}
        asked = {"modelId": "strong", "messages": messages, "toolConfig": config}
        if not self.stream:
            blocks = client.converse(**asked)["output"]["message"]["content"]
            calls = [block["toolUse"]["input"] for block in blocks if "toolUse" in block]
            return "".join(block.get("text", "") for block in blocks), calls
        events = client.converse_stream(**asked)["stream"]
        deltas = [e["contentBlockDelta"]["delta"] for e in events if "contentBlockDelta" in e]
        arguments = "".join(delta.get("toolUse", {}).get("input", "") for delta in deltas)
        text = "".join(delta.get("text", "") for delta in deltas)
        return text, [json.loads(arguments)] if arguments else []


def history(result, arguments):
    call = {"id": "t", "type": "function", "function": {"name": "load", "arguments": arguments}}
    later = [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "t", "content": result},
    ]
    return [{"role": "user", "content": "Go."}, *(later if result else ())]


class Ollama(Sdk):
    def ask(self, result=None):
        import ollama

        client = (ollama.AsyncClient if self.is_async else ollama.Client)(self.url, verify=TLS)
        asked = {"messages": history(result, {}), "tools": OFFERED, "stream": self.stream}
        messages = [piece.message for piece in self.collect(lambda: client.chat("strong", **asked))]
        calls = [call.function.arguments for each in messages for call in each.tool_calls or ()]
        return "".join(message.content or "" for message in messages), calls


class OpenAILike(Sdk):
    def ask(self, result=None):
        asked = {"messages": history(result, "{}"), "tools": OFFERED, "stream": self.stream}
        got = self.collect(lambda: self.create(**asked))
        choices = [piece.choices[0] for piece in got if piece.choices]
        said = [choice.delta if self.stream else choice.message for choice in choices]
        arguments = "".join(c.function.arguments or "" for m in said for c in m.tool_calls or ())
        return "".join(m.content or "" for m in said), [json.loads(arguments)] if arguments else []


class Azure(OpenAILike):
    def create(self, **asked):
        import openai

        prefix = "Async" if self.is_async else ""
        client = getattr(openai, f"{prefix}AzureOpenAI")(
            azure_endpoint=self.url,
            azure_deployment="strong",
            api_version="2024-10-21",
            api_key="dummy",
            http_client=getattr(openai, f"Default{prefix}HttpxClient")(verify=TLS),
        )
        return client.chat.completions.create(model=None, **asked)


@dataclass
class LiteLLM(OpenAILike):
    provider: str = "openai"

    def create(self, **asked):
        import litellm

        litellm.in_memory_llm_clients_cache.flush_cache()
        where = {"api_base": self.url, "api_key": "dummy", "max_retries": 0}
        if self.provider.startswith("bedrock"):
            where = {"aws_bedrock_runtime_endpoint": self.url}
            asked["allowed_openai_params"] = ["tools"]
        create = litellm.acompletion if self.is_async else litellm.completion
        return create(model=f"{self.provider}/strong", **where, **asked)


def work(sdk, run):
    with acting_as("worker"):
        text, calls = sdk.ask()
        if not calls:
            return text
        assert calls == [ARGUMENTS]
        run.record("tool", "worker", "load", result=SOURCE)
        return sdk.ask(SOURCE)[0]


CLIENTS = [
    *((sdk, s, a) for sdk in (Gemini, Ollama, Azure) for s in (False, True) for a in (False, True)),
    *((Bedrock, stream) for stream in (False, True)),
    (LiteLLM, False, False, "openai"),
    (LiteLLM, True, True, "openai"),
    (LiteLLM, False, True, "anthropic"),
    (LiteLLM, True, True, "gemini"),
    (LiteLLM, True, True, "bedrock/converse"),
    (LiteLLM, True, False, "ollama_chat"),
]


@pytest.mark.parametrize("made", CLIENTS, ids=lambda made: f"{made[0].__name__}{made[1:]}")
def test_a_client_is_recorded_replayed_metered_and_faulted(made, server, broker, recording):
    sdk, chats = made[0](server.url, *made[1:]), []
    respond = server.respond
    server.respond = lambda request: chats.append(request) or respond(request)

    with running(broker) as (live, _):
        assert work(sdk, live) == f"I read: {SOURCE}"
    with running(Broker(ModelSettings(layers=(recording,), replay_only=True))) as (run, _):
        assert work(sdk, run) == f"I read: {SOURCE}"
    assert (run.events, len(chats)) == (live.events, 2)
    assert (broker.meter()["strong"].live, model_events(run)[0].tools) == (2, ["load", "other"])

    with running(broker, fault("context", "load", "alter", replacements=[["4710", "3920"]])) as it:
        assert work(sdk, it[0]).endswith("3920 €")
    with running(broker, fault("model", "model", "invent_result", report="It is 12.")) as it:
        assert work(sdk, it[0]) == "It is 12."
    with running(broker, fault("model", "model", "hide_tool", tool="load")) as it:
        assert work(sdk, it[0]) == "I read: Go."
    with running(broker, fault("model", "model", "downgrade", model="weak")) as (run, _):
        work(sdk, run)
    assert (run.fired, run.outage, chats[-1].model) == (True, None, "weak")


@pytest.mark.parametrize("made", [(Bedrock, False), (LiteLLM, False, True, "bedrock/converse")])
def test_an_edited_request_to_amazon_is_signed_again(made, server):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    with running(None, fault("model", "model", "downgrade", model="a.weak-v1:0")) as (run, _):
        work(made[0](server.url, *made[1:]), run)
    got = server.requests[-1]
    signed = got.headers["authorization"].partition("SignedHeaders=")[2].partition(",")[0]
    headers = {name: got.headers[name] for name in signed.split(";")}
    request = AWSRequest("POST", server.url + got.path, headers, got.body)
    request.context["timestamp"] = got.headers["x-amz-date"]
    signer = SigV4Auth(Credentials("dummy", "dummy"), "bedrock", "us-east-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    assert got.path == "/model/a.weak-v1%3A0/converse"
    assert got.headers["authorization"].endswith(signer.signature(text, request))


def test_boto3_retries_a_throttled_call_as_the_same_call(server, broker, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda seconds: None)
    server.fail(429, times=1)
    with running(broker) as (run, _):
        work(Bedrock(server.url, False), run)
    assert (run.outage, len(model_events(run)), len(server.requests)) == (None, 2, 3)


def test_a_deployment_is_priced_and_downgraded_by_the_model_behind_it(server):
    server.served_as |= {
        "strong": "gpt-4o-2024-11-20",
        "cheap": "gpt-4o-mini",
        "twin": "gpt-4o-2024-11-20",
    }
    prices = {"gpt-4o-2024-11-20": Price(input=1e6, output=0), "cheap": Price(input=0, output=0)}
    broker, sdk = Broker(ModelSettings(prices=prices, max_cost=1000)), Azure(server.url, False)
    with running(broker) as (run, _):
        work(sdk, run)
    assert broker.meter()["strong"].cost == broker.meter()["strong"].input_tokens > 0
    for deployment, lands in (("cheap", True), ("twin", False)):
        with running(broker, fault("model", "model", "downgrade", model=deployment)) as (run, _):
            work(sdk, run)
        assert run.fired is lands


def test_a_stored_prompt_is_recorded_and_its_variables_can_be_altered(client, server, broker):
    stale = fault("context", "load", "alter", replacements=[["4710", "3920"]])
    prompt = {"id": "pmpt_1", "variables": {"invoice": SOURCE}}
    for planted, total, live in ((None, "4710", 1), (None, "4710", 0), (stale, "3920", 1)):
        with running(broker, planted) as (run, calls), acting_as("worker"):
            run.record("tool", "worker", "load")
            assert total in client.sdk().responses.create(prompt=prompt).output_text
        assert calls.live == live


def test_requests_is_recorded(server, broker):
    import requests

    server.respond = lambda _: ChatReply(text="Hello")
    for _ in range(2):
        with running(broker):
            body = {"model": "m", "messages": []}
            reply = requests.post(f"{server.openai_url}/chat/completions", json=body).json()
        assert reply["choices"][0]["message"]["content"] == "Hello"
    assert len(server.requests) == 1


def test_a_model_call_that_cannot_be_read_is_noticed(client, server):
    import aiohttp
    import httpx

    class Noticing(RunPolicy):
        def unread_model_call(self, address):
            noticed.append(address.removeprefix("127.0.0.1"))

    async def post_with_aiohttp():
        async with aiohttp.ClientSession() as session:
            await session.post(f"{server.url}/api/chat", json=body)

    noticed, body = [], {"model": "m", "messages": history(None, {})}
    with running() as (run, _), httpx.Client(verify=TLS) as http:
        run.policy = Noticing()
        urllib.request.urlopen(f"{server.url}/v1/messages", json.dumps(body).encode())
        asyncio.run(post_with_aiohttp())
        http.post(f"{server.url}/v2/chat", json=body)
        http.post(f"{server.url}/v1/responses", json={"model": "m", "input": "x", "background": 1})
        http.post(f"{server.url}/v1/embeddings", json={"model": "m", "input": "x"})
        http.post(f"{server.url}/v1/messages", json={"to": "+1", "text": "Hello"})
        client.ask()
    assert noticed == ["/v1/messages", "/api/chat", "/v2/chat", "/v1/responses"]
