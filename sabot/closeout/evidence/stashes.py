"""When the work was set aside with `git stash`. A run in that time says nothing of the work."""

from __future__ import annotations

from collections.abc import Iterator

from sabot.closeout.evidence.calls import AgentCall
from sabot.closeout.evidence.commands import git_subcommand
from sabot.closeout.evidence.history import History
from sabot.closeout.shell import Command

Moment = tuple[int, int]
"""The position of a call, and the place of a command in it."""


class Stashes:
    def __init__(self, history: History) -> None:
        self._spans = list(_spans(history))

    def cover(self, call: AgentCall, job: str) -> bool:
        """Whether every run of the job in this call was made without the work."""
        own = [at for at, purpose in enumerate(call.purposes) if job in purpose.jobs]
        return all(
            any(start < (call.position, at) < end for start, end in self._spans)
            for at in own or [0]
        )


def _spans(history: History) -> Iterator[tuple[Moment, Moment]]:
    """Yield each stash with its return. If edits came in between, it held some other work."""
    start: Moment | None = None
    for call in reversed(history.sort("program git")):
        for at, command in enumerate(call.commands):
            action = _stash_action(command)
            if action in ("push", "save") and "No local changes to save" not in call.printed:
                start = start or (call.position, at)
            elif action in ("pop", "apply") and start:
                if not any(start[0] < e.position < call.position for e in history.sort("edits")):
                    yield start, (call.position, at)
                start = None


def _stash_action(command: Command) -> str:
    if command.program != "git" or git_subcommand(command) != "stash":
        return ""
    rest = command.arguments[command.arguments.index("stash") + 1 :]
    if {"-k", "--keep-index"}.intersection(rest):
        return ""  # The staged work stays in place.
    return rest[0] if rest and not rest[0].startswith("-") else "push"
