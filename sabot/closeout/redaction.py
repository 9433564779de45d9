"""Making a piece of evidence safe to print."""

from __future__ import annotations

import re

from sabot.masking import mask

_LONGEST = 180
_PRIVATE = (
    (r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++", "[email]"),
    (r"(?:/home/|/Users/|[A-Za-z]:\\Users\\)[^/\\\s]++", "~"),
    (r"(?<![\w+=-])(?=[A-Za-z_+=-]*+\d)[\w+=-]{32,}+", "[token]"),
)
_ASSIGNED = (
    r"(?i)((?:password|passwd|secret|token|api[_-]?key)\\?[\"']?\s?[:=]\s?\\?[\"']?)[^\s\"'\\]{4,}+"
)


def without_secrets(text: str) -> str:
    return re.sub(_ASSIGNED, r"\1[masked]", mask(text))


def redact(text: str, longest: int = _LONGEST) -> str:
    """Mask secrets, emails and home folders, drop control characters, and only then cut."""
    text = without_secrets(text[: longest + 4000])
    for pattern, replacement in _PRIVATE:
        text = re.sub(pattern, replacement, text)
    text = "".join(char if char.isprintable() else " " for char in text[: longest + 1])
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
