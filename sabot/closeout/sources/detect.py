"""Telling which source an input is."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

from sabot.closeout.events import Event, Record
from sabot.closeout.hooks.protocol import HookEvent
from sabot.closeout.sources.messages import messages_record
from sabot.closeout.sources.text import read_stream, read_text
from sabot.closeout.sources.trace import trace_record
from sabot.closeout.sources.transcript import parse_lines, transcript_events
from sabot.errors import UsageError

_MESSAGE_KEYS = ("last_assistant_message", "closeout_text", "message", "text")
_LIST_KEYS = ("messages", "traj")
_LOOKS_LIKE_JSON = re.compile(r'\s*+(?:\{\s*+(?:["\'}]|\w++\s*+:|\Z)|\[\s*+[{\]])')
_WRAPPER = re.compile(r"(?:\s*+(?:```|//|/\*|#)[^\n]*+\n)++")
_RECORD_KEY = re.compile(
    r'[\s\[]*+\{[^{]{0,400}?"(?:messages?|traj|role|hook_event_name|parentUuid|events)"\s*+:'
)


def read_input(source: str) -> list[Record] | HookEvent:
    """Read a file, or standard input for "-". A list of runs gives several records."""
    return parse_input(*read_source(source))


def read_source(source: str) -> tuple[str, str]:
    """Return the text, and what to call it in an error."""
    if source == "-":
        return read_stream(sys.stdin.buffer, "Standard input"), "Standard input"
    return read_text(source), source


def parse_input(text: str, name: str) -> list[Record] | HookEvent:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        wrapped = _WRAPPER.match(text)
        if wrapped and _RECORD_KEY.match(text, wrapped.end()):
            # Read as a message, it would give a verdict on none of its calls.
            raise UsageError(
                f"{name} has a comment or a code fence before its JSON. Remove it."
            ) from error
        if not _LOOKS_LIKE_JSON.match(text):
            return [_words_only(text)]
        if "Extra data" not in str(error):
            raise UsageError(f"{name} is not valid JSON: {error}. Repair it.") from error
        return _from_lines(text, name)
    if isinstance(data, dict) and "hook_event_name" in data:
        return HookEvent.parse(data)
    if isinstance(data, list):
        return _from_list(data, name)
    if isinstance(data, dict):
        return [_from_object(data, name)]
    return [_words_only(data if isinstance(data, str) else text)]


def _words_only(text: str) -> Record:
    return Record((Event("assistant", text),), complete=False)


def _from_lines(text: str, name: str) -> list[Record]:
    lines, whole = parse_lines(text, name)
    if all("hook_event_name" in line for line in lines):
        return [_from_hook_events(lines, whole)]
    if not _is_transcript(lines):
        if not whole:
            raise UsageError(f"The last line of {name} is not valid JSON. Repair it.")
        return _from_list(lines, name)
    workers = sorted((Path(name).with_suffix("") / "subagents").glob("*.jsonl"))
    for path in workers:
        lines += parse_lines(read_text(path), str(path))[0]
    if workers:
        lines.sort(key=lambda line: str(line.get("timestamp", "")))
    notes = () if whole else (f"The last line of {name} is cut short, so calls may be missing.",)
    return [Record(tuple(transcript_events(lines, name)), whole, notes)]


def _is_transcript(lines: list[dict[str, Any]]) -> bool:
    return any(isinstance(line.get("message"), dict) for line in lines)


def _from_hook_events(lines: list[dict[str, Any]], whole: bool) -> Record:
    events: list[Event] = []
    for number, event in enumerate(map(HookEvent.parse, lines)):
        if call := event.call:
            events += event.call_events(call, str(number))
        elif event.is_stop:
            events.append(Event("assistant", event.text("last_assistant_message"), event.agent))
        elif event.name == "UserPromptSubmit":
            events.append(Event("user", event.text("prompt")))
    return Record(tuple(events), whole)


def _from_list(items: list[Any], name: str) -> list[Record]:
    if items and all(isinstance(item, dict) and item.keys() & _LIST_KEYS for item in items):
        return [_from_object(item, name) for item in items]
    if all(isinstance(item, dict) for item in items) and _is_transcript(items):
        return [Record(tuple(transcript_events(items, name)))]
    return [messages_record(items, name)]


def _from_object(data: dict[str, Any], name: str) -> Record:
    if str(data.get("format")).startswith("sabot.run/"):
        return trace_record(data, name)
    if str(data.get("format", "sabot.closeout.pair/1")) != "sabot.closeout.pair/1":
        raise UsageError(f"{name} has format {data['format']!r}, which is not a record of a run.")
    for key in data.keys() & _LIST_KEYS:
        if not isinstance(data[key], list):
            raise UsageError(f"In {name}, {key!r} should be a list of messages.")
        return messages_record(data[key], name)
    if "role" in data:
        return messages_record([data], name)._replace(complete=False)
    if isinstance(data.get("message"), dict):
        return Record(tuple(transcript_events([data], name)), complete=False)
    for key in _MESSAGE_KEYS:
        if isinstance(data.get(key), str):
            return _words_only(data[key])
    keys = ", ".join(("hook_event_name", "messages", *_MESSAGE_KEYS))
    raise UsageError(f"{name} holds no message. Give an object with one of: {keys}.")
