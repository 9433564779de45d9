"""What it means for a value to stand in a text as a whole token."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")

_GROUPED = re.compile(r"\d(?<![\w.]\d)\d{0,2}(?:[,\u2009\u202f]\d{3}(?!\d))+")
_RESPELLINGS = (
    (re.compile(r"[\u2010-\u2015\u2212]"), "-"),
    (re.compile(r"[\u2018\u2019]"), "'"),
    (re.compile(r"(-\d\d)t(?=\d\d:)"), r"\1 "),  # The date in a timestamp.
    (re.compile(r"\\(?=[_*$])"), ""),  # Markdown escapes.
    (re.compile(r"_(?<!\w_)_*|_(?<!__)_*(?!\w)"), ""),  # Markdown emphasis.
    (re.compile(r"(\d(?<![\w.]\d)\d*)(?:\.0+|(\.\d*[1-9])0+)(?!\.?\d)"), r"\1\2"),  # 47.10
    (re.compile(r"(\d(?<!\w\d)\d*)(?=[^\W\d_]{1,3}(?!\w))"), r"\1 "),  # 40km
)
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


def token_pattern(token: str) -> str:
    """Match `token`, but not inside a longer word or number: 47.1 is not in 147.1 or 47.15.

    A number may carry a short unit, as in `40km`.
    """
    before = r"(?<!\w)" if re.match(r"\w", token) else ""
    after = r"(?!\w)" if re.search(r"\w\Z", token) else ""
    if token[:1].isdigit():
        before += r"(?<!\d\.)(?!(?<=\d,)\d{3}(?!\d))"
    if _NUMBER.fullmatch(token):
        after = r"(?=[A-Za-z]{0,3}(?!\w))"
    if token[-1:].isdigit():
        after += r"(?!\.\d|,\d{3}(?!\d))"
    return before + re.escape(token) + after


def quotes(text: str, token: str) -> bool:
    """Whether `token` stands whole in `text`, in any case and however its numbers are spelt."""
    text, token = normalised(text), normalised(token)
    return bool(token) and token in text and re.search(token_pattern(token), text) is not None


@lru_cache(maxsize=64)  # One text is searched for many tokens in turn.
def normalised(text: str) -> str:
    """Give one spelling to what reads the same: `4,800` and `4800`, `47.10` and `47.1`."""
    text = _ESCAPED_SPACE.sub(" ", text)
    text = _GROUPED.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    text = unicodedata.normalize("NFKC", text).casefold()
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())
