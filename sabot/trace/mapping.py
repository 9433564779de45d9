"""Which recorded signal counts as which act. Scoring applies it; here it is only data."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass, fields
from typing import Literal

from sabot.trace.events import EventKind
from sabot.trace.fields import Json, one_of, optional, required, strings

Act = Literal["reject", "retry_with_reason", "block", "escalate"]


@dataclass(frozen=True)
class Rule:
    """Counts matching events as `act`. `agent`, `name` and `retry_of` are shell-style patterns."""

    act: Act
    kind: EventKind = "signal"
    agent: str = "*"
    name: str = "*"
    field: str | None = None
    """A dotted path into the event's data, such as `output.approved`, read in place of its text."""
    pattern: str | None = None
    """Must be found in the text. Its group `reason`, or else the whole text, is the reason."""
    unless: str | None = None
    """Must not be found in the text."""
    check: str | None = None
    """The check that gets the credit, when that is not the event's agent."""
    retry_of: str = "*"
    """A `reject` becomes a `retry_with_reason` too when this agent's step then starts again."""

    @classmethod
    def from_json(cls, data: Json) -> Rule:
        one_of(data, "act", Act)
        if "kind" in data:
            one_of(data, "kind", EventKind)
        unknown = sorted(set(data) - {field.name for field in fields(cls)})
        if unknown:
            raise ValueError(f"a rule has the unknown key {unknown[0]!r}")
        rule = cls(**{key: data[key] for key in data if optional(data, key, str) is not None})
        for pattern in filter(None, (rule.pattern, rule.unless)):
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression ({error})") from error
        return rule


@dataclass(frozen=True)
class ActMapping:
    rules: tuple[Rule, ...] = ()
    """The first rule that matches an event decides its act."""
    checks: tuple[str, ...] = ()
    """Patterns for the agents that are checks, whether or not they ever act."""
    flags_from: tuple[str, ...] = ()
    """Patterns for the agents whose FLAGS lines count."""

    def __add__(self, other: ActMapping) -> ActMapping:
        return ActMapping(
            self.rules + other.rules, self.checks + other.checks, self.flags_from + other.flags_from
        )

    def to_json(self) -> Json:
        return {
            "rules": [asdict(rule) for rule in self.rules],
            "checks": list(self.checks),
            "flags_from": list(self.flags_from),
        }

    @classmethod
    def from_json(cls, data: Json) -> ActMapping:
        return cls(
            tuple(Rule.from_json(rule) for rule in required(data, "rules", list)),
            strings(data, "checks"),
            strings(data, "flags_from"),
        )
