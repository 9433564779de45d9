"""Anthropic's Messages."""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from sabot.models.chat import ChatReply, ChatRequest, Finish, Message, ToolCall, Usage
from sabot.models.wire.format import BlockFormat
from sabot.models.wire.framing import ServerSentEvents
from sabot.models.wire.shapes import (
    Completion,
    Passage,
    UnreadableError,
    accumulate,
    json_object,
    json_text,
    pieces,
    role_of,
    schema_of,
    text_at,
    tool_name,
)
from sabot.trace.fields import Json

_THINKING = ("thinking", "redacted_thinking")
_STREAMED_FIELDS = {
    "text": ("text_delta", "text"),
    "thinking": ("thinking_delta", "thinking"),
    "signature": ("signature_delta", "signature"),
    "input": ("input_json_delta", "partial_json"),
}
"""For each field of a block that a stream fills in: the type of its deltas, and their key."""
_ENDING = ("stop_reason", "stop_sequence", "stop_details")


class AnthropicMessages(BlockFormat):
    name = "anthropic-messages"
    path = re.compile(r"/messages$")
    framing = ServerSentEvents(named=True)
    finishes: ClassVar[Mapping[str, Finish]] = {
        "max_tokens": "length",
        "model_context_window_exceeded": "length",
        "refusal": "refusal",
    }

    def arguments_are_text(self, *, streamed: bool) -> bool:
        return streamed

    def read_request(self, body: Json, model: str) -> ChatRequest:
        system = text_at(body, "system")
        messages = [Message(role="system", text=system)] if system else []
        for item in body["messages"]:
            results = _results(item)
            messages += (Message(role="tool", text=text_at(each, "content")) for each in results)
            text, calls = text_at(item, "content"), self.reply_in(_blocks(item)).tool_calls
            if text or not results:
                messages.append(Message(role=role_of(item), text=text, tool_calls=calls))
        output_format = (body.get("output_config") or {}).get("format") or body.get("output_format")
        offered = body.get("tools") or ()
        return ChatRequest(
            model=model,
            messages=tuple(messages),
            tools={tool_name(tool): tool.get("input_schema") or {} for tool in offered},
            response_schema=schema_of(output_format),
        )

    def passages(self, body: Json) -> Iterator[Passage]:
        yield Passage.at(body, "system")
        tools: dict[str, str] = {}
        for message in body["messages"]:
            tools |= {call.id: call.name for call in self.reply_in(_blocks(message)).tool_calls}
            for result in _results(message):
                yield Passage.at(result, "content").answering(result["tool_use_id"], tools)
            yield Passage.at(message, "content")

    def hosted_tools(self, document: Json) -> list[str]:
        return [server.get("name") or "mcp" for server in document.get("mcp_servers") or ()]

    def remove_thinking(self, body: Json) -> None:
        for message in body["messages"]:
            if rest := [block for block in _blocks(message) if block["type"] not in _THINKING]:
                message["content"] = rest

    def text_of(self, block: Json) -> str | None:
        return block["text"] if block["type"] == "text" else None

    def call_of(self, block: Json) -> ToolCall | None:
        if block["type"] != "tool_use":
            return None
        return ToolCall(name=block["name"], arguments=json_text(block["input"]), id=block["id"])

    def with_text(self, block: Json, text: str) -> Json:
        return block | {"type": "text", "text": text}

    def with_call(self, block: Json, call: ToolCall) -> Json:
        arguments = json_object(call.arguments)
        return block | {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}

    def read(self, document: Json) -> Completion:
        return Completion(
            reply=self.reply_in(document["content"], self.finish_of(document.get("stop_reason"))),
            served=document.get("model"),
            usage=_usage(document.get("usage") or {}),
            id=document.get("id", ""),
        )

    def assemble(self, events: list[Json]) -> Json:
        """A call's `input` stays the text that was streamed, which may not be valid JSON."""
        if not any(event["type"] == "message_stop" for event in events):
            raise UnreadableError("the stream broke off")
        message: Json = {}
        blocks: dict[int, Json] = {}
        for event in events:
            if event["type"] == "message_start":
                message = event["message"]
            elif event["type"] == "content_block_start":
                blocks[event["index"]] = event["content_block"]
            elif event["type"] == "content_block_delta":
                accumulate(blocks[event["index"]], _addition(event["delta"]))
            elif event["type"] == "message_delta":
                counts = {k: v for k, v in (event.get("usage") or {}).items() if v is not None}
                message |= event.get("delta") or {}
                message["usage"] = (message.get("usage") or {}) | counts
        return message | {"content": list(blocks.values())}

    def stream(self, document: Json, body: Json) -> Iterator[Json]:
        usage = document.get("usage") or {}
        opening: Json = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 0}}
        yield {"type": "message_start", "message": document | opening}
        for index, block in enumerate(document["content"]):
            fields = [field for field in _STREAMED_FIELDS if block.get(field) is not None]
            empty = block | {field: {} if field == "input" else "" for field in fields}
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            for field in fields:
                (kind, key), text = _STREAMED_FIELDS[field], json_text(block[field])
                # The SDK joins the pieces of every field but a signature.
                for piece in [text] if field == "signature" else pieces(text):
                    delta = {"type": kind, key: piece}
                    yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        ending = {key: document[key] for key in _ENDING if key in document}
        yield {"type": "message_delta", "delta": ending, "usage": usage}
        yield {"type": "message_stop"}

    def blank(self, completion: Completion) -> Json:
        usage = completion.usage or Usage()
        return {
            "id": completion.id,
            "type": "message",
            "role": "assistant",
            "model": completion.served,
            "content": [],
            "stop_reason": "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": usage.input, "output_tokens": usage.output},
        }

    def edit(self, document: Json, reply: ChatReply) -> None:
        document["content"] = self.edited(document["content"], reply)
        complete = "tool_use" if reply.tool_calls else "end_turn"
        document["stop_reason"] = self.stop_reason(reply, complete)


class AnthropicTokenCount(AnthropicMessages):
    name = "anthropic-count"
    path = re.compile(r"/messages/count_tokens$")
    generates = False

    def hosted_tools(self, document: Json) -> list[str]:
        return []


def _blocks(message: Json) -> list[Json]:
    content = message.get("content")
    return content if isinstance(content, list) else []


def _results(message: Json) -> list[Json]:
    return [block for block in _blocks(message) if block["type"] == "tool_result"]


def _addition(delta: Json) -> Json:
    """Return what a delta adds to its block, under the block's own names."""
    if "partial_json" in delta:
        return {"input": delta["partial_json"] or None}
    if "citation" in delta:
        return {"citations": [delta["citation"]]}
    return {key: value for key, value in delta.items() if key != "type"}


def _usage(counts: Json) -> Usage | None:
    """Compaction is billed, and the totals leave its iterations out."""
    if counts.get("input_tokens") is None:
        return None
    compactions = [each for each in counts.get("iterations") or () if each["type"] == "compaction"]

    def total(name: str) -> int:
        return sum(part.get(name) or 0 for part in (counts, *compactions))

    read, written = total("cache_read_input_tokens"), total("cache_creation_input_tokens")
    return Usage(
        input=total("input_tokens") + read + written,
        output=total("output_tokens"),
        cache_read=read,
        cache_write=written,
    )
