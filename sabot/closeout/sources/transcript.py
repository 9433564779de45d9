"""Claude Code transcripts: one JSON object a line, in a format that its makers may change."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from sabot.closeout.events import Event, Record
from sabot.closeout.sources.building import Entry, record_of, with_closings
from sabot.closeout.sources.messages import message_events
from sabot.errors import UsageError


def parse_lines(text: str, name: str) -> tuple[list[Entry], bool]:
    """Return the lines' objects, and whether the last one was whole."""
    lines: list[Entry] = []
    rows = text.rstrip().split("\n")
    for number, row in enumerate(rows, 1):
        if not row.strip():
            continue
        try:
            line = json.loads(row)
        except (ValueError, RecursionError) as error:
            if number == len(rows) and lines and _is_cut(row, error):
                return lines, False
            raise UsageError(f"{name}, line {number}, is not valid JSON: {error}.") from error
        if not isinstance(line, dict):
            raise UsageError(f"{name}, line {number}, is not a JSON object.")
        lines.append(line)
    return lines, True


def _is_cut(row: str, error: Exception) -> bool:
    """Whether a line is the start of an object, and not a whole one with a mistake in it."""
    ran_out = "Unterminated" in str(error) or getattr(error, "pos", 0) >= len(row)
    return ran_out or not row.endswith(("}", "},"))


def is_line(entry: Entry) -> bool:
    return entry.get("type") in ("user", "assistant") and isinstance(entry.get("message"), dict)


def read_lines(lines: list[Entry]) -> Record:
    return record_of(_events(lines))


def transcript_events(lines: Iterable[Entry], name: str) -> Iterator[Event]:
    try:
        return with_closings(list(_events(lines)))
    except ValueError as error:
        raise UsageError(f"{name} is malformed: {error}.") from error


def _events(lines: Iterable[Entry]) -> Iterator[Event]:
    agents: dict[str, str] = {}
    briefs: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        uuid, parent = str(line.get("uuid")), str(line.get("parentUuid"))
        if line.get("type") not in ("user", "assistant"):
            agents[uuid] = agents.get(parent, "")
            continue
        try:
            events = message_events(line.get("message"))
        except ValueError as error:
            raise ValueError(f"in entry {number}, {error}") from error
        # The output of `claude -p --output-format stream-json` marks a worker's lines this way.
        agent = f"worker#{line['parent_tool_use_id']}" if line.get("parent_tool_use_id") else ""
        if line.get("isSidechain"):
            # A worker's first line repeats its brief, which tells what kind of worker it is.
            kind = briefs.get(events[0].text if events else "", "worker")
            agent = agents[uuid] = agents.get(parent) or f"{kind}#{line.get('agentId', uuid)}"
        response = line.get("toolUseResult") or line.get("tool_use_result")
        for event in events:
            if event.kind == "call" and isinstance(event.arguments, dict):
                brief = event.arguments
                briefs[str(brief.get("prompt"))] = str(brief.get("subagent_type", "worker"))
            if event.kind == "result" and only_started(response):
                event = event._replace(status="pending")
            is_injected = event.kind == "user" and (
                line.get("isMeta") or line.get("isCompactSummary")
            )
            yield event._replace(agent="system" if is_injected else agent)


def only_started(response: object) -> bool:
    """Whether a tool's response says that its work was sent to the background or cut short."""
    if not isinstance(response, dict):
        return False
    launched = response.get("status") in ("async_launched", "remote_launched", "teammate_spawned")
    return launched or any(map(response.get, ("backgroundTaskId", "interrupted", "isAsync")))
