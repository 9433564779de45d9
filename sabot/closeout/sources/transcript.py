"""Claude Code transcripts: one JSON object a line, in a format that its makers may change."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from sabot.closeout.events import Event
from sabot.closeout.sources.messages import message_events
from sabot.errors import UsageError

Line = dict[str, Any]


def parse_lines(text: str, name: str) -> tuple[list[Line], bool]:
    """Return the lines' objects, and whether the last one was whole."""
    lines: list[Line] = []
    rows = text.rstrip().split("\n")
    for number, row in enumerate(rows, 1):
        if not row.strip():
            continue
        try:
            line = json.loads(row)
        except (ValueError, RecursionError) as error:
            if number == len(rows) and lines:
                return lines, False
            raise UsageError(f"{name}, line {number}, is not valid JSON: {error}.") from error
        if not isinstance(line, dict):
            raise UsageError(f"{name}, line {number}, is not a JSON object.")
        lines.append(line)
    return lines, True


def transcript_events(lines: Iterable[Line], name: str) -> Iterator[Event]:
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
            raise UsageError(f"{name}, entry {number}, is malformed: {error}.") from error
        agent = ""
        if line.get("isSidechain"):
            # A worker's first line repeats its brief, which tells what kind of worker it is.
            kind = briefs.get(events[0].text if events else "", "worker")
            agent = agents[uuid] = agents.get(parent) or f"{kind}#{line.get('agentId', uuid)}"
        for event in events:
            if event.kind == "call" and isinstance(event.arguments, dict):
                brief = event.arguments
                briefs[str(brief.get("prompt"))] = str(brief.get("subagent_type", "worker"))
            if event.kind == "result" and only_started(line.get("toolUseResult")):
                event = event._replace(status="pending")
            is_injected = event.kind == "user" and line.get("isMeta")
            yield event._replace(agent="system" if is_injected else agent)


def only_started(response: object) -> bool:
    """Whether a tool's response says that its work was sent to the background or cut short."""
    return isinstance(response, dict) and bool(
        response.get("backgroundTaskId") or response.get("interrupted") or response.get("isAsync")
    )
