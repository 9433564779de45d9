"""Threads that a pipeline starts by hand, which inherit no context and may outlive its result."""

import asyncio
import time
from collections.abc import Callable
from concurrent import futures
from threading import Thread
from typing import Any

from sabot.runtime import lanes
from sabot.runtime.live import LiveRun, carried
from sabot.runtime.seams import Seams

Original = Callable[..., Any]


class Threads:
    """Tells each thread whom it works for. Sound only with one run to a process."""

    def __init__(self, seams: Seams) -> None:
        self._threads: list[Thread] = []
        self._futures: list[futures.Future[Any]] = []
        seams.intercept_attribute(Thread, "start", self._start)
        seams.intercept_attribute(futures.ThreadPoolExecutor, "submit", self._submit)
        seams.intercept_attribute(asyncio.BaseEventLoop, "create_task", lanes.create_task)

    def wait(self, seconds: float) -> bool:
        """Give unfinished work a moment, and say whether it has all ended."""
        deadline = time.monotonic() + seconds
        while self._is_busy() and time.monotonic() < deadline:
            time.sleep(0.01)
        return not self._is_busy()

    def _is_busy(self) -> bool:
        return any(map(Thread.is_alive, self._threads)) or not all(f.done() for f in self._futures)

    def forget(self) -> None:
        self._threads, self._futures = [], []

    def _start(self, run: LiveRun, original: Original, thread: Thread) -> None:
        target = getattr(thread, "_target", None)
        if not str(getattr(target, "__module__", "")).startswith("concurrent.futures"):
            vars(thread)["run"] = carried(thread.run)
            if not thread.daemon:
                self._threads.append(thread)
        original(thread)

    def _submit(
        self, run: LiveRun, original: Original, pool: Any, work: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        self._futures.append(future := original(pool, carried(work), *args, **kwargs))
        return future
