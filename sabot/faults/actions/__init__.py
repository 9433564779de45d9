"""One class for each action, found by the name under which a fault stores it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from sabot.errors import UsageError, unknown_name
from sabot.faults.action import Action
from sabot.faults.actions import checks, models, results, routes, state, values, work
from sabot.trace import Fault, SiteKind

ACTIONS: dict[str, type[Action]] = {
    action.name: action
    for module in (values, results, work, models, checks, routes, state)
    for action in module.ACTIONS
}


def make_action(name: str, site: SiteKind, given: Mapping[str, Any]) -> Action:
    """Raises UsageError if there is no such action at this kind of site, or a value is wrong."""
    suited = [known for known, action in ACTIONS.items() if site in action.sites]
    if name not in suited:
        raise unknown_name(f"action at a {site} site:", name, suited)
    try:
        return ACTIONS[name].model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        key, cause = first["loc"][0], first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            raise UsageError(f"the action {name} needs `{key}` in [defaults].") from None
        raise UsageError(f"the action {name} has a wrong `{key}`: {cause}.") from None


def action_of(fault: Fault) -> Action:
    return make_action(fault.action, fault.site.kind, fault.values)


def lasting(fault: Fault) -> Fault:
    """Return the same fault, made to land again on every retry of its site."""
    return replace(fault, values={**fault.values, "lasting": True})
