"""One choice of where the work goes next: a branch, or a speaker."""

from collections.abc import Mapping
from types import CodeType
from typing import Any

from sabot.runtime.live import LiveRun, current_agent


def routed(
    run: LiveRun,
    agent: str,
    label: str,
    options: Mapping[str, str],
    *,
    can_force: bool = True,
    shows_label: bool = False,
    **data: Any,
) -> str:
    """Report that `agent` chose `label`, and return the label to follow.

    `options` gives the step that each label leads to. If the adapter cannot follow another label,
    it passes `can_force=False`, and a fault goes only into the model's reply that made the choice.
    The signal's text is the step, or with `shows_label` the label.
    """
    is_site = run.policy.tests_routes and label in options and len(set(options.values())) > 1
    sites = (run.visit("route", agent, "route"),) if is_site else ()
    if planter := run.planter_at(*sites):
        label = planter.after(label)
    step = label if shows_label else options.get(label, label)
    data |= {"labels": label} if step != label else {}
    data |= {"chosen": label, "options": options, "can_force": can_force} if is_site else {}
    run.record("signal", agent, "route", sites, text=step, **data)
    return label


def passed_control(run: LiveRun, tool: str, arguments: object) -> None:
    """Report a call that only hands off or ends a step. It does no work, so it is no tool site."""
    data = {"arguments": arguments, "executions": 1, "result": None, "routes_only": True}
    run.record("tool", current_agent(), tool, **data)


def texts_in(function: Any) -> list[str]:
    """List the strings in a router's own code, among which are the labels that it may return."""
    constants = _spread(getattr(function, "__code__", None))
    return [constant for constant in constants if isinstance(constant, str)]


def _spread(constant: Any) -> list[Any]:
    if isinstance(constant, CodeType):  # A comprehension or a lambda has code of its own.
        return [part for each in constant.co_consts for part in _spread(each)]
    return sorted(constant, key=str) if isinstance(constant, tuple | frozenset) else [constant]
