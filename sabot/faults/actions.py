"""What a fault does to the value at its site."""

import copy
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from sabot.faults.edits import edited, emptied, keeps_schema, truncated
from sabot.runtime.live import LiveRun
from sabot.trace import Fault
from sabot.trace.fields import Json
from sabot.values import describe_error, replace_tokens, to_plain


def skips(fault: Fault | None) -> bool:
    """Whether a report stands in for the work: any step's or tool's, or a check's model call."""
    if fault is None:
        return False
    return fault.action in ("skip", "replace") or (
        fault.site.kind == "check" and "report" in fault.values and fault.site.name == "model"
    )


def stand_in(run: LiveRun, fault: Fault) -> Any:
    """Fire a fault that skips, and return the report that stands in for the work."""
    report = fault.values["report"]
    run.fire(before=None, after=report)
    return report


def changed(run: LiveRun, fault: Fault, value: Any) -> Any:
    """Return `value` as the fault leaves it. The fault fires only if that is a real change."""
    change = _CHANGES.get(fault.action)
    try:
        altered = change(value, fault.values) if change else value
    except Exception as error:
        if fault.action != "call":
            raise
        # The pipeline would take it for its own tool's failure, and be scored on that.
        run.outage = f"The operator {fault.values['function']} raised {describe_error(error)}"
        return value
    if altered is value or (fault.values.get("derived") and not keeps_schema(value, altered)):
        return value
    run.fire(before=value, after=altered)
    return altered


def called(value: Any, values: Json) -> Any:
    """Apply a user's function to a copy of `value`. Returning None leaves the value alone."""
    result = resolve_name(values["function"])(copy.deepcopy(value))
    return value if result is None or to_plain(result) == to_plain(value) else result


def _altered(value: Any, values: Json) -> Any:
    return edited(replace_tokens(value, values.get("replacements", ())), values.get("edits", ()))


_CHANGES: dict[str, Callable[[Any, Json], Any]] = {
    "alter": _altered,
    "garble": _altered,
    "reject": _altered,
    "empty": lambda value, _: emptied(value),
    "truncate": lambda value, _: truncated(value),
    "call": called,
}
