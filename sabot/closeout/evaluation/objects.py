"""Reading JSON objects one at a time, from an array or from one to a line.

The streaming parsers refuse a bare NaN, which a MAD file holds. This feeds the standard decoder,
which accepts it, so that memory grows with the largest object and not with the file.
"""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from pydantic import ValidationError

from sabot.errors import UsageError

LONGEST_OBJECT = 64_000_000

_CHUNK = 2**20
_BETWEEN = re.compile(r"[\s,\ufeff\x1a]*")
_LONGEST_TOKEN = len(r"\ud83d\ude00")


class Place(NamedTuple):
    path: Path
    line: int
    item: int | None = None
    """The position in an array, which may all be on one line."""

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}" + (f", record {self.item}" if self.item else "")


def read_objects(path: Path) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Yield each object with where it starts. The file may be gzipped, or UTF-16."""
    try:
        with _opened(path) as file:
            yield from _Reader(file, path).objects()
    except UnicodeError as error:
        raise UsageError(f"{path} is not valid Unicode text. Save it as UTF-8.") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read {path}: {cause}. Check the path and the file.") from error


def as_lines(objects: list[dict[str, Any]]) -> bytes:
    return "".join(f"{json.dumps(item)}\n" for item in objects).encode()


def faults(error: ValidationError) -> str:
    """Name the wrong fields, and quote none of their values."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:8]
    )


def _opened(path: Path) -> TextIO:
    with path.open("rb") as file:
        opener = gzip.open if file.read(2) == b"\x1f\x8b" else io.open
    with opener(path, "rb") as file:
        is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text: TextIO = opener(path, "rt", encoding="utf-16" if is_wide else "utf-8")
    return text


class _Reader:
    def __init__(self, file: TextIO, path: Path) -> None:
        self._file, self._path = file, path
        self._text, self._at, self._line = "", 0, 1
        self._decode = json.JSONDecoder().raw_decode

    def objects(self) -> Iterator[tuple[Place, dict[str, Any]]]:
        is_array = self._takes("[")
        count = 0
        while self._next() and not (is_array and self._next() == "]"):
            count += 1
            place = Place(self._path, self._line, count if is_array else None)
            yield place, self._object(place)
        if is_array and (not self._takes("]") or self._next()):
            raise UsageError(
                f"{self._path} is cut short, or goes on after its array, at line {self._line}. "
                "Restore it from a copy."
            )

    def _object(self, place: Place) -> dict[str, Any]:
        if self._next() != "{":
            raise UsageError(f"{place}, is not a JSON object. Correct it or remove it.")
        while True:
            try:
                found, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                at_edge = len(self._text) - error.pos <= _LONGEST_TOKEN
                if (at_edge or error.msg.startswith("Unterminated")) and self._read_more(place):
                    continue
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                raise UsageError(f"{place}, is not valid JSON: {cause}. Correct it.") from error
            except (RecursionError, ValueError) as error:
                raise UsageError(f"{place}, is too deep or has too long a number.") from error
            self._move_to(end)
            return dict(found)

    def _read_more(self, place: Place) -> bool:
        held = len(self._text) - self._at
        if held > LONGEST_OBJECT:
            raise UsageError(f"{place}, is over {LONGEST_OBJECT:,} characters. Shorten it.")
        more = self._file.read(max(_CHUNK, held))
        self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _next(self) -> str:
        """Return the next character that matters, or nothing at the end of the file."""
        while gap := _BETWEEN.match(self._text, self._at):
            self._move_to(gap.end())
            if self._at < len(self._text) or not self._read_more(Place(self._path, self._line)):
                break
        return self._text[self._at : self._at + 1]

    def _takes(self, character: str) -> bool:
        if found := self._next() == character:
            self._at += 1
        return found

    def _move_to(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end
