"""Ollama's own chat API."""

import re
from collections.abc import Iterator, Mapping
from typing import ClassVar

from sabot.models.chat import ChatReply, ChatRequest, Finish, Usage
from sabot.models.wire.format import WireFormat
from sabot.models.wire.framing import Framing
from sabot.models.wire.openai_chat import OpenAIChat, calls, edit_calls
from sabot.models.wire.shapes import (
    Completion,
    Passage,
    UnreadableError,
    accumulate,
    json_object,
    pieces,
)
from sabot.trace.fields import Json


class OllamaChat(WireFormat):
    """Its messages and tools are laid out as Chat Completions has them, mostly without ids."""

    name = "ollama-chat"
    path = re.compile(r"/api/chat$")
    framing = Framing()
    finishes: ClassVar[Mapping[str, Finish]] = {"length": "length"}

    def is_streamed(self, body: Json) -> bool:
        return body.get("stream") is not False

    def arguments_are_text(self, *, streamed: bool) -> bool:
        return False

    def read_request(self, body: Json, model: str) -> ChatRequest:
        schema = {} if body.get("format") == "json" else body.get("format")
        shape = None if schema in (None, "") else {"type": "json_schema", "schema": schema}
        return OpenAIChat().read_request(body | {"response_format": shape}, model)

    def passages(self, body: Json) -> Iterator[Passage]:
        unanswered: list[str] = []
        for message in body["messages"]:
            unanswered = [call.name for call in calls(message)] or unanswered
            tool = None
            if message.get("role") == "tool":
                in_order = unanswered.pop(0) if unanswered else None
                tool = message.get("tool_name") or in_order
            yield Passage(Passage.at(message, "content").places, tool)

    def read(self, document: Json) -> Completion:
        message, usage = document["message"], None
        reply = ChatReply(
            text=message.get("content") or "",
            tool_calls=calls(message),
            finish=self.finish_of(document.get("done_reason")),
        )
        if "eval_count" in document:
            usage = Usage(input=document.get("prompt_eval_count", 0), output=document["eval_count"])
        return Completion(reply=reply, served=document.get("model"), usage=usage, id="")

    def assemble(self, events: list[Json]) -> Json:
        if not events or not events[-1].get("done"):
            raise UnreadableError("the stream broke off")
        message: Json = {}
        for event in events:
            accumulate(message, event.get("message") or {})
        return events[-1] | {"message": message}

    def stream(self, document: Json, body: Json) -> Iterator[Json]:
        envelope = {key: document.get(key) for key in ("model", "created_at")} | {"done": False}
        message, nothing = dict(document["message"]), {"role": "assistant", "content": ""}
        text, tool_calls = message.pop("content", ""), message.pop("tool_calls", None)
        if message.keys() - nothing.keys():
            yield envelope | {"message": nothing | message}
        for piece in pieces(text):
            yield envelope | {"message": nothing | {"content": piece}}
        if tool_calls:
            yield envelope | {"message": nothing | {"tool_calls": tool_calls}}
        yield document | {"message": nothing}

    def blank(self, completion: Completion) -> Json:
        usage = completion.usage or Usage()
        return {
            "model": completion.served,
            "created_at": "1970-01-01T00:00:00Z",
            "message": {"role": "assistant", "content": ""},
            "done": True,
            "prompt_eval_count": usage.input,
            "eval_count": usage.output,
        }

    def edit(self, document: Json, reply: ChatReply) -> None:
        message = document["message"]
        message["content"] = reply.text
        edit_calls(message, reply)
        for call in message.get("tool_calls", ()):
            call["function"]["arguments"] = json_object(call["function"]["arguments"])
        document["done_reason"] = self.stop_reason(reply, "stop")

    def error(self, status: int, message: str, kind: str | None = None) -> Json:
        return {"error": message}
