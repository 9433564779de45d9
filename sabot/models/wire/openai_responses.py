"""OpenAI's Responses."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import ClassVar

from sabot.models.chat import ChatReply, ChatRequest, Finish, Message, ToolCall, Usage
from sabot.models.wire.format import BlockFormat
from sabot.models.wire.framing import ServerSentEvents
from sabot.models.wire.openai_chat import DEPLOYMENT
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


class OpenAIResponses(BlockFormat):
    name = "openai-responses"
    path = re.compile(DEPLOYMENT + r"/responses$")
    framing = ServerSentEvents(named=True)
    finishes: ClassVar[Mapping[str, Finish]] = {
        "max_output_tokens": "length",
        "content_filter": "refusal",
    }

    def read_request(self, body: Json, model: str) -> ChatRequest:
        if body.get("background"):
            raise UnreadableError("in background mode, another request fetches the reply")
        messages = [Message(role="user", text=variable.text) for variable in _variables(body)]
        if instructions := text_at(body, "instructions"):
            messages.insert(0, Message(role="system", text=instructions))
        for item in input_items(body):
            if call := self.call_of(item):
                continued = messages and messages[-1].role == "assistant"
                turn = messages.pop() if continued else Message(role="assistant")
                messages.append(replace(turn, tool_calls=(*turn.tool_calls, call)))
            elif item.get("type") in _RESULTS:
                messages.append(Message(role="tool", text=text_at(item, "output")))
            elif "role" in item:
                messages.append(Message(role=role_of(item), text=text_at(item, "content")))
        offered = body.get("tools") or ()
        return ChatRequest(
            model=model,
            messages=tuple(messages),
            tools={tool_name(tool): tool.get("parameters") or {} for tool in offered},
            response_schema=schema_of((body.get("text") or {}).get("format")),
        )

    def passages(self, body: Json) -> Iterator[Passage]:
        yield Passage.at(body, "instructions")
        yield from _variables(body)
        if isinstance(body.get("input"), str):
            yield Passage.at(body, "input")
            return
        tools: dict[str, str] = {}
        for item in input_items(body):
            if item.get("type") in _CALLS:
                tools[item["call_id"]] = item["name"]
            elif item.get("type") in _RESULTS:
                yield Passage.at(item, "output").answering(item["call_id"], tools)
            elif "role" in item:
                yield Passage.at(item, "content")

    def hosted_tools(self, document: Json) -> list[str]:
        """A shell in the provider's container may reach the network."""
        shells = [tool for tool in document.get("tools") or () if tool.get("type") == "shell"]
        places = [(shell.get("environment") or {}).get("type", "local") for shell in shells]
        used = [i for i in document.get("output") or () if i.get("type") == "mcp_call"]
        return [
            *super().hosted_tools(document),
            *(item["server_label"] for item in used),
            *("shell" for place in places if place != "local"),
        ]

    def text_of(self, block: Json) -> str | None:
        if block.get("type") != "message":
            return None
        return "".join(part.get("text", part.get("refusal", "")) for part in block["content"])

    def call_of(self, block: Json) -> ToolCall | None:
        if block.get("type") not in _CALLS:
            return None
        arguments = block.get("arguments") or block.get("input") or ""
        return ToolCall(name=block["name"], arguments=arguments, id=block["call_id"])

    def with_text(self, block: Json, text: str) -> Json:
        message = block or {"type": "message", "id": "", "status": "completed", "role": "assistant"}
        return message | {"content": [{"type": "output_text", "text": text, "annotations": []}]}

    def with_call(self, block: Json, call: ToolCall) -> Json:
        item = block or {"type": "function_call", "id": f"fc_{call.id}", "status": "completed"}
        key = "arguments" if item["type"] == "function_call" else "input"
        return item | {"call_id": call.id, "name": call.name, key: call.arguments}

    def read(self, document: Json) -> Completion:
        if document.get("status") in ("failed", "cancelled"):
            raise UnreadableError(f"the response has the status {document['status']}")
        output, usage = document["output"], None
        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
        finish = self.finish_of((document.get("incomplete_details") or {}).get("reason"))
        reply = self.reply_in(output, "refusal" if any("refusal" in p for p in parts) else finish)
        if counts := document.get("usage"):
            details = counts.get("input_tokens_details") or {}
            usage = Usage(
                input=counts["input_tokens"],
                output=counts["output_tokens"],
                cache_read=details.get("cached_tokens") or 0,
                cache_write=details.get("cache_write_tokens") or 0,
            )
        return Completion(reply=reply, served=document.get("model"), usage=usage, id=document["id"])

    def assemble(self, events: list[Json]) -> Json:
        for event in reversed(events):
            if event["type"] in ("response.completed", "response.incomplete"):
                return dict(event["response"])
        raise UnreadableError("the stream broke off")

    def stream(self, document: Json, body: Json) -> Iterator[Json]:
        for number, (kind, fields) in enumerate(_events(document)):
            yield {"type": f"response.{kind}", "sequence_number": number, **fields}

    def blank(self, completion: Completion) -> Json:
        usage = completion.usage or Usage()
        return {
            "id": completion.id,
            "object": "response",
            "created_at": 0,
            "status": "completed",
            "model": completion.served,
            "output": [],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": usage.input,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": usage.output,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.input + usage.output,
            },
        }

    def edit(self, document: Json, reply: ChatReply) -> None:
        output = self.edited(document["output"], reply)
        if not (reply.text or reply.tool_calls):
            output = [item for item in output if item["type"] != "message"]
            output.append(self.with_text({}, ""))
        for message in (item for item in output if item["type"] == "message"):
            message["id"] = message.get("id") or f"msg_{document['id']}"
            if reply.finish == "refusal":
                message["content"] = [{"type": "refusal", "refusal": self.text_of(message)}]
        is_cut = reply.finish == "length"
        if is_cut or document.get("incomplete_details"):
            document["status"] = "incomplete" if is_cut else "completed"
            document["incomplete_details"] = {"reason": "max_output_tokens"} if is_cut else None
            output[-1]["status"] = document["status"]
        document["output"] = output


def input_items(body: Json) -> list[Json]:
    items = body.get("input") or []
    return [{"role": "user", "content": items}] if isinstance(items, str) else items


def _variables(body: Json) -> Iterator[Passage]:
    """Yield what a request fills into its stored prompt."""
    variables = (body.get("prompt") or {}).get("variables") or {}
    for name, value in variables.items():
        yield Passage.at(value, "text") if isinstance(value, dict) else Passage.at(variables, name)


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    opening: Json = {"status": "in_progress", "output": [], "usage": None}
    yield "created", {"response": response | opening}
    for index, item in enumerate(response["output"]):
        empty, events = _filling(item)
        yield "output_item.added", {"output_index": index, "item": item | empty}
        for kind, fields in events:
            yield kind, {"output_index": index, "item_id": item.get("id"), **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    ending = "incomplete" if response.get("status") == "incomplete" else "completed"
    yield ending, {"response": response}


def _filling(item: Json) -> tuple[Json, Iterator[tuple[str, Json]]]:
    """Return the fields with which an item opens, and the events that then fill it."""
    if item["type"] == "message":
        return {"content": [], "status": "in_progress"}, _text_events(item)
    if item["type"] == "function_call":
        return {"arguments": "", "status": "in_progress"}, _call_events(item)
    return {}, iter(())


def _text_events(item: Json) -> Iterator[tuple[str, Json]]:
    for index, part in enumerate(item["content"]):
        key = "refusal" if part["type"] == "refusal" else "text"
        place: Json = {"content_index": index}
        yield "content_part.added", place | {"part": part | {key: ""}}
        for piece in pieces(part[key]):
            yield f"{part['type']}.delta", place | {"delta": piece, "logprobs": []}
        yield f"{part['type']}.done", place | {key: part[key], "logprobs": []}
        yield "content_part.done", place | {"part": part}


def _call_events(item: Json) -> Iterator[tuple[str, Json]]:
    for piece in pieces(item["arguments"]):
        yield "function_call_arguments.delta", {"delta": piece}
    yield "function_call_arguments.done", {"name": item["name"], "arguments": item["arguments"]}
