"""What the wire formats have in common."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import orjson

from sabot.models.chat import ChatReply, Usage
from sabot.trace.fields import Json

Role = Literal["system", "user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_PIECE_LENGTH = 32
_SAID_ONCE = ("role", "id", "type", "name")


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
    """Each holds a string, or an object that is shown as its JSON text."""
    tool: str | None = None
    """The tool whose result this is."""
    call_id: str | None = None

    @classmethod
    def at(cls, holder: Json, key: str) -> "Passage":
        """`holder[key]` is a string, or a list of parts of which some have text."""
        content = holder.get(key)
        if isinstance(content, str):
            return cls([(holder, key)])
        parts = [p for p in content if isinstance(p, dict)] if isinstance(content, list) else []
        return cls([(part, "text") for part in parts if isinstance(part.get("text"), str)])

    def answering(self, call_id: str | None, tools: Mapping[str, str]) -> "Passage":
        """Mark this as the result of a call. `tools` names the tool of each call so far."""
        return replace(self, tool=tools.get(call_id or ""), call_id=call_id)

    @property
    def texts(self) -> list[str]:
        return [json_text(holder[key]) for holder, key in self.places]

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    def rewrite(self, texts: list[str]) -> None:
        for (holder, key), text in zip(self.places, texts, strict=True):
            if not isinstance(holder[key], str):
                value = json_object(text)
                holder[key] = value if isinstance(value, dict) else {"output": text}
            else:
                holder[key] = text


def text_at(holder: Json, key: str) -> str:
    return Passage.at(holder, key).text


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


def accumulate(whole: Json, delta: Json) -> Json:
    """Add one piece of a stream to what came before: texts and lists grow, and the rest is set."""
    for key, value in delta.items():
        known = whole.get(key)
        if isinstance(known, dict) and isinstance(value, dict):
            accumulate(known, value)
        elif known and isinstance(known, str | list):
            if type(value) is type(known) and key not in _SAID_ONCE:
                whole[key] = known + value  # type: ignore[operator]
        elif value is not None or key not in whole:
            whole[key] = value
    return whole


def json_text(value: object) -> str:
    """Return a value that may or may not be decoded, such as a call's arguments, as text."""
    return value if isinstance(value, str) else dumps(value).decode()


def json_object(text: str) -> Json | str:
    """Decode a JSON object. Text that is none stays as it is."""
    try:
        return value if isinstance(value := loads(text), dict) else text
    except ValueError:
        return text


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
