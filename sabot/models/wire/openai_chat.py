"""OpenAI's Chat Completions, which Azure and most compatible servers speak too."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import ClassVar

from sabot.models.chat import ChatReply, ChatRequest, Finish, Message, ToolCall, Usage
from sabot.models.wire.format import WireFormat, take_call
from sabot.models.wire.framing import ServerSentEvents
from sabot.models.wire.shapes import (
    Completion,
    Passage,
    UnreadableError,
    accumulate,
    json_text,
    pieces,
    role_of,
    schema_of,
    text_at,
    tool_name,
)
from sabot.trace.fields import Json

DEPLOYMENT = r"(?:/deployments/(?P<model>[^/]+))?"
"""Azure names the model in the path, and the body may then name none."""


class OpenAIChat(WireFormat):
    name = "openai-chat"
    path = re.compile(DEPLOYMENT + r"/chat/completions$")
    framing = ServerSentEvents(ending="data: [DONE]\n\n")
    finishes: ClassVar[Mapping[str, Finish]] = {"length": "length", "content_filter": "refusal"}

    def read_request(self, body: Json, model: str) -> ChatRequest:
        return ChatRequest(
            model=model,
            messages=tuple(
                Message(role=role_of(item), text=text_at(item, "content"), tool_calls=calls(item))
                for item in body["messages"]
            ),
            tools={
                tool_name(tool): tool.get("function", {}).get("parameters") or {}
                for tool in body.get("tools") or ()
            },
            response_schema=schema_of(body.get("response_format")),
        )

    def passages(self, body: Json) -> Iterator[Passage]:
        tools: dict[str, str] = {}
        for message in body["messages"]:
            tools |= {call.id: call.name for call in calls(message)}
            yield Passage.at(message, "content").answering(message.get("tool_call_id"), tools)

    def read(self, document: Json) -> Completion:
        choice = document["choices"][0]
        if choice.get("error") or choice.get("finish_reason") == "error":
            raise UnreadableError(json_text(choice.get("error") or "the reply ends in an error"))
        message = choice["message"]
        refusal = text_at(message, "refusal")
        reply = ChatReply(
            text=text_at(message, "content") or refusal,
            tool_calls=calls(message),
            finish="refusal" if refusal else self.finish_of(choice.get("finish_reason")),
        )
        counts, usage = document.get("usage") or {}, None
        if counts.get("prompt_tokens") is not None:
            details = counts.get("prompt_tokens_details") or {}
            usage = Usage(
                input=counts["prompt_tokens"],
                output=counts.get("completion_tokens") or 0,
                cache_read=details.get("cached_tokens") or 0,
                cache_write=details.get("cache_write_tokens") or 0,
            )
        served = document.get("model") or None
        return Completion(reply=reply, served=served, usage=usage, id=document.get("id") or "")

    def assemble(self, events: list[Json]) -> Json:
        parts: defaultdict[int, list[Json]] = defaultdict(list)
        for event in events:
            for choice in event.get("choices") or ():
                parts[choice.get("index") or 0].append(choice)
        if not any(choice.get("finish_reason") for choice in parts[0]):
            raise UnreadableError("the stream broke off")
        return _latest(events) | {"choices": [_joined(parts[index]) for index in sorted(parts)]}

    def stream(self, document: Json, body: Json) -> Iterator[Json]:
        envelope = _without(document, "choices", "usage") | {"object": "chat.completion.chunk"}
        for index, choice in enumerate(document["choices"]):
            for delta in _deltas(choice["message"]):
                part = {"index": index, "delta": delta, "finish_reason": None}
                yield envelope | {"choices": [part]}
            last = _without(choice, "message") | {"index": index, "delta": {}}
            yield envelope | {"choices": [last]}
        if (body.get("stream_options") or {}).get("include_usage"):
            yield envelope | {"choices": [], "usage": document.get("usage")}

    def blank(self, completion: Completion) -> Json:
        usage = completion.usage or Usage()
        message = {"role": "assistant", "content": ""}
        return {
            "id": completion.id,
            "object": "chat.completion",
            "created": 0,
            "model": completion.served,
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {
                "prompt_tokens": usage.input,
                "completion_tokens": usage.output,
                "total_tokens": usage.input + usage.output,
            },
        }

    def edit(self, document: Json, reply: ChatReply) -> None:
        choice = document["choices"][0]
        message = choice["message"]
        if reply.finish == "refusal" and reply.text:
            message |= {"content": None, "refusal": reply.text}
            choice["finish_reason"] = "stop"
        else:
            if not reply.text or reply.text != text_at(message, "content"):
                message["content"] = reply.text or (None if reply.tool_calls else "")
            if message.get("refusal"):
                message["refusal"] = None
            complete = "tool_calls" if reply.tool_calls else "stop"
            choice["finish_reason"] = self.stop_reason(reply, complete)
        edit_calls(message, reply)


def calls(message: Json) -> tuple[ToolCall, ...]:
    return tuple(map(_call, message.get("tool_calls") or ()))


def edit_calls(message: Json, reply: ChatReply) -> None:
    wanted = list(reply.tool_calls)
    pairs = [(old, take_call(wanted, _call(old))) for old in message.pop("tool_calls", None) or ()]
    pairs += [({"id": call.id, "type": "function", "function": {}}, call) for call in wanted]
    for item, call in pairs:
        if call:
            holder, key = ("custom", "input") if "custom" in item else ("function", "arguments")
            item[holder] |= {"name": call.name, key: call.arguments}
            message.setdefault("tool_calls", []).append(item)


def _call(call: Json) -> ToolCall:
    function = call.get("function") or call.get("custom") or {}
    # Some compatible servers send the arguments already decoded.
    arguments = function.get("arguments", function.get("input"))
    text = "" if arguments is None else json_text(arguments)
    return ToolCall(name=function.get("name") or "", arguments=text, id=call.get("id") or "")


def _joined(choices: list[Json]) -> Json:
    message: Json = {}
    fragments: defaultdict[object, Json] = defaultdict(dict)
    for delta in (choice.get("delta") or {} for choice in choices):
        accumulate(message, _without(delta, "tool_calls"))
        for call in delta.get("tool_calls") or ():
            accumulate(fragments[call.get("index", call.get("id"))], _without(call, "index"))
    if fragments:
        message["tool_calls"] = list(fragments.values())
    return _without(_latest(choices), "delta") | {"message": message}


def _deltas(message: Json) -> Iterator[Json]:
    text = message.get("content")
    opening = _without(message, "tool_calls") | {"role": "assistant"}
    yield opening if isinstance(text, list) else opening | {"content": ""}
    for piece in pieces(text) if isinstance(text, str) else ():
        yield {"content": piece}
    for index, call in enumerate(message.get("tool_calls") or ()):
        holder, key = ("custom", "input") if "custom" in call else ("function", "arguments")
        yield {"tool_calls": [{"index": index, **call, holder: call[holder] | {key: ""}}]}
        for piece in pieces(_call(call).arguments):
            yield {"tool_calls": [{"index": index, holder: {key: piece}}]}


def _latest(parts: list[Json]) -> Json:
    """Give each field the last value that says anything, or else its first."""
    first = {key: value for part in reversed(parts) for key, value in part.items()}
    return first | {key: value for part in parts for key, value in part.items() if value}


def _without(holder: Json, *keys: str) -> Json:
    return {key: value for key, value in holder.items() if key not in keys}
