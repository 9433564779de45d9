"""Where an event would stand if parallel work had run in the order of its launch.

Each thread and task is a lane. A lane numbers its events and the lanes that it starts, so sorting
by position gives the same order however a race ends.
"""

import asyncio
import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary


@dataclass(frozen=True)
class Lane:
    start: tuple[int, ...] = ()
    ticks: Iterator[int] = field(default_factory=itertools.count)


_ROOT = Lane()
_of_thread = threading.local()
_of_task: WeakKeyDictionary[asyncio.Task[Any], Lane] = WeakKeyDictionary()


def next_position() -> tuple[int, ...]:
    try:
        task = asyncio.current_task()
    except RuntimeError:  # No event loop runs on this thread.
        task = None
    lane = (task and _of_task.get(task)) or getattr(_of_thread, "lane", _ROOT)
    return (*lane.start, next(lane.ticks))


def branch() -> Lane:
    """Make the lane of work that the caller is about to start."""
    return Lane(next_position())


@contextmanager
def following(lane: Lane) -> Iterator[None]:
    outer, _of_thread.lane = getattr(_of_thread, "lane", _ROOT), lane
    try:
        yield
    finally:
        _of_thread.lane = outer


def create_task(run: object, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A hook for an event loop's `create_task`."""
    lane = branch()
    task = original(*args, **kwargs)
    _of_task[task] = lane
    return task
