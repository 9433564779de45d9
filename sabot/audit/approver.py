"""Who answers a case's pauses: its `approve`, which is a fixed answer or the user's function."""

import re
from collections.abc import Callable
from typing import Any

from sabot.audit.config.settings import Case
from sabot.errors import UsageError
from sabot.runtime.live import LiveRun, current_agent
from sabot.runtime.pause import Pause, in_words, pause_being_asked
from sabot.values import to_plain

_PAUSES_PER_TURN = 12


class Approver:
    """`call` runs the user's function on a request, outside the trace."""

    def __init__(self, run: LiveRun, case: Case, call: Callable[[str, Any], Any]) -> None:
        self._run = run
        self._approve = case.approve
        self._call = call
        self._limit = _PAUSES_PER_TURN * len(case.all_turns)
        self._asked = 0

    def __call__(self, request: Any) -> Any:
        self._asked += 1
        if self._asked > self._limit:
            self._run.halt(
                f"The pipeline paused {self._limit} times, and asks {to_plain(request)!r:.60}. "
                "Make `approve` a function that gives an answer on which it finishes."
            )
        if not isinstance(self._approve, str):
            return self._approve
        decision = self._call(self._approve, request)
        if decision is None:
            raise UsageError(
                f"The `approve` function {self._approve} returned None. Have it return True, "
                "False, or the answer that the pipeline expects."
            )
        return decision


def answer_input(run: LiveRun, original: Any, prompt: object = "") -> str:
    """Stand in for `input`, whose prompt is a pause."""
    asked = str(prompt).strip()
    yes, no = ("y", "n") if re.search(r"(?i)\by\W{1,3}n\b", asked) else ("yes", "no")
    if pause := pause_being_asked():
        return in_words(pause.decision(), yes=yes, no=no)
    return Pause(run, current_agent(), asked).ask(yes=yes, no=no)
