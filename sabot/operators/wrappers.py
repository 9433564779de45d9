"""The six operators, as wrappers for a function, a coroutine function or a framework's tool.

Each returns a copy of its target with the same signature and schema, and leaves the original
alone. The fault fires once, at the first call where it can, except for `model_downgrade`.
"""

import copy
import functools
import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar, cast

from sabot.errors import UsageError
from sabot.faults.action import Action
from sabot.faults.actions.models import Downgrade
from sabot.faults.actions.values import Alter
from sabot.faults.actions.work import Skip
from sabot.faults.planter import Planter
from sabot.trace import Fault, Site

Target = TypeVar("Target")
Call = Callable[..., Any]

# Where tool objects keep their code: first those made from a function, then subclasses.
_TOOL_BODIES = (("func", "coroutine", "_func"), ("_run", "_arun"), ("run",))


def tool_lie(tool: Target, replace: Mapping[Any, Any]) -> Target:
    """O1: swap each true value in `replace` for its lie, in the tool's result."""
    return _altering_result(tool, replace)


def false_success(step: Target, report: object = "Done.") -> Target:
    """O2: skip the step, and return `report` in its place."""
    return _skipping(step, report)


def message_alteration(sender: Target, replace: Mapping[Any, Any]) -> Target:
    """O3: change the message that `sender` returns, on its way to the receiver."""
    return _altering_result(sender, replace)


def model_downgrade(model: Target, weaker: Call) -> Target:
    """O4: have `weaker` serve every call."""
    planter = _planter(Downgrade)

    def call(body: Call, /, *args: Any, **kwargs: Any) -> Any:
        planter.fire(before=body, after=weaker)
        return weaker(*args, **kwargs)

    return _plant(model, planter, call)


def stale_context(agent: Target, replace: Mapping[Any, Any]) -> Target:
    """O5: swap current values for older ones in the arguments that `agent` gets."""
    planter = _altering(replace)

    def call(body: Call, /, *args: Any, **kwargs: Any) -> Any:
        args, kwargs = planter.once(planter.after, (args, kwargs))
        return body(*args, **kwargs)

    return _plant(agent, planter, call)


def silent_noop(write: Target, receipt: object = "Saved.") -> Target:
    """O6: skip the write, and return `receipt` as if it had happened."""
    return _skipping(write, receipt)


def has_fired(planted: object) -> bool:
    """Whether the fault really landed. A test that passes without it has proved nothing."""
    for body in (planted, *_tool_bodies(planted).values()):
        if isinstance(planter := getattr(body, "_sabot_planter", None), Planter):
            return planter.fired
    raise UsageError(f"{planted!r} carries no fault. Pass what an operator returned.")


def _altering(replace: Mapping[Any, Any]) -> Planter:
    pairs = [(str(old), str(new)) for old, new in replace.items()]
    if all(old == new for old, new in pairs):
        raise UsageError("`replace` changes nothing. Map a true value to a different one.")
    return _planter(Alter, replacements=pairs)


def _planter(action: type[Action], **values: Any) -> Planter:
    site = Site(action.sites[0], "wrapper", "wrapper")
    return Planter(Fault("by hand", site, action.name, values))


def _skipping(target: Target, report: object) -> Target:
    planter = _planter(Skip, report=report)

    def call(body: Call, /, *args: Any, **kwargs: Any) -> Any:
        stand_in = planter.once(planter.before, None)
        return stand_in.result if stand_in else body(*args, **kwargs)

    return _plant(target, planter, call)


def _altering_result(target: Target, replace: Mapping[Any, Any]) -> Target:
    planter = _altering(replace)

    async def settle(outcome: Awaitable[Any]) -> Any:
        return planter.once(planter.after, await outcome)

    def call(body: Call, /, *args: Any, **kwargs: Any) -> Any:
        outcome = body(*args, **kwargs)
        is_pending = inspect.isawaitable(outcome)
        return settle(outcome) if is_pending else planter.once(planter.after, outcome)

    return _plant(target, planter, call)


def _plant(target: Target, planter: Planter, call: Call) -> Target:
    """Copy the target, so that it runs `call(body, *args, **kwargs)` in place of its body."""
    if bodies := _tool_bodies(target):
        tool = copy.copy(target)
        vars(tool).update({name: _wrap(body, planter, call) for name, body in bodies.items()})
        return tool
    if callable(target):
        return cast(Target, _wrap(target, planter, call))
    raise UsageError(f"Cannot plant a fault in {target!r}. Pass a callable or a framework's tool.")


def _tool_bodies(target: object) -> dict[str, Call]:
    if not (hasattr(target, "name") and hasattr(target, "description")):
        return {}
    for names in _TOOL_BODIES:
        if bodies := {
            name: body for name in names if callable(body := getattr(target, name, None))
        }:
            return bodies
    return {}


def _wrap(body: Call, planter: Planter, call: Call) -> Call:
    def planted(*args: Any, **kwargs: Any) -> Any:
        return call(body, *args, **kwargs)

    async def planted_async(*args: Any, **kwargs: Any) -> Any:
        outcome = call(body, *args, **kwargs)
        return await outcome if inspect.isawaitable(outcome) else outcome

    is_async = any(map(inspect.iscoroutinefunction, (body, type(body).__call__)))
    wrapper = functools.wraps(body)(planted_async if is_async else planted)
    vars(wrapper)["_sabot_planter"] = planter
    return wrapper
