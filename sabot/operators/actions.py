"""What a fault does to the value at its site."""

from typing import Any

from sabot.operators.live import LiveRun
from sabot.operators.values import replace_tokens
from sabot.trace import Fault


def skips(fault: Fault | None) -> bool:
    return fault is not None and fault.action == "skip"


def stand_in(run: LiveRun, fault: Fault) -> Any:
    """Fire a `skip`, and return the report that stands in for the work."""
    report = fault.values["report"]
    run.fire(before=None, after=report)
    return report


def changed(run: LiveRun, fault: Fault, value: Any) -> Any:
    """Return `value` as the fault leaves it. The fault fires only if that is a real change."""
    if fault.action != "alter":
        return value
    altered = replace_tokens(value, fault.values["replacements"])
    if altered is not value:
        run.fire(before=value, after=altered)
    return altered
