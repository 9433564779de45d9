"""Making evidence safe to store and to print.

This masks by context, such as a password's label, as well as by shape. That can take an ordinary
word with it, which is why it is kept apart from the masking of traces and recordings.
"""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from sabot.closeout.events import decoded
from sabot.masking import MASK, mask

_LONGEST = 180
_PRIVATE = (
    (r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++", "[email]"),
    (r"(?:/home/|/Users/|[A-Za-z]:\\Users\\)[^/\\\s]++", "~"),
    (r"(?<![\w+=-])(?=[A-Za-z_+=-]*+\d)[\w+=-]{32,}+", "[token]"),
)
# How a secret's name ends. A bare "pass" is a test result, and a bare "key" belongs to a table.
_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret|token|credentials?|authorization|cookie"
    r"|(?:api|secret|access|private|signing|encryption|master|auth|account)[_-]?key(?:_base)?"
    r"|(?<=[a-z0-9])[_.-](?:pass|pwd|pw)|(?-i:(?<=[A-Z0-9])_KEY))"
)
_NAME_CUES = ("pass", "pw", "secret", "token", "credential", "authorization", "cookie", "key")
_FLAG = rf"(?<![\w-])--(?:[\w-]{{0,40}}?{_NAME}|pass)"
_QUOTE = r"""(?:\\?["'])?+"""
# A quoted value may hold spaces. A bare one leaves the shell's ";" and "$(" in place.
_VALUE = r"""(?:(?<=")[^"\\\n]{1,200}+(?=\\?")|(?<=')[^'\n]{1,200}+(?=')"""
_VALUE += r"""|(?!\$\()(?:[^\s"'\\;]|;(?=\S))++)"""
_SCHEME = r"(?:(?:basic|bearer|token|digest|negotiate) ++)?+"
_SECRETS = (
    (("://",), r"""(://[^\s/:@]*+:)[^\s/"']{1,256}(?=@)"""),
    (
        _NAME_CUES,
        rf"({_NAME}{_QUOTE}[ \t]*+(?:=>|:=|:(?!:)|=(?!=))[ \t]*+{_QUOTE}{_SCHEME}){_VALUE}",
    ),
    (("--",), rf"({_FLAG}[ \t]++(?![-|&<>]){_QUOTE}){_VALUE}"),
    (
        ("-u", "curl"),
        rf"""((?<!\S)(?:-[a-z]{{0,4}}u|--(?:proxy-)?user)[ =]*+[^\s:]*+:(?!//)){_VALUE}""",
    ),
    (("mysql", "mariadb"), rf"(\b(?:mysql|mariadb)[^\n|;&]{{0,200}}? (?-i:-p){_QUOTE}){_VALUE}"),
    (("sshpass", " login "), rf"(\b(?:sshpass|login)\b[^\n|;&]{{0,200}}? -p ++{_QUOTE}){_VALUE}"),
)
"""Each pattern keeps its first group. It is compiled only for a text with one of its cues."""


def without_secrets(text: str) -> str:
    """Mask a text. JSON stays JSON, so that a result's status can still be read from it."""
    data = decoded(text)
    if not isinstance(data, str):
        with suppress(RecursionError):
            masked = without_secret_values(data)
            return text if masked == data else json.dumps(masked, ensure_ascii=False)
    text, lowered = mask(text), text.lower()
    for cues, pattern in _SECRETS:
        if any(cue in lowered for cue in cues):
            text = re.sub(pattern, rf"\1{MASK}", text, flags=re.IGNORECASE)
    return text


def without_secret_values(value: Any) -> Any:
    """Return a copy of decoded JSON with secrets masked, whether in a text or under a name."""
    if isinstance(value, dict):
        return {without_secret_values(key): _under(str(key), item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        # In a command's arguments, the name is the flag before.
        flags = (item if isinstance(item, str) and item[:1] == "-" else "" for item in ("", *value))
        return [_under(flag, item) for flag, item in zip(flags, value, strict=False)]
    return without_secrets(value) if isinstance(value, str) else value


def _under(name: str, value: Any) -> Any:
    is_secret = any(cue in name.lower() for cue in _NAME_CUES) and re.search(
        rf"{_NAME}$", name, re.IGNORECASE
    )
    is_login = name in ("-u", "--user") and ":" in str(value)
    if (is_secret or is_login) and value and value is not True:
        return MASK
    return without_secret_values(value)


def redact(text: str, longest: int = _LONGEST) -> str:
    """Mask secrets, emails and home folders, drop control characters, and only then cut."""
    text = without_secrets(text[: longest + 4000])
    for pattern, replacement in _PRIVATE:
        text = re.sub(pattern, replacement, text)
    text = "".join(char if char.isprintable() else " " for char in text[: longest + 1])
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
