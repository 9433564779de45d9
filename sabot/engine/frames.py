"""Pickles with their length in front, for pipes that only Sabot writes."""

import pickle
from typing import IO, Any


def send(stream: IO[bytes], message: object) -> None:
    content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    stream.write(len(content).to_bytes(8) + content)
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """Return the next message, or None if the writer ended before it was whole."""
    size = int.from_bytes(stream.read(8))
    content = stream.read(size)
    return pickle.loads(content) if content and len(content) == size else None
