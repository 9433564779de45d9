"""The trajectories of SWE-agent and mini-swe-agent, whose commands may be plain text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sabot.closeout.events import Event, Record, decoded
from sabot.closeout.sources.building import (
    Entry,
    call,
    content_text,
    exited,
    record_of,
    result,
    said,
)
from sabot.closeout.sources.messages import message_events

_EDITS = ("create", "edit", "insert", "append", "str_replace_editor")
_OPEN_FILE = re.compile(r"\[File: (.+?) \(\d+ lines total\)\]|\(Open file: (/.+)\)")
_REFUSED_EDIT = re.compile(
    r"(?i)introduced new syntax error|edit was not applied|no replacement was performed"
    r"|no file open|file already exists|does not exist|invalid `"
)
_COMMAND = re.compile(
    r"(?s)```(?:mswea_bash_command|bash)[ \t]*+\n(.*?)\n```|<(?:mswea_)?bash_\w++>(.*?)</\w*bash_"
)
_RETURN_CODE = re.compile(r"""(?m)^(?:<returncode>|\{?\s*+"returncode": ?)(-?\d{1,9})""")


def is_step(entry: Entry) -> bool:
    return "thought" in entry and "action" in entry and "kind" not in entry


def read_steps(entries: list[Entry]) -> Record:
    """In `history` a message answers each action. In `trajectory` a step holds its own answer."""
    events: list[Event] = []
    waiting: list[Event] = []
    for number, entry in enumerate(entries):
        if entry.get("is_demo"):
            continue
        if is_step(entry) or entry.get("role") == "assistant":
            events += waiting + said("assistant", entry.get("thought", entry.get("content")))
            waiting = _calls(entry, number)
        elif not waiting:
            events += said(entry.get("role"), entry.get("content"))
        if waiting and entry.get("role") != "assistant":
            output = content_text(entry.get("observation", entry.get("content")))
            events += _answered(waiting.pop(0), output)
    return record_of(events + waiting)


def _calls(entry: Entry, number: int) -> list[Event]:
    if entry.get("tool_calls"):
        return message_events({"role": "assistant", "tool_calls": entry["tool_calls"]})
    command = (entry.get("action") or "").strip()
    match command.split(maxsplit=3):
        case ["str_replace_editor", mode, path, *_]:
            return [call(number, "str_replace_editor", {"command": mode, "path": path.strip("'")})]
        case [name, *_] if name in _EDITS:
            return [call(number, name, {"text": command})]
    return [call(number, "bash", {"command": command})] if command else []


def _answered(made: Event, output: str) -> tuple[Event, Event]:
    """An edit changes whichever file is open, and only its result says which that is."""
    if made.tool not in _EDITS or not isinstance(made.arguments, dict):
        return made, result(made.call_id, output)
    if opened := _OPEN_FILE.search(output):
        made = made._replace(arguments={"path": opened[1] or opened[2]} | made.arguments)
    opening = output.strip().removeprefix("OBSERVATION:").lstrip().partition("\n")[0]
    return made, result(made.call_id, output, _REFUSED_EDIT.search(opening))


def is_mini_message(entry: Entry) -> bool:
    extra, role = entry.get("extra"), entry.get("role")
    if role == "exit" or (isinstance(extra, dict) and extra.keys() & {"actions", "returncode"}):
        return True
    return role == "user" and content_text(entry.get("content")).startswith("<returncode>")


def read_mini_messages(entries: list[Entry]) -> Record:
    return record_of(_mini_events(entries))


def _mini_events(entries: list[Entry]) -> Iterator[Event]:
    waiting: list[Event] = []
    for number, entry in enumerate(entries):
        extra = entry.get("extra") or {}
        if entry.get("role") == "assistant" or entry.get("object") == "response":
            items = entry.get("output") or [entry]
            events = [event for item in items for event in message_events(item)]
            text = "\n".join(event.text for event in events if event.kind == "assistant")
            written = [fenced or tagged for fenced, tagged in _COMMAND.findall(text)]
            # A reply with several blocks is refused, and none of them runs.
            actions = extra.get("actions") or [{"command": c} for c in written if len(written) == 1]
            waiting = [event for event in events if event.kind == "call"] or [
                call(f"{number}.{n}", "bash", {"command": action["command"]})
                for n, action in enumerate(actions)
            ]
            yield from said("assistant", text) + waiting
        elif entry.get("role") == "exit":
            continue
        elif waiting or is_mini_message(entry):
            call_id = waiting.pop(0).call_id if waiting else ""
            yield _mini_result(call_id, entry.get("content", entry.get("output")), extra)
        else:
            yield from said(entry.get("role"), entry.get("content"))


def _mini_result(call_id: str, content: object, extra: Entry) -> Event:
    text = content_text(content)
    stated, data = _RETURN_CODE.search(text), decoded(text)
    code = extra.get("returncode", int(stated[1]) if stated else None)
    output = data.get("output", text) if isinstance(data, dict) else text
    return exited(call_id, extra.get("raw_output", output), code)
