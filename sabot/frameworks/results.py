"""Reading whatever a pipeline returns as JSON data."""

import io
import sys
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sabot.errors import unknown_name
from sabot.frameworks.registry import answer_of
from sabot.values import describe_error, fields_of, to_plain

_MAX_DEPTH = 12
_MAX_FILE_BYTES = 1_000_000


def read_result(value: Any, since: float, within: tuple[int, ...] = ()) -> Any:
    """Read a result, and each file that it names and that was written after `since`."""
    if id(value) in within or len(within) >= _MAX_DEPTH:
        return "..."
    within = (*within, id(value))
    if (said := answer_of(value)) is not None:
        value = said
    value = _unwrapped(value)
    if isinstance(value, str | Path) and (content := _written_file(value, since)) is not None:
        return {"file": str(value), "content": content}
    if isinstance(value, list | tuple | deque):
        return [read_result(item, since, within) for item in value]
    parts = _parts_of(value)
    if parts is None:
        return to_plain(value)
    return {str(key): read_result(part, since, within) for key, part in parts.items()}


def part_of(result: Any, path: str) -> Any:
    """Follow the config's `result` path. Raises UsageError if it leads nowhere."""
    for key in path.split("."):
        parts = _parts_of(result) or {}
        if isinstance(result, list | tuple):
            parts = {str(index): result[index] for index in range(-len(result), len(result))}
        if key not in parts:
            raise unknown_name("part of the result", key, parts)
        result = parts[key]
    return result


def _unwrapped(value: Any) -> Any:
    if isinstance(value, io.StringIO | io.BytesIO) and not value.closed:
        value = value.getvalue()
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, BaseException):
        return describe_error(value)
    if type(value).__module__.partition(".")[0] in ("numpy", "pandas"):
        export = getattr(value, "to_dict", None) or getattr(value, "tolist", None)
        return export() if export else value
    return value


def _parts_of(value: Any) -> Mapping[Any, Any] | None:
    """A mapping's items, a model's fields, or the attributes of any other class's object."""
    if isinstance(value, Mapping):
        return value
    if (fields := fields_of(value)) is not None:
        return fields
    package = type(value).__module__.partition(".")[0]
    is_builtin = package in sys.stdlib_module_names and package not in ("types", "argparse")
    if is_builtin or isinstance(value, str | int | float) or hasattr(value, "_value_"):
        return None
    slots = (name for base in type(value).__mro__ for name in getattr(base, "__slots__", ()))
    names = [*getattr(value, "__dict__", ()), *slots]
    attributes = {name: getattr(value, name, None) for name in names if not name.startswith("__")}
    # A private attribute may hold the answer behind a property, or a whole client or connection.
    return {
        name: part
        for name, part in attributes.items()
        if not callable(part) and (not name.startswith("_") or type(part).__module__ == "builtins")
    } or None


def _written_file(name: str | Path, since: float) -> str | None:
    if isinstance(name, str) and not (len(name) < 260 and "." in name and "\n" not in name):
        return None
    with suppress(OSError, ValueError):
        path = Path(name)
        status = path.stat()
        if path.is_file() and status.st_mtime >= since and status.st_size <= _MAX_FILE_BYTES:
            return path.read_text(encoding="utf-8")
    return None
