"""Reading files as people really save them, and writing them so that a crash loses nothing."""

from __future__ import annotations

import json
import math
import os
import re
from pathlib import Path
from typing import Any

from sabot.errors import UsageError

_WESTERN = "cp1252"
"""What Excel writes for "CSV" on a Western Windows. Almost any bytes are valid in it."""
_ENCODINGS = ["utf_8", "utf_16", "utf_32", _WESTERN]
_MOST_CHAOS = 0.2
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\xbf]{2}")
"""A word of another alphabet, or UTF-8 in a file that is partly something else."""


def read_text(path: Path) -> str:
    """Return the text of a file that a person saved, with `\\n` line ends."""
    from charset_normalizer import from_bytes  # Offline scoring has only the standard library.

    raw = read_bytes(path)
    found = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(found, key=lambda each: each.encoding == _WESTERN, default=None)
    if match is None or (
        match.encoding == _WESTERN and (match.chaos > _MOST_CHAOS or _NOT_WESTERN.search(raw))
    ):
        raise UsageError(
            f"{path} mixes encodings, or is in none of UTF-8, UTF-16, UTF-32 and Windows-1252. "
            "Save it as UTF-8."
        )
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path))
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise UsageError(
            f"{path} is truncated or is not JSON: {cause} at line {error.lineno}, "
            f"column {error.colno}. Repair it, or restore it from a copy."
        ) from error
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path} is not valid Unicode text at byte {error.start}. Save it as UTF-8."
        ) from error
    except (RecursionError, ValueError) as error:
        raise UsageError(
            f"{path} is nested too deeply or holds too long a number. Restore it from a copy."
        ) from error


def write_atomically(path: Path, content: bytes) -> None:
    """Leave either the old file or the whole new one, whenever the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
