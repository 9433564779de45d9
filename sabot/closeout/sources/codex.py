"""Codex: its rollout files, and the events that `codex exec --json` prints."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sabot.closeout.events import CLIPPED, Event, Record, decoded
from sabot.closeout.sources.building import Entry, call, exited, record_of, result, said
from sabot.closeout.sources.messages import messages_record

_INJECTED = re.compile(r"\s*+(?:<[a-z_]++>|# AGENTS\.md instructions)")


def is_rollout(entry: Entry) -> bool:
    return entry.get("type") in ("session_meta", "response_item") or "record_type" in entry


def read_rollout(entries: list[Entry]) -> Record:
    """A rollout wraps items of the Responses API. The earliest ones hold them bare."""
    items = [
        entry.get("payload", entry)
        for entry in entries
        if entry.get("type") == "response_item" or ("type" in entry and "payload" not in entry)
    ]
    record = messages_record(items)
    return record._replace(events=tuple(map(_unwrapped, record.events)))


def _unwrapped(event: Event) -> Event:
    if event.kind == "user" and _INJECTED.match(event.text):
        return event._replace(agent="system")
    match event.arguments:
        case {"command": ["apply_patch", patch]}:  # Earlier versions patch through the shell tool.
            return event._replace(tool="apply_patch", arguments=patch)
    data = decoded(event.text) if event.kind == "result" else None
    if isinstance(data, dict) and isinstance(data.get("metadata"), dict) and "output" in data:
        return exited(event.call_id, data["output"], data["metadata"].get("exit_code", 0))
    return event


def is_exec_event(entry: Entry) -> bool:
    return entry.get("type") in ("thread.started", "item.completed")


def read_exec_events(entries: list[Entry]) -> Record:
    items = [entry["item"] for entry in entries if entry.get("type") == "item.completed"]
    return record_of(event for item in items for event in _item_events(item))


def _item_events(item: Entry) -> Iterator[Event]:
    kind, call_id = item.get("type") or item["item_type"], item.get("id")
    failed = item.get("status") in ("failed", "declined")
    if kind in ("agent_message", "assistant_message"):
        yield from said("assistant", item["text"])
    elif kind == "command_execution":
        yield call(call_id, "shell", {"command": item["command"]})
        code = item.get("exit_code")
        yield exited(call_id, item.get("aggregated_output"), code or (1 if failed else code))
    elif kind == "file_change":
        for change in item["changes"]:
            yield call(call_id, "apply_patch", change)
            yield result(call_id, "", failed)
    elif kind not in ("reasoning", "plan", "todo_list", "error"):
        yield call(call_id, item.get("tool", kind), item.get("arguments") or item.get("query"))
        answer = item.get("error") or (item.get("result") or {}).get("content") or CLIPPED
        yield result(call_id, answer, failed)
