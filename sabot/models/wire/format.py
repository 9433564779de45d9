"""What Sabot needs to know of one provider's API.

A reply is always handled as the document that an unstreamed call returns. A stream is assembled
into that document, and an edited document is streamed again.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import ClassVar

from sabot.models.chat import ChatReply, ChatRequest, Finish, ToolCall
from sabot.models.wire.framing import Framing
from sabot.models.wire.shapes import Completion, Passage, tool_name
from sabot.trace.fields import Json

_ERROR_KINDS = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class WireFormat(ABC):
    name: ClassVar[str]
    """Part of every recording's keys."""
    path: ClassVar[re.Pattern[str]]
    """How a request's path ends. The groups `model` and `stream` take what it says of those."""
    framing: ClassVar[Framing]
    generates: ClassVar[bool] = True
    """False where the server only counts tokens."""
    names_served_model: ClassVar[bool] = True
    finishes: ClassVar[Mapping[str, Finish]]
    """The stop reasons of a reply that is not complete. An edit writes the first that fits."""

    def is_streamed(self, body: Json) -> bool:
        return bool(body.get("stream"))

    def model_of(self, body: Json) -> str | None:
        model = body.get("model")
        return model if isinstance(model, str) and model else None

    def arguments_are_text(self, *, streamed: bool) -> bool:
        """Whether a tool call's arguments travel as text, and so can be invalid JSON."""
        return True

    @abstractmethod
    def read_request(self, body: Json, model: str) -> ChatRequest: ...

    @abstractmethod
    def passages(self, body: Json) -> Iterator[Passage]: ...

    def hosted_tools(self, document: Json) -> list[str]:
        """Name the tools in a request or reply that the provider runs, and that can write."""
        tools = document.get("tools") or ()
        return [tool.get("server_label") or "mcp" for tool in tools if tool.get("type") == "mcp"]

    def remove_tool(self, body: Json, name: str) -> None:
        """Take a tool out of a request, with the options that servers refuse without it."""
        body["tools"] = [tool for tool in body["tools"] if tool_name(tool) != name]
        choice = body.get("tool_choice")
        if isinstance(choice, dict) and tool_name(choice) == name:
            del body["tool_choice"]
        if not body["tools"]:
            for option in ("tools", "tool_choice", "parallel_tool_calls"):
                body.pop(option, None)

    def remove_thinking(self, body: Json) -> None:  # noqa: B027
        """Take out the earlier thinking, which the provider may have bound to another history."""

    @abstractmethod
    def read(self, document: Json) -> Completion: ...

    @abstractmethod
    def assemble(self, events: list[Json]) -> Json:
        """Join a stream into one document. Raises UnreadableError if it broke off."""

    @abstractmethod
    def stream(self, document: Json, body: Json) -> Iterator[Json]:
        """Split a document into the events that answer the request `body`."""

    @abstractmethod
    def blank(self, completion: Completion) -> Json:
        """Return a document with this id, model and usage, and nothing said in it yet."""

    @abstractmethod
    def edit(self, document: Json, reply: ChatReply) -> None:
        """Make the document say `reply`. Thinking, signatures and unknown fields stay."""

    def rename(self, document: Json, model: str) -> None:
        if document.get("model"):
            document["model"] = model

    def error(self, status: int, message: str, kind: str | None = None) -> Json:
        """Return the body of an error."""
        kind = kind or _ERROR_KINDS.get(status, "api_error")
        return {"type": "error", "error": {"type": kind, "code": kind, "message": message}}

    def error_headers(self, status: int) -> dict[str, str]:
        return {}

    def finish_of(self, stop_reason: str | None) -> Finish:
        return self.finishes.get(stop_reason or "", "complete")

    def stop_reason(self, reply: ChatReply, complete: str) -> str:
        return next((name for name, it in self.finishes.items() if it == reply.finish), complete)


class BlockFormat(WireFormat):
    """A format whose reply is a list of blocks: text, tool calls, and others such as thinking."""

    @abstractmethod
    def text_of(self, block: Json) -> str | None: ...

    @abstractmethod
    def call_of(self, block: Json) -> ToolCall | None: ...

    @abstractmethod
    def with_text(self, block: Json, text: str) -> Json:
        """Return the block with this text. `block` is empty if it is a new one."""

    @abstractmethod
    def with_call(self, block: Json, call: ToolCall) -> Json: ...

    def reply_in(self, blocks: list[Json], finish: Finish = "complete") -> ChatReply:
        return ChatReply(
            text="".join(filter(None, map(self.text_of, blocks))),
            tool_calls=tuple(filter(None, map(self.call_of, blocks))),
            finish=finish,
        )

    def edited(self, blocks: list[Json], reply: ChatReply) -> list[Json]:
        """Return blocks that say `reply`, with each one that needs no change left as it is."""
        text, calls = reply.text, list(reply.tool_calls)
        keeps_text = text == self.reply_in(blocks).text
        result = []
        for block in blocks:
            if old := self.call_of(block):
                if call := take_call(calls, old):
                    result.append(block if call == old else self.with_call(block, call))
            elif keeps_text or self.text_of(block) is None:
                result.append(block)
            elif text:
                result.append(self.with_text(block, text))
                text = ""
        if text and not keeps_text:
            first_call = next((n for n, b in enumerate(result) if self.call_of(b)), len(result))
            result.insert(first_call, self.with_text({}, text))
        return result + [self.with_call({}, call) for call in calls]


def take_call(calls: list[ToolCall], old: ToolCall) -> ToolCall | None:
    """Remove and return what became of `old`. Calls without ids are told apart by their order."""
    same = (call for call in calls if replace(call, arguments=old.arguments) == old)
    call = next(same, None) or next((call for call in calls if old.id and call.id == old.id), None)
    if call:
        calls.remove(call)
    return call
