"""The SDK shares one HTTP client, whose connections die with the event loop that opened them.

A worker makes many runs, each on a loop of its own, so a later run would crash on an earlier one's.
"""

import asyncio
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from agents.models import openai_provider

from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams

_loops: WeakSet[asyncio.AbstractEventLoop] = WeakSet()


def install(seams: Seams) -> None:
    seams.intercept("agents.models.openai_provider:shared_http_client", _shared_client)


def _shared_client(run: LiveRun, original: Callable[[], Any]) -> Any:
    loop = asyncio._get_running_loop()
    if loop and loop not in _loops:
        _loops.add(loop)
        openai_provider._http_client = None
    return original()
