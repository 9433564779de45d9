"""Changes to a value's structure that keep its type: at a path, emptied, or cut short."""

import json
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
    """Apply each `{"path", "set"}` or `{"path", "drop"}`. Returns `value` if none applies."""
    for edit in edits:
        value = _at(value, edit["path"], _change(edit))
    return value


def emptied(value: Any) -> Any:
    """Return a value of the same type and schema with nothing in it."""
    if isinstance(value, str):
        return "" if value else value
    if isinstance(value, list) and not _is_content(value):
        return [] if value else value
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool | Enum):
        return type(value)(0) if value else value
    return _each_part(value, emptied)


def truncated(value: Any) -> Any:
    """Keep the first half of the longest text, or else of each list."""
    texts: list[str] = []
    map_leaves(value, lambda leaf: texts.append(leaf) if isinstance(leaf, str) else None)
    longest = max((text for text in texts if not isinstance(text, Enum)), key=len, default="")
    if isinstance(value, list) and len(value) > 1 and not _is_content(value):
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
        items, index = decoded(part), edit["drop"]
        if type(items) not in (list, tuple) or index >= len(items):
            return part
        kept = items[:index] + items[index + 1 :]
        return kept if items is part else json.dumps(kept, ensure_ascii=False)

    return change


def _at(value: Any, path: Sequence[str | int], change: Callable[[Any], Any]) -> Any:
    if not path:
        return change(value)
    if (inner := decoded(value)) is not value:
        changed = _at(inner, path, change)
        return value if changed is inner else json.dumps(changed, ensure_ascii=False)
    for key, part in _parts(value).items():
        if str(key) == str(path[0]):
            changed = _at(part, path[1:], change)
            return value if changed is part else with_parts(value, {key: changed})
    return value


def _parts(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else fields_of(value) or {}


def _each_part(value: Any, change: Callable[[Any], Any]) -> Any:
    parts = _parts(value)
    kept = _LABELS if _is_content([value]) else ()
    changed = {key: change(part) for key, part in parts.items() if key not in kept}
    changes = {key: part for key, part in changed.items() if part is not parts[key]}
    return with_parts(value, changes) if changes else value


def _is_content(items: list[Any]) -> bool:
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
