"""Telling a failure of the infrastructure from a refusal of the request itself."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from sabot.models.gateway import Failure, FailureKind, Reply
from sabot.models.wire import loads

_THE_REQUESTS_OWN = (400, 413, 422)
_BAD_HISTORY = "Failed to parse tool call arguments"
"""llama.cpp refuses a request that quotes a broken tool call, but with status 500."""
_ABOUT_ONE_REQUEST = re.compile(r"request too large|requires moderation|was flagged", re.I)
"""OpenAI answers 429 to a request that alone is over its rate limit. OpenRouter flags with 403."""
REFERS_TO_NOTHING = re.compile(
    r"previous_response_not_found|(?:Previous response|Item) with id .{1,200} not found"
    r"|was provided without its required"
)
THINKING_IS_BOUND = re.compile(r"signature.{0,40}thinking|thought[_ ]signature", re.IGNORECASE)
_ENDS_IN_ERROR = re.compile(r'"finish_reason": ?"error"')
_LONGEST_MESSAGE = 300
# Providers report some troubles of the account with status 400 or 429.
_ACCOUNT = re.compile(
    r"insufficient_quota|credit balance|billing_(?:hard_limit|not_active|error)"
    r"|API usage limits|API key (?:not valid|expired)|Incorrect API key"
    r"|model_not_found|invalid model|not a valid model|model identifier is invalid",
    re.IGNORECASE,
)


def failure_of(status: int, headers: Mapping[str, str], text: str) -> Failure | None:
    """None for a success, and for a refusal that the same request would always get."""
    if status < 400:
        return None
    kind: FailureKind
    if status in (400, 429) and _ACCOUNT.search(text):
        kind = "refused"
    elif _is_about_the_request(status, text):
        return None
    elif status == 429:
        kind = "rate_limit"
    elif status in (408, 409, 424, 500):
        kind = "server_error"
    else:
        kind = "unavailable" if status > 500 else "refused"
    return Failure(kind=kind, message=describe(status, text), retry_after=_retry_after(headers))


def _is_about_the_request(status: int, text: str) -> bool:
    if status in _THE_REQUESTS_OWN or _BAD_HISTORY in text:
        return True
    return status < 500 and bool(_ABOUT_ONE_REQUEST.search(text) or REFERS_TO_NOTHING.search(text))


def is_passing_trouble(reply: Reply) -> bool:
    """Whether a recorded reply should be asked for again, since the next may well differ."""
    if reply.status == 200:
        return _ENDS_IN_ERROR.search(reply.body) is not None
    return bool(REFERS_TO_NOTHING.search(reply.body) or THINKING_IS_BOUND.search(reply.body))


def failure_from(error: BaseException, description: str) -> Failure:
    """Classify what a transport raised. The HTTP libraries share names but no classes."""
    if not isinstance(error, Exception):
        return Failure(kind="abandoned")
    slow = type(error).__name__.startswith("ReadTimeout")
    return Failure(kind="server_error" if slow else "unavailable", message=description)


def describe(status: int, text: str) -> str:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        error = (document := loads(text)).get("error", document)
        text = error if isinstance(error, str) else str(error["message"])
    return f"HTTP {status}: {' '.join(text.split())[:_LONGEST_MESSAGE]}"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    seconds = math.nan
    with suppress(KeyError, ValueError):
        seconds = parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    for name, scale in (("retry-after", 1), ("retry-after-ms", 1000)):
        with suppress(KeyError, ValueError):
            seconds = float(headers[name]) / scale
    return seconds if 0 < seconds < math.inf else None
