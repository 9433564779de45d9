"""Reading JSON values one at a time, whether each has its own line or spreads over several.

The streaming libraries refuse a bare NaN, which Python itself writes. This feeds the standard
decoder in chunks, so that memory grows with the largest value and not with the file.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from sabot.errors import UsageError

LONGEST_VALUE = 64_000_000

_CHUNK = 2**20
_BETWEEN = re.compile(r"[\s,\ufeff\x1a]*")
_LONGEST_TOKEN = len(r"\ud83d\ude00")


class FilePlace(NamedTuple):
    path: Path
    line: int
    item: int | None = None
    """The position in an array, which may all be on one line."""

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}" + (f", record {self.item}" if self.item else "")


class JsonStream:
    def __init__(self, file: TextIO, path: Path) -> None:
        self._file, self._path = file, path
        self._text, self._at, self._line = "", 0, 1
        self._decode = json.JSONDecoder().raw_decode

    def values(self) -> Iterator[tuple[FilePlace, Any]]:
        """Yield each top-level value, with where it starts."""
        while self._next():
            yield self._value()

    def records(self) -> Iterator[tuple[FilePlace, Any]]:
        """Yield the items of the file's one array, or else its top-level values."""
        if not self._takes("["):
            yield from self.values()
            return
        count = 0
        while self._next() not in ("", "]"):
            count += 1
            yield self._value(count)
        if not self._takes("]") or self._next():
            raise UsageError(
                f"{self._path} is cut short, or goes on after its array, at line {self._line}. "
                "Restore it from a copy."
            )

    def _value(self, item: int | None = None) -> tuple[FilePlace, Any]:
        place = FilePlace(self._path, self._line, item)
        while True:
            try:
                found, end = self._decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = self._is_at_edge(error.pos) or error.msg.startswith("Unterminated")
                if is_cut and self._read_more():
                    continue
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                raise UsageError(f"{place}, is not valid JSON: {cause}. Correct it.") from error
            except (RecursionError, ValueError) as error:
                raise UsageError(f"{place}, is too deep or has too long a number.") from error
            # A number at the end of a chunk may go on in the next one.
            if not (self._is_at_edge(end) and self._read_more()):
                self._move_to(end)
                return place, found

    def _is_at_edge(self, position: int) -> bool:
        return len(self._text) - position <= _LONGEST_TOKEN

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held > LONGEST_VALUE:
            place = FilePlace(self._path, self._line)
            raise UsageError(f"{place}, is over {LONGEST_VALUE:,} characters. Shorten it.")
        if more := self._file.read(max(_CHUNK, held)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _next(self) -> str:
        """Return the next character that matters, or nothing at the end of the file."""
        while gap := _BETWEEN.match(self._text, self._at):
            self._move_to(gap.end())
            if self._at < len(self._text) or not self._read_more():
                break
        return self._text[self._at : self._at + 1]

    def _takes(self, character: str) -> bool:
        if found := self._next() == character:
            self._at += 1
        return found

    def _move_to(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end
