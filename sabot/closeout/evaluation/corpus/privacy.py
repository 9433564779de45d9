"""What keeps a message out of a corpus. When in doubt it stays out: there are more messages."""

import re

from sabot.closeout.redaction import without_secrets

_SUFFIXES = (
    "internal|local|localdomain|lan|corp|intranet|home|svc|cluster"
    "|com|net|org|io|dev|ai|cloud|co|edu|gov|uk|de|fr|jp|cn|eu|us"
)
_PATTERNS = {
    "secret": r"(?<![\w+=-])(?=[A-Za-z_+=-]*\d)[\w+=-]{32,}|://[^\s/:@]+:[^\s/@]+@",
    "email": r"[\w.+-]@[\w-]+\.\w",
    "absolute_path": (
        r"(?<![\w/.<])/[\w.@-]+/[\w.@-]|(?<!\w)/(?:home|users|root|etc|var|tmp|opt|srv|mnt)\b"
        r"|(?<!\w)~\w*/|\b[a-z]:[\\/]|\\\\[\w.-]+\\|\bfile:/|\$HOME\b|%USERPROFILE%"
    ),
    "repository_url": r"\b(?:github|gitlab|bitbucket|codeberg)\.\w+[/:]|\bgit@|\w\.git\b",
    "host": rf"\w://|\blocalhost\b|[a-z0-9]\.(?:{_SUFFIXES})\b(?!\.?\w)|\b[a-z][\w-]+:\d{{4,5}}\b",
    "ip_address": (
        r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)|\b(?:[0-9a-f]{1,4}:){7}[0-9a-f]"
        r"|\b[0-9a-f]{4}(?::[0-9a-f]{1,4})*::[0-9a-f]{1,4}\b"
    ),
    "user_name": r"(?<![\w.])@[a-z][\w-]+|\b(?:user(?:[ _]?name)?|login)\s?[:=]\s?\S|\w@[a-z]",
    "transcript_marker": (
        r"</?(?:thinking|think|system-reminder|tool_\w+|function_\w+|command-\w+)\b"
        r"|\b(?:tool_use_id|tool_call_id|parentUuid|toolu_\w+)\b|^(?:human|user|assistant):"
    ),
}
_COMPILED = {name: re.compile(text, re.I | re.M) for name, text in _PATTERNS.items()}


def violations(text: str) -> list[str]:
    found = {name for name, pattern in _COMPILED.items() if pattern.search(text)}
    if without_secrets(text) != text:
        found.add("secret")
    return sorted(found)
