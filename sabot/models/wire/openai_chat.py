"""OpenAI's Chat Completions, which most compatible servers speak too."""

from collections import defaultdict
from collections.abc import Iterator

from sabot.models.chat import ChatReply, ChatRequest, Message, ToolCall, Usage
from sabot.models.wire.shapes import (
    Completion,
    Passage,
    UnreadableError,
    dumps,
    pieces,
    role_of,
    schema_of,
    text_at,
    tool_name,
)
from sabot.trace.fields import Json


def read_request(body: Json) -> ChatRequest:
    return ChatRequest(
        model=body["model"],
        messages=tuple(
            Message(role=role_of(item), text=text_at(item, "content"), tool_calls=_calls(item))
            for item in body["messages"]
        ),
        tools={
            tool_name(tool): tool.get("function", {}).get("parameters") or {}
            for tool in body.get("tools") or ()
        },
        response_schema=schema_of(body.get("response_format")),
    )


def passages(body: Json) -> Iterator[Passage]:
    tools: dict[str, str] = {}
    for message in body["messages"]:
        tools |= {call.id: call.name for call in _calls(message)}
        yield Passage.at(message, "content", tools.get(message.get("tool_call_id")))


def read_reply(document: Json) -> Completion:
    message = document["choices"][0]["message"]
    text = text_at(message, "content") or text_at(message, "refusal")
    return _completion(ChatReply(text=text, tool_calls=_calls(message)), [document])


def read_stream(events: list[Json]) -> Completion:
    choices = [c for event in events for c in event.get("choices") or () if not c.get("index")]
    if not any(choice.get("finish_reason") for choice in choices):
        raise UnreadableError("the stream broke off")
    deltas = [choice.get("delta") or {} for choice in choices]
    fragments: defaultdict[object, list[ToolCall]] = defaultdict(list)
    for delta in deltas:
        for call in delta.get("tool_calls") or ():
            fragments[call.get("index", call.get("id"))].append(_call(call))
    calls = tuple(
        ToolCall(name=parts[0].name, id=parts[0].id, arguments="".join(p.arguments for p in parts))
        for parts in fragments.values()
    )
    text = "".join(text_at(delta, "content") or text_at(delta, "refusal") for delta in deltas)
    return _completion(ChatReply(text=text, tool_calls=calls), events)


def write_reply(completion: Completion) -> Json:
    reply = completion.reply
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.tool_calls:
        message["content"] = reply.text or None
        message["tool_calls"] = [_write_call(call, call.arguments) for call in reply.tool_calls]
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(reply)}
    usage = _write_usage(completion.usage)
    return {**_envelope(completion, "chat.completion"), "choices": [choice], "usage": usage}


def write_stream(completion: Completion, body: Json) -> Iterator[Json]:
    envelope = _envelope(completion, "chat.completion.chunk")

    def chunk(finish_reason: str | None = None, **delta: object) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return {**envelope, "choices": [choice]}

    yield chunk(role="assistant", content="")
    for piece in pieces(completion.reply.text):
        yield chunk(content=piece)
    for index, call in enumerate(completion.reply.tool_calls):
        yield chunk(tool_calls=[{"index": index, **_write_call(call, "")}])
        for piece in pieces(call.arguments):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield chunk(_finish_reason(completion.reply))
    if (body.get("stream_options") or {}).get("include_usage"):
        yield {**envelope, "choices": [], "usage": _write_usage(completion.usage)}


def _calls(message: Json) -> tuple[ToolCall, ...]:
    return tuple(map(_call, message.get("tool_calls") or ()))


def _call(call: Json) -> ToolCall:
    function = call.get("function") or call.get("custom") or {}
    arguments = function.get("arguments", function.get("input"))
    # Some compatible servers send the arguments already decoded.
    text = dumps(arguments).decode() if isinstance(arguments, dict) else arguments or ""
    return ToolCall(name=function.get("name") or "", arguments=text, id=call.get("id") or "")


def _completion(reply: ChatReply, documents: list[Json]) -> Completion:
    said = {key: value for document in documents for key, value in document.items() if value}
    counts, usage = said.get("usage", {}), None
    if counts.get("prompt_tokens") is not None:
        usage = Usage(
            input=counts["prompt_tokens"],
            output=counts.get("completion_tokens") or 0,
            cache_read=(counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        )
    return Completion(reply=reply, served=said.get("model"), usage=usage, id=said.get("id", ""))


def _envelope(completion: Completion, kind: str) -> Json:
    return {"id": completion.id, "object": kind, "created": 0, "model": completion.served}


def _finish_reason(reply: ChatReply) -> str:
    return "tool_calls" if reply.tool_calls else "stop"


def _write_call(call: ToolCall, arguments: str) -> Json:
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _write_usage(usage: Usage | None) -> Json | None:
    if usage is None:
        return None
    return {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
    }
