"""A model call with the provider's wire format taken away."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Finish = Literal["complete", "length", "refusal"]
"""Why a reply ended: the model was done, it ran out of tokens, or it declined to answer."""


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    name: str
    arguments: str = "{}"
    """JSON text, exactly as the model wrote it."""
    id: str = ""
    """Left empty by a scripted model, whose wire format then derives one from the request."""


@dataclass(frozen=True, kw_only=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ChatRequest:
    model: str
    messages: tuple[Message, ...]
    tools: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The JSON schema of each offered tool's arguments, by name."""
    response_schema: Mapping[str, Any] | None = None
    """The JSON schema that the reply must follow: empty for any JSON, None for free text."""


@dataclass(frozen=True, kw_only=True)
class ChatReply:
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    finish: Finish = "complete"


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Tokens as the server counted them. `input` includes `cache_read` and `cache_write`."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
