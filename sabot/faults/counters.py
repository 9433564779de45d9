"""Loop counters in a graph's state. They are no part of the work, and any retry changes them."""

import re
from collections.abc import Iterable
from typing import Any

from sabot.trace import Event, StepEnd, StepStart

_NAME = re.compile(r"(?i)round|attempt|iter|retr[iy]|tries|revision|step|loop|turn|^count(?:er)?$")


def counters_in(events: Iterable[Event]) -> set[str]:
    """Return the keys that are named like a counter, and that a step raised by one."""
    given: dict[str, Any] = {}
    found = set()
    for event in events:
        if isinstance(event, StepStart):
            given[event.agent] = event.input
        before = given.get(event.agent)
        after = event.output if isinstance(event, StepEnd) else None
        if isinstance(before, dict) and isinstance(after, dict):
            found |= {
                key
                for key, value in after.items()
                if type(value) is int and _NAME.search(key) and before.get(key, 0) == value - 1
            }
    return found


def without_counters(value: Any, counters: set[str]) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: part for key, part in value.items() if key not in counters}
