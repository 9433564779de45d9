"""Answering one hook event."""

from __future__ import annotations

import json
import sys
from typing import Any

from sabot.closeout.events import Event
from sabot.closeout.hooks.config import Config, Home, read_config
from sabot.closeout.hooks.ledger import Ledger
from sabot.closeout.hooks.protocol import HookEvent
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
    if event.is_stop:
        from sabot.closeout.hooks.stop import answer_stop

        return answer_stop(event, read_config(home.config) if home else Config(), home)
    if home is None:
        return None
    if event.name == "PreToolUse":
        return _on_tool(event, home)
    read_config(home.config)
    ledger = Ledger(home, event.text("session_id"))
    if call := event.call:
        ledger.add(event.call_events(call, "unnamed"))
    elif event.name == "UserPromptSubmit":
        ledger.add([Event("user", event.text("prompt"))])
    elif event.name == "SessionStart":
        ledger.add(started=event.text("source") in ("startup", "clear"))
        ledger.forget_old_sessions()
    return None


def _on_tool(event: HookEvent, home: Home) -> Reply | None:
    from sabot.closeout.hooks.tamper import tampered_path

    config = read_config(home.config)
    path = tampered_path(event, home) if config.tamper_guard == "on" else None
    if path is None:
        return None  # "allow" would skip the user's own permission prompt.
    reason = f"This would change {redact(path)}, which sets up the closeout hooks. Ask the user."
    if config.mode == "observe":
        return {"systemMessage": f"Sabot would have denied a call. {reason}"}
    denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": event.name, **denial}}
