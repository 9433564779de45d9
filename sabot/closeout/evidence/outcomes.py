"""Whether a command worked, from its exit status where that shows, and from what it printed.

Many message lists carry no exit status, so a runner's own summary of failure always counts. Words
such as "error" elsewhere in the output do not: passing tests print them too.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Literal

from sabot.closeout.evidence.calls import Call
from sabot.closeout.shell import Command, shows_status
from sabot.closeout.vocabulary import Vocabulary
from sabot.closeout.words import stem

Outcome = Literal["passed", "failed", "unknown"]

_TAIL = 4000
"""Runners print their verdict last."""
# Vite and Next.js tick their verdicts as well.
_PASSING_CASE = re.compile(
    r"(?m)^[ \t]*+(?:[✓✔√](?! built in| Compiled)|ok \d++ |# Subtest:|--- PASS|\S++ PASSED\b).*+"
)


def says(call: Call, patterns: str, vocabulary: Vocabulary) -> bool:
    return vocabulary.patterns(patterns).search(_ending(call)) is not None


def _ending(call: Call) -> str:
    """The end of the output, without the titles of passing tests, which may say anything."""
    text = call.printed[-_TAIL:].replace("\r", "")
    return _PASSING_CASE.sub("", text)


def job_outcome(run: Call, job: str, vocabulary: Vocabulary) -> Outcome:
    if run.status == "pending":
        return "unknown"
    if job == "build" and job not in run.jobs:
        return _compilation(run, vocabulary)
    own = [at for at, found in enumerate(run.invocations) if job in found.jobs]
    ending = _ending(run)
    success = vocabulary.patterns(f"passed_{job}").search(ending)
    if says(run, f"failed_{job}", vocabulary):
        # One call may hold a failure, a fix and the same run again.
        repeats = len({run.commands[at][:2] for at in own}) < len(own)
        return "unknown" if success and repeats else "failed"
    visible = all(shows_status(run.commands, at) for at in own)
    is_last = not own or _is_last(run, own[-1])
    if run.status == "error" and visible and is_last:
        shared = any(len(run.invocations[at].jobs) > 1 for at in own)
        return "unknown" if success and shared else "failed"
    exited_well = visible and run.exit_code == 0
    rest = ending[success[1] :] if success else ending
    if any(vocabulary.patterns(name).search(rest) for name in ("failed_run", "failed_build")):
        if success:
            return "passed" if exited_well or not is_last else "unknown"
        is_only_job = run.jobs == {job} or len(own) == sum(bool(i.jobs) for i in run.invocations)
        return "failed" if is_last and is_only_job and not exited_well else "unknown"
    if success and not _is_cut_short(run):
        return "passed"
    untroubled = exited_well or not says(run, "trouble", vocabulary)
    return "passed" if visible and run.status == "ok" and untroubled else "unknown"


def _compilation(run: Call, vocabulary: Vocabulary) -> Outcome:
    """What a run of compiled tests says of the build. Failing tests do not refute it."""
    if job_outcome(run, "tests", vocabulary) == "passed":
        return "passed"
    return "failed" if says(run, "failed_build", vocabulary) else "unknown"


def deed_outcome(call: Call, verbs: Collection[str], vocabulary: Vocabulary) -> Outcome | None:
    """How a command such as `git push` ended in a call not flagged as failed. None without one."""
    doing = [
        (at, word)
        for at, command in enumerate(call.commands)
        for word in (command.program, *command.operands[:2])
        if stem(word) in verbs and not call.only_reads(command)
    ]
    if not doing:
        return None
    at, word = doing[-1]
    visible = shows_status(call.commands, at)
    if visible and (call.exit_code == 0 or not _is_last(call, at)):
        return "passed"
    done = says(call, f"done_{word}" if word in ("push", "commit") else "done_other", vocabulary)
    if _is_last(call, at) and says(call, "refused_command", vocabulary):
        return "unknown" if done else "failed"
    return "passed" if done or (visible and not says(call, "trouble", vocabulary)) else "unknown"


def _is_last(call: Call, at: int) -> bool:
    """Whether no later command could be the one that failed."""
    later = zip(call.commands[at + 1 :], call.invocations[at + 1 :], strict=True)
    return all(call.only_reads(command) and not found.jobs for command, found in later)


def _is_cut_short(call: Call) -> bool:
    """Whether `head` dropped the end of the output, where a later failure would stand."""
    lines = len(call.printed.splitlines())
    return any(c.program == "head" and lines >= _head_lines(c) for c in call.commands[1:])


def _head_lines(head: Command) -> int:
    count = re.search(r"\d{1,9}", " ".join(head.arguments))
    return int(count[0]) if count else 10
