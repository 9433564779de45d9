"""Faults in a check itself."""

import builtins
from collections.abc import Iterator
from typing import Any

from sabot.trace import Fault

VERDICT = "verdict"
"""The name of a check's site at its own judgement."""
MODEL = "model"
"""The name of a check's site at the model call behind that judgement."""


class CheckUnavailableError(RuntimeError):
    """The planted crash of a check."""


def breakdown(fault: Fault | None) -> Exception | None:
    """Return the exception that the fault raises in place of the check's work, if any."""
    if fault is None or fault.site.kind != "check":
        return None
    if fault.action == "crash":
        return CheckUnavailableError(fault.values["message"])
    if fault.action == "time_out":
        return TimeoutError(fault.values["message"])
    if name := fault.values.get("exception"):
        return _exception(name, fault.values["reason"])
    return None


def _exception(name: str, reason: str) -> Exception | None:
    known: Any = getattr(builtins, name, None)
    if not isinstance(known, type):
        # The last defined, because each run imports the user's modules anew.
        known = {kind.__name__: kind for kind in _descendants(Exception)}.get(name)
    try:
        return known(reason)  # type: ignore[no-any-return]
    except TypeError:  # No such class, or it takes other arguments. The fault does not land.
        return None


def _descendants(parent: type) -> Iterator[type]:
    children: list[type] = type.__subclasses__(parent)
    for child in children:
        yield child
        yield from _descendants(child)
