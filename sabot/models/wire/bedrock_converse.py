"""Amazon Bedrock's Converse."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import ClassVar

from sabot.models.chat import ChatReply, ChatRequest, Finish, Message, ToolCall, Usage
from sabot.models.wire.format import BlockFormat
from sabot.models.wire.framing import AmazonEventStream
from sabot.models.wire.shapes import (
    Completion,
    Passage,
    UnreadableError,
    accumulate,
    json_object,
    json_text,
    pieces,
    role_of,
    text_at,
)
from sabot.trace.fields import Json

_EXCEPTIONS = {
    400: "ValidationException",
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}
_ENDING = ("stopReason", "additionalModelResponseFields")


class BedrockConverse(BlockFormat):
    name = "bedrock-converse"
    path = re.compile(r"/model/(?P<model>.+)/converse(?P<stream>-stream)?$")
    framing = AmazonEventStream()
    names_served_model = False
    finishes: ClassVar[Mapping[str, Finish]] = {
        "max_tokens": "length",
        "model_context_window_exceeded": "length",
        "content_filtered": "refusal",
        "guardrail_intervened": "refusal",
    }

    def arguments_are_text(self, *, streamed: bool) -> bool:
        return streamed

    def read_request(self, body: Json, model: str) -> ChatRequest:
        system = text_at(body, "system")
        messages = [Message(role="system", text=system)] if system else []
        for item in body.get("messages") or ():
            results = list(_results(item, {}))
            messages += (Message(role="tool", text=result.text) for result in results)
            text, calls = text_at(item, "content"), self.reply_in(item["content"]).tool_calls
            if text or not results:
                messages.append(Message(role=role_of(item), text=text, tool_calls=calls))
        offered = (body.get("toolConfig") or {}).get("tools") or ()
        specs = [tool["toolSpec"] for tool in offered if "toolSpec" in tool]
        return ChatRequest(
            model=model,
            messages=tuple(messages),
            tools={spec["name"]: spec["inputSchema"].get("json") or {} for spec in specs},
        )

    def passages(self, body: Json) -> Iterator[Passage]:
        yield Passage.at(body, "system")
        tools: dict[str, str] = {}
        for message in body.get("messages") or ():
            tools |= {call.id: call.name for call in self.reply_in(message["content"]).tool_calls}
            yield from _results(message, tools)
            yield Passage.at(message, "content")

    def remove_tool(self, body: Json, name: str) -> None:
        config = body["toolConfig"]
        config["tools"] = [t for t in config["tools"] if t.get("toolSpec", {}).get("name") != name]
        if config.get("toolChoice", {}).get("tool", {}).get("name") == name:
            del config["toolChoice"]
        if not any("toolSpec" in tool for tool in config["tools"]):
            del body["toolConfig"]

    def remove_thinking(self, body: Json) -> None:
        for message in body.get("messages") or ():
            if rest := [block for block in message["content"] if "reasoningContent" not in block]:
                message["content"] = rest

    def text_of(self, block: Json) -> str | None:
        return block.get("text")

    def call_of(self, block: Json) -> ToolCall | None:
        use = block.get("toolUse")
        if not use or use.get("type") == "server_tool_use":
            return None
        arguments = json_text(use.get("input") or {})
        return ToolCall(name=use["name"], arguments=arguments, id=use["toolUseId"])

    def with_text(self, block: Json, text: str) -> Json:
        return {"text": text}

    def with_call(self, block: Json, call: ToolCall) -> Json:
        use = {"toolUseId": call.id, "name": call.name, "input": json_object(call.arguments)}
        return {"toolUse": block.get("toolUse", {}) | use}

    def read(self, document: Json) -> Completion:
        counts, usage = document.get("usage") or {}, None
        if "inputTokens" in counts:
            read = counts.get("cacheReadInputTokens") or 0
            written = counts.get("cacheWriteInputTokens") or 0
            usage = Usage(
                input=counts["inputTokens"] + read + written,
                output=counts.get("outputTokens") or 0,
                cache_read=read,
                cache_write=written,
            )
        reply = self.reply_in(_content(document), self.finish_of(document.get("stopReason")))
        return Completion(reply=reply, served=None, usage=usage, id="")

    def assemble(self, events: list[Json]) -> Json:
        """A call's `input` stays the text that was streamed, which may not be valid JSON."""
        document: Json = {}
        blocks: defaultdict[int, Json] = defaultdict(dict)
        for kind, event in (item for each in events for item in each.items()):
            if kind in ("contentBlockStart", "contentBlockDelta"):
                addition = event.get("start") or event.get("delta") or {}
                accumulate(blocks[event["contentBlockIndex"]], addition)
            elif kind in ("messageStop", "metadata"):
                document |= event
        if "stopReason" not in document:
            raise UnreadableError("the stream broke off")
        message = {"role": "assistant", "content": list(blocks.values())}
        return document | {"output": {"message": message}}

    def stream(self, document: Json, body: Json) -> Iterator[Json]:
        yield {"messageStart": {"role": "assistant"}}
        for index, block in enumerate(_content(document)):
            place: Json = {"contentBlockIndex": index}
            if "toolUse" in block:
                use = {key: value for key, value in block["toolUse"].items() if key != "input"}
                yield {"contentBlockStart": place | {"start": {"toolUse": use}}}
            for delta in _deltas(block):
                yield {"contentBlockDelta": place | {"delta": delta}}
            yield {"contentBlockStop": place}
        yield {"messageStop": {key: document[key] for key in _ENDING if key in document}}
        yield {"metadata": {k: v for k, v in document.items() if k not in (*_ENDING, "output")}}

    def blank(self, completion: Completion) -> Json:
        usage = completion.usage or Usage()
        return {
            "output": {"message": {"role": "assistant", "content": []}},
            "stopReason": "end_turn",
            "usage": {
                "inputTokens": usage.input,
                "outputTokens": usage.output,
                "totalTokens": usage.input + usage.output,
            },
            "metrics": {"latencyMs": 0},
        }

    def edit(self, document: Json, reply: ChatReply) -> None:
        document["output"]["message"]["content"] = self.edited(_content(document), reply)
        complete = "tool_use" if reply.tool_calls else "end_turn"
        document["stopReason"] = self.stop_reason(reply, complete)

    def error(self, status: int, message: str, kind: str | None = None) -> Json:
        return {"message": message}

    def error_headers(self, status: int) -> dict[str, str]:
        return {"x-amzn-errortype": _EXCEPTIONS.get(status, "InternalServerException")}


def _content(document: Json) -> list[Json]:
    return list(document["output"]["message"]["content"])


def _results(message: Json, tools: dict[str, str]) -> Iterator[Passage]:
    for result in (block["toolResult"] for block in message["content"] if "toolResult" in block):
        places = [(p, key) for p in result["content"] for key in ("text", "json") if key in p]
        yield Passage(places).answering(result["toolUseId"], tools)


def _deltas(block: Json) -> list[Json]:
    if "text" in block:
        return [{"text": piece} for piece in pieces(block["text"])]
    if "toolUse" in block:
        arguments = json_text(block["toolUse"].get("input") or {})
        return [{"toolUse": {"input": piece}} for piece in pieces(arguments)]
    # A delta of reasoning holds its text or its signature, and never both.
    reasoning = block.get("reasoningContent", {})
    return [{"reasoningContent": {key: value}} for key, value in reasoning.items()] or [block]
