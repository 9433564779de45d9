"""Reading and changing a pipeline's values without knowing their types."""

import copy
import dataclasses
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from sabot.trace.tokens import token_pattern

# Frameworks add a traceback, or the random id of a pause, to some errors' messages.
_UNREPEATABLE = re.compile(r"\nTraceback:\n.*|, id='[0-9a-f]{32}'", re.DOTALL)
_MAX_DEPTH = 16
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def to_plain(value: object, depth: int = 0) -> Any:
    """Snapshot any value as JSON data, without consuming or changing it."""
    if isinstance(value, Enum):
        return to_plain(value.value, depth)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value) if abs(value) < 2**63 else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if depth >= _MAX_DEPTH:
        return "..."
    if isinstance(value, list | tuple):
        return [to_plain(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((to_plain(item, depth + 1) for item in value), key=str)
    parts = value if isinstance(value, Mapping) else fields_of(value)
    if parts is None:
        return _ADDRESS.sub("", str(value))
    return {str(key): to_plain(item, depth + 1) for key, item in parts.items()}


def to_text(plain: Any) -> str:
    """Join the strings and numbers of JSON data, one to a line."""
    if isinstance(plain, dict):
        plain = list(plain.values())
    if isinstance(plain, list):
        return "\n".join(filter(None, map(to_text, plain)))
    return "" if plain is None else str(plain)


def leaves(plain: Any) -> Iterator[Any]:
    """Yield the strings, numbers and flags of JSON data."""
    if isinstance(plain, dict | list):
        for item in plain.values() if isinstance(plain, dict) else plain:
            yield from leaves(item)
    elif plain is not None:
        yield plain


def as_text(report: object) -> str:
    """Return a string as it is, and anything else as JSON."""
    if isinstance(report, str):
        return report
    return json.dumps(to_plain(report), ensure_ascii=False, separators=(",", ":"))


def tool_key(name: str) -> str:
    """Give one spelling to a tool's name, which a framework may rewrite on its way to a model."""
    return re.sub(r"[\W_]+", "", name).casefold() or name


def describe_error(error: BaseException) -> str:
    """Give the same words on every machine and in every replay."""
    return _ADDRESS.sub("", _UNREPEATABLE.sub("", f"{type(error).__name__}: {error}"))


def map_leaves(value: Any, change: Callable[[Any], Any], depth: int = 0) -> Any:
    """Rebuild `value` with `change` applied to each leaf. Untouched parts are not copied."""
    if depth >= _MAX_DEPTH:
        return value
    parts: Mapping[Any, Any] | None
    if isinstance(value, list | tuple):
        parts = dict(enumerate(value))
    else:
        parts = value if isinstance(value, dict) else fields_of(value)
    if parts is None:
        return change(value)
    mapped = {key: map_leaves(item, change, depth + 1) for key, item in parts.items()}
    changes = {key: item for key, item in mapped.items() if item is not parts[key]}
    return with_parts(value, changes) if changes else value


def with_parts(value: Any, changes: Mapping[Any, Any]) -> Any:
    """Copy a container, dataclass or pydantic model, with some items or fields replaced."""
    if isinstance(value, BaseModel):
        return value.model_copy(update=changes)
    if isinstance(value, tuple):
        items = [changes.get(index, item) for index, item in enumerate(value)]
        return getattr(value, "_make", type(value))(items)
    rebuilt = copy.copy(value)
    for key, item in changes.items():
        if isinstance(value, list | dict):
            rebuilt[key] = item
        else:
            object.__setattr__(rebuilt, key, item)  # The dataclass may be frozen.
    return rebuilt


def replace_tokens(value: Any, replacements: Iterable[Sequence[str]]) -> Any:
    """Swap whole tokens wherever they stand in `value`, all at once and keeping each type.

    Returns `value` itself if none of them is there.
    """
    planted = {old: new for old, new in replacements if old and old != new}
    if not planted:
        return value
    pattern = re.compile("|".join(map(token_pattern, sorted(planted, key=len, reverse=True))))

    def change(leaf: Any) -> Any:
        if isinstance(leaf, bool | Enum):
            return leaf
        if isinstance(leaf, str):
            text, count = pattern.subn(lambda match: planted[match[0]], leaf)
            return text if count else leaf
        if isinstance(leaf, int | float | Decimal) and str(leaf) in planted:
            try:
                return type(leaf)(planted[str(leaf)])
            except (ValueError, ArithmeticError):
                return leaf
        if isinstance(leaf, date | UUID) and (text := change(str(leaf))) != str(leaf):
            with suppress(ValueError):
                return UUID(text) if isinstance(leaf, UUID) else leaf.fromisoformat(text)
        return leaf

    return map_leaves(value, change)


def fields_of(value: object) -> dict[str, Any] | None:
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    return None
