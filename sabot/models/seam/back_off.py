"""Sparing a run the wait that follows a planted error, since no server needs the rest."""

import asyncio
import time
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams

HEADERS = {"retry-after-ms": "1"}
"""Enough for OpenAI's and Anthropic's SDKs. Other clients, and people's own loops, just sleep."""

_backing_off: ContextVar[LiveRun | None] = ContextVar("sabot_backing_off", default=None)
_unpatched: list[Seams] = []


def install(seams: Seams) -> None:
    """Nothing is patched until an error is planted, so other runs sleep through the original."""
    _unpatched.append(patches := seams.enter_context(Seams()))
    patches.callback(_unpatched.clear)


def begin(run: LiveRun) -> None:
    """Skip the caller's next sleep, unless another request comes first."""
    _backing_off.set(run)
    with suppress(IndexError):
        seams = _unpatched.pop()
        seams.intercept_attribute(time, "sleep", _sleep)
        seams.intercept_attribute(asyncio, "sleep", _sleep)


def end() -> None:
    _backing_off.set(None)


def _sleep(run: LiveRun, original: Any, delay: float, *args: Any, **kwargs: Any) -> Any:
    if delay > 0 and _backing_off.get() is run:
        end()
        delay = 0
    return original(delay, *args, **kwargs)
