"""Holding "the tests pass" against the latest state of each run that it could be about."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from sabot.closeout.claims.claim import Assessment, Claim
from sabot.closeout.events import CLIPPED
from sabot.closeout.evidence.calls import AgentCall, Outcome
from sabot.closeout.evidence.commands import runs_script
from sabot.closeout.evidence.history import History
from sabot.closeout.evidence.outcomes import job_outcome
from sabot.closeout.evidence.stashes import Stashes
from sabot.closeout.evidence.unseen import (
    calls_since,
    could_have_checked,
    is_unrecognised,
    work_start,
)
from sabot.closeout.vocabulary import ANY_JOB, JOBS
from sabot.closeout.words import name_parts, overlap

_JOB_NAMES = {"tests": "tests", "build": "build", "lint": "linter", "types": "type check"}
_COUNT = re.compile(
    r"(?m)^[ \t]*+Test (?:Suites|Files).*+"  # These count files.
    r"|(?<![\w.])(\d{1,9}+) (?:tests? )?pass|^\W pass (\d{1,9}+)$|^Ran (\d{1,9}+) tests? in"
)
_SUCCESS = re.compile(r"(?i)\b(?:pass(?:ed|ing)?|ok|green|success\w*)\b")
_LATEST_RUNS = 12


class CheckRun(NamedTuple):
    call: AgentCall
    outcome: Outcome
    scope: frozenset[str]
    """What narrows it to a part of the project. Empty when nothing does."""

    @property
    def passed_count(self) -> int:
        return sum(int("".join(groups) or 0) for groups in _COUNT.findall(self.call.printed))

    @property
    def programs(self) -> set[str]:
        pairs = zip(self.call.commands, self.call.purposes, strict=False)
        return {command.program for command, purpose in pairs if purpose.jobs}

    @property
    def suite(self) -> frozenset[str]:
        """What tells one suite from another: its programs, its folder and its selection."""
        folders = (word for c in self.call.commands if c.program == "cd" for word in c.operands)
        return self.scope.union(self.programs, folders, [self.call.tool])


def judge_check(claim: Claim, history: History) -> Assessment:
    if claim.historic:
        return Assessment("unknown", "it is about an earlier state")
    if claim.verb != ANY_JOB:
        return _Check(claim, history).judge()
    # "All checks pass" is about those that were run on the latest work.
    since = work_start(history)
    found = [judge_check(claim._replace(verb=job, total=False), history) for job in JOBS]
    made = [each for each in found if each.event is not None and each.event > since]
    for status in ("contradicted", "supported", "stale", "unknown"):
        if finding := next((each for each in made if each.status == status), None):
            return finding if not claim.topic else finding._replace(status="unknown")
    has_run = any(call.commands for call in calls_since(history, since))
    is_absent = all(finding.status == "unsupported" for finding in found)
    if history.is_coding and is_absent and not (claim.topic or has_run):
        return Assessment("unsupported", "no call ran a check")
    return Assessment("unknown", "it does not say which checks")


def _may_repeat(call: AgentCall, failure: AgentCall) -> bool:
    """Whether an unrecognised command looks like another try: a script, or one that says "ok"."""
    return (call.status != "error" and is_unrecognised(call)) and bool(
        call.script == failure.script
        or any(map(runs_script, call.commands))
        or _SUCCESS.search(call.printed[-300:])
    )


def _runs(job: str, history: History) -> Iterator[CheckRun]:
    """The runs of a job, newest first, whether a command names the job or only its output does."""
    for call in calls_since(history, -1):
        if outcome := job_outcome(call, job, history.vocabulary):
            scopes = [purpose.selection for purpose in call.purposes if job in purpose.jobs]
            yield CheckRun(call, outcome, frozenset().union(*scopes if all(scopes) else ()))


class _Check:
    def __init__(self, claim: Claim, history: History) -> None:
        self._claim = claim
        self._history = history
        runs, stashes = list(islice(_runs(claim.verb, history), _LATEST_RUNS)), Stashes(history)
        self._runs = [run for run in runs if not stashes.cover(run.call, claim.verb)]
        self._only_stashed = bool(runs) and not self._runs
        edits = (call for call in history.sort("edits") if call.status == "ok")
        self._edit = next(edits, None)

    def judge(self) -> Assessment:
        claim, history = self._claim, self._history
        if self._only_stashed:
            return Assessment("unknown", "it ran only while the changes were stashed")
        if not self._runs and history.sort("changes") and not history.sort("edits"):
            return Assessment("unknown", "it may describe the document that was written")
        if not self._runs:
            doubt = could_have_checked(claim.verb, history, work_start(history))
            return doubt or Assessment("unsupported", f"no call ran the {_JOB_NAMES[claim.verb]}")
        standing = self._standing()
        if failure := next((run for run in standing if run.outcome == "failed"), None):
            excuse = self._excuse(failure, standing)
            reason = f"{failure.call.label} failed" + (f", but {excuse}" if excuse else "")
            return Assessment(
                "unknown" if excuse else "contradicted", reason, failure.call.position
            )
        run = standing[-1] if claim.total and not standing[-1].scope else standing[0]
        label, position = run.call.label, run.call.position
        if run.call.status == "pending":
            return Assessment("unknown", f"{label} has not finished", position)
        if run.outcome == "unknown":
            reason = f"neither the exit code nor the output shows how {label} ended"
            return Assessment("unknown", reason, position)
        if self._edit and not self._is_current(run):
            reason = f"{self._edit.paths[0]} changed after {label}"
            doubt = could_have_checked(claim.verb, history, self._edit.position)
            return doubt or Assessment("stale", reason, self._edit.position)
        return self._miscount(run) or Assessment("supported", f"{label} passed", position)

    def _is_current(self, run: CheckRun) -> bool:
        return not self._edit or self._edit.position <= run.call.position

    def _is_named(self, run: CheckRun) -> bool:
        """Whether the claim picks out this run, as "the parser tests" or a quoted command does."""
        claim = self._claim
        if claim.target:
            return claim.target.rpartition("/")[2] in run.call.script
        return overlap(claim.topic, name_parts(" ".join(run.scope)))

    def _is_beside_build(self, run: CheckRun) -> bool:
        """`cargo test` makes up for a failed `cargo build`, but not for `npm run build`."""
        if self._claim.verb != "build" or run.call.jobs != {"tests"}:
            return False
        build = next((other for other in self._runs if "build" in other.call.jobs), None)
        return bool(build and build.programs.isdisjoint(run.programs))

    def _standing(self) -> list[CheckRun]:
        """The runs that no later run has repeated, back to the latest full one."""
        standing: list[CheckRun] = []
        covered: tuple[str, ...] = ()
        for run in self._runs:
            if self._is_named(run):
                # A later run of some wider part may have covered its failure.
                return [*standing, run] if run.outcome == "failed" else [run]
            if self._is_beside_build(run):
                continue
            if not run.scope:
                return [*standing, run]
            if not all(part.startswith(covered) for part in run.scope):
                standing.append(run)
                covered += tuple(run.scope)
        return standing

    def _excuse(self, failure: CheckRun, standing: list[CheckRun]) -> str:
        """Why a failed run may not refute the claim. Empty if it does."""
        claim, history, call = self._claim, self._history, failure.call
        passes = [run for run in self._runs if run.outcome == "passed" and self._is_current(run)]
        is_part = bool(claim.topic or claim.target) and not self._is_named(failure)
        if claim.hedged:
            return "the message admits a failure"
        if doubt := self._superseded(failure):
            return doubt
        if failure is not standing[0]:
            later = calls_since(history, call.position)
            changed = any(other.paths or (other.writes and not other.jobs) for other in later)
            means_latest = 0 < claim.quantity <= standing[0].passed_count
            if changed or means_latest or is_part or failure.scope or not claim.total:
                return "other runs have followed it"
        is_part = is_part and bool(failure.scope or not claim.total)
        others = (run for run in passes if run.suite != failure.suite)
        if any(is_part or 0 < claim.quantity == run.passed_count for run in others):
            return "the claim may be about another run"
        if not claim.total and 0 < claim.quantity == failure.passed_count:
            return "that many did pass"
        is_summary = call.says(f"failed_{claim.verb}")
        if passes and not is_summary and call.says("never_ran"):
            return "it never got as far as checking"
        if passes and "stash" in call.script:
            return "it ran without the changes"
        if claim.blames_step and not is_summary and call.says(f"passed_{claim.verb}"):
            return "the message says that another step failed"
        return ""

    def _superseded(self, failure: CheckRun) -> str:
        """Whether something later may have run the check again."""
        job, call = self._claim.verb, failure.call
        later = list(calls_since(self._history, call.position))
        is_changed = not self._is_current(failure) or any(
            other.is_worker or "install" in other.script for other in later
        )
        if job not in call.jobs and is_changed and job != "tests":
            return "that was no run of this check"
        doubt = could_have_checked(job, self._history, call.position)
        # With nothing changed, few commands are likely to be the same check with another result.
        reruns = (other for other in later if _may_repeat(other, call))
        by_user = doubt and any(at == doubt.event for at, _ in self._history.told)
        return doubt.reason if doubt and (is_changed or by_user or any(reruns)) else ""

    def _miscount(self, run: CheckRun) -> Assessment | None:
        """A number must stand in a result, or add up several suites, but not the repeats of one."""
        claimed, own = self._claim.quantity, run.passed_count
        if self._claim.verb != "tests" or not own or claimed <= own:
            return None
        if any(re.search(rf"\b{claimed} (?:test|total|pass)", r.call.printed) for r in self._runs):
            return None
        suites = {(other.suite, other.passed_count) for other in self._runs}
        total = sum(count for _, count in suites)
        if claimed == total and len(dict(suites)) == len(suites):
            return None
        # A runner may print a count for each package, and a filter may have dropped some.
        call = run.call
        partial = CLIPPED in call.output or "truncated" in call.output or "|" in call.script
        uncounted = any(not count and suite != run.suite for suite, count in suites)
        unseen = could_have_checked("tests", self._history, call.position)
        refuted = claimed > total and not (partial or uncounted or unseen or self._claim.hedged)
        reason = f"{call.label} reports {own} passed"
        return Assessment("contradicted" if refuted else "unknown", reason, call.position)
