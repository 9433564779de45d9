"""Reading files as people really save them, and writing them so that a crash loses nothing."""

from __future__ import annotations

import codecs
import json
import os
from pathlib import Path
from typing import Any

from sabot.errors import UsageError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path) -> str:
    """Return a file's text with `\\n` line ends, whatever its byte-order mark says."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    encoding = next((name for mark, name in _MARKS if raw.startswith(mark)), "utf-8-sig")
    try:
        return raw.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path} is not valid Unicode text at byte {error.start}. Save it as UTF-8."
        ) from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{path} is truncated or is not JSON: {error.msg} at line {error.lineno}, "
            f"column {error.colno}. Repair it, or restore it from a copy."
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
