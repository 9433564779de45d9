"""The providers' wire formats, plain and streamed, to and from `sabot.models.chat`."""

from sabot.models.wire.formats import Wire, wire_at
from sabot.models.wire.shapes import Completion, Passage, UnreadableError, dumps, loads

__all__ = ["Completion", "Passage", "UnreadableError", "Wire", "dumps", "loads", "wire_at"]
