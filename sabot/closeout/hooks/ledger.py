"""Our own record of a session's calls, since Claude Code's transcript may lag."""

# Importing pathlib would slow every hook call.
# ruff: noqa: PTH103, PTH107, PTH120, PTH123
import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from sabot.closeout.events import CLIPPED, Event
from sabot.closeout.hooks.config import Home
from sabot.closeout.redaction import without_secret_values
from sabot.errors import UsageError

LEDGER_FORMAT = "sabot.closeout.ledger/1"
_KEPT = 4000
"""Characters kept from each end of a long text."""
_LIFETIME = 30 * 24 * 3600
_FILE_CONTENTS = ("content", "old_string", "new_string", "edits", "new_source")


def append_line(path: str, row: dict[str, Any]) -> None:
    """Add one row. Parallel writers neither interleave nor overwrite each other."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        file.write(json.dumps(row).encode() + b"\n")


class Entries(NamedTuple):
    events: list[Event]
    intact: bool
    from_start: bool
    """Whether the ledger has been kept since the session began."""
    blocks: int
    """How often this agent has been blocked since it last tried to stop unprompted."""
    began: float | None = None
    """When the session started, in seconds since the epoch."""


class SessionLedger:
    def __init__(self, home: Home, session: str) -> None:
        name = hashlib.sha256(session.encode(errors="replace")).hexdigest()[:32]
        self._path = home.path("state", f"ledger-{name}.jsonl")

    def add(self, events: Iterable[Event] = (), **marks: object) -> None:
        rows = [e._replace(text=_stored(e.text), arguments=_stored(e.arguments)) for e in events]
        append_line(self._path, {"format": LEDGER_FORMAT, "events": rows, **marks})

    def read(self, agent: str) -> Entries | None:
        try:
            with open(self._path, "rb") as file:
                lines = file.readlines()
        except FileNotFoundError:
            return None
        events: list[Event] = []
        intact, from_start, blocks, began = True, False, 0, None
        for line in lines:
            try:
                row = json.loads(line)
                if row["format"] != LEDGER_FORMAT:
                    raise UsageError(f"{self._path} has format {row['format']!r}. Upgrade Sabot.")
                events += map(Event._make, row["events"])
            except (ValueError, TypeError, KeyError):
                intact = False
                continue
            from_start = from_start or row.get("started", False)
            began = began or (row.get("time") if row.get("started") else None)
            blocks = row["blocks"] if row.get("agent") == agent else blocks
        return Entries(events, intact, from_start, blocks, began)

    def forget_old_sessions(self) -> None:
        with os.scandir(os.path.dirname(self._path)) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    old = time.time() - entry.stat().st_mtime > _LIFETIME
                    if old and entry.name.startswith("ledger-"):
                        os.remove(entry.path)


def _stored(value: Any) -> Any:
    # Masking comes first, since half of a secret would not be recognised.
    return _shortened(without_secret_values(value))


def _shortened(value: Any) -> Any:
    """Leave out the contents of files, and clip what is long."""
    if isinstance(value, dict):
        is_file = "file_path" in value or "notebook_path" in value
        return {
            key: _shortened(item)
            for key, item in value.items()
            if not (is_file and key in _FILE_CONTENTS)
        }
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    if isinstance(value, str) and len(value) > 2 * _KEPT:
        return value[:_KEPT] + CLIPPED + value[-_KEPT:]
    return value
