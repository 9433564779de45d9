"""What the three formats have in common."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import orjson

from sabot.models.chat import ChatReply, ChatRequest, Usage
from sabot.trace.fields import Json

Role = Literal["system", "user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_PIECE_LENGTH = 32


class UnreadableError(ValueError):
    """A body is not in its wire format, breaks off, or carries an error in place of a reply."""


@dataclass(frozen=True, kw_only=True)
class Completion:
    """A reply, with what the server says about it."""

    reply: ChatReply
    served: str | None
    usage: Usage | None
    id: str


@dataclass(frozen=True)
class Passage:
    """The text of one message inside a decoded request, which can be changed in place."""

    places: list[tuple[Json, str]]
    tool: str | None = None
    """The tool whose result this is."""

    @classmethod
    def at(cls, holder: Json, key: str, tool: str | None = None) -> "Passage":
        """`holder[key]` is a string, or a list of parts of which some have text."""
        content = holder.get(key)
        if isinstance(content, str):
            return cls([(holder, key)], tool)
        parts = [p for p in content if isinstance(p, dict)] if isinstance(content, list) else []
        return cls([(part, "text") for part in parts if isinstance(part.get("text"), str)], tool)

    @property
    def texts(self) -> list[str]:
        return [holder[key] for holder, key in self.places]

    def rewrite(self, texts: list[str]) -> None:
        for (holder, key), text in zip(self.places, texts, strict=True):
            holder[key] = text


class Dialect(Protocol):
    """A module that knows one format's decoded JSON."""

    def read_request(self, body: Json) -> ChatRequest: ...

    def passages(self, body: Json) -> Iterator[Passage]: ...

    def read_reply(self, document: Json) -> Completion: ...

    def read_stream(self, events: list[Json]) -> Completion: ...

    def write_reply(self, completion: Completion) -> Json: ...

    def write_stream(self, completion: Completion, body: Json) -> Iterator[Json]: ...


def text_at(holder: Json, key: str) -> str:
    return "\n".join(Passage.at(holder, key).texts)


def role_of(message: Json) -> Role:
    return _ROLES.get(message.get("role", ""), "user")


def tool_name(tool: Json) -> str:
    """Name an offered or chosen tool. A provider's own tools may have only a type."""
    named = tool.get("function") or tool.get("custom") or tool
    return str(named.get("name") or tool.get("type", ""))


def schema_of(response_format: Json | None) -> Json | None:
    if not response_format or response_format.get("type") == "text":
        return None
    return response_format.get("json_schema", response_format).get("schema") or {}


def pieces(text: str) -> Iterator[str]:
    return (text[start : start + _PIECE_LENGTH] for start in range(0, len(text), _PIECE_LENGTH))


# orjson refuses lone surrogates, which a tool's output can hold and the SDKs can send.
def loads(text: str | bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return json.loads(text)


def dumps(value: object, *, sort_keys: bool = False) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort_keys else None)
    except orjson.JSONEncodeError:
        return json.dumps(value, sort_keys=sort_keys, separators=(",", ":")).encode()
