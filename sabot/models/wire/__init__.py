"""The providers' wire formats, plain and streamed, to and from `sabot.models.chat`."""

from sabot.models.wire.format import WireFormat
from sabot.models.wire.registry import wire_at
from sabot.models.wire.request import WireRequest
from sabot.models.wire.shapes import Completion, Passage, UnreadableError, dumps, json_text, loads

__all__ = [
    "Completion",
    "Passage",
    "UnreadableError",
    "WireFormat",
    "WireRequest",
    "dumps",
    "json_text",
    "loads",
    "wire_at",
]
