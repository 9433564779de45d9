"""Plain functions as tools and steps, with no framework."""

import inspect
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from sabot.errors import UsageError
from sabot.frameworks.python.routes import follow_label
from sabot.runtime.live import LiveRun, current_agent, current_run
from sabot.runtime.seams import Hook, Seams
from sabot.runtime.step import InterceptedStep
from sabot.runtime.tool_call import InterceptedTool

# It must close over as many variables as the function whose code it replaces.
_DETOUR = """
def outer({variables}):
    {is_async}def detour(*args, _sabot_route, **kwargs):
        {closure}
        return {awaited}_sabot_route(*args, **kwargs)
    return detour
"""


def as_tool(seams: Seams, function: Any, name: str) -> None:
    def hook(run: LiveRun, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        call = InterceptedTool(run, name, _arguments(original, args, kwargs))
        method = call.acall if inspect.iscoroutinefunction(original) else call.call
        return method(lambda: original(*args, **kwargs))

    _reroute(seams, function, hook)


def as_step(seams: Seams, function: Any, name: str) -> None:
    def hook(run: LiveRun, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        # It may be the body of a node or a guardrail, which is a step already.
        if current_agent().rpartition("/")[2] == name:
            return original(*args, **kwargs)
        step = InterceptedStep(run, name, _arguments(original, args, kwargs))
        follow = partial(follow_label, run, name, original, len(run.events))

        async def awaited() -> Any:
            return follow(await original(*args, **kwargs))

        if inspect.iscoroutinefunction(original):
            return step.acall(awaited)
        return step.call(lambda: follow(original(*args, **kwargs)))

    _reroute(seams, function, hook)


def _reroute(seams: Seams, given: Any, hook: Hook) -> None:
    """Replace the function's code, since tables and other modules hold the function itself."""
    function = getattr(given, "__func__", given)
    if not isinstance(function, FunctionType):
        function = inspect.unwrap(function)
    streams = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    if streams or not isinstance(function, FunctionType):
        raise UsageError(
            f"{given!r} cannot be a tool, step or check. "
            "Name a function or method that is written in Python and returns its result."
        )
    if "_sabot_route" in (function.__kwdefaults__ or {}):
        return
    code = function.__code__
    original = FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )
    original.__kwdefaults__ = function.__kwdefaults__

    def route(*args: Any, **kwargs: Any) -> Any:
        run = current_run()
        return original(*args, **kwargs) if run is None else hook(run, original, *args, **kwargs)

    variables = ", ".join(f"v{index}" for index in range(len(code.co_freevars)))
    is_async = inspect.iscoroutinefunction(function)
    source = _DETOUR.format(
        variables=variables,
        closure=f"nonlocal {variables}" if variables else "pass",
        is_async="async " if is_async else "",
        awaited="await " if is_async else "",
    )
    exec(source, scope := dict[str, Any]())
    # `inspect.getsource` must still find it: a framework may ask for a guardrail's source.
    detour = scope["outer"](*code.co_freevars).__code__.replace(
        co_filename=code.co_filename, co_firstlineno=code.co_firstlineno
    )
    seams.replace(function, "__signature__", inspect.signature(function))
    for name, value in (
        ("__kwdefaults__", {"_sabot_route": route}),
        ("__code__", detour),
    ):
        seams.callback(setattr, function, name, getattr(function, name))
        setattr(function, name, value)


def _arguments(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    try:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
    except TypeError:  # The call itself is about to say so.
        return {"args": args, **kwargs}
    return {name: value for name, value in given.items() if name not in ("self", "cls")}
