"""Recognising a model call that Sabot cannot read, and so cannot record, meter or fault."""

import re
import sys
from contextlib import suppress
from functools import cache
from urllib.parse import urlsplit

from sabot.files import read_text
from sabot.models.wire import loads
from sabot.standard import standard_dir

_MODEL_PATH = re.compile(
    r"/chat/completions$|/deployments/[^/]+/completions$|:(stream)?(generateContent|rawPredict)$"
    r"|/model/.+/(invoke|converse)[\w-]*$|/agentAliases/.+/text$|/retrieveAndGenerate\w*$"
    r"|/threads/(thread_\w+/)?runs\b|/v1/messages/batches$",
    re.IGNORECASE,
)
_FREE_OF_CHARGE = re.compile(r"moderation|token|/api/show", re.IGNORECASE)
_NO_CONVERSATION = re.compile(r"embed|rerank|/audio/|/images/", re.IGNORECASE)
_PROMPTS = {"messages", "prompt", "input", "contents"}


def unread_clients() -> list[str]:
    """Name the loaded clients whose calls Sabot would not even notice."""
    return [name for name in _clients_not_over_http() if name in sys.modules]


@cache
def _clients_not_over_http() -> list[str]:
    return read_text(standard_dir("adapters") / "unread-clients.txt").splitlines()


def unmetered_address(url: str) -> str | None:
    """Return the host and path of a POST for embeddings, a ranking, audio or an image.

    Such a call can cost money, but it cannot ask for a tool, so it is let through.
    """
    parts = urlsplit(url)
    return f"{parts.hostname or ''}{parts.path}" if _NO_CONVERSATION.search(parts.path) else None


def model_address(url: str, body: object) -> str | None:
    """Return the host and path of a POST, if its path or its body shows that it asks a model."""
    parts = urlsplit(url)
    if _FREE_OF_CHARGE.search(parts.path):
        return None
    if isinstance(body, str | bytes):
        with suppress(ValueError, RecursionError):
            body = loads(body)
    names_model = isinstance(body, dict) and "model" in body and not _PROMPTS.isdisjoint(body)
    if names_model or _MODEL_PATH.search(parts.path):
        return f"{parts.hostname or ''}{parts.path}"
    return None
