"""Storing JSON data so that what it repeats is written once.

A shared document lists its repeated values under `shared`. An object with the key `$` then stands
for another value:

```
{"$": 3}                         shared[3]
{"$": 3, "first": 7, "then": X}  the first 7 items or characters of shared[3], followed by X
{"$": "HASH"}                    a long text that is kept apart, under its SHA-256
{"$": [[KEY, X], ...]}           an object that really has the key `$`
```
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

from sabot.trace.fields import Json, required

_MARK = "$"
_LONG_TEXT = 16_384
_HEAD = 64
"""Texts that begin with the same this many characters are compared for a longer common start."""


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def share(document: Json, *, smallest: int, apart: dict[str, str] | None = None) -> Json:
    """Return the document with each repeated value of about `smallest` bytes or more stored once.

    Long texts are moved into `apart`, by hash, if it is given.
    """
    values = _Values(smallest)
    nodes = {key: values.node(value) for key, value in document.items()}
    for node in nodes.values():
        node.uses += 1
    writer = _Writer(smallest, apart)
    written = {key: writer.use(node) for key, node in nodes.items()}
    return {**written, "shared": writer.shared} if writer.has_marks else written


def unshare(document: Json, text_at: Callable[[str], str]) -> Json:
    """Undo `share`. Equal parts come back as one object. Raises ValueError if it is damaged."""
    if "shared" not in document:
        return document
    shared: list[Any] = []
    texts: dict[str, str] = {}

    def read(value: Any) -> Any:
        if isinstance(value, list):
            return [read(item) for item in value]
        if not isinstance(value, dict):
            return value
        if _MARK not in value:
            return {key: read(item) for key, item in value.items()}
        target = value[_MARK]
        if isinstance(target, str):
            return texts.get(target) or texts.setdefault(target, text_at(target))
        if isinstance(target, list):
            return {key: read(item) for key, item in target}
        if type(target) is not int or not 0 <= target < len(shared):
            raise ValueError(f"the shared value {target!r:.40} is missing")
        if "then" not in value:
            return shared[target]
        return shared[target][: required(value, "first", int)] + read(value["then"])

    try:
        for value in required(document, "shared", list):
            shared.append(read(value))
        return {key: read(value) for key, value in document.items() if key != "shared"}
    except (TypeError, KeyError, RecursionError) as error:
        raise ValueError("its shared values do not fit together") from error


class _Node:
    """One distinct value. `parts` is a scalar, or a list or a dict of nodes."""

    __slots__ = ("extends", "parts", "size", "uses", "written")

    def __init__(self, parts: Any, size: int) -> None:
        self.parts = parts
        self.size = size
        self.uses = 0
        self.extends: tuple[_Node, int, _Node] | None = None
        """An earlier value, how much of it this one begins with, and the rest."""
        self.written: Json | None = None


class _Values:
    """Finds the equal values of a document, and those that continue an earlier one.

    A conversation's history is such a value: each model call holds the last one's, and more.
    """

    def __init__(self, smallest: int) -> None:
        self._smallest = smallest
        self._nodes: dict[object, _Node] = {}
        self._latest: dict[object, _Node] = {}
        """By the first item of a list, or the head of a text."""

    def node(self, value: Any) -> _Node:
        if isinstance(value, str):
            return self._nodes.get(value) or self._text(value)
        if isinstance(value, dict):
            return self._object({key: self.node(item) for key, item in value.items()})
        if isinstance(value, (list, tuple)):
            return self._list([self.node(item) for item in value])
        return self._nodes.setdefault((repr(value),), _Node(value, 4))

    def _object(self, parts: dict[str, _Node]) -> _Node:
        key = (dict, *parts, *parts.values())
        if key not in self._nodes:
            size = sum(len(str(name)) + 4 + part.size for name, part in parts.items())
            self._nodes[key] = _Node(parts, size)
            for part in parts.values():
                part.uses += 1
        return self._nodes[key]

    def _list(self, parts: list[_Node], *, is_rest: bool = False) -> _Node:
        key = (list, *parts)
        if key not in self._nodes:
            node = self._nodes[key] = _Node(parts, 2 + sum(part.size for part in parts))
            earlier = self._follow(parts[0], node) if parts and not is_rest else None
            common = _common_start(earlier.parts, parts) if earlier else 0
            if earlier and sum(part.size for part in parts[:common]) >= self._smallest:
                _extend(node, earlier, common, self._list(parts[common:], is_rest=True))
            else:
                for part in parts:
                    part.uses += 1
        return self._nodes[key]

    def _text(self, text: str, *, is_rest: bool = False) -> _Node:
        node = self._nodes[text] = _Node(text, len(text))
        worth = max(self._smallest, _HEAD, len(text) // 2)
        if not is_rest and len(text) >= worth and (earlier := self._follow(text[:_HEAD], node)):
            common = _common_start(earlier.parts, text)
            if common >= worth:
                rest = text[common:]
                _extend(
                    node, earlier, common, self._nodes.get(rest) or self._text(rest, is_rest=True)
                )
        return node

    def _follow(self, head: object, node: _Node) -> _Node | None:
        earlier, self._latest[head] = self._latest.get(head), node
        return earlier


def _extend(node: _Node, earlier: _Node, common: int, rest: _Node) -> None:
    node.extends = (earlier, common, rest)
    earlier.uses += 2  # So that it is always given a number.
    rest.uses += 1


def _common_start(one: Any, other: Any) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        if one[low:middle] == other[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low


class _Writer:
    def __init__(self, smallest: int, apart: dict[str, str] | None) -> None:
        self.shared: list[Any] = []
        self.has_marks = False
        self._smallest = smallest
        self._apart = apart

    def use(self, node: _Node) -> Any:
        """Return what stands in the value's place."""
        if node.uses < 2 or node.size < self._smallest:
            return self._written(node)
        if node.written is None:
            self.shared.append(self._written(node))
            node.written = self._mark(len(self.shared) - 1)
        return node.written

    def _written(self, node: _Node) -> Any:
        parts = node.parts
        if node.extends:
            earlier, common, rest = node.extends
            return {**self.use(earlier), "first": common, "then": self.use(rest)}
        if isinstance(parts, list):
            return [self.use(part) for part in parts]
        if isinstance(parts, dict):
            written = {key: self.use(part) for key, part in parts.items()}
            return self._mark(list(map(list, written.items()))) if _MARK in parts else written
        if self._apart is not None and isinstance(parts, str) and len(parts) >= _LONG_TEXT:
            name = text_hash(parts)
            self._apart[name] = parts
            return self._mark(name)
        return parts

    def _mark(self, target: object) -> Json:
        self.has_marks = True
        return {_MARK: target}
