"""Telling an adapter's own failure from the pipeline's, so that it never becomes a verdict.

An exception is the pipeline's if it came through the code that a hook stands in for, or through the
runtime, which runs tools and steps and plants faults. Any other is the adapter's.
"""

import functools
import inspect
import traceback
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Generator, Iterator
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

from sabot.errors import IncompleteError, SabotError, with_causes
from sabot.runtime.live import LiveRun, current_run
from sabot.runtime.seams import Hook
from sabot.trace import FaultEvent, of_kind
from sabot.values import describe_error

Function = TypeVar("Function", bound=Callable[..., Any])
Excuse = Callable[[Exception], bool]
"""Says whether an exception is the pipeline's for a reason of the caller's own."""

_PASSING_ON = ("sabot.runtime.", "sabot.faults.", "sabot.guarding.sentry")
_SLIPS = (AttributeError, ImportError, LookupError, NameError, TypeError)


def watched_hook(hook: Hook) -> Hook:
    """Make a hook's own failure stop the test."""

    def watched(run: LiveRun, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        inner = inspect.unwrap(original)

        def is_pipelines(error: Exception) -> bool:
            return _came_through(error, original, inner) or not _fits(original, args, kwargs)

        with _blaming(is_pipelines):
            result = hook(run, original, *args, **kwargs)
        # The work of a coroutine or a stream is yet to be done.
        if inspect.iscoroutine(result) and inspect.iscoroutinefunction(inner):
            return _awaited(result, is_pipelines)
        if inspect.isasyncgen(result) and inspect.isasyncgenfunction(inner):
            return _streamed(result, is_pipelines)
        if inspect.isgenerator(result) and inspect.isgeneratorfunction(inner):
            return _generated(result, is_pipelines)
        return result

    return watched


def adapter_code(function: Function) -> Function:
    """Do the same for a function of an adapter that is no hook, such as one that it hands over."""

    @functools.wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        with _blaming():
            return function(*args, **kwargs)

    @functools.wraps(function)
    async def watched_async(*args: Any, **kwargs: Any) -> Any:
        return await _awaited(function(*args, **kwargs))

    return cast(Function, watched_async if inspect.iscoroutinefunction(function) else watched)


@contextmanager
def blaming_slips_in(modules: Collection[str]) -> Iterator[None]:
    """Do the same for a block that runs a pipeline through these modules, or their submodules.

    They may raise to report that the pipeline failed, so only a programming error counts.
    """

    def is_pipelines(error: Exception) -> bool:
        origin = f"{_modules_passed(error)[-1]}."
        return not isinstance(error, _SLIPS) or not any(origin.startswith(f"{m}.") for m in modules)

    with _blaming(is_pipelines):
        yield


def stop_test(problem: SabotError, cause: Exception) -> NoReturn:
    """Keep the problem on the run too, because frameworks and pipelines swallow exceptions."""
    if run := current_run():
        run.break_down(problem)
    raise problem from cause


@contextmanager
def _blaming(is_pipelines: Excuse | None = None) -> Iterator[None]:
    try:
        yield
    except SabotError:
        raise
    except Exception as error:
        if _is_passed_on(error) or (is_pipelines and is_pipelines(error)):
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        problem = IncompleteError(
            f"Sabot's adapter failed with {describe_error(error)} ({Path(frame.filename).name}, "
            f"line {frame.lineno}). That is no fault of the pipeline, so nothing is scored. "
            "Report it to the adapter's authors, with the version of your framework."
        )
        stop_test(problem, error)


async def _awaited(work: Awaitable[Any], is_pipelines: Excuse | None = None) -> Any:
    with _blaming(is_pipelines):
        return await work


async def _streamed(stream: Any, is_pipelines: Excuse) -> AsyncGenerator[Any]:
    async with aclosing(stream):
        with _blaming(is_pipelines):
            async for item in stream:
                yield item


def _generated(stream: Any, is_pipelines: Excuse) -> Generator[Any, Any, Any]:
    with _blaming(is_pipelines):
        return (yield from stream)


def _is_passed_on(error: BaseException) -> bool:
    """Whether the runtime raised or recorded it, or it was raised `from` such an error."""
    chain = with_causes(error)
    modules = (name for each in chain for name in _modules_passed(each))
    if any(name.startswith(_PASSING_ON) and name != __name__ for name in modules):
        return True
    run = current_run()
    events = run.events if run else ()
    known = [*(event.error for event in events), *(f.after for f in of_kind(FaultEvent, events))]
    return any(describe_error(each) in known for each in chain)


def _came_through(error: BaseException, *functions: Any) -> bool:
    codes = [getattr(function, "__code__", None) for function in functions]
    if not any(codes):
        return True  # It is not written in Python, and so leaves no frame to tell by.
    frames = (f for each in with_causes(error) for f, _ in traceback.walk_tb(each.__traceback__))
    return any(frame.f_code in codes for frame in frames)


def _fits(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _modules_passed(error: BaseException) -> list[str]:
    frames = traceback.walk_tb(error.__traceback__)
    return [str(frame.f_globals.get("__name__")) for frame, _ in frames]
