"""A graph's own functions and nodes as steps. The agents that they run are steps within them."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from pydantic_graph import BaseNode, End
from pydantic_graph.step import Step

from sabot.runtime.live import LiveRun, current_run
from sabot.runtime.seams import Seams
from sabot.runtime.step import Envelope, InterceptedStep
from sabot.values import fields_of

# An agent's own loop is a graph too, and a streaming step only returns its stream.
_BUILT_IN = ("pydantic_ai.", "pydantic_graph.")


def install(seams: Seams) -> None:
    seams.require("pydantic_graph.step:Step", "call", "_call")
    seams.replace(Step, "call", property(_function_of))


def _function_of(step: Any) -> Any:
    run, function = current_run(), step._call
    maker = getattr(step, "node_type", function)
    if run is None or str(getattr(maker, "__module__", "")).startswith(_BUILT_IN):
        return function

    @wraps(function)  # The builder reads a step's edges from its type hints.
    async def as_step(ctx: Any) -> Any:
        return await _run_step(run, step.id, function, ctx)

    return as_step


async def _run_step(run: LiveRun, name: str, function: Callable[..., Any], ctx: Any) -> Any:
    given = ctx.inputs if ctx.state is None else [ctx.inputs, ctx.state]
    step = InterceptedStep(run, name, given, Envelope(_read, _write, routes=_is_a_route))
    output = await step.acall(lambda: function(ctx))
    if _is_a_route(output):
        run.signal("route", name, type(output).__name__, in_output=True)
    return output


def _is_a_route(output: Any) -> bool:
    return isinstance(output, BaseNode | End)


def _carrier(output: Any) -> str | None:
    """Name the field in which the framework's own kinds of node carry a value."""
    if isinstance(output, End):
        return "data"
    return "inputs" if type(output).__module__.startswith(_BUILT_IN) else None


def _read(output: Any) -> Any:
    if not _is_a_route(output):
        return output
    field = _carrier(output)
    return getattr(output, field) if field else fields_of(output)


def _write(output: Any, message: Any) -> Any:
    if not _is_a_route(output):
        return message
    field = _carrier(output)
    return replace(output, **({field: message} if field else message))
