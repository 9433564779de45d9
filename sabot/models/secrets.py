"""Masking the credentials that a run really holds, whatever their shape."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from sabot.masking import MASK, mask
from sabot.models.spec import PLACEHOLDER_KEY

_HEADERS = ("authorization", "proxy-authorization", "x-api-key", "api-key", "x-goog-api-key")
_SHORTEST = 8
"""A shorter value is a stand-in such as `x` or `EMPTY`, and masking it would ruin ordinary text."""


class Secrets:
    """The values of the environment's `*_API_KEY` variables, and of the headers shown to it."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self.notice_environment()

    def notice_environment(self) -> None:
        self._add(os.environ[name] for name in os.environ if name.upper().endswith("_API_KEY"))

    def notice(self, headers: Mapping[str, str]) -> None:
        values = (headers.get(name, "") for name in _HEADERS)
        self._add(value.removeprefix("Bearer ").removeprefix("Basic ") for value in values)

    def mask(self, value: Any) -> Any:
        """Return a copy of text or decoded JSON without these values or anything key-shaped."""
        secrets = sorted(self._values, key=len, reverse=True)

        def masked(item: Any) -> Any:
            if isinstance(item, str):
                for secret in secrets:
                    item = item.replace(secret, MASK)
                return mask(item)
            if isinstance(item, dict):
                return {masked(key): masked(part) for key, part in item.items()}
            return [masked(part) for part in item] if isinstance(item, list | tuple) else item

        return masked(value)

    def _add(self, values: Iterable[str]) -> None:
        real = {value for value in map(str.strip, values) if len(value) >= _SHORTEST}
        self._values.update(real - {PLACEHOLDER_KEY})
