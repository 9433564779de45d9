"""How the events of a stream lie in a body."""

import struct
import zlib
from collections.abc import Iterable, Iterator

from sabot.models.wire.shapes import UnreadableError, dumps, json_text, loads
from sabot.server_events import event_data
from sabot.trace.fields import Json

_PRELUDE = struct.Struct(">III")
"""An Amazon frame's length, the length of its headers, and the checksum of those two."""
_CHECKSUM_LENGTH = 4
_STRING_HEADER = 7


class Framing:
    """One JSON event to a line. A body is handled and stored as text, whatever was sent."""

    content_type = "application/x-ndjson"

    def events(self, text: str) -> list[Json]:
        return [loads(line) for line in text.split("\n") if line.strip()]

    def text(self, events: Iterable[Json]) -> str:
        return "".join(f"{json_text(event)}\n" for event in events)

    def decode(self, content: bytes) -> str:
        return content.decode(errors="replace")

    def encode(self, text: str) -> bytes:
        return text.encode()


class ServerSentEvents(Framing):
    content_type = "text/event-stream"

    def __init__(self, *, named: bool = False, ending: str = "") -> None:
        """With `named`, each event also gives its type on a line of its own."""
        self._named = named
        self._ending = ending

    def events(self, text: str) -> list[Json]:
        return [loads(data) for data in event_data(text)]

    def text(self, events: Iterable[Json]) -> str:
        return "".join(map(self._event, events)) + self._ending

    def _event(self, event: Json) -> str:
        name = f"event: {event['type']}\n" if self._named else ""
        return f"{name}data: {json_text(event)}\n\n"


class AmazonEventStream(Framing):
    """Binary frames. As text, each is a line `{TYPE: PAYLOAD}`, which is how boto3 shows it."""

    content_type = "application/vnd.amazon.eventstream"

    def decode(self, content: bytes) -> str:
        try:
            return self.text(_read_frames(content))
        except (struct.error, ValueError, LookupError) as error:
            raise UnreadableError("the stream broke off") from error

    def encode(self, text: str) -> bytes:
        return b"".join(_frame(*item) for event in self.events(text) for item in event.items())


def _read_frames(content: bytes) -> Iterator[Json]:
    start = 0
    while start < len(content):
        length, headers_length, _ = _PRELUDE.unpack_from(content, start)
        frame = content[start : start + length]
        if frame != _checksummed(frame[:-_CHECKSUM_LENGTH]):
            raise ValueError("a frame is damaged")
        payload_start = _PRELUDE.size + headers_length
        headers = dict(_read_headers(frame[_PRELUDE.size : payload_start]))
        payload = loads(frame[payload_start:-_CHECKSUM_LENGTH] or b"{}")
        is_event = headers[":message-type"] == "event"
        yield {headers[":event-type"]: payload} if is_event else {"error": headers | payload}
        start += length


def _read_headers(raw: bytes) -> Iterator[tuple[str, str]]:
    """Bedrock sends only strings: a name's length, the name, a type, a length and the value."""
    while raw:
        name, length = struct.unpack_from(f">x{raw[0]}sxH", raw)
        start = len(name) + 4
        yield name.decode(), raw[start : start + length].decode()
        raw = raw[start + length :]


def _frame(kind: str, payload: Json) -> bytes:
    fields = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name), *name.encode(), _STRING_HEADER]) + len(value).to_bytes(2) + value.encode()
        for name, value in fields.items()
    )
    rest = headers + dumps(payload)
    lengths = struct.pack(">II", _PRELUDE.size + len(rest) + _CHECKSUM_LENGTH, len(headers))
    return _checksummed(_checksummed(lengths) + rest)


def _checksummed(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(_CHECKSUM_LENGTH)
