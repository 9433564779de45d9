"""Middleware that fails a run, as a check.

Middleware may also end a run by `MiddlewareTermination`, or replace a result. A cache and a handoff
do the same, so that is an objection only from middleware that is known to be a check.
"""

import copy
import inspect
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import CodeType
from typing import Any, NoReturn

from agent_framework import MiddlewareFailure, MiddlewareTermination, ResponseStream

from sabot.frameworks.agent_framework.messages import is_built_in, words_in
from sabot.runtime.check import ANNOUNCED, InterceptedCheck
from sabot.runtime.live import LiveRun, acting_as, current_agent
from sabot.runtime.seams import Seams
from sabot.values import as_text

Original = Callable[..., Any]
CallNext = Callable[[], Awaitable[None]]

TERMINATED = "middleware_terminated"
"""The signal for a termination that is credited to nobody, unless the user's mapping reads it."""

_running: ContextVar["WatchedMiddleware | None"] = ContextVar("sabot_middleware", default=None)


class _FromBelow(BaseException):
    """Carries an exception of the wrapped work past the check, whose doing it is not."""


def install(seams: Seams) -> None:
    for kind in ("Agent", "Chat", "Function"):
        pipeline = f"agent_framework._middleware:{kind}MiddlewarePipeline"
        seams.require(pipeline, "_middleware")
        seams.intercept(f"{pipeline}.execute", _execute, takes=("context", "final_handler"))
    seams.intercept("agent_framework:MiddlewareFailure.__init__", _failing)


async def _execute(
    run: LiveRun, original: Original, pipeline: Any, *args: Any, **kwargs: Any
) -> Any:
    watched = copy.copy(pipeline)  # The agent keeps its pipeline for later runs.
    watched._middleware = [_watched(run, each) for each in pipeline._middleware]
    return await original(watched, *args, **kwargs)


def _watched(run: LiveRun, middleware: Any) -> Any:
    is_wrapped = type(middleware).__name__ == "MiddlewareWrapper"
    given = middleware.func if is_wrapped else middleware
    owner: Any = given if inspect.isroutine(given) else type(given)
    if is_built_in(owner) or str(owner.__module__).startswith("sabot.guards."):
        return middleware
    is_check = run.policy.is_check(owner.__name__) or _can_fail(owner)
    return WatchedMiddleware(run, middleware, owner.__name__, is_check)


def _can_fail(part: Any) -> bool:
    """Whether a function, or a method that a class has or inherits, names a `MiddlewareFailure`."""
    if isinstance(part, type):
        methods = inspect.getmembers(part, inspect.isfunction)
        return any(_can_fail(method) for _, method in methods if not is_built_in(method))
    function = inspect.unwrap(part)
    names = set(_names_in(function.__code__))
    known = (function.__globals__.get(name) for name in names)
    failures = (isinstance(kind, type) and issubclass(kind, MiddlewareFailure) for kind in known)
    return MiddlewareFailure.__name__ in names or any(failures)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


@dataclass(frozen=True)
class WatchedMiddleware:
    run: LiveRun
    middleware: Any
    name: str
    is_check: bool

    async def process(self, context: Any, call_next: CallNext) -> None:
        agent = current_agent()
        seen = {"given": _given(context)}
        from_below: list[Exception] = []
        results = [context.result]

        async def proceed() -> None:
            try:
                with acting_as(agent), _running_as(None):
                    await call_next()
            except Exception as error:
                from_below.append(error)
                raise
            results.append(context.result)
            seen["result"] = _plain(context.result)

        async def judge() -> str | None:
            try:
                with _running_as(self):
                    await self.middleware.process(context, proceed)
            except Exception as error:
                if error in from_below:
                    raise _FromBelow from error
                if isinstance(error, MiddlewareTermination) and not self.is_check:
                    self.run.signal(TERMINATED, self.name, str(error))
                raise
            said = _plain(context.result)
            is_kept = context.result is results[-1] or said == seen.get("result")
            return None if is_kept or said is None else as_text(said)

        try:
            await (self._check(seen).acall(judge) if self.is_check else judge())
        except _FromBelow as carrier:
            passing: Any = carrier.__cause__
        else:
            return
        raise passing

    def _check(self, seen: object) -> InterceptedCheck:
        return InterceptedCheck(
            self.run,
            self.name,
            seen,
            rejection=_fail,
            objection=lambda replacement: replacement,
            rejects_by=(MiddlewareFailure, MiddlewareTermination),
            act="block",
        )


@contextmanager
def _running_as(middleware: WatchedMiddleware | None) -> Iterator[None]:
    token = _running.set(middleware)
    try:
        yield
    finally:
        _running.reset(token)


def _given(context: Any) -> Any:
    return context.arguments if hasattr(context, "arguments") else words_in(list(context.messages))


def _plain(result: Any) -> Any:
    if isinstance(result, ResponseStream):
        return None
    return list(map(words_in, result)) if isinstance(result, list) else words_in(result)


def _fail(reason: str) -> NoReturn:
    raise MiddlewareFailure(reason)


def _failing(run: LiveRun, original: Original, failure: Any, *args: Any, **kwargs: Any) -> None:
    """Credit a failure that no known check raises: a helper's, a tool's, or a stream hook's."""
    original(failure, *args, **kwargs)
    frame = sys._getframe(1)
    while frame.f_back and _is_on_the_way(frame):
        frame = frame.f_back
    middleware = _running.get()
    if middleware and not middleware.is_check:
        run.signal(f"{ANNOUNCED}block", middleware.name, str(failure))
    elif not middleware and not str(frame.f_globals.get("__name__")).startswith("sabot."):
        run.signal(f"{ANNOUNCED}block", _maker(run, frame.f_code), str(failure))


def _maker(run: LiveRun, code: CodeType) -> str:
    """Name the check in which a function is defined, or else the function."""
    names = code.co_qualname.split(".")
    return next((name for name in reversed(names) if _is_known(run, name)), names[-1])


def _is_known(run: LiveRun, name: str) -> bool:
    return any(event.agent == name and event.name.startswith(ANNOUNCED) for event in run.events)


def _is_on_the_way(frame: Any) -> bool:
    """Whether it belongs to this patch, or to a subclass of the exception."""
    patching = ("sabot.runtime.blame", "sabot.runtime.seams")
    return frame.f_code.co_name == "__init__" or frame.f_globals.get("__name__") in patching
