"""Refusing a result that is not the kind of thing that was expected."""

import json
import re
from collections.abc import Iterator, Mapping
from types import NoneType
from typing import Any, Unpack

from sabot.guards.guard import Finding, Guard, GuardOptions
from sabot.guards.work import Work, as_text, leaves

Shape = type | dict[str, Any] | list[Any] | None

_ERROR = re.compile(r"\W*(?:\w*error|\w*exception|traceback|failed)\b", re.IGNORECASE)
_MORE_FOLLOWS = re.compile(
    r"(?i)(?:has|is)?_?(?:more(?:_?results)?|truncated|next(?:_?(?:page|cursor|token|page_?token))?)"
)
_NAMES = {
    str: "text",
    float: "a number",
    int: "a number",
    bool: "true or false",
    NoneType: "nothing",
}


def shaped(shape: Shape, *, paged: bool = False, **options: Unpack[GuardOptions]) -> Guard:
    """The result must have this shape, hold something, and be no error or unfinished page.

    A shape is `str`, `float` (any number), `bool`, `list`, `dict` or `object` (anything), a dict
    of the shapes of fields that must be there, or a list of the one shape of its items, of which
    it needs at least one. Text that holds JSON is read as that JSON. Give `paged` if the pipeline
    fetches further pages itself. `None` is the shape of a function that returns nothing.
    """

    def examine(work: Work) -> Finding:
        value = decoded(work.result)
        problems = list(_misfits(value, shape, "The result"))
        if not problems and shape is not None and is_blank(value):
            problems.append("The result is empty.")
        if isinstance(value, str) and _ERROR.match(value):
            problems.append(f"The result is an error: {value:.200}")
        if not paged and says_more_follows(value):
            problems.append("The result is one page, and more follows.")
        return Finding(seen=work.text, problems=problems[:3])

    return Guard(**(GuardOptions(name="shaped") | options), examine=examine)


def decoded(value: object) -> object:
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def is_blank(value: object) -> bool:
    """Whether it holds only empty texts and zeros. A flag says something either way."""
    return not any(
        isinstance(leaf, bool) or (leaf and as_text(leaf).strip()) for leaf in leaves(value)
    )


def says_more_follows(value: object) -> bool:
    fields = value.items() if isinstance(value, Mapping) else ()
    return any(part and _MORE_FOLLOWS.fullmatch(str(key)) for key, part in fields)


def _misfits(value: object, shape: Shape, name: str) -> Iterator[str]:
    value = value if shape is str else decoded(value)
    if isinstance(shape, dict) and isinstance(value, Mapping):
        for key, inner in shape.items():
            yield from _misfits(value[key], inner, key) if key in value else [f"{key} is missing."]
    elif isinstance(shape, list) and isinstance(value, list | tuple):
        yield from () if value else [f"{name} has no item."]
        for item in value:
            yield from _misfits(item, shape[0], f"An item of {name.lower()}")
    else:
        kind = shape if isinstance(shape, type) else type(shape)
        if not isinstance(value, int | float if kind is float else kind):
            wanted = _NAMES.get(kind, f"a {kind.__name__}")
            yield f"{name} should be {wanted}: {as_text(value):.200}"
        elif kind is str and not str(value).strip():
            yield f"{name} is empty."
