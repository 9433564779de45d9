"""Telling an adapter's own failure from the pipeline's, so that it never becomes a verdict.

An exception is the pipeline's if it came through the code that a hook stands in for, or through the
runtime, which runs tools and steps and plants faults. Any other is the adapter's.
"""

import functools
import inspect
import sys
import traceback
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import aclosing, contextmanager
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any, NoReturn, TypeVar, cast

from sabot.errors import IncompleteError, SabotError, UsageError
from sabot.frameworks.framework import Framework
from sabot.runtime.live import LiveRun, current_run
from sabot.runtime.seams import ChangedSeamError, Hook, Installer, Seams
from sabot.values import describe_error

Function = TypeVar("Function", bound=Callable[..., Any])

_PASSING_ON = ("sabot.runtime.", "sabot.faults.")


class AdapterSeams(Seams):
    """One framework's patches, whose failures stop the test."""

    def __init__(self, framework: Framework | None = None) -> None:
        super().__init__()
        self._framework = framework

    def _nested(self) -> Seams:
        return self.enter_context(AdapterSeams(self._framework))

    def _install(self, install: Installer) -> None:
        try:
            install(self)
        except SabotError:
            raise
        except Exception as error:
            assert self._framework is not None
            cause = error if isinstance(error, ChangedSeamError) else describe_error(error)
            problem = UsageError(
                f"The adapter for {self._framework.name} does not fit "
                f"{_versions(self._framework)}: {cause}, so faults could fail to land. "
                "Upgrade the adapter, or install a version of the framework that it supports."
            )
            _stop(problem, error)

    def _routed(self, original: Callable[..., Any], hook: Hook) -> Callable[..., Any]:
        inner = inspect.unwrap(original)

        def watched(run: LiveRun, _original: object, /, *args: Any, **kwargs: Any) -> Any:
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

        return super()._routed(original, watched)


def adapter_code(function: Function) -> Function:
    """Watch a function that an adapter hands to its framework, as its hooks are watched."""

    @functools.wraps(function)
    def watched(*args: Any, **kwargs: Any) -> Any:
        with _blaming():
            return function(*args, **kwargs)

    @functools.wraps(function)
    async def watched_async(*args: Any, **kwargs: Any) -> Any:
        return await _awaited(function(*args, **kwargs))

    return cast(Function, watched_async if inspect.iscoroutinefunction(function) else watched)


_Excuse = Callable[[Exception], bool] | None


@contextmanager
def _blaming(is_pipelines: _Excuse = None) -> Iterator[None]:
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
        _stop(problem, error)


async def _awaited(work: Awaitable[Any], is_pipelines: _Excuse = None) -> Any:
    with _blaming(is_pipelines):
        return await work


async def _streamed(stream: Any, is_pipelines: _Excuse) -> AsyncGenerator[Any]:
    async with aclosing(stream):
        with _blaming(is_pipelines):
            async for item in stream:
                yield item


def _generated(stream: Any, is_pipelines: _Excuse) -> Generator[Any, Any, Any]:
    with _blaming(is_pipelines):
        return (yield from stream)


def _is_passed_on(error: BaseException) -> bool:
    """Whether the runtime raised it, or the adapter did so on purpose: as a fault, or `from`."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    if any(str(frame.f_globals.get("__name__")).startswith(_PASSING_ON) for frame in frames):
        return True
    run = current_run()
    faults = [event for event in (run.events if run else ()) if event.kind == "fault"]
    planted = any(event.data["after"] == describe_error(error) for event in faults)
    return planted or (error.__cause__ is not None and _is_passed_on(error.__cause__))


def _came_through(error: BaseException, *functions: Any) -> bool:
    codes = [getattr(function, "__code__", None) for function in functions]
    if not any(codes):
        return True  # It is not written in Python, and so leaves no frame to tell by.
    if any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__)):
        return True
    return error.__cause__ is not None and _came_through(error.__cause__, *functions)


def _fits(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _stop(problem: SabotError, cause: Exception) -> NoReturn:
    """Keep the problem on the run too, because frameworks and pipelines swallow exceptions."""
    if run := current_run():
        run.break_down(problem)
    raise problem from cause


def _versions(framework: Framework) -> str:
    loaded = (name.partition(".")[0] for name in framework.packages if name in sys.modules)
    providers = packages_distributions()
    names = dict.fromkeys(name for package in loaded for name in providers.get(package, ()))
    return ", ".join(f"{name} {version(name)}" for name in names) or "the installed version"
