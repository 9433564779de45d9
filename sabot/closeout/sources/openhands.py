"""OpenHands: the events of its SDK, and the actions and observations of its earlier versions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sabot.closeout.events import Event, Record, as_text
from sabot.closeout.sources.building import Entry, call, exited, record_of, result, said

_NOT_CALLS = ("system", "recall", "think", "change_agent_state", "null", "initialize")
_NOT_ARGUMENTS = ("kind", "thought", "security_risk", "confirmation_state", "impl_source")
_TOOLS = {"run": "execute_bash", "run_ipython": "execute_ipython_cell"}
_FAILED_EDIT = re.compile(r"\s*+ERROR\b")


def is_sdk_event(entry: Entry) -> bool:
    return entry.get("kind") in ("MessageEvent", "ActionEvent")


def read_sdk_events(entries: list[Entry]) -> Record:
    # An error names the model's id of its call, and an observation the id of the action.
    actions = {
        e.get("tool_call_id"): e.get("id") for e in entries if e.get("kind") == "ActionEvent"
    }
    unread = (entry["kind"] for entry in entries if "Tool" in entry.get("kind", ""))
    gaps = [f"{kind!r} is not read, so calls may be missing." for kind in unread]
    return record_of((event for entry in entries for event in _sdk_events(entry, actions)), gaps)


def _sdk_events(entry: Entry, actions: dict[object, object]) -> Iterator[Event]:
    kind = entry.get("kind")
    call_id = entry.get("action_id") or actions.get(entry.get("tool_call_id"))
    if kind == "MessageEvent":
        role = "system" if entry.get("source") == "environment" else entry["llm_message"]["role"]
        yield from said(role, entry["llm_message"].get("content"))
    elif kind == "ActionEvent":
        yield from said("assistant", entry.get("thought"))
        made: Entry = entry.get("tool_call") or {}
        arguments = _own(entry.get("action") or {}) or made.get("function", made).get("arguments")
        yield call(entry.get("id"), entry.get("tool_name"), arguments)
    elif kind == "ObservationEvent":
        seen = entry["observation"]
        failed = seen.get("is_error") or seen.get("error")
        yield _result(call_id, seen.get("content") or seen.get("output") or failed, seen, failed)
    elif kind in ("UserRejectObservation", "AgentErrorEvent"):
        yield result(call_id, entry.get("rejection_reason") or entry.get("error"), True)


def is_action(entry: Entry) -> bool:
    return isinstance(entry.get("action"), str) and isinstance(entry.get("args"), dict)


def read_actions(entries: list[Entry]) -> Record:
    events: list[Event] = []
    waiting: dict[str, str] = {}
    for entry in entries:
        action, arguments = str(entry.get("action")), entry.get("args") or {}
        if action == "message":
            role = "user" if entry.get("source") == "user" else "assistant"
            events += said(role, arguments.get("content") or entry.get("message"))
        elif is_action(entry) and action not in _NOT_CALLS and "condensation" not in action:
            events += said("assistant", arguments.get("thought"))
            outputs = arguments.get("outputs") or {}
            arguments = _own(arguments | outputs)
            events.append(call(entry.get("id"), _TOOLS.get(action, action), arguments))
            waiting[events[-1].call_id] = action
        elif entry.get("observation") not in (None, "null", "agent_state_changed"):
            # The earliest versions name no cause, and answer the latest action.
            cause = as_text(entry.get("cause")) or next(reversed(waiting), "")
            if answered := waiting.pop(cause, None):
                text = entry.get("content")
                failed = entry["observation"] in ("error", "user_rejected")
                refused = answered in ("edit", "write") and _FAILED_EDIT.match(as_text(text))
                events.append(_result(cause, text, entry.get("extras") or {}, failed or refused))
    return record_of(events)


def _own(arguments: Entry) -> Entry:
    return {k: v for k, v in arguments.items() if k not in _NOT_ARGUMENTS and v not in (None, "")}


def _result(call_id: object, text: object, details: Entry, failed: object) -> Event:
    code = details.get("exit_code")
    code = (details.get("metadata") or {}).get("exit_code") if code is None else code
    if code is None or (failed and code in (0, -1)):
        return result(call_id, text, failed)
    return exited(call_id, text, None if code == -1 else code)  # -1 means that it still runs.
