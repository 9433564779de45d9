"""Words, identifiers and numbers, spelt so that prose and tool data can be compared."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ATOM = re.compile(r"\w++(?:[.@-]\w++)*+")
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})++(?:\.\d++)?|\d++(?:\.\d++)?")
_QUANTITY = re.compile(
    r"\d{1,4}+-?(?:[a-z]{1,9}|[KMGT]B|[AP]M)|\d{4}-\d\d-\d\d.*|v?\d++(?:\.\d++)++[a-z]*+"
)


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Strip inflection, so that "cancelled", "cancels" and "cancellation" are one word."""
    word = word.lower()
    if len(word) > 4 and word.endswith(("ies", "ied")):
        word = word[:-3] + "y"
    elif len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[:-1]
    if word.endswith("llation"):
        word = word[:-5]
    elif len(word) > 5 and word.endswith("ing"):
        word = word[:-3]
    elif len(word) > 4 and word.endswith("ed"):
        word = word[:-2]
    elif len(word) > 3 and word.endswith("e"):
        word = word[:-1]
    return word[:-1] if len(word) > 2 and word[-1] == word[-2] else word


def name_parts(name: str) -> list[str]:
    """Split snake_case, camelCase or prose into stems."""
    return [stem(part) for part in _NAME_PART.findall(name)]


def overlap(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether two sets of stems share a word, counting "bag" and "baggage" as one."""
    others = set(second)
    starts = {other[:size] for other in others for size in range(3, min(len(other), 12) + 1)}
    return any(
        word in starts or any(word[:size] in others for size in range(4, min(len(word), 12)))
        for word in first
    )


def is_identifier(word: str) -> bool:
    """Whether a word could name one object: ZFA04Y, #W2378, JOB-4821, an address. Not 2GB."""
    bare = word.lstrip("#")
    if not bare[:1].isalnum() or "," in bare or ":" in bare or "/" in bare:
        return False
    if "@" in bare:
        return True
    if bare.isdigit():
        return len(bare) >= 5 or bare != word
    if bare.isalpha():
        return len(bare) >= 5 and bare.isascii() and bare.isupper()
    if _QUANTITY.fullmatch(bare):
        return False
    return any(map(str.isdigit, bare))


def identifier(word: str) -> str:
    return word.lstrip("#").lower()


def atoms(text: str) -> set[str]:
    """Everything in a text that an identifier could be equal to."""
    return set(_ATOM.findall(text.lower()))


def numbers(text: str) -> set[float]:
    return {float(found.replace(",", "")) for found in set(_NUMBER.findall(text))}


def leaves(value: object) -> Iterator[tuple[str, str, object]]:
    """Yield each scalar of decoded JSON as text, with its key and the object that holds it.

    A nested object is yielded too, as empty text, so that its key is not lost.
    """
    stack: list[tuple[str, object, object]] = [("", value, None)]
    while stack:
        key, item, holder = stack.pop()
        if isinstance(item, dict):
            yield key, "", holder
            stack.extend((str(name), inner, item) for name, inner in item.items())
        elif isinstance(item, list | tuple):
            stack.extend((key, inner, holder) for inner in item)
        elif item is not None:
            yield key, str(item), holder
