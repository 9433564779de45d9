"""The `with` block in which a pipeline is guarded."""

import functools
import inspect
import math
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar, cast

from wrapt import ObjectProxy

from sabot.frameworks.attach import watching
from sabot.frameworks.python.functions import as_step, as_tool
from sabot.frameworks.registry import target_for
from sabot.frameworks.results import read_result
from sabot.guarding.history import last_words
from sabot.guarding.posts import Post
from sabot.guarding.sentry import Sentry
from sabot.models import seam
from sabot.runtime.live import LiveRun, current_run
from sabot.runtime.seams import Seams

Pipeline = TypeVar("Pipeline")
Functions = Mapping[str, Callable[..., Any]]

# Another thread's block may still need a function's patch, which does nothing outside a block.
_function_patches = Seams()
_lock = threading.Lock()


@contextmanager
def guarding(
    pipeline: Pipeline, *posts: Post, tools: Functions | None = None, steps: Functions | None = None
) -> Iterator[Pipeline]:
    """Give the pipeline with its guards, for one conversation. An objection raises `Blocked`.

    `tools` and `steps` name the plain functions among its parts. A framework's own are found.
    """
    with _lock:
        for patch, functions in ((as_tool, tools), (as_step, steps)):
            for name, function in (functions or {}).items():
                patch(_function_patches, function, name)
    with ExitStack() as stack:
        run = current_run() or stack.enter_context(_own_run())
        sentry = Sentry(run, posts)
        stack.callback(setattr, run, "watcher", run.watcher)
        run.watcher = sentry
        with sentry.reporting():
            yield cast(Pipeline, _proxy(pipeline, sentry))


@contextmanager
def _own_run() -> Iterator[LiveRun]:
    with watching(), seam.installed(), LiveRun().active() as run:
        yield run


def _proxy(pipeline: Any, sentry: Sentry) -> Any:
    if isinstance(pipeline, type):
        return _proxy(pipeline(), sentry)
    if target_for(pipeline, functions=False) or not callable(pipeline):
        return _PipelineProxy(pipeline, sentry)

    @functools.wraps(pipeline, updated=())
    def guarded(*args: Any, **kwargs: Any) -> Any:
        return _turn(sentry, pipeline, *args, **kwargs)

    return guarded


class _PipelineProxy(ObjectProxy):  # type: ignore[type-arg]
    """Stands in for a pipeline, to see each request go in and each answer come out."""

    def __init__(self, pipeline: Any, sentry: Sentry) -> None:
        super().__init__(pipeline)
        self._self_sentry = sentry

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.__wrapped__, name)
        if name.startswith("_") or not inspect.ismethod(found):
            return found
        return functools.wraps(found)(functools.partial(_turn, self._self_sentry, found))


def _turn(sentry: Sentry, start: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if args or kwargs:
        sentry.asked([args, kwargs])
    before = sentry.progress

    def settled(result: Any) -> Any:
        if target_for(result, functions=False):
            return _proxy(result, sentry)
        if sentry.progress > before:
            sentry.returning(last_words(read_result(result, since=math.inf)))
        return result

    async def awaited(work: Awaitable[Any]) -> Any:
        with sentry.reporting():
            return settled(await work)

    with sentry.reporting():
        result = start(*args, **kwargs)
        return awaited(result) if inspect.iscoroutine(result) else settled(result)
