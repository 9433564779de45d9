"""Masking the credentials that a run really holds, whatever their shape."""

import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from sabot.masking import MASK, mask
from sabot.models.spec import PLACEHOLDER_KEY

_HEADERS = ("authorization", "proxy-authorization", "x-api-key", "api-key", "x-goog-api-key")
_VARIABLE = re.compile(r"(?i)(?:(?:^|_)(?:TOKEN|SECRET|(?:API|SECRET|ACCESS)_KEY)|PASSWORD)$")
_URL_PASSWORD = re.compile(r"://[^\s:/]*:([^\s/]+)@")
_OPAQUE = (
    "data",
    "encrypted_content",
    "encrypted_index",
    "redactedContent",
    "signature",
    "thoughtSignature",
    "thought_signature",
)
_ARGUMENTS = ("args", "arguments", "input")
_SHORTEST = 8
"""A shorter value is a stand-in such as `x` or `EMPTY`, and masking it would ruin ordinary text."""


class Secrets:
    """The credentials in the environment, and in the headers shown to it."""

    def __init__(self) -> None:
        self._masker = _Masker(frozenset())
        self._lock = threading.Lock()
        self.notice_environment()

    def notice_environment(self) -> None:
        self._add(_in_environment())

    def notice(self, headers: Mapping[str, str], url: str = "") -> None:
        values = [headers.get(name, "") for name in _HEADERS]
        values += parse_qs(urlsplit(url).query).get("key", ())
        self._add(value.removeprefix("Bearer ").removeprefix("Basic ") for value in values)

    def mask(self, value: Any) -> Any:
        """Return a copy of text or decoded JSON without these values or anything key-shaped."""
        return self._masker.masked(value)

    def mask_known(self, text: str) -> str:
        """Mask these values, and nothing that only looks like a key."""
        return self._masker.without_secrets(text)

    def mask_reply(self, value: Any) -> Any:
        """Mask a model's reply. What the provider signed or encrypted can look like anything."""
        if isinstance(value, list):
            return list(map(self.mask_reply, value))
        if not isinstance(value, dict):
            return self.mask(value)
        return {self.mask(key): self._mask_field(key, part) for key, part in value.items()}

    def _mask_field(self, key: str, value: Any) -> Any:
        if key in _OPAQUE and isinstance(value, str):
            return self.mask_known(value)
        return self.mask(value) if key in _ARGUMENTS else self.mask_reply(value)

    def _add(self, values: Iterable[str]) -> None:
        real = {value for value in map(str.strip, values) if len(value) >= _SHORTEST}
        with self._lock:
            if new := real - {PLACEHOLDER_KEY} - self._masker.secrets:
                self._masker = _Masker(self._masker.secrets | new)


def _in_environment() -> Iterator[str]:
    for name, value in os.environ.copy().items():
        if _VARIABLE.search(name):
            yield value
        for password in _URL_PASSWORD.findall(value):
            yield from (password, unquote(password))  # A client holds it decoded.


class _Masker(dict[str, str]):
    """Each text's masked form, kept because a trace repeats its prompts at every turn."""

    def __init__(self, secrets: frozenset[str]) -> None:
        self.secrets = secrets
        self._longest_first = sorted(secrets, key=len, reverse=True)

    def __missing__(self, text: str) -> str:
        return self.setdefault(text, mask(self.without_secrets(text)))

    def without_secrets(self, text: str) -> str:
        for secret in self._longest_first:
            text = text.replace(secret, MASK)
        return text

    def masked(self, item: Any) -> Any:
        if isinstance(item, str):
            return self[item]
        if isinstance(item, dict):
            return {self.masked(key): self.masked(part) for key, part in item.items()}
        return [self.masked(part) for part in item] if isinstance(item, (list, tuple)) else item
