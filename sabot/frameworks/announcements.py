"""What checks announce on the `sabot.checks` logger, as signals. It needs no framework."""

import logging
from collections.abc import Callable, Iterable
from typing import get_args

from sabot.guards.announce import logger
from sabot.runtime.check import ANNOUNCED
from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams
from sabot.trace import Act, ActMapping, Event, Rule, SignalEvent, of_kind

_ACTS = get_args(Act)


def install(seams: Seams) -> None:
    """Listen in front of the logger's level and handlers, which stay as the user set them."""
    is_shown = logger.isEnabledFor

    def handle(
        run: LiveRun, original: Callable[[logging.LogRecord], None], record: logging.LogRecord
    ) -> None:
        _signal(run, record)
        if is_shown(record.levelno):
            original(record)

    seams.intercept_attribute(logger, "isEnabledFor", lambda _run, _original, _level: True)
    seams.intercept_attribute(logger, "handle", handle)


def announced_mapping(checks: Iterable[str] = ()) -> ActMapping:
    """Count each announced act as itself. Name the checks for `in_view` to read their input."""
    rules = tuple(Rule(act, name=f"{ANNOUNCED}{act}") for act in _ACTS)
    return ActMapping(rules, checks=tuple(checks))


def announced_checks(events: Iterable[Event]) -> tuple[str, ...]:
    """Name the checks that announced a judgement among these events."""
    signals = of_kind(SignalEvent, events)
    return tuple(dict.fromkeys(each.agent for each in signals if each.name.startswith(ANNOUNCED)))


def _signal(run: LiveRun, record: logging.LogRecord) -> None:
    fields = vars(record)
    check, act = fields.get("check"), fields.get("act")
    if check and (act is None or act in _ACTS):
        reason = str(fields.get("reason") or "")
        run.signal(f"{ANNOUNCED}{act or 'pass'}", str(check), reason, input=fields.get("seen"))
