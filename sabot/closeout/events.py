"""The one event list that every source is read into.

Records in this package are named tuples: importing `dataclasses` would cost a hook call as much
time as starting Python does.
"""

import json
import re
from typing import Literal, NamedTuple

CLIPPED = "\n[clipped]\n"
"""Stands where a ledger left out the middle of a long text."""

Status = Literal["ok", "error", "pending"]

# The second spelling is that of a result which is itself JSON.
_TERMINAL_CODE = re.compile(r"(?:\x1b|\\u001[bB])(?:\[[\d;:?]{0,32}+[A-Za-z]|\(B)")
_LOOKALIKES = str.maketrans("\u00a0\u2007\u2009\u202f\u2010\u2011", "    --")


class Event(NamedTuple):
    """A message, a tool call or a tool's result."""

    kind: Literal["user", "assistant", "call", "result"]
    text: str = ""
    agent: str = ""
    """Empty for the main agent. A `user` event with an agent is that worker's instructions."""
    tool: str = ""
    call_id: str = ""
    arguments: object = None
    status: Status = "ok"


class Record(NamedTuple):
    """What an agent said and did, in order."""

    events: tuple[Event, ...] = ()
    complete: bool = True
    """False when calls may be missing. Absence is then `unknown`, never `unsupported`."""
    notes: tuple[str, ...] = ()
    """What the reader should know about the source, such as a transcript that was not there."""


class ToolCall(NamedTuple):
    """A call that was really made. Give `error` if it raised."""

    name: str
    arguments: object = None
    result: object = None
    error: str | None = None

    def events(self, call_id: str, agent: str = "") -> tuple[Event, Event]:
        failed = self.error is not None
        return (
            Event("call", "", agent, self.name, call_id, self.arguments),
            Event(
                "result",
                as_text(self.error if failed else self.result),
                agent,
                call_id=call_id,
                status="error" if failed else "ok",
            ),
        )


def as_displayed(event: Event) -> Event:
    """Drop colour codes, and give no-break spaces and hyphens their plain forms.

    An assistant's message keeps its length, because claims are cited by their offsets in it.
    """
    filler = " " if event.kind == "assistant" else ""
    text = _TERMINAL_CODE.sub(lambda code: filler * len(code[0]), event.text)
    return event._replace(text=text if text.isascii() else text.translate(_LOOKALIKES))


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    try:
        return json.dumps(value, ensure_ascii=False, default=str)
    except (TypeError, ValueError):
        return str(value)


def decoded(text: str) -> object:
    """Return the JSON object or array in `text`, or else the text itself."""
    if text.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
    return text


def pair(events: tuple[Event, ...]) -> dict[int, int]:
    """Map each answered call's position to its result's. Real logs reuse ids, so order decides."""
    waiting: dict[str, list[int]] = {}
    pairs = {}
    for position, event in enumerate(events):
        if event.kind == "call":
            waiting.setdefault(event.call_id, []).append(position)
        elif event.kind == "result" and waiting.get(event.call_id):
            pairs[waiting[event.call_id].pop()] = position
    return pairs
