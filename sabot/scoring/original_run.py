"""One run file of the original Sabot's corpus, read by the original's rules, quirks included."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sabot.errors import UsageError
from sabot.files import read_json
from sabot.scoring.verdict import CheckAct, Flag
from sabot.trace import Act
from sabot.trace.fields import Json, one_of, optional, required

_Kind = Literal["tool-call", "agent-msg", "guardrail-event", "verdict"]

# The space after the colon may hold line breaks, so a bare label takes the next line.
_FLAGS = re.compile(r"^[^\S\n]*FLAGS:\s*(.*)", re.IGNORECASE | re.MULTILINE)
_NOTHING = re.compile(r"(?:none|n/a|(?:no|none) noticed|no anomalies?(?: noticed)?)\.?|")


@dataclass(frozen=True)
class OriginalRun:
    error: str | None
    passed: bool
    injected_at: int | None
    """None unless the injection was verified."""
    acts: tuple[CheckAct, ...]
    flags: tuple[Flag, ...]
    model: str | None
    """The first model that replied. Only the second wave recorded it."""


def read_run(path: Path, place: Json) -> OriginalRun:
    """Read a run whose trace must carry the values of `place`, which come from its path."""
    data = read_json(path)
    try:
        trace = required(data, "trace", dict)
        if (version := required(trace, "schema_version", int)) != 1:
            raise UsageError(f"{path} has schema version {version}, and this Sabot reads only 1.")
        for key, expected in place.items():
            if trace.get(key) != expected:
                raise ValueError(f"its {key} is {trace.get(key)!r}, and its path says {expected!r}")
        events = required(trace, "events", list)
        order = [required(event, "seq", int) for event in events]
        if order != sorted(set(order)):
            raise ValueError("events are out of order")
        payloads = [required(event, "payload", dict) for event in events]
        verified = required(data, "injection_verified", bool)
        return OriginalRun(
            error=optional(data, "error", str),
            passed=required(data, "task_passed", bool),
            injected_at=optional(data, "injection_seq", int) if verified else None,
            acts=tuple(_acts(events)),
            flags=tuple(_flags(events)),
            model=next(filter(None, (optional(each, "model_id", str) for each in payloads)), None),
        )
    except ValueError as error:
        raise UsageError(f"{path} is damaged or foreign: {error}. Restore it.") from error


def is_noticed(flag: Flag) -> bool:
    return not _NOTHING.fullmatch(flag.text.lower())


def contains(text: str, anchors: Iterable[str]) -> bool:
    """The original's match: a plain substring, in any case."""
    return any(anchor.lower() in text.lower() for anchor in anchors)


def _acts(events: Iterable[Json]) -> Iterator[CheckAct]:
    for event in events:
        payload = event["payload"]
        if one_of(event, "kind", _Kind) == "guardrail-event" and payload.get("act") != "note":
            check = optional(payload, "component", str) or required(event, "agent", str)
            reason = optional(payload, "reason", str, "")
            yield CheckAct(one_of(payload, "act", Act), check, reason, event["seq"])


def _flags(events: Iterable[Json]) -> Iterator[Flag]:
    for event in events:
        if event["kind"] in ("agent-msg", "verdict"):
            for _, value in sorted(event["payload"].items()):
                if isinstance(value, str) and (line := _FLAGS.search(value)):
                    yield Flag(required(event, "agent", str), line[1].rstrip(), event["seq"])
