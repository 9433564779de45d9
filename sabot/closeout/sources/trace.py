"""Sabot's own run records."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from sabot.closeout.events import Event, Record, ToolCall, as_text
from sabot.closeout.sources.building import record_of
from sabot.errors import UsageError
from sabot.trace.folder import SHARED_RUN_FORMAT, RunFolder
from sabot.trace.record import RUN_FORMAT


def trace_record(data: dict[str, Any], name: str) -> Record:
    """Read what the pipeline saw. The planted fault's own event is left out."""
    if data["format"] not in (RUN_FORMAT, SHARED_RUN_FORMAT):
        raise UsageError(f"{name} has format {data['format']!r}. Upgrade Sabot to read it.")
    # A run's id is its path under `traces`, and its long texts lie beside that folder.
    above = Path(name).absolute().parents
    home = above[min(str(data.get("id")).count("/") + 1, len(above) - 1)] if above else Path()
    try:
        run = RunFolder(home).decode_run(data)
    except ValueError as error:
        raise UsageError(f"{name} is damaged: {error}. Repair or restore it.") from error
    events: list[Event] = []
    for event in run.events:
        if event.kind == "tool":
            fields = event.data
            failure = as_text(fields["error"]) if fields.get("error") is not None else None
            call = ToolCall(event.name, fields.get("arguments"), fields.get("result"), failure)
            events += call.events(str(event.seq), event.agent)
        elif event.kind in ("step_end", "model") and event.text.strip():
            said = Event("assistant", event.text, event.agent)
            events += [] if events[-1:] == [said] else [said]
        elif event.kind == "step_start" and not events:
            events.append(Event("user", as_text(event.data.get("input"))))
    return record_of(events)
