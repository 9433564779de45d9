"""Changes to a value's structure that keep its type: at a path, emptied, or cut short."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from enum import Enum
from typing import Any

from pydantic import BaseModel, ValidationError

from sabot.values import fields_of, map_leaves, with_parts

Path = tuple[str | int, ...]

_LABELS = ("type", "id", "role", "mimeType")
"""In a block of content these say what it is, and frameworks refuse a block without them."""


def decoded(value: Any) -> Any:
    """Return the object or array that a string holds as JSON, or else the value itself."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def walk(plain: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield every part of JSON data with its path, looking into strings that hold JSON."""
    plain = decoded(plain)
    yield path, plain
    if isinstance(plain, dict | list):
        for key, item in plain.items() if isinstance(plain, dict) else enumerate(plain):
            yield from walk(item, (*path, key))


def edited(value: Any, edits: Sequence[Mapping[str, Any]]) -> Any:
    """Apply each edit at its `path`, and return `value` itself if none applies.

    An edit may `set` a part, `add` keys to a dict, `drop` a list's item or `keep` a slice of it.
    """
    for edit in edits:
        value = changed_at(value, edit["path"], _change(edit))
    return value


def emptied(value: Any) -> Any:
    """Return a value of the same type and schema with nothing in it."""
    if isinstance(value, str):
        return "" if value else value
    if isinstance(value, list) and not is_content(value):
        return [] if value else value
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool | Enum):
        return type(value)(0) if value else value
    return _each_part(value, emptied)


def truncated(value: Any) -> Any:
    """Keep the first half of the longest text, or else of each list."""
    texts: list[str] = []
    map_leaves(value, lambda leaf: texts.append(leaf) if isinstance(leaf, str) else None)
    longest = max((text for text in texts if not isinstance(text, Enum)), key=len, default="")
    if isinstance(value, list) and len(value) > 1 and not is_content(value):
        return value[: len(value) // 2]
    if len(longest) < 2:
        return _each_part(value, truncated)
    return map_leaves(value, lambda leaf: leaf[: len(leaf) // 2] if leaf is longest else leaf)


def keeps_schema(before: Any, after: Any) -> bool:
    """Whether every pydantic model in `after` is as valid as it was."""
    return _is_valid(after) or not _is_valid(before)


def _change(edit: Mapping[str, Any]) -> Callable[[Any], Any]:
    def change(part: Any) -> Any:
        if "set" in edit:
            return part if part == edit["set"] else edit["set"]
        items = decoded(part)
        if type(items) not in ((dict,) if "add" in edit else (list, tuple)):
            return part
        if "add" in edit:
            changed = items | edit["add"]
        elif "keep" in edit:
            changed = items[slice(*edit["keep"])]
        else:
            changed = items[: edit["drop"]] + items[edit["drop"] + 1 :]
        if len(changed) == len(items):
            return part
        return changed if items is part else _encoded(changed, like=part)

    return change


def changed_at(value: Any, path: Sequence[str | int], change: Callable[[Any], Any]) -> Any:
    if not path:
        return change(value)
    if (inner := decoded(value)) is not value:
        changed = changed_at(inner, path, change)
        return value if changed is inner else _encoded(changed, like=value)
    for key, part in _parts(value).items():
        if str(key) == str(path[0]):
            changed = changed_at(part, path[1:], change)
            return value if changed is part else with_parts(value, {key: changed})
    return value


def _encoded(data: Any, *, like: str) -> str:
    """Write JSON in the layout of the text that it came from, which code may search."""
    indent = re.match(r"\s*.\r?\n([ \t]*)", like)
    is_compact = not indent and not re.search(r'": |^[^"]*, |", ', like)
    return json.dumps(
        data,
        ensure_ascii="\\u" in like,
        indent=indent[1] if indent else None,
        separators=(",", ":") if is_compact else None,
    )


def _parts(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else fields_of(value) or {}


def _each_part(value: Any, change: Callable[[Any], Any]) -> Any:
    parts = _parts(value)
    kept = _LABELS if is_content([value]) else ()
    changed = {key: change(part) for key, part in parts.items() if key not in kept}
    changes = {key: part for key, part in changed.items() if part is not parts[key]}
    return with_parts(value, changes) if changes else value


def is_content(items: list[Any]) -> bool:
    """Whether a list holds the text blocks of one message, and no items of data."""
    kinds = [_parts(item).get("type") for item in items]
    return bool(kinds) and all(kind in ("text", "TextResultContent") for kind in kinds)


def _is_valid(value: Any) -> bool:
    if isinstance(value, BaseModel):
        try:
            type(value).model_validate(value.model_dump(by_alias=True, warnings=False))
        except ValidationError:
            return False
        return True
    return all(map(_is_valid, _parts(value).values()))
