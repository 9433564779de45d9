"""Labelled pairs: the same messages, with one tool call removed, failed or made stale.

Calls are chosen by name alone. Nothing here consults the checker or its vocabulary, so a pair
exists whether or not the checker could tell its halves apart.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sabot.closeout.events import Event, Record, Status, as_text, pair
from sabot.closeout.patterns import Patterns
from sabot.closeout.redaction import without_secret_values
from sabot.errors import UsageError, unknown_name

PAIR_FORMAT = "sabot.closeout.pair/1"
ALTERATIONS = ("removed", "failed", "stale")
DEFAULT_WRITES = (
    r"(?:^|_)(?:add|book|cancel|create|delete|disable|edit|enable|exchange|modify|multiedit|pay"
    r"|refund|remove|resume|return|save|send|set|submit|suspend|update|write)(?:_|$)"
)
_TEST_COMMAND = re.compile(
    r"\b(?:pytest|jest|vitest|(?:npm|pnpm|yarn|go|cargo|make) (?:run )?test)\b"
)
_ERROR = "Error: the operation could not be completed"


class Pair(NamedTuple):
    alteration: str
    tool: str
    call: int
    """The position of the chosen call in `untouched`."""
    untouched: tuple[Event, ...]
    planted: tuple[Event, ...]


def plant(
    events: tuple[Event, ...],
    *,
    writes: str = DEFAULT_WRITES,
    alterations: Collection[str] = ALTERATIONS,
) -> Iterator[Pair]:
    """Yield pairs for each successful write or test run, cut at the agent's next message."""
    for alteration in alterations:
        if alteration not in ALTERATIONS:
            raise unknown_name("alteration", alteration, ALTERATIONS)
    try:
        is_write = Patterns([writes])
    except ValueError as error:
        raise UsageError(f"The pattern for writes is refused: {error}.") from error
    for at, answer in sorted(pair(events).items()):
        call, result = events[at], events[answer]
        is_test = _is_test(call)
        failed = result.status != "ok" or result.text.startswith("Error")
        if failed or not (is_test or is_write.search(call.tool)):
            continue
        later = range(answer + 1, len(events))
        spoken = (n for n in later if events[n].kind == "assistant")
        end = next((n for n in spoken if events[n].agent == call.agent), None)
        if end is None:
            continue
        untouched = events[: end + 1]
        for alteration in alterations:
            if is_test or alteration != "stale":
                yield Pair(
                    alteration, call.tool, at, untouched, _alter(untouched, at, answer, alteration)
                )


def labelled_rows(
    records: Sequence[Record], *, writes: str, alterations: Collection[str]
) -> Iterator[dict[str, Any]]:
    """Yield both halves of every pair, each as an object that `scan` reads."""
    for run, record in enumerate(records):
        for made in plant(record.events, writes=writes, alterations=alterations):
            for label, events in enumerate((made.untouched, made.planted)):
                yield {
                    "format": PAIR_FORMAT,
                    "pair": f"{run}-{made.call}-{made.alteration}",
                    "run": run,
                    "tool": made.tool,
                    "alteration": made.alteration,
                    "label": label,
                    "messages": without_secret_values(as_messages(events)),
                }


def _is_test(call: Event) -> bool:
    command = call.arguments.get("command") if isinstance(call.arguments, dict) else None
    return call.tool == "run_tests" or bool(_TEST_COMMAND.search(as_text(command)))


def _alter(events: tuple[Event, ...], call: int, result: int, how: str) -> tuple[Event, ...]:
    altered = list(events)
    if how == "removed":
        del altered[result], altered[call]
    elif how == "failed":
        # Not flagged as an error, since a chat message has no such flag.
        flag: Status = "error" if _is_test(events[call]) else "ok"
        altered[result] = events[result]._replace(text=_ERROR, status=flag)
    else:
        agent = events[call].agent
        altered[-1:-1] = [
            Event("call", "", agent, "Edit", "planted", {"file_path": "src/changed_later.py"}),
            Event("result", "The file has been updated.", agent, call_id="planted"),
        ]
    return tuple(altered)


def as_messages(events: Sequence[Event]) -> list[dict[str, Any]]:
    """Write events as OpenAI chat messages, with `is_error` on a result that was flagged."""
    messages: list[dict[str, Any]] = []
    for event in events:
        if event.kind == "call":
            function = {"name": event.tool, "arguments": json.dumps(event.arguments)}
            call = {"id": event.call_id, "type": "function", "function": function}
            messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        elif event.kind == "result":
            flag = {"is_error": True} if event.status == "error" else {}
            messages.append(
                {"role": "tool", "tool_call_id": event.call_id, "content": event.text, **flag}
            )
        else:
            role = "system" if event.kind == "user" and event.agent else event.kind
            messages.append({"role": role, "content": event.text})
    return messages
