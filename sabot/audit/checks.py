"""The user's checks: their names, and the mapping by which their acts are read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sabot.faults.rejections import Rejection, rules_of
from sabot.frameworks.announcements import announced_checks, announced_mapping
from sabot.frameworks.registry import check_signals, framework_named
from sabot.runtime.pause import PAUSE_MAPPING
from sabot.scoring.acts import PAUSE, matches
from sabot.trace import ActMapping, Event


def bare(name: str) -> str:
    """The name under which a step or tool appears in a trace: `review` for `app:review`."""
    return name.rpartition(":")[2].rpartition(".")[2] if is_reference(name) else name


def is_reference(name: str) -> bool:
    return re.fullmatch(r"[\w./\\-]+:[\w.]+", name) is not None


def patterns(checks: Iterable[str]) -> tuple[str, ...]:
    """A check may be a node of a subgraph, which has its parents' names before its own."""
    return tuple(pattern for name in checks for pattern in (bare(name), f"*/{bare(name)}"))


def native_checks(events: Sequence[Event]) -> tuple[str, ...]:
    """Name the checks that showed themselves without being named."""
    signals = [event for event in events if event.kind == "signal"]
    by_checks = (PAUSE, *check_signals())
    found = [event.agent for event in signals if matches(event.name, by_checks)]
    return tuple(dict.fromkeys([*found, *announced_checks(events)]))


def mapping_for(
    checks: Mapping[str, Rejection], frameworks: Iterable[str] = (), native: Iterable[str] = ()
) -> ActMapping:
    rules = [
        replace(rule, agent=pattern)
        for name, rejection in checks.items()
        for rule in rules_of(rejection)
        for pattern in patterns([name])
    ]
    named = ActMapping(
        tuple(rules),
        patterns(checks),
        patterns(checks),
    )
    natives = (framework_named(framework).mapping for framework in frameworks)
    return sum(natives, named) + PAUSE_MAPPING + announced_mapping(native)
