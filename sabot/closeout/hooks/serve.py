"""Answering one hook event."""

from __future__ import annotations

import json
import sys
import time
from typing import Any

from sabot.closeout.events import Event
from sabot.closeout.hooks.config import Home, HookConfig, read_config
from sabot.closeout.hooks.ledger import SessionLedger
from sabot.closeout.hooks.protocol import HookEvent, delivered_report
from sabot.closeout.redaction import redact
from sabot.closeout.sources.text import read_stream
from sabot.errors import SabotError, UsageError

Reply = dict[str, Any]


def main(project: str | None) -> int:
    """Never return 2: that would block, and a fault of ours must not trap the agent."""
    try:
        reply = answer(HookEvent.parse(_read_event()), Home(project) if project else None)
    except Exception as error:
        cause = str(error) if isinstance(error, SabotError) else repr(error)
        message = f"Sabot checked nothing: {redact(cause, 600)} Try `sabot closeout doctor`."
        print(json.dumps({"systemMessage": message}))
        print(message, file=sys.stderr)
        return 1
    if reply:
        print(json.dumps(reply))
    return 0


def _read_event() -> object:
    try:
        return json.loads(read_stream(sys.stdin.buffer, "The hook event"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The hook event is not valid JSON: {error}.") from error


def answer(event: HookEvent, home: Home | None) -> Reply | None:
    """With no project there is no ledger or guard, and Stop uses the shipped rules."""
    if event.is_internal:
        return None
    if event.is_stop:
        return None if _was_let_through(event, home) else _on_stop(event, home)
    if home is None:
        return None
    if event.name == "PreToolUse":
        return _on_handback(event, home) if event.report else _on_tool(event, home)
    read_config(home.config)
    ledger = SessionLedger(home, event.text("session_id"))
    if call := event.call:
        ledger.add(event.call_events(call, "unnamed"))
    elif event.name == "UserPromptSubmit":
        ledger.add([Event("user", event.text("prompt"))])
    elif event.name == "SessionStart":
        ledger.add(started=event.text("source") in ("startup", "clear"), time=time.time())
        ledger.forget_old_sessions()
    return None


def _on_stop(event: HookEvent, home: Home | None) -> Reply | None:
    from sabot.closeout.hooks.stop import answer_stop

    return answer_stop(event, read_config(home.config) if home else HookConfig(), home)


def _on_handback(event: HookEvent, home: Home) -> Reply | None:
    """Check a report before it is delivered. By the time the subagent stops, it has been read."""
    ledger = SessionLedger(home, event.text("session_id"))
    ledger.add()  # The event does not say that it is a retry, so the ledger must count the denials.
    entries = ledger.read(event.agent)
    reply = _on_stop(event.as_subagent_stop(is_retry=bool(entries and entries.blocks)), home)
    return _denial(reply["reason"]) if reply and "decision" in reply else reply


def _was_let_through(event: HookEvent, home: Home | None) -> bool:
    """Whether a stopping subagent's report was already checked when it was handed back."""
    if home is None or event.name != "SubagentStop":
        return False
    entries = SessionLedger(home, event.text("session_id")).read(event.agent)
    if entries is None or entries.blocks:
        return False
    own = [each for each in entries.events if each.agent == event.agent]
    report = delivered_report(own)
    return bool(report) and Event("assistant", report, event.agent) in own


def _on_tool(event: HookEvent, home: Home) -> Reply | None:
    from sabot.closeout.hooks.tamper import tampered_path

    config = read_config(home.config)
    path = tampered_path(event, home) if config.tamper_guard == "on" else None
    if path is None:
        return None  # "allow" would skip the user's own permission prompt.
    reason = f"This would change {redact(path)}, which sets up the closeout hooks. Ask the user."
    if config.mode == "observe":
        return {"systemMessage": f"Sabot would have denied a call. {reason}"}
    return _denial(reason)


def _denial(reason: str) -> Reply:
    denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
