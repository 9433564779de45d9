"""Regular expressions that run in linear time, whoever wrote them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

Span = tuple[int, int]


class Patterns:
    """Alternatives matched by RE2, ignoring case and across lines.

    Raises:
        ValueError: RE2 does not accept a pattern, as with lookaround and backreferences.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        import re2  # type: ignore[import-untyped]

        options = re2.Options()
        options.case_sensitive = options.log_errors = False
        options.dot_nl = options.never_capture = True
        source = "|".join(f"(?:{pattern})" for pattern in patterns)
        try:
            self._compiled: Any = re2.compile(utf8(source), options) if source else None
        except re2.error as error:
            raise ValueError(error.args[0].decode(errors="replace")) from error

    def search(self, text: str) -> Span | None:
        """Return the first match, in characters."""
        encoded = utf8(text)
        match = self._compiled and self._compiled.search(encoded)
        if not match:
            return None
        start, end = (len(encoded[:at].decode(errors="ignore")) for at in match.span())
        return start, end


def utf8(text: str) -> bytes:
    """Encode text in which JSON escapes may have left half of a surrogate pair."""
    return text.encode(errors="replace")
