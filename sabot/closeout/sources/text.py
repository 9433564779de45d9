"""Bytes to text, as people really save it, up to a stated size."""

from __future__ import annotations

import codecs
import os
from typing import IO

from sabot.errors import UsageError

LARGEST_INPUT = 64 * 2**20


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        with open(path, "rb") as file:  # noqa: PTH123 (a hook cannot afford to import pathlib)
            return read_stream(file, os.fspath(path))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read {path}: {cause}. Check the path.") from error


def read_stream(stream: IO[bytes], name: str) -> str:
    data = stream.read(LARGEST_INPUT + 1)
    if data.startswith(b"\x1f\x8b"):
        data = _unzipped(data, name)
    if len(data) > LARGEST_INPUT:
        raise UsageError(f"{name} is larger than the limit of {LARGEST_INPUT >> 20} MiB. Split it.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    if b"\0" in data[:1000]:
        raise UsageError(f"{name} is not text. Save it as UTF-8.")
    try:
        # Not final: a transcript that is being written may end inside a character.
        return codecs.getincrementaldecoder("utf-8-sig")().decode(data)
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _unzipped(data: bytes, name: str) -> bytes:
    import gzip
    import io
    import zlib

    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(LARGEST_INPUT + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"{name} is a damaged gzip file: {error}.") from error
