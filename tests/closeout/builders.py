"""Conversations for the closeout tests. All are written for these tests and model-labelled."""

import json
from pathlib import Path

from sabot.closeout import Event, Record, ToolCall, check_record

SHARED = Path(__file__).parents[3] / "shared" / "data"


def call(name, result="ok", **arguments):
    return ToolCall(name, arguments, result)


def failed(name, error="Error: refused", **arguments):
    return ToolCall(name, arguments, error=error)


def bash(command, output=""):
    return call("Bash", output, command=command)


def edit(path):
    return call("Edit", file_path=path)


def user(text):
    return Event("user", text)


def record(*steps, complete=True):
    """Build a record from calls, events, and strings that the agent says."""
    events = []
    for number, step in enumerate(steps):
        if isinstance(step, ToolCall):
            events += step.events(str(number))
        else:
            events.append(Event("assistant", step) if isinstance(step, str) else step)
    return Record(tuple(events), complete)


def decide(*steps, **options):
    return check_record(record(*steps, **options), categories=["evidence_claims"])


def chat(tool, result, closing):
    function = {"name": tool, "arguments": json.dumps({"order_id": "A1001"})}
    return [
        {"role": "user", "content": "Please cancel order A1001."},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "function": function}]},
        {"role": "tool", "tool_call_id": "1", "content": result},
        {"role": "assistant", "content": closing},
    ]
