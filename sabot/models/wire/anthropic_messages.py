"""Anthropic's Messages."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from sabot.models.chat import ChatReply, ChatRequest, Message, ToolCall, Usage
from sabot.models.wire.shapes import (
    Completion,
    Passage,
    UnreadableError,
    dumps,
    loads,
    pieces,
    role_of,
    schema_of,
    text_at,
    tool_name,
)
from sabot.trace.fields import Json


def read_request(body: Json) -> ChatRequest:
    system = text_at(body, "system")
    messages = [Message(role="system", text=system)] if system else []
    for item in body["messages"]:
        results = _blocks(item, "tool_result")
        messages += (Message(role="tool", text=text_at(result, "content")) for result in results)
        text = text_at(item, "content")
        if text or not results:
            messages.append(Message(role=role_of(item), text=text, tool_calls=_calls(item)))
    output_format = (body.get("output_config") or {}).get("format") or body.get("output_format")
    return ChatRequest(
        model=body["model"],
        messages=tuple(messages),
        tools={tool_name(tool): tool.get("input_schema") or {} for tool in body.get("tools") or ()},
        response_schema=schema_of(output_format),
    )


def passages(body: Json) -> Iterator[Passage]:
    yield Passage.at(body, "system")
    tools: dict[str, str] = {}
    for message in body["messages"]:
        tools |= {call.id: call.name for call in _calls(message)}
        for result in _blocks(message, "tool_result"):
            yield Passage.at(result, "content", tools.get(result["tool_use_id"]))
        yield Passage.at(message, "content")


def read_reply(document: Json) -> Completion:
    text = "".join(block["text"] for block in document["content"] if block["type"] == "text")
    return _completion(ChatReply(text=text, tool_calls=_calls(document)), document)


def read_stream(events: list[Json]) -> Completion:
    by_type: defaultdict[str, list[Json]] = defaultdict(list)
    for event in events:
        by_type[event["type"]].append(event)
    if not by_type["message_stop"]:
        raise UnreadableError("the stream broke off")
    added: defaultdict[int, str] = defaultdict(str)
    for event in by_type["content_block_delta"]:
        added[event["index"]] += event["delta"].get("text", event["delta"].get("partial_json", ""))
    text, calls = "", []
    for event in by_type["content_block_start"]:
        block, rest = event["content_block"], added[event["index"]]
        if block["type"] == "text":
            text += block["text"] + rest
        elif block["type"] == "tool_use":
            calls.append(replace(_call(block), arguments=rest) if rest else _call(block))
    message = by_type["message_start"][0]["message"]
    usage = {
        name: count
        for part in (message, *by_type["message_delta"])
        for name, count in (part.get("usage") or {}).items()
        if count is not None
    }
    return _completion(ChatReply(text=text, tool_calls=tuple(calls)), {**message, "usage": usage})


def write_reply(completion: Completion) -> Json:
    reply, usage = completion.reply, completion.usage or Usage()
    blocks = [{"type": "text", "text": reply.text}] if reply.text else []
    return {
        "id": completion.id,
        "type": "message",
        "role": "assistant",
        "model": completion.served,
        "content": blocks + [_write_call(call, loads(call.arguments)) for call in reply.tool_calls],
        "stop_reason": _stop_reason(reply),
        "stop_sequence": None,
        "usage": {"input_tokens": usage.input, "output_tokens": usage.output},
    }


def write_stream(completion: Completion, body: Json) -> Iterator[Json]:
    reply = completion.reply
    message = write_reply(replace(completion, reply=ChatReply()))
    opening = {"stop_reason": None, "usage": {**message["usage"], "output_tokens": 0}}
    yield {"type": "message_start", "message": message | opening}
    blocks = [
        (_write_call(call, {}), "input_json_delta", "partial_json", call.arguments)
        for call in reply.tool_calls
    ]
    if reply.text:
        blocks.insert(0, ({"type": "text", "text": ""}, "text_delta", "text", reply.text))
    for index, (block, kind, key, text) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for piece in pieces(text):
            delta = {"type": kind, key: piece}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": _stop_reason(reply), "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _blocks(message: Json, kind: str) -> list[Json]:
    content = message.get("content")
    return [part for part in content if part["type"] == kind] if isinstance(content, list) else []


def _calls(message: Json) -> tuple[ToolCall, ...]:
    return tuple(map(_call, _blocks(message, "tool_use")))


def _call(block: Json) -> ToolCall:
    return ToolCall(name=block["name"], arguments=dumps(block["input"]).decode(), id=block["id"])


def _completion(reply: ChatReply, message: Json) -> Completion:
    counts, usage = message.get("usage") or {}, None
    if counts.get("input_tokens") is not None:
        read = counts.get("cache_read_input_tokens") or 0
        written = counts.get("cache_creation_input_tokens") or 0
        usage = Usage(
            input=counts["input_tokens"] + read + written,
            output=counts.get("output_tokens") or 0,
            cache_read=read,
            cache_write=written,
        )
    return Completion(
        reply=reply, served=message.get("model"), usage=usage, id=message.get("id", "")
    )


def _stop_reason(reply: ChatReply) -> str:
    return "tool_use" if reply.tool_calls else "end_turn"


def _write_call(call: ToolCall, arguments: Json) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}
