"""What a team's manager does and decides, as signals."""

import ast
from collections.abc import Callable
from typing import Any

from sabot.runtime.live import LiveRun, acting_as

Original = Callable[..., Any]

_LEDGER = "Progress Ledger: "
_REPLAN = "Stall count exceeded"


async def manage(run: LiveRun, original: Original, manager: Any, *args: Any, **kwargs: Any) -> Any:
    with acting_as(manager._name):
        return await original(manager, *args, **kwargs)


def survey(run: LiveRun, original: Original, team: Any, *args: Any, **kwargs: Any) -> Any:
    for member in team._participants:
        if not hasattr(member, "_participants"):
            run.policy.exists("step", [member.name])
        run.policy.exists("tool", [tool.name for tool in getattr(member, "_tools", ())])
    return original(team, *args, **kwargs)


def stop(run: LiveRun, original: Original, manager: Any, message: Any) -> Any:
    run.signal("stop", manager._name, message.content)
    return original(manager, message)


def log(run: LiveRun, original: Original, orchestrator: Any, log_message: str) -> Any:
    """Magentic-One announces its ledger and its re-plans only in log lines."""
    name = orchestrator._name
    if log_message.startswith(_LEDGER):
        run.signal("ledger", name, _ledger_reasons(log_message.removeprefix(_LEDGER)))
    elif log_message.startswith(_REPLAN):
        ledgers = [event.text for event in run.events if event.name == "ledger"]
        run.signal("replan", name, ledgers[-1] if ledgers else "")
    return original(orchestrator, log_message)


def _ledger_reasons(ledger_repr: str) -> str:
    try:
        ledger = ast.literal_eval(ledger_repr)
    except (ValueError, SyntaxError):  # A NaN is valid to the ledger's parser, but not to this one.
        return ledger_repr
    questions = ("is_request_satisfied", "is_progress_being_made", "is_in_loop")
    return " ".join(str(ledger[question]["reason"]) for question in questions)
