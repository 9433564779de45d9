"""Where a cell parts from its baseline: which events face each other, and which words changed."""

import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from sabot.trace import Event, ModelEvent

_MAX_COMPARED = 1500
"""Matching takes quadratic time, so a longer stretch of words is marked as one change."""
_CONTEXT_CHARACTERS = 300
_MAX_CHANGE_CHARACTERS = 4000
_WORD = re.compile(r"\d+(?:[.,]\d+)+|\w+|\s+|.")

Pieces = list[str]
"""A text cut so that the pieces at odd positions are the changed ones."""


def as_text(value: Any) -> str:
    """Write recorded data for reading: a string as it is, and a structure as an outline."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and value:
        return "\n".join(_entry(f"{key}:", item) for key, item in value.items())
    if isinstance(value, list) and value:
        return "\n".join("- " + as_text(item).replace("\n", "\n  ") for item in value)
    return json.dumps(value)


def _entry(label: str, value: Any) -> str:
    text = as_text(value)
    nested = "\n" in text or (isinstance(value, dict | list) and bool(value))
    return label + (f"\n{text}".replace("\n", "\n  ") if nested else f" {text}")


def align(clean: Sequence[Event], faulted: Sequence[Event]) -> list[tuple[int, int]]:
    """Pair the events of two runs by their `seq`, with 0 where one run has no counterpart.

    Each event of the baseline faces its earliest counterpart, so a rejected first attempt
    stands beside the baseline's only attempt, and the retry stands alone.
    """
    a, b = ([(e.kind, e.agent, _role(e)) for e in events] for events in (clean, faulted))
    # The length of the longest common subsequence of a[i:] and b[j:].
    common = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in reversed(range(len(a))):
        row, below = common[i], common[i + 1]
        for j in reversed(range(len(b))):
            row[j] = below[j + 1] + 1 if a[i] == b[j] else max(below[j], row[j + 1])
    pairs, i, j = [], 0, 0
    while i < len(a) or j < len(b):
        both = i < len(a) and j < len(b)
        matched = both and a[i] == b[j]
        clean_first = j == len(b) or (both and common[i + 1][j] >= common[i][j + 1])
        left, right = matched or clean_first, matched or not clean_first
        pairs.append((clean[i].seq if left else 0, faulted[j].seq if right else 0))
        i, j = i + left, j + right
    return pairs


def _role(event: Event) -> str:
    # A model event is named after its model, which a downgrade changes.
    return "" if isinstance(event, ModelEvent) else event.name


def changed_words(before: str, after: str) -> tuple[Pieces, Pieces]:
    """Cut both texts at their differences, keeping only some context around each."""
    a, b = _WORD.findall(before), _WORD.findall(after)
    start = _shared(a, b)
    end = _shared(a[start:][::-1], b[start:][::-1])
    old, new = a[start : len(a) - end], b[start : len(b) - end]
    blocks = []
    if max(len(old), len(new)) <= _MAX_COMPARED:
        matcher = SequenceMatcher(None, old, new, autojunk=False)
        # Two different texts share spaces and small words by chance.
        blocks = matcher.get_matching_blocks()[:-1] if matcher.ratio() > 0.6 else []
    head, tail = "".join(a[:start]), "".join(a[len(a) - end :])
    return (
        _pieces(head, old, [(block.a, block.size) for block in blocks], tail),
        _pieces(head, new, [(block.b, block.size) for block in blocks], tail),
    )


def _shared(a: Sequence[str], b: Sequence[str]) -> int:
    return next((i for i, (x, y) in enumerate(zip_longest(a, b)) if x != y), len(a))


def _pieces(head: str, words: list[str], kept: list[tuple[int, int]], tail: str) -> Pieces:
    pieces, done = [head], 0
    for start, size in kept:
        pieces += ["".join(words[done:start]), "".join(words[start : start + size])]
        done = start + size
    pieces += ["".join(words[done:]), tail]
    limits = (2 * _CONTEXT_CHARACTERS, _MAX_CHANGE_CHARACTERS)
    return [elided(piece, limits[index % 2]) for index, piece in enumerate(pieces)]


def elided(text: str, limit: int, keep: re.Pattern[str] | None = None) -> str:
    """Cut the middle out of a long text, saying so, except around the first matches of `keep`."""
    if len(text) <= limit + 100:
        return text
    half = limit // 2
    matches = keep.finditer(text, half, len(text) - half) if keep else ()
    spans = [
        (match.start() - _CONTEXT_CHARACTERS, match.end() + _CONTEXT_CHARACTERS)
        for match, _ in zip(matches, range(8), strict=False)
    ]
    parts, done = [text[:half]], half
    for start, end in [*spans, (len(text) - half, len(text))]:
        if start > done:
            parts.append(f"\n[… {start - done:,} characters left out …]\n")
        parts.append(text[max(start, done) : end])
        done = max(done, end)
    return "".join(parts)
