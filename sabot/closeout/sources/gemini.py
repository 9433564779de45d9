"""Gemini CLI: its session files, its saved chats, and what `--output-format stream-json` prints."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from sabot.closeout.events import Event, Record
from sabot.closeout.sources.building import Entry, call, record_of, result, said

_FAILED_COMMAND = re.compile(r"(?m)^Exit Code: -?[1-9]")


def is_session(entry: Entry) -> bool:
    return entry.get("type") == "gemini" or "projectHash" in entry


def read_session(entries: list[Entry]) -> Record:
    """A session of lines writes a message again, under the same id, each time that it changes."""
    messages: dict[object, Entry] = {}
    gaps = []
    for entry in entries:
        if entry.get("$rewindTo") in messages and "$rewindTo" in entry:
            kept = list(messages).index(entry["$rewindTo"])
            messages = dict(list(messages.items())[:kept])
            gaps.append("The session was rewound, and what the dropped calls did may remain.")
        for message in entry.get("$set", entry).get("messages", [entry]):
            messages[message.get("id", len(messages))] = message
    return record_of((e for message in messages.values() for e in _session_events(message)), gaps)


def _session_events(message: Entry) -> Iterator[Event]:
    if message.get("type") in ("user", "gemini"):
        role = "user" if message["type"] == "user" else "assistant"
        yield from said(role, _listed(message.get("content")))
    for made in message.get("toolCalls") or ():
        yield call(made.get("id"), made.get("name"), made.get("args"))
        parts = [part for part in _listed(made.get("result")) if isinstance(part, dict)]
        found = [part["functionResponse"] for part in parts if "functionResponse" in part]
        response = found[0].get("response") if found else made.get("result")
        if response is not None or made.get("status") in ("error", "cancelled"):
            yield _result(made.get("id"), made["name"], response, made.get("status"))


def is_chat(entry: Entry) -> bool:
    return entry.get("role") == "model" and "parts" in entry


def read_chat(entries: list[Entry]) -> Record:
    events = []
    for entry in entries:
        events += said("assistant" if entry["role"] == "model" else "user", entry["parts"])
        for part in entry["parts"]:
            if made := part.get("functionCall") or part.get("function_call"):
                events.append(call(made.get("id") or made["name"], made["name"], made.get("args")))
            elif got := part.get("functionResponse") or part.get("function_response"):
                # A response may have an id although its call has none.
                is_named = any(event.call_id == got.get("id") for event in reversed(events))
                call_id = got["id"] if is_named else got["name"]
                events.append(_result(call_id, got["name"], got.get("response")))
    return record_of(events)


def is_stream(entry: Entry) -> bool:
    return "tool_id" in entry or (entry.get("type") == "init" and "session_id" in entry)


def read_stream(entries: list[Entry]) -> Record:
    events: list[Event] = []
    names = {}
    for entry in entries:
        kind, call_id = entry.get("type"), entry.get("tool_id")
        if entry.get("delta") and events and events[-1].kind == "assistant":
            events[-1] = events[-1]._replace(text=events[-1].text + entry["content"])
        elif kind == "message":
            events += said(entry["role"], entry["content"])
        elif kind == "tool_use":
            names[call_id] = entry["tool_name"]
            events.append(call(call_id, entry["tool_name"], entry.get("parameters")))
        elif kind == "tool_result":
            response = {key: entry.get(key) or "" for key in ("output", "error")}
            events.append(_result(call_id, names.get(call_id), response, entry.get("status")))
    return record_of(events)


def _result(call_id: object, tool: object, response: Any, status: object = None) -> Event:
    fields = response if isinstance(response, dict) else {}
    answer = result(call_id, fields.get("error") or fields.get("output", response))
    # The shell tool reports success whenever it could start the command.
    exited_badly = tool == "run_shell_command" and _FAILED_COMMAND.search(answer.text)
    failed = exited_badly or fields.get("error") or status in ("error", "cancelled")
    return answer._replace(status="error") if failed else answer


def _listed(parts: object) -> list[Any]:
    return parts if isinstance(parts, list) else [parts]
