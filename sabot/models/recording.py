"""Stored model calls: a JSON Lines file that only ever grows.

The first line gives the format. Each later one holds a call's key, a label and the reply.
"""

import codecs
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from sabot.errors import UsageError
from sabot.files import read_text
from sabot.models.gateway import Claim, Reply
from sabot.models.wire import dumps, loads
from sabot.trace.fields import Json, optional, required

RECORDING_FORMAT = "sabot.recording/1"

_HEADER = dumps({"format": RECORDING_FORMAT}) + b"\n"
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def request_digest(wire: str, model: str, body: Json) -> str:
    return hashlib.sha256(dumps([wire, model, body], sort_keys=True)).hexdigest()


def call_key(digest: str, seed: int, occurrence: int) -> str:
    """Name the `occurrence`th time, from 1, that a run makes the request with this digest."""
    return hashlib.sha256(f"{digest}:{seed}:{occurrence}".encode()).hexdigest()[:32]


class Recording:
    """A writable file over read-only layers. The first reply stored for a key stays its reply.

    Processes may share the file. Threads must share a lock of their own.
    """

    def __init__(self, path: Path | None = None, layers: Iterable[Path] = ()) -> None:
        self.path = path
        self._replies: dict[str, Reply] = {}
        self._read_bytes = 0
        self._read_lines = 0
        for layer in layers:
            self._load(layer, read_text(layer).encode(), first_line=1)
        try:
            self._catch_up()
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error

    def __len__(self) -> int:
        return len(self._replies)

    def get(self, key: str) -> Reply | None:
        if key not in self._replies:
            self._catch_up()
        return self._replies.get(key)

    def add(self, claim: Claim, reply: Reply) -> Reply:
        """Store a reply, and return the key's reply: another, if another process came first.

        Raises OSError if it cannot be written.
        """
        if self.path is None:
            return self._replies.setdefault(claim.key, reply)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            if earlier := self.get(claim.key):
                return earlier
            self._append(self.path, _line(claim, reply))
        self._replies[claim.key] = reply
        return reply

    def _append(self, path: Path, line: bytes) -> None:
        content = line if self._read_lines else _HEADER + line
        with path.open("ab") as file:
            # Anything past the last whole line is what a killed writer or a full disk left.
            file.truncate(self._read_bytes)
            file.write(content)
        self._read_bytes += len(content)
        self._read_lines += content.count(b"\n")

    def _catch_up(self) -> None:
        """Read the lines that were added since the last look."""
        if self.path is None or not self.path.exists():
            self._read_bytes = self._read_lines = 0
            return
        with self.path.open("rb") as file:
            if file.seek(0, os.SEEK_END) < self._read_bytes:
                self._read_bytes = self._read_lines = 0
            file.seek(self._read_bytes)
            content = file.read()
        if content.startswith(_WIDE_MARKS):
            raise UsageError(f"{self.path} cannot be added to in its encoding. Save it as UTF-8.")
        whole = content[: content.rfind(b"\n") + 1]
        self._load(self.path, content.removeprefix(codecs.BOM_UTF8), self._read_lines + 1)
        self._read_bytes += len(whole)
        self._read_lines += whole.count(b"\n")

    def _load(self, path: Path, content: bytes, first_line: int) -> None:
        lines = content.split(b"\n")
        for number, line in enumerate(lines, first_line):
            unfinished = number == first_line + len(lines) - 1
            if number == 1 and not (unfinished and _HEADER.startswith(line)):
                _require_format(path, line)
            elif line.strip():
                try:
                    self._load_line(path, line)
                except ValueError as error:
                    if not unfinished:
                        raise UsageError(
                            f"{path} is damaged at line {number}. Restore the file, or delete "
                            "that line and its call will be made again."
                        ) from error

    def _load_line(self, path: Path, line: bytes) -> None:
        entry = loads(line)
        if optional(entry, "format", str):  # Recordings can be joined end to end.
            _require_format(path, line)
            return
        reply = Reply(
            body=required(entry, "reply", str),
            status=optional(entry, "status", int, 200),
            streamed=optional(entry, "streamed", bool, False),
        )
        self._replies.setdefault(required(entry, "key", str), reply)


def _line(claim: Claim, reply: Reply) -> bytes:
    entry: Json = {"key": claim.key, "model": claim.model, "agent": claim.agent}
    entry["asked"] = claim.excerpt
    if reply.status != 200:
        entry["status"] = reply.status
    if reply.streamed:
        entry["streamed"] = True
    return dumps({**entry, "reply": reply.masked_body or reply.body}) + b"\n"


def _require_format(path: Path, line: bytes) -> None:
    try:
        found = required(loads(line), "format", str)
    except ValueError:
        found = ""
    if not found.startswith("sabot.recording/"):
        raise UsageError(f"{path} is not a recording. Move it away, or name the right file.")
    if found != RECORDING_FORMAT:
        raise UsageError(
            f"{path} has format version {found!r}, and this Sabot reads {RECORDING_FORMAT!r}. "
            "Upgrade Sabot to read it."
        )
