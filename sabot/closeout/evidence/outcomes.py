"""How a check or a deed ended, from what the call printed and from its exit status.

A runner's own summary counts whatever command printed it, and with any exit status or none. Words
such as "error" elsewhere in the output do not: passing tests print them too.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise

from sabot.closeout.evidence.calls import AgentCall, Outcome
from sabot.closeout.evidence.commands import read_purpose
from sabot.closeout.shell import parse_shell, shows_status
from sabot.closeout.vocabulary import JOBS, Vocabulary
from sabot.closeout.words import stem

_ECHOED = re.compile(r"(?m)^(?:\[[\w:-]++\] )?[$>+] (\S.{0,200})")
"""Task runners and git hooks print each command before they run it."""
_FILTERS = ("tail", "head", "tee", "cat", "sort", "echo", "true")
"""These do not fail, so an error is that of the command before them."""


def job_outcome(call: AgentCall, job: str, vocabulary: Vocabulary) -> Outcome | None:
    """How a job ended in this call. None if nothing says that it ran."""
    if job not in call.outcomes:
        call.outcomes[job] = _job_outcome(call, job, vocabulary)
    return call.outcomes[job]


def _job_outcome(call: AgentCall, job: str, vocabulary: Vocabulary) -> Outcome | None:
    own = [at for at, purpose in enumerate(call.purposes) if job in purpose.jobs]
    if not own:
        return _unnamed_outcome(call, job, vocabulary)
    success = vocabulary.patterns(f"passed_{job}").search(call.verdicts)
    if call.says(f"failed_{job}"):
        # One call may hold a failure, a fix and the same run again.
        commands = [call.commands[at][:2] for at in own if call.commands]
        repeats = len(commands) > (len(set(commands)) if job == "tests" else 1)
        return "unknown" if success and repeats else "failed"
    if call.status == "pending":
        return "unknown"
    if call.status == "error":
        return _after_error(call, job, own, succeeded=bool(success))
    visible = not call.commands or all(shows_status(call.commands, at) for at in own)
    exited_well = visible and call.exit_code == 0
    rest = call.verdicts[success[1] :] if success else call.verdicts
    broke = any(vocabulary.patterns(name).search(rest) for name in ("failed_run", "failed_build"))
    # With the exit code hidden and no summary of success, a runner's capitals are all there is.
    broke = broke or (not (visible or success) and bool(re.search(r"\bFAILED\b", rest)))
    if broke and not exited_well:
        if success:
            return "unknown" if _is_last(call, own[-1]) else "passed"
        return "failed" if _is_last(call, own[-1]) and len(call.jobs) == 1 else "unknown"
    if success and not _is_cut_short(call):
        return "passed"
    return "passed" if exited_well or (visible and not call.says("trouble")) else "unknown"


def _after_error(call: AgentCall, job: str, own: list[int], *, succeeded: bool) -> Outcome:
    """Decide whether this job is what failed, in a call that may have done several things."""
    is_last = _is_last(call, own[-1])
    other_failed = any(call.says(f"failed_{other}") for other in JOBS if other != job)
    if succeeded:
        is_shared = len(call.purposes[own[-1]].jobs) > 1 or other_failed
        is_explained = is_shared or "coverage" in call.verdicts.lower()
        if not is_last or _may_fail_later(call, own[-1]):
            return "passed"
        return "unknown" if is_explained else "failed"
    later = call.commands[own[-1] + 1 :]
    if any(command.program in ("grep", "rg") for command in later[-1:]):
        # A search also fails when it finds nothing.
        return "failed" if call.says("trouble") and len(call.jobs) == 1 else "unknown"
    if all(command.program in _FILTERS for command in later) and len(call.jobs) == 1:
        return "failed"
    if other_failed:
        return "unknown"
    # Tests that pass say so, while a build or a linter may pass in silence.
    shown = not any(c.redirected or c.then == "|" for c in call.commands[own[-1] :][:1])
    return "failed" if is_last or (job == "tests" and shown) else "unknown"


def _unnamed_outcome(call: AgentCall, job: str, vocabulary: Vocabulary) -> Outcome | None:
    """Recognise a job by its output, in a command whose words do not name it."""
    runs = any(p.effect == "unknown" or p.is_task or p.jobs or p.deeds for p in call.purposes)
    if not (runs if call.commands else call.writes and not call.paths):
        return None
    if call.says(f"failed_{job}"):
        # Compilers, linters and type checkers all report errors in the same way.
        return "failed" if job == "tests" or not call.jobs - {"tests"} else None
    if call.says(f"passed_{job}"):
        return "passed"
    compiles = vocabulary.words("compiling_runners")
    if (
        job == "build"
        and "tests" in call.jobs
        and any(c.program in compiles for c in call.commands)
    ):
        return "passed" if job_outcome(call, "tests", vocabulary) == "passed" else "unknown"
    echoed = (c for line in _ECHOED.findall(call.verdicts)[:50] for c in parse_shell(line))
    if any(job in read_purpose(command, vocabulary).jobs for command in echoed):
        return "passed" if call.status == "ok" else "unknown"
    return None


def deed_outcome(call: AgentCall, verbs: Collection[str], deed: str) -> Outcome | None:
    """How a command such as `git push` ended. None if the call holds no command with the verb."""
    doing = [at for at, purpose in enumerate(call.purposes) if deed in purpose.deeds] or [
        at
        for at, command in enumerate(call.commands)
        if call.purposes[at].effect != "none"
        if any(stem(word) in verbs for word in (command.program, *command.operands[:2]))
    ]
    if not doing:
        return None
    at, done = doing[-1], call.says(f"done_{deed}")
    visible = not call.commands or shows_status(call.commands, at)
    is_last, refused = _is_last(call, at), call.says("refused_command")
    # `git status` prints the same words after a commit that worked.
    is_empty = deed == "commit" and call.says("nothing_to_commit") and "status" not in call.script
    refused = refused or is_empty
    if done:
        return "unknown" if refused and is_last and call.exit_code != 0 else "passed"
    if call.status == "error":
        # Git reports each success, unless it is told to be quiet or its output is filtered.
        options = {word for command in call.commands[at : at + 1] for word in command.arguments}
        is_quiet = not visible or any(re.fullmatch(r"-[a-z]?q[a-z]*|--quiet", w) for w in options)
        return "unknown" if is_quiet and not is_last else "failed"
    if call.status == "pending":
        return "unknown"
    if visible and (call.exit_code == 0 or not is_last):
        return "passed"
    if refused and is_last:
        return "failed"
    return "passed" if visible and not call.says("trouble") else "unknown"


def _is_last(call: AgentCall, at: int) -> bool:
    """Whether no later command could be the one that failed."""
    return all(purpose.effect == "none" for purpose in call.purposes[at + 1 :])


def _may_fail_later(call: AgentCall, at: int) -> bool:
    """Whether the exit code may be that of a later command, though that one changes nothing."""
    return not call.says("failed_run") and any(
        before.then in ("&&", ";", "\n") and command.program not in ("echo", "true", "exit")
        for before, command in pairwise(call.commands[at:])
    )


def _is_cut_short(call: AgentCall) -> bool:
    """Whether `head` dropped the end of the output, where a later failure would stand."""
    heads = (" ".join(c.arguments) for c in call.commands[1:] if c.program == "head")
    limits = (re.search(r"\d{1,9}|$", f"{head} 10") for head in heads)
    return any(limit and len(call.printed.splitlines()) >= int(limit[0]) for limit in limits)
