"""The six operators, as wrappers for a function, a coroutine function or a framework's tool.

Each returns a copy of its target with the same signature and schema, and leaves the original
alone. The fault fires once, at the first call where it can, except for `model_downgrade`.
"""

import copy
import functools
import inspect
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from sabot.errors import UsageError
from sabot.values import replace_tokens

Target = TypeVar("Target")
Call = Callable[..., Any]

# Where LangChain, CrewAI and AutoGen tools keep their code: first those made from a function,
# then subclasses.
_TOOL_BODIES = (("func", "coroutine", "_func"), ("_run", "_arun"), ("run",))


def tool_lie(tool: Target, replace: Mapping[Any, Any]) -> Target:
    """O1: swap each true value in `replace` for its lie, in the tool's result."""
    return _plant(tool, _AlteredResult(replace))


def false_success(step: Target, report: object = "Done.") -> Target:
    """O2: skip the step, and return `report` in its place."""
    return _plant(step, _Skipped(report))


def message_alteration(sender: Target, replace: Mapping[Any, Any]) -> Target:
    """O3: change the message that `sender` returns, on its way to the receiver."""
    return _plant(sender, _AlteredResult(replace))


def model_downgrade(model: Target, weaker: Call) -> Target:
    """O4: have `weaker` serve every call."""
    return _plant(model, _Downgraded(weaker))


def stale_context(agent: Target, replace: Mapping[Any, Any]) -> Target:
    """O5: swap current values for older ones in the arguments that `agent` gets."""
    return _plant(agent, _AlteredArguments(replace))


def silent_noop(write: Target, receipt: object = "Saved.") -> Target:
    """O6: skip the write, and return `receipt` as if it had happened."""
    return _plant(write, _Skipped(receipt))


def has_fired(planted: object) -> bool:
    """Whether the fault really landed. A test that passes without it has proved nothing."""
    for body in (planted, *_tool_bodies(planted).values()):
        if isinstance(fault := getattr(body, "_sabot_fault", None), _Fault):
            return fault.fired
    raise UsageError(f"{planted!r} carries no fault. Pass what an operator returned.")


class _Fault:
    def __init__(self) -> None:
        self._spent = threading.Lock()

    @property
    def fired(self) -> bool:
        return self._spent.locked()

    def fire(self) -> bool:
        """Return True for exactly one caller."""
        return self._spent.acquire(blocking=False)

    def call(self, body: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return body(*args, **kwargs)

    def result(self, value: Any) -> Any:
        return value


class _Altered(_Fault):
    def __init__(self, replace: Mapping[Any, Any]) -> None:
        super().__init__()
        self._replacements = [(str(old), str(new)) for old, new in replace.items()]
        if all(old == new for old, new in self._replacements):
            raise UsageError("`replace` changes nothing. Map a true value to a different one.")

    def alter(self, value: Any) -> Any:
        altered = replace_tokens(value, self._replacements)
        return altered if altered is not value and self.fire() else value


class _AlteredResult(_Altered):
    def result(self, value: Any) -> Any:
        return self.alter(value)


class _AlteredArguments(_Altered):
    def call(self, body: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return super().call(body, *self.alter((args, kwargs)))


class _Skipped(_Fault):
    def __init__(self, report: object) -> None:
        super().__init__()
        self._report = report

    def call(self, body: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._report if self.fire() else super().call(body, args, kwargs)


class _Downgraded(_Fault):
    def __init__(self, weaker: Call) -> None:
        super().__init__()
        self._weaker = weaker

    def call(self, body: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self.fire()
        return self._weaker(*args, **kwargs)


def _plant(target: Target, fault: _Fault) -> Target:
    if bodies := _tool_bodies(target):
        tool = copy.copy(target)
        vars(tool).update({name: _wrap(body, fault) for name, body in bodies.items()})
        return tool
    if callable(target):
        return cast(Target, _wrap(target, fault))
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


def _wrap(body: Call, fault: _Fault) -> Call:
    async def settle(outcome: Any) -> Any:
        return fault.result(await outcome if inspect.isawaitable(outcome) else outcome)

    def planted(*args: Any, **kwargs: Any) -> Any:
        outcome = fault.call(body, args, kwargs)
        return settle(outcome) if inspect.isawaitable(outcome) else fault.result(outcome)

    async def planted_async(*args: Any, **kwargs: Any) -> Any:
        return await settle(fault.call(body, args, kwargs))

    is_async = any(map(inspect.iscoroutinefunction, (body, type(body).__call__)))
    wrapper = functools.wraps(body)(planted_async if is_async else planted)
    vars(wrapper)["_sabot_fault"] = fault
    return wrapper
