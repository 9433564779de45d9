"""What it means for a value to stand in a text as a whole token."""

from __future__ import annotations

import re

_NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")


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
