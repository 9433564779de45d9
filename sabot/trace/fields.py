"""Checked access to decoded JSON, so that a damaged file cannot turn into a number."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

from sabot.errors import UsageError
from sabot.files import read_json

Json = dict[str, Any]
T = TypeVar("T")


def required(data: Any, key: str, expected: type) -> Any:
    if not isinstance(data, dict):
        raise ValueError(f"expected an object with {key!r}, found {type(data).__name__}")
    if key not in data:
        raise ValueError(f"{key!r} is missing")
    if not isinstance(data[key], expected) or (expected is int and isinstance(data[key], bool)):
        raise ValueError(f"{key!r} should be {expected.__name__}, not {data[key]!r:.40}")
    return data[key]


def optional(data: Any, key: str, expected: type, default: Any = None) -> Any:
    if isinstance(data, dict) and data.get(key) is None:
        return default
    return required(data, key, expected)


def one_of(data: Any, key: str, literal: Any) -> Any:
    value = required(data, key, str)
    if value not in get_args(literal):
        raise ValueError(f"{key!r} should be one of {', '.join(get_args(literal))}, not {value!r}")
    return value


def strings(data: Any, key: str) -> tuple[str, ...]:
    items = optional(data, key, list, ())
    if not all(isinstance(item, str) for item in items):
        raise ValueError(f"{key!r} should hold only strings")
    return tuple(items)


def read_versioned(path: Path, expected: str | tuple[str, ...], decode: Callable[[Json], T]) -> T:
    """Decode a file whose `format` must be `expected`, such as `sabot.run/1`, or one of several."""
    data = read_json(path)
    found = data.get("format") if isinstance(data, dict) else None
    known = (expected,) if isinstance(expected, str) else expected
    family = known[-1].partition("/")[0]
    if found not in known:
        if isinstance(found, str) and found.partition("/")[0] == family:
            raise UsageError(
                f"{path} has format version {found!r}, and this Sabot reads {known[-1]!r}. "
                "Upgrade Sabot to read it."
            )
        raise UsageError(f"{path} is not a {family} file. Move it away, or restore the right one.")
    try:
        return decode(data)
    except ValueError as error:
        raise UsageError(f"{path} is damaged: {error}. Repair or restore it.") from error
