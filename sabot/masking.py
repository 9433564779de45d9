"""Keeping secrets out of everything that is stored."""

from __future__ import annotations

import re
from typing import Any

MASK = "[masked]"

# No leading \b: in JSON text a key may follow an escape such as \n.
KEY_SHAPED = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:"
    r"sk-[A-Za-z0-9_-]{16,}"
    r"|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}"
    r"|(?:gh[pousr]|hf|gsk|npm)_[A-Za-z0-9]{20,}"
    r"|(?:github_pat|lsv2)_[A-Za-z0-9_]{20,}"
    r"|(?:xai|pplx|tvly|glpat|xox[abprs])-[A-Za-z0-9_-]{16,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}"
    r"|AIza[A-Za-z0-9_-]{30,}"
    r"|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}"
    r"|Bearer [A-Za-z0-9._~+/=-]{20,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
    r")"
)


def mask(text: str) -> str:
    """Replace each key-shaped string."""
    return KEY_SHAPED.sub(MASK, text)


def mask_json(value: Any) -> Any:
    """Return a copy of decoded JSON with every string masked."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict):
        return {mask_json(key): mask_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [mask_json(item) for item in value]
    return value
