"""The decision on a Stop or SubagentStop event."""

from __future__ import annotations

from collections.abc import Collection

from sabot.closeout.checker import check_record
from sabot.closeout.decision import Decision
from sabot.closeout.events import Event, Record, ToolCall
from sabot.closeout.hooks.ledger import Entries
from sabot.closeout.hooks.protocol import HookEvent
from sabot.closeout.rules.ruleset import RuleSet
from sabot.closeout.sources.text import read_text
from sabot.closeout.sources.transcript import parse_lines, transcript_events
from sabot.errors import UsageError


def check_event(
    event: HookEvent,
    rules: RuleSet,
    categories: Collection[str],
    ledger: Entries | None = None,
    *,
    retries: int = 0,
) -> Decision:
    """Check the closing message. A retry is let through once `retries` more blocks are spent."""
    rules.select(categories)
    if not event.is_stop:
        return Decision("pass", "irrelevant_event", rules.hash)
    if event.is_retry and not (ledger and 0 < ledger.blocks <= retries):
        return Decision("pass", "loop_guard_release", rules.hash)
    return check_record(_record(event, ledger), categories=categories, rules=rules)


def _record(event: HookEvent, ledger: Entries | None) -> Record:
    """The transcript may lack the latest calls and a late ledger the first: together they do not."""
    message = event.fields.get("last_assistant_message")
    events, notes = ([], []) if ledger and ledger.from_start and message else _transcript(event)
    if message is None:
        message = next((e.text for e in reversed(events) if e.kind == "assistant"), None)
    if message is None:
        raise UsageError(f"The {event.name} event has no 'last_assistant_message' or transcript.")
    if ledger:
        ours = {e.call_id or e.text for e in ledger.events}
        shared = (at for at, e in enumerate(events) if (e.call_id or e.text) in ours)
        events = events[: next(shared, None)] + ledger.events
    running = event.fields.get("background_tasks") or []
    for number, task in enumerate(running):
        if isinstance(task, dict) and "agent" in str(task.get("type")):
            events.append(ToolCall("Agent", task).events(f"background {number}")[0])
    complete = bool(ledger and ledger.intact)
    return Record((*events, Event("assistant", message)), complete, tuple(notes))


def _transcript(event: HookEvent) -> tuple[list[Event], list[str]]:
    key = "agent_transcript_path" if event.name == "SubagentStop" else "transcript_path"
    path = event.text(key)
    if not path:
        return [], []
    try:
        return list(transcript_events(parse_lines(read_text(path), path)[0], path)), []
    except UsageError as error:
        return [], [f"The transcript was not used. {error}"]
