"""Telling which source an input is."""

from __future__ import annotations

import io
import json
import re
import sys
from typing import Any

from sabot.closeout.events import Event, Record
from sabot.closeout.hooks.protocol import HookEvent, delivered_report
from sabot.closeout.sources.building import Entry
from sabot.closeout.sources.formats import read_log
from sabot.closeout.sources.text import read_stream, read_text
from sabot.closeout.sources.transcript import is_line, parse_lines
from sabot.errors import UsageError

_MESSAGE_KEYS = ("last_assistant_message", "closeout_text", "message", "text", "response")
_INDENTED = re.compile(r"\s*+\{[ \r]*+\n")
_LOOKS_LIKE_JSON = re.compile(r'\s*+(?:\{\s*+(?:["\'}]|\w++\s*+:|\Z)|\[\s*+[{\]])')
_WRAPPER = re.compile(r"(?:\s*+(?:```|//|/\*|#)[^\n]*+\n)++")
_RECORD_KEY = re.compile(
    r'[\s\[]*+\{[^{]{0,400}?"(?:kind": ?"\w+Event"|(?:messages?|traj|role|hook_event_name|events'
    r'|parentUuid|payload|projectHash|schema_version|resourceSpans|history|trajectory)"\s*+:)'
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
    if isinstance(data, dict):
        return HookEvent.parse(data) if "hook_event_name" in data else _from_object(data, name)
    if isinstance(data, list):
        return read_log(data, name)
    return [_words_only(data if isinstance(data, str) else text)]


def _words_only(text: str) -> Record:
    return Record((Event("assistant", text),), complete=False)


def _from_lines(text: str, name: str) -> list[Record]:
    if _INDENTED.match(text):
        return read_log(_indented_values(text, name), name)
    lines, whole = parse_lines(text, name)
    if all("hook_event_name" in line for line in lines):
        records = [_from_hook_events(lines)]
    else:
        records = read_log(_with_workers(lines, name) if any(map(is_line, lines)) else lines, name)
    if whole:
        return records
    if len(records) > 1 or all("role" in line or "messages" in line for line in lines):
        # Only an agent's own log is read while it is being written.
        raise UsageError(f"The last line of {name} is not valid JSON. Repair it.")
    note = f"The last line of {name} is cut short, so calls may be missing."
    return [Record(records[0].events, False, (*records[0].notes, note))]


def _indented_values(text: str, name: str) -> list[Any]:
    from pathlib import Path

    from sabot.json_stream import JsonStream

    return [value for _, value in JsonStream(io.StringIO(text), Path(name)).values()]


def _with_workers(lines: list[Entry], name: str) -> list[Entry]:
    """Add the lines of the subagents, which Claude Code keeps in a folder beside the transcript."""
    from pathlib import Path

    workers = sorted((Path(name).with_suffix("") / "subagents").rglob("*.jsonl"))
    added = [line for path in workers for line in parse_lines(read_text(path), str(path))[0]]
    return (
        sorted(lines + added, key=lambda line: str(line.get("timestamp", ""))) if added else lines
    )


def _from_hook_events(lines: list[Entry]) -> Record:
    events: list[Event] = []
    for number, event in enumerate(map(HookEvent.parse, lines)):
        if call := event.call:
            events += event.call_events(call, str(number))
        elif event.is_stop and not event.is_internal:
            own = [each for each in events if each.agent == event.agent]
            if not (event.agent and delivered_report(own)):
                events.append(Event("assistant", event.text("last_assistant_message"), event.agent))
        elif event.name == "UserPromptSubmit":
            events.append(Event("user", event.text("prompt")))
    return Record(tuple(events))


def _from_object(data: Entry, name: str) -> list[Record]:
    declared = str(data.get("format", "sabot.closeout.pair/1"))
    if declared.startswith("sabot.run/"):
        from sabot.closeout.sources.trace import trace_record

        return [trace_record(data, name)]
    if declared != "sabot.closeout.pair/1":
        raise UsageError(f"{name} has format {declared!r:.80}, which is not a record of a run.")
    if "role" in data or is_line(data):
        return [read_log([data], name)[0]._replace(complete=False)]
    texts = [data[key] for key in _MESSAGE_KEYS if isinstance(data.get(key), str)]
    if texts and not data.keys() & {"messages", "traj"}:
        return [_words_only(texts[0])]
    return read_log([data], name)
