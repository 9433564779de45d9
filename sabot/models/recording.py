"""Stored model calls: a JSON Lines file that only ever grows.

The first line gives the format. Each later one holds a call's key, a label and the reply.
"""

import codecs
import hashlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sabot.errors import UsageError
from sabot.files import read_text
from sabot.models.chat import ChatRequest
from sabot.models.failures import is_passing_trouble
from sabot.models.gateway import CallClaim, Reply
from sabot.models.wire import dumps, loads
from sabot.trace.fields import Json, optional, required

RECORDING_FORMAT = "sabot.recording/1"
RECORDING_FILE = "recording.jsonl"
"""Its name in a run folder."""

_HEADER = dumps({"format": RECORDING_FORMAT}) + b"\n"
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_SHORTEST_RANDOM_ID = 8


def canonical_request(wire: str, model: str, body: Json, request: ChatRequest) -> bytes:
    """Return what a key hashes. Tool calls count by position, as their ids are random."""
    canonical = dumps([wire, model, body], sort_keys=True)
    ids = [call.id for message in request.messages for call in message.tool_calls]
    for position, call_id in enumerate(ids):
        if len(call_id) >= _SHORTEST_RANDOM_ID:
            canonical = canonical.replace(dumps(call_id), b"#%d" % position)
    return canonical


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
        self._layered: dict[str, Reply] = {}
        self._read_bytes = 0
        self._read_lines = 0
        for layer in layers:
            for key, reply in _entries(layer, read_text(layer).encode(), first_line=1):
                self._layered.setdefault(key, reply)
        try:
            self._catch_up()
        except OSError as error:
            raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error

    def find(self, claim: CallClaim) -> Reply | None:
        """Look a call up. A layer's reply is copied into the file, so that it stands alone."""
        if claim.key not in self._replies and claim.key in self._layered:
            return self.add(claim, self._layered[claim.key])
        return self._own(claim.key)

    def add(self, claim: CallClaim, reply: Reply) -> Reply:
        """Store a reply, and return the key's reply: another, if another process came first.

        Raises OSError if it cannot be written.
        """
        if self.path is None:
            return self._replies.setdefault(claim.key, reply)
        if not self._read_bytes:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with _locked(self.path) as file:
            if earlier := self._own(claim.key):
                return earlier
            self._append(file, _line(claim, reply))
        self._replies[claim.key] = reply
        return reply

    def _own(self, key: str) -> Reply | None:
        if key not in self._replies:
            self._catch_up()
        return self._replies.get(key)

    def _append(self, file: BinaryIO, line: bytes) -> None:
        file.seek(self._read_bytes)
        # Past the last line end lies what a killed writer, a full disk or an editor left.
        if not (rest := file.read()) or _is_whole(rest):
            content = (b"\n" if rest else b"") + line
        else:
            rest, content = b"", line
            file.truncate(self._read_bytes)
        if not self._read_lines and not rest:
            content = _HEADER + content
        file.write(content)
        file.flush()
        self._read_bytes += len(rest) + len(content)
        self._read_lines += content.count(b"\n")

    def _catch_up(self) -> None:
        """Read the lines that were added since the last look."""
        if self.path is None:
            return
        try:
            size = self.path.stat().st_size
        except FileNotFoundError:
            size = 0
        if size < self._read_bytes:  # Someone replaced the file.
            self._read_bytes = self._read_lines = 0
        if size == self._read_bytes:
            return
        with self.path.open("rb") as file:
            file.seek(self._read_bytes)
            content = file.read()
        if content.startswith(_WIDE_MARKS):
            raise UsageError(f"{self.path} cannot be added to in its encoding. Save it as UTF-8.")
        whole = content[: content.rfind(b"\n") + 1]
        content = content.removeprefix(codecs.BOM_UTF8)
        for key, reply in _entries(self.path, content, self._read_lines + 1):
            self._replies.setdefault(key, reply)
        self._read_bytes += len(whole)
        self._read_lines += whole.count(b"\n")


@contextmanager
def _locked(path: Path) -> Iterator[BinaryIO]:
    """Open the file for appending, and keep other processes from doing so meanwhile."""
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(path.with_name(f".{path.name}.lock")), path.open("a+b") as file:
            yield file
    else:
        import fcntl  # A FileLock costs more than all the rest of storing a reply.

        with path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file


def _entries(path: Path, content: bytes, first_line: int) -> Iterator[tuple[str, Reply]]:
    *lines, last = content.split(b"\n")
    is_foreign = first_line == 1 and not lines and not _HEADER.startswith(last)
    if is_foreign or _is_whole(last):
        lines.append(last)
    for number, line in enumerate(lines, first_line):
        # Recordings can be joined end to end, so a header may come again.
        if number == 1 or line.startswith(b'{"format"'):
            _require_format(path, line)
        elif line.strip():
            try:
                key, reply = _entry(loads(line))
            except ValueError as error:
                raise UsageError(
                    f"{path} is damaged at line {number}. Restore the file, or delete that line "
                    "and its call will be made again."
                ) from error
            if not is_passing_trouble(reply):
                yield key, reply


def _is_whole(line: bytes) -> bool:
    try:
        return isinstance(loads(line), dict)
    except ValueError:
        return False


def _entry(data: Json) -> tuple[str, Reply]:
    return required(data, "key", str), Reply(
        body=required(data, "reply", str),
        status=optional(data, "status", int, 200),
        streamed=optional(data, "streamed", bool, False),
    )


def _line(claim: CallClaim, reply: Reply) -> bytes:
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
