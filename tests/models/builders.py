"""The real SDKs behind one small interface, and a pipeline that uses it."""

import asyncio
import json
import ssl
from contextlib import contextmanager
from dataclasses import dataclass

import anthropic
import openai

from sabot.models import seam
from sabot.models.chat import ChatReply, ToolCall
from sabot.models.gateway import CallClaim
from sabot.runtime.live import LiveRun, acting_as
from sabot.trace import Fault, Site

WIRES = ("chat", "responses", "anthropic")
SOURCE = 'Invoice "A-7"\ntotal 4710 €'
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
ARGUMENTS = '{"path":"a/long/enough/path/to/need/several/pieces.txt"}'
# One context for every client: building one costs more than a whole test.
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def model(request):
    """Load if it can, and then repeat what it was last told."""
    if "load" in request.tools and request.messages[-1].role == "user":
        return ChatReply(tool_calls=(ToolCall(name="load", arguments=ARGUMENTS),))
    return ChatReply(text=f"I read: {request.messages[-1].text}")


@dataclass(frozen=True)
class Answer:
    text: str
    calls: tuple
    served: str


@dataclass
class Client:
    url: str
    wire: str = "chat"
    stream: bool = False
    is_async: bool = False
    model: str = "strong"
    api_key: str = "x"
    retries: int = 0

    def ask(self, text="Go.", *, tools=(), result=None):
        """`result` is a call and its output, which follow the question."""
        arguments = getattr(self, f"_{self.wire}_request")(text, tools, result)
        arguments |= {"model": self.model, "stream": self.stream}
        got = asyncio.run(self._asend(arguments)) if self.is_async else self._send(arguments)
        return getattr(self, f"_{self.wire}_answer")(got)

    def sdk(self):
        sdk, name = (anthropic, "Anthropic") if self.wire == "anthropic" else (openai, "OpenAI")
        prefix = "Async" if self.is_async else ""
        return getattr(sdk, prefix + name)(
            base_url=self.url.removesuffix("/v1") if sdk is anthropic else self.url,
            api_key=self.api_key,
            max_retries=self.retries,
            http_client=getattr(sdk, f"Default{prefix}HttpxClient")(verify=TLS),
        )

    def _create(self, sdk):
        if self.wire == "chat":
            return sdk.chat.completions.create
        return (sdk.responses if self.wire == "responses" else sdk.messages).create

    def _send(self, arguments):
        with self.sdk() as sdk:
            got = self._create(sdk)(**arguments)
            return list(got) if self.stream else got

    async def _asend(self, arguments):
        async with self.sdk() as sdk:
            got = await self._create(sdk)(**arguments)
            return [event async for event in got] if self.stream else got

    def _chat_request(self, text, tools, result):
        messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": text}]
        if result:
            (call_id, name, arguments), output = result
            function = {"name": name, "arguments": arguments}
            call = {"id": call_id, "type": "function", "function": function}
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call_id, "content": output})
        offered = [
            {"type": "function", "function": {"name": t, "parameters": SCHEMA}} for t in tools
        ]
        return {"messages": messages, "tools": offered or openai.omit}

    def _responses_request(self, text, tools, result):
        items = [{"role": "user", "content": [{"type": "input_text", "text": text}]}]
        if result:
            (call_id, name, arguments), output = result
            call = {"call_id": call_id, "name": name, "arguments": arguments}
            items.append({"type": "function_call", **call})
            items.append({"type": "function_call_output", "call_id": call_id, "output": output})
        offered = [{"type": "function", "name": tool, "parameters": SCHEMA} for tool in tools]
        return {"instructions": "Be brief.", "input": items, "tools": offered or openai.omit}

    def _anthropic_request(self, text, tools, result):
        messages = [{"role": "user", "content": text}]
        if result:
            (call_id, name, arguments), output = result
            call = {"type": "tool_use", "id": call_id, "name": name, "input": json.loads(arguments)}
            parts = [{"type": "text", "text": output}]
            answer = {"type": "tool_result", "tool_use_id": call_id, "content": parts}
            messages.append({"role": "assistant", "content": [call]})
            messages.append({"role": "user", "content": [answer]})
        offered = [{"name": tool, "input_schema": SCHEMA} for tool in tools] or anthropic.omit
        return {"system": "Be brief.", "messages": messages, "tools": offered, "max_tokens": 99}

    def _chat_answer(self, got):
        if self.stream:
            state = openai.lib.streaming.chat.ChatCompletionStreamState()
            for chunk in got:
                state.handle_chunk(chunk)
            got = state.current_completion_snapshot
        message = got.choices[0].message
        calls = [(c.id, c.function.name, c.function.arguments) for c in message.tool_calls or ()]
        return Answer(message.content or "", tuple(calls), got.model)

    def _responses_answer(self, got):
        got = got[-1].response if self.stream else got
        calls = [(c.call_id, c.name, c.arguments) for c in got.output if c.type == "function_call"]
        return Answer(got.output_text, tuple(calls), got.model)

    def _anthropic_answer(self, got):
        if not self.stream:
            text = "".join(block.text for block in got.content if block.type == "text")
            uses = [block for block in got.content if block.type == "tool_use"]
            calls = [(u.id, u.name, json.dumps(u.input, separators=(",", ":"))) for u in uses]
            return Answer(text, tuple(calls), got.model)
        deltas = [event.delta for event in got if event.type == "content_block_delta"]
        arguments = "".join(getattr(delta, "partial_json", "") for delta in deltas)
        blocks = [event.content_block for event in got if event.type == "content_block_start"]
        calls = [(block.id, block.name, arguments) for block in blocks if block.type == "tool_use"]
        text = "".join(getattr(delta, "text", "") for delta in deltas)
        return Answer(text, tuple(calls), got[0].message.model)


def work(client, run=None):
    """A worker that loads the source, and returns its model's last answer."""
    with acting_as("worker"):
        answer = client.ask(tools=("load", "other"))
        if not answer.calls:
            return answer
        if run:
            run.record("tool", "worker", "load", result=SOURCE)
        return client.ask(tools=("load", "other"), result=(answer.calls[0], SOURCE))


@contextmanager
def running(gateway=None, fault=None, **binding):
    run = LiveRun(fault)
    with run.active(), seam.bind(run, gateway, **binding) as calls:
        yield run, calls


def fault(kind, name, action, occurrence=1, **values):
    return Fault("OX", Site(kind, "worker", name, occurrence), action, values)


def model_events(run):
    return [event for event in run.events if event.kind == "model"]


def claim(key="k", caller="a", **fields):
    return CallClaim(
        **{"key": key, "caller": caller, "agent": "worker", "model": "strong", **fields}
    )
