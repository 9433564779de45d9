"""Masking the credentials that a run really holds, whatever their shape."""

import json
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from os.path import commonprefix
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from sabot.masking import KEY_SHAPED, MASK
from sabot.models.spec import PLACEHOLDER_KEY

_HEADERS = (
    "api-key",
    "authorization",
    "ocp-apim-subscription-key",
    "proxy-authorization",
    "x-amz-security-token",
    "x-api-key",
    "x-goog-api-key",
)
_SECRET_NAME = re.compile(
    r"(?i)(?:(?:^|_)(?:TOKEN|SECRET|(?:API|SECRET|ACCESS)_?KEY|PASSPHRASE)|_P(?:ASS|WD)|PASSW(?:OR)?D)"
    r"(?:_?\d+)?$"
)
_MAYBE_SECRET_NAME = re.compile(
    r"(?i)(?:^|_)(?:\w*KEY|TOKEN|SECRET|PAT|AUTH|CREDENTIAL)S?\d*(?:_|$)"
)
"""Such a variable may as well hold a column's name or a path, so its value must look random."""
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-][\w+/=.~-]{15,}")
_SECRET_IN_VALUE = re.compile(
    r"(?i)://[^\s:/]*:([^\s/]+)@|(?:password|pwd|(?:account|access|api_?)key|token|sig)=([^\s;&]+)"
)
_SECRET_FIELD = re.compile(r"(?i)(?:^|_)(?:PWD|PASSCODE|PRIVATE_?KEY|AUTHORIZATION|COOKIE)$")
"""These name a secret in a case, though `PWD` in the environment is a folder."""
_BETWEEN_WORDS = re.compile(r"[-. ]|(?<=[a-z])(?=[A-Z])")
_URL_PASSWORD = re.compile(r"""(://[^\s:/?#"'\\\[]{0,256}:)([^\s/?#"\\]{1,256})(?=@)""")
_WORD = re.compile(r"[A-Za-z_-]{1,19}\d{0,4}")
_RESTORABLE = re.compile(r"\[masked \$(\w+)\]")
_SHORTEST = 8
"""A shorter value is a stand-in such as `x` or `EMPTY`, and masking it would ruin ordinary text."""
_SHORTEST_PIECE_WITHOUT_DIGITS = 16

_NAMES = frozenset(("agent", "functions", "id", "name", "schemas", "sites", "steps", "tools"))
_ARGUMENTS = ("args", "arguments", "input")
_OPAQUE = (
    "data",
    "encrypted_content",
    "encrypted_index",
    "redactedContent",
    "signature",
    "thoughtSignature",
    "thought_signature",
)

_cases_in_use: list[Any] = []


@contextmanager
def keeping_secrets_of(cases: Any) -> Iterator[None]:
    """Show these cases to each `Secrets` that this process makes meanwhile."""
    _cases_in_use.append(cases)
    try:
        yield
    finally:
        _cases_in_use.remove(cases)


class Secrets:
    """The credentials in the environment, in `cases` (JSON data) and in the requests it sees."""

    def __init__(self, cases: Any = None) -> None:
        fields = frozenset(_secret_fields([cases, _cases_in_use]))
        self._masker = _Masker(frozenset(), fields)
        self._lock = threading.Lock()
        # A pipeline that puts a value into text may escape it.
        self._add(
            form
            for _, value in fields
            for form in (value, json.dumps(value)[1:-1], repr(value)[1:-1])
        )
        self.notice_environment()

    def notice_environment(self) -> None:
        self._add(secret for item in os.environ.copy().items() for secret in _secrets_in(*item))

    def notice(self, headers: Mapping[str, str], url: str = "") -> None:
        values = [headers.get(name, "") for name in _HEADERS]
        values += parse_qs(urlsplit(url).query).get("key", ())
        self._add(value.removeprefix("Bearer ").removeprefix("Basic ") for value in values)

    def mask(self, value: Any) -> Any:
        """Return a copy of text or decoded JSON without these values or anything key-shaped."""
        return self._masker.masked(value)

    def mask_known(self, text: str) -> str:
        """Mask these values, and nothing that only looks like a key."""
        for secret in self._masker.keys_known:
            text = text.replace(secret, MASK)
        return text

    def mask_reply(self, value: Any) -> Any:
        """Mask a model's reply. What the provider signed or encrypted can look like anything."""
        if isinstance(value, list):
            return list(map(self.mask_reply, value))
        if not isinstance(value, dict):
            return self.mask(value)
        return {self.mask(key): self._mask_field(key, part) for key, part in value.items()}

    def mask_restorably(self, value: Any) -> Any:
        """As `mask`, but a variable's value gives way to its name, which `restored` puts back."""
        variables = sorted(os.environ.items(), key=lambda item: len(item[1]), reverse=True)
        secret = [(name, text) for name, text in variables if self.mask(text) != text]

        def named(text: str) -> str:
            for name, real in secret:
                text = text.replace(real, f"[masked ${name}]")
            return text

        return self.mask(_each_text(value, named))

    def _mask_field(self, key: str, value: Any) -> Any:
        if key in _OPAQUE and isinstance(value, str):
            return self.mask_known(value)
        if key in _ARGUMENTS or not isinstance(value, dict | list):
            return self.mask({key: value}).popitem()[1]
        return self.mask_reply(value)

    def _add(self, values: Iterable[str]) -> None:
        real = {value for value in map(str.strip, values) if len(value) >= _SHORTEST}
        with self._lock:
            if new := real - {PLACEHOLDER_KEY} - self._masker.secrets:
                self._masker = _Masker(self._masker.secrets | new, self._masker.fields)


def restored(value: Any) -> Any:
    """Undo `mask_restorably`, as far as today's environment allows."""
    return _each_text(value, lambda text: _RESTORABLE.sub(lambda m: os.getenv(m[1], MASK), text))


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(part, change) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_each_text(part, change) for part in value]
    return change(value) if isinstance(value, str) else value


def _secret_fields(data: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each secret in a case with its field's name, which is empty for one within a text."""
    if isinstance(data, dict):
        for key, part in data.items():
            yield from _secret_fields(part, str(key))
    elif isinstance(data, list | tuple):
        for part in data:
            yield from _secret_fields(part, name)
    elif type(data) in (str, int) and (text := str(data)) and "[masked" not in text:
        words = _BETWEEN_WORDS.sub("_", name)
        if _SECRET_NAME.search(words) or _SECRET_FIELD.search(words):
            yield name, text
        yield from (("", secret) for secret in _secrets_in("", text))


def _secrets_in(name: str, value: str) -> Iterator[str]:
    """A password that its own variable gives away, as `postgres:postgres@` does, is no secret."""
    if _SECRET_NAME.search(name) and value.lower() not in name.lower():
        yield value
    elif _MAYBE_SECRET_NAME.search(name):
        yield from filter(_RANDOM.fullmatch, value.strip().split(","))
    for found in _SECRET_IN_VALUE.finditer(value):
        password = found[1] or found[2]
        if value.count(password) == 1 or not _WORD.fullmatch(password):
            yield from (password, unquote(password))  # A client holds it decoded.


class _Masker(dict[str, str]):
    """Each text's masked form, kept because a trace repeats its prompts at every turn.

    A secret that is an ordinary word may also be in a tool's name. It is masked only where it
    stands alone, and never in a name. Any other secret is a key: the piece of it that a cut
    leaves is masked too. A case's secret that is too short for either is masked beside its
    field's name.
    """

    def __init__(self, secrets: frozenset[str], fields: frozenset[tuple[str, str]]) -> None:
        self.secrets = secrets
        self.fields = fields
        self._field_names = {name for name, _ in fields if name}
        self._labelled = [
            re.compile(rf"""({re.escape(name)}[\\"']* ?[:=] ?[\\"']*){re.escape(value)}(?!\w)""")
            for name, value in fields
            if name and len(value) < _SHORTEST
        ]
        words = sorted(filter(_WORD.fullmatch, secrets), key=len, reverse=True)
        self._words = re.compile(rf"\b(?:{'|'.join(words)})\b") if words else None
        self.keys_known = sorted(secrets.difference(words), key=len, reverse=True)
        self._keys_met: frozenset[str] = frozenset()

    def __missing__(self, text: str) -> str:
        masked = _URL_PASSWORD.sub(_without_password, self._without_keys(text))
        for pattern in self._labelled:
            masked = pattern.sub(rf"\1{MASK}", masked)
        return self.setdefault(text, self._words.sub(MASK, masked) if self._words else masked)

    def masked(self, item: Any, *, is_name: bool = False) -> Any:
        if isinstance(item, str):
            return self._without_keys(item) if is_name and self[item] != item else self[item]
        if isinstance(item, dict):
            return {
                self.masked(key, is_name=True): (
                    MASK
                    if key in self._field_names and (key, str(part)) in self.fields
                    else self.masked(part, is_name=key in _NAMES)
                )
                for key, part in item.items()
            }
        if isinstance(item, list | tuple):
            return [self.masked(part, is_name=is_name) for part in item]
        return item

    def _without_keys(self, text: str) -> str:
        for key in self.keys_known:
            text = text.replace(key, MASK)
        if met := KEY_SHAPED.findall(text):
            self._keys_met = self._keys_met.union(met)
            text = KEY_SHAPED.sub(MASK, text)
        for key in (*self.keys_known, *self._keys_met):
            if key[:_SHORTEST] in text:
                text = _without_starts(text, key, MASK)
            if key[-_SHORTEST:] in text:
                text = _without_starts(text[::-1], key[::-1], MASK[::-1])[::-1]
        return text


def _without_password(url: re.Match[str]) -> str:
    """A template's placeholder, such as `${PASSWORD}`, is no password."""
    return url[0] if re.fullmatch(r"\$?\{\w*\}|<\w+>", url[2]) else url[1] + MASK


def _without_starts(text: str, key: str, mask: str) -> str:
    """Mask the key's beginning, unless that could be an ordinary word in the midst of the text."""
    kept, at = [], 0
    while (start := text.find(key[:_SHORTEST], at)) >= 0:
        piece = commonprefix([text[start : start + len(key)], key])  # noqa: RUF071
        end = start + len(piece)
        is_word = len(piece) < _SHORTEST_PIECE_WITHOUT_DIGITS and _WORD.fullmatch(piece)
        kept += [text[at:start], piece if is_word and end < len(text) else mask]
        at = end
    return "".join(kept) + text[at:]
