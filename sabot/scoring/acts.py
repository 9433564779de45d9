"""Applying a mapping: from a trace's raw events to the acts of its checks."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from sabot.scoring.verdict import CheckAct
from sabot.trace import ActMapping, Event, Rule

PAUSE = "interrupt"
"""The signal that a pipeline has stopped to ask a person."""
REFUSED = "refused"
"""The signal that a pause was answered with a no."""
ANSWERS = {True: "approved", False: REFUSED, None: "answered"}
"""The signal for a yes, for a no, and for an answer that is neither."""


def matches(name: str, patterns: Iterable[str]) -> bool:
    # Equality comes first because a real name may hold pattern characters, such as brackets.
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def find_acts(events: Sequence[Event], mapping: ActMapping) -> list[CheckAct]:
    """Return every act in order. A retry has the `seq` of the rejection that caused it."""
    acts = []
    for event in events:
        for rule in mapping.rules:
            reason = _reason(rule, event)
            if reason is None:
                continue
            check = rule.check or event.agent
            acts.append(CheckAct(rule.act, check, reason, event.seq))
            if rule.act == "reject" and _retried(events, event, rule, mapping):
                acts.append(CheckAct("retry_with_reason", check, reason, event.seq))
            break
    return acts


def check_name(event: Event, mapping: ActMapping) -> str | None:
    """The check to which an event belongs, under the name that its acts would carry."""
    for rule in mapping.rules:
        if rule.check and _reason(rule, event) is not None:
            return rule.check
    return event.agent if matches(event.agent, mapping.checks) else None


def _applies(rule: Rule, event: Event) -> bool:
    return (
        rule.kind == event.kind
        and matches(event.agent, [rule.agent])
        and matches(event.name, [rule.name])
    )


def _reason(rule: Rule, event: Event) -> str | None:
    """The act's reason if the rule matches, which may be empty."""
    if not _applies(rule, event):
        return None
    text = event.text
    if rule.field:
        value = _follow(event.data, rule.field)
        if value is None:
            return None
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    found = re.search(rule.pattern or "", text)
    if found is None or (rule.unless and re.search(rule.unless, text)):
        return None
    return (found.groupdict().get("reason", text) or "").strip()


def _follow(value: Any, path: str) -> Any:
    """None if the path leads nowhere. A field that is null says nothing, like a missing one."""
    for key in path.split("."):
        try:
            if isinstance(value, str):
                value = json.loads(value)
            value = value[int(key) if isinstance(value, list) else key]
        except (LookupError, TypeError, ValueError, RecursionError):
            return None
    return value


def _retried(events: Sequence[Event], rejection: Event, rule: Rule, mapping: ActMapping) -> bool:
    """Whether finished work started again before the check's next judgement."""
    started = {event.agent for event in events[: rejection.seq] if event.kind == "step_start"}
    # A check with steps may emit several events in one. Any other emits one a judgement.
    next_judgement = "step_start" if rejection.agent in started else rejection.kind
    rejected_itself = rule.check in (None, rejection.agent)
    for event in events[rejection.seq :]:
        own = event.agent == rejection.agent
        if (
            event.kind == "step_start"
            and event.agent in started
            and matches(event.agent, [rule.retry_of])
            and not matches(event.agent, mapping.checks)
            and not (own and rejected_itself and rule.retry_of != event.agent)
        ):
            return True
        if own and event.kind == next_judgement:
            return False
    return False
