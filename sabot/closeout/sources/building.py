"""What every reader needs to make events, and to make a record of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sabot.closeout.events import Event, Record, Status, as_text, decoded, pair

Entry = dict[str, Any]
"""One object of a log, such as a line or an item of its list."""

_CLOSING_TOOLS = (
    "finish",
    "final_answer",
    "attempt_completion",
    "task_complete",
    "mark_task_complete",
    "subagenthandback",
)
_CLOSING_KEYS = ("message", "final_thought", "answer", "result", "text", "content", "summary")


def content_text(content: object) -> str:
    """The visible text of a message or a result. Thinking and images are left out."""
    if not isinstance(content, list):
        return as_text(content)
    parts = (
        not block.get("thought") and block.get("text") if isinstance(block, Mapping) else block
        for block in content
    )
    return "\n".join(part for part in parts if isinstance(part, str))


def said(role: object, content: object, agent: str = "") -> list[Event]:
    """A message, unless it is blank. Any role but user and assistant is the system speaking."""
    text = content_text(content)
    speaker = agent if role in ("user", "assistant") else "system"
    event = Event("assistant" if role == "assistant" else "user", text, speaker)
    return [event] if text.strip() else []


def call(call_id: object, name: object, arguments: object, agent: str = "") -> Event:
    if not isinstance(name, str) or not name:
        raise ValueError("a tool call has no 'name'")
    arguments = decoded(arguments) if isinstance(arguments, str) else arguments
    return Event("call", "", agent, name, as_text(call_id), arguments)


def result(
    call_id: object,
    content: object,
    failed: object = False,
    agent: str = "",
    *,
    running: object = False,
) -> Event:
    text = content_text(content) or (as_text(content) if content else "")
    status: Status = "error" if failed else "pending" if running else "ok"
    return Event("result", text, agent, "", as_text(call_id), None, status)


def exited(call_id: object, output: object, code: object) -> Event:
    """A command's result. With no exit code, the command has not finished."""
    text = f"Exit code {code}\n{content_text(output)}" if code else output
    return result(call_id, text, code, running=code is None)


def record_of(events: Iterable[Event], gaps: Iterable[str] = ()) -> Record:
    """The record is complete if the reader found no gap, and calls and results pair up."""
    read = tuple(with_closings(events))
    spoken = [at for at, event in enumerate(read) if event.kind == "assistant"]
    pairs = pair(read)
    paired = {*pairs, *pairs.values()}
    # What follows the closing, such as the call that submits the work, is no evidence for it.
    evidence = read[: spoken[-1]] if spoken and pairs else read
    lone = [(at, event.kind) for at, event in enumerate(evidence) if at not in paired]
    # In a log that does keep results, a lone call of an earlier turn was merely interrupted.
    turn = max((at for at, kind in lone if kind == "user" and not read[at].agent), default=0)
    notes = list(dict.fromkeys(gaps))
    if count := sum(kind == "call" and (at >= turn or not pairs) for at, kind in lone):
        notes.append(f"The log has no result for {count} of its calls.")
    if count := sum(kind == "result" for _, kind in lone):
        notes.append(f"The log has no call for {count} of its results.")
    return Record(read, not notes, tuple(notes))


def with_closings(events: Iterable[Event]) -> Iterator[Event]:
    """Read a call such as `finish` as the message that it carries, under the tool's name."""
    read = tuple(events)
    closings = {at: text for at, e in enumerate(read) if (text := _closing_text(e)) is not None}
    receipts = {end for at, end in pair(read).items() if at in closings}
    held: Event | None = None
    for at, event in enumerate(read):
        if at in receipts or closings.get(at) == "":
            continue
        if held and event.kind == "assistant" and event.agent == held.agent:
            # A parting remark must not hide the closing that came before it.
            held = held._replace(text=f"{held.text}\n\n{event.text}")
            continue
        if held:
            yield held
        held = Event("assistant", closings[at], event.agent, event.tool) if at in closings else None
        if not held:
            yield event
    if held:
        yield held


def _closing_text(event: Event) -> str | None:
    if event.kind != "call" or event.tool.lower() not in _CLOSING_TOOLS:
        return None
    if not isinstance(event.arguments, dict):
        return as_text(event.arguments).strip()
    if any(str(key).lower().endswith("id") for key in event.arguments):
        return None  # It finishes something else, such as a ticket.
    return as_text(next(filter(None, map(event.arguments.get, _CLOSING_KEYS)), "")).strip()
