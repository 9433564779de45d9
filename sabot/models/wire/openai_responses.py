"""OpenAI's Responses."""

from collections.abc import Iterator

from sabot.models.chat import ChatReply, ChatRequest, Message, ToolCall, Usage
from sabot.models.wire.shapes import (
    Completion,
    Passage,
    UnreadableError,
    pieces,
    role_of,
    schema_of,
    text_at,
    tool_name,
)
from sabot.trace.fields import Json

_CALLS = ("function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")


def read_request(body: Json) -> ChatRequest:
    messages = []
    if instructions := text_at(body, "instructions"):
        messages.append(Message(role="system", text=instructions))
    if isinstance(body.get("input"), str):
        messages.append(Message(role="user", text=body["input"]))
    for item in _items(body):
        if item.get("type") in _CALLS:
            continued = messages and messages[-1].role == "assistant"
            turn = messages.pop() if continued else Message(role="assistant")
            calls = (*turn.tool_calls, _call(item))
            messages.append(Message(role="assistant", text=turn.text, tool_calls=calls))
        elif item.get("type") in _RESULTS:
            messages.append(Message(role="tool", text=text_at(item, "output")))
        elif "role" in item:
            messages.append(Message(role=role_of(item), text=text_at(item, "content")))
    return ChatRequest(
        model=body["model"],
        messages=tuple(messages),
        tools={tool_name(tool): tool.get("parameters") or {} for tool in body.get("tools") or ()},
        response_schema=schema_of((body.get("text") or {}).get("format")),
    )


def passages(body: Json) -> Iterator[Passage]:
    yield Passage.at(body, "instructions")
    if isinstance(body.get("input"), str):
        yield Passage.at(body, "input")
    tools: dict[str, str] = {}
    for item in _items(body):
        if item.get("type") in _CALLS:
            tools[item["call_id"]] = item["name"]
        elif item.get("type") in _RESULTS:
            yield Passage.at(item, "output", tools.get(item["call_id"]))
        elif "role" in item:
            yield Passage.at(item, "content")


def read_reply(document: Json) -> Completion:
    output = document["output"]
    parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    reply = ChatReply(
        text="".join(part.get("text", part.get("refusal", "")) for part in parts),
        tool_calls=tuple(_call(item) for item in output if item["type"] in _CALLS),
    )
    usage = None
    if counts := document.get("usage"):
        usage = Usage(
            input=counts["input_tokens"],
            output=counts["output_tokens"],
            cache_read=(counts.get("input_tokens_details") or {}).get("cached_tokens") or 0,
        )
    return Completion(reply=reply, served=document.get("model"), usage=usage, id=document["id"])


def read_stream(events: list[Json]) -> Completion:
    for event in reversed(events):
        if event["type"] in ("response.completed", "response.incomplete"):
            return read_reply(event["response"])
    raise UnreadableError("the stream broke off")


def write_reply(completion: Completion) -> Json:
    reply, usage = completion.reply, completion.usage or Usage()
    output: list[Json] = [
        {
            "type": "function_call",
            "id": f"fc_{call.id}",
            "status": "completed",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
        }
        for call in reply.tool_calls
    ]
    if reply.text or not output:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        message = {"type": "message", "id": f"msg_{completion.id}", "status": "completed"}
        output.insert(0, {**message, "role": "assistant", "content": [part]})
    return {
        "id": completion.id,
        "object": "response",
        "created_at": 0,
        "status": "completed",
        "model": completion.served,
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage.input,
            "input_tokens_details": {"cached_tokens": usage.cache_read},
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.input + usage.output,
        },
    }


def write_stream(completion: Completion, body: Json) -> Iterator[Json]:
    for number, (kind, fields) in enumerate(_events(write_reply(completion))):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    yield (
        "created",
        {"response": {**response, "status": "in_progress", "output": [], "usage": None}},
    )
    for index, item in enumerate(response["output"]):
        is_text = item["type"] == "message"
        empty: Json = {"content": []} if is_text else {"arguments": ""}
        opened = {**item, **empty, "status": "in_progress"}
        yield "output_item.added", {"output_index": index, "item": opened}
        for kind, fields in _text_events(item) if is_text else _call_events(item):
            yield kind, {"output_index": index, "item_id": item["id"], **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield "completed", {"response": response}


def _text_events(item: Json) -> Iterator[tuple[str, Json]]:
    part = item["content"][0]
    yield "content_part.added", {"content_index": 0, "part": {**part, "text": ""}}
    for piece in pieces(part["text"]):
        yield "output_text.delta", {"content_index": 0, "delta": piece, "logprobs": []}
    yield "output_text.done", {"content_index": 0, "text": part["text"], "logprobs": []}
    yield "content_part.done", {"content_index": 0, "part": part}


def _call_events(item: Json) -> Iterator[tuple[str, Json]]:
    for piece in pieces(item["arguments"]):
        yield "function_call_arguments.delta", {"delta": piece}
    yield "function_call_arguments.done", {"name": item["name"], "arguments": item["arguments"]}


def _items(body: Json) -> list[Json]:
    items = body.get("input")
    return items if isinstance(items, list) else []


def _call(item: Json) -> ToolCall:
    arguments = item.get("arguments") or item.get("input") or ""
    return ToolCall(name=item["name"], arguments=arguments, id=item["call_id"])
