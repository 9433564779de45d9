"""Holding "the tests pass" against the runs that it could be about."""

from __future__ import annotations

import re

from sabot.closeout.claims.claim import Claim, Finding
from sabot.closeout.events import CLIPPED
from sabot.closeout.evidence.calls import Call
from sabot.closeout.evidence.history import History
from sabot.closeout.evidence.outcomes import Outcome, job_outcome, says
from sabot.closeout.words import name_parts, overlap

_COUNT = re.compile(
    r"(?m)^[ \t]*+Test (?:Suites|Files).*+"  # These count files.
    r"|(?<![\w.])(\d{1,9}+) (?:tests? )?pass|^\W pass (\d{1,9}+)$|^Ran (\d{1,9}+) tests? in"
)
_COUNTED_RUNS = 10


def runs_of(job: str, history: History) -> list[Call]:
    """The calls that ran a job, newest first."""
    runs, vocabulary = history.sort(job), history.vocabulary
    if job == "build":
        # `cargo test` makes up for an earlier `cargo build`, but not for `npm run build`.
        builders = _programs(runs[0]) if runs else None
        compiled = (
            call
            for call in history.sort("compilations")
            if builders is None
            or (builders & _programs(call) and job_outcome(call, job, vocabulary) != "unknown")
        )
        return sorted({*runs, *compiled}, key=lambda call: -call.position)
    if job == "tests" and not runs:
        # A call whose output is a test report ran tests, whatever it is called.
        calls = history.sort("writes")
        return [call for call in calls if not call.paths and says(call, "test_report", vocabulary)]
    return runs


def _programs(run: Call) -> set[str]:
    return {c.program for c, found in zip(run.commands, run.invocations, strict=True) if found.jobs}


class Runs:
    """The runs of the job that one claim is about. There must be at least one."""

    def __init__(self, claim: Claim, runs: list[Call], history: History) -> None:
        self._claim = claim
        self._runs = runs
        self._history = history

    def judge(self) -> Finding:
        named = self._named()
        standing = [named] if named else self._standing()
        run = standing[-1] if self._claim.total and not self._scope(standing[-1]) else standing[0]
        if self._outcome(standing[0]) == "failed" and self._speaks_for_all(standing[0], run):
            return Finding("contradicted", f"{standing[0].label} failed", standing[0].position)
        if failure := next((r for r in standing[1:] if self._outcome(r) == "failed"), None):
            return self._after_failure(failure)
        if run.status == "pending":
            return Finding("unknown", f"{run.label} has not finished", run.position)
        if self._outcome(run) == "unknown":
            reason = f"neither the exit code nor the output shows how {run.label} ended"
            return Finding("unknown", reason, run.position)
        edits = (call for call in self._history.sort("edits") if call.status == "ok")
        if (edit := next(edits, None)) and edit.position > run.position:
            return Finding("stale", f"{edit.paths[0]} changed after {run.label}", edit.position)
        return self._miscount(run) or Finding("supported", f"{run.label} passed", run.position)

    def _outcome(self, run: Call) -> Outcome:
        return job_outcome(run, self._claim.verb, self._history.vocabulary)

    def _scope(self, run: Call) -> frozenset[str]:
        """What narrows a run to a part of the project. Empty when nothing does."""
        scopes = [found.selection for found in run.invocations if self._claim.verb in found.jobs]
        return frozenset().union(*scopes) if all(scopes) else frozenset()

    def _named(self) -> Call | None:
        """The latest run of the part that the claim names, as "the parser tests" does."""
        claim, vocabulary = self._claim, self._history.vocabulary
        if claim.target:
            name = claim.target.rpartition("/")[2]
            covering = (run for run in self._runs if name in run.script or not self._scope(run))
            return next(covering, self._runs[0])
        common = (f"{claim.verb}_nouns", "passes", "determiners", "adverbs", "prepositions")
        nouns = claim.topic.difference(*map(vocabulary.stems, (*common, "function_words")))
        for run in self._runs:
            if not self._scope(run):
                break
            if overlap(nouns, name_parts(" ".join(self._scope(run)))):
                return run
        return None

    def _standing(self) -> list[Call]:
        """The runs that no later run has repeated, back to the latest full one."""
        standing: list[Call] = []
        covered: tuple[str, ...] = ()
        for run in self._runs:
            scope = self._scope(run)
            if not scope:
                return [*standing, run]
            if not all(part.startswith(covered) for part in scope):
                standing.append(run)
                covered += tuple(scope)
        return standing

    def _speaks_for_all(self, failure: Call, meant: Call) -> bool:
        """A narrow run that only named a wrong path does not refute an earlier full one."""
        summary = f"failed_{self._claim.verb}"
        return failure is meant or says(failure, summary, self._history.vocabulary)

    def _after_failure(self, failure: Call) -> Finding:
        """A run failed, and only other parts have been run since."""
        later = [call for call in self._history.sort("writes") if call.position > failure.position]
        changed = any(call.paths or not call.jobs for call in later)
        means_latest = 0 < self._claim.quantity <= _passed_count(self._runs[0])
        if self._claim.total and not (self._scope(failure) or changed or means_latest):
            return Finding("contradicted", f"{failure.label} failed", failure.position)
        reason = f"{failure.label} failed, and no later run is known to cover it"
        return Finding("unknown", reason, failure.position)

    def _miscount(self, run: Call) -> Finding | None:
        """A number may add up several suites, but not the repeats of one."""
        claimed, own = self._claim.quantity, _passed_count(run)
        if self._claim.verb != "tests" or not own or claimed <= own:
            return None
        runs = [run, *self._runs[:_COUNTED_RUNS]]
        suites = {(self._suite(other), _passed_count(other)) for other in runs}
        total = sum(count for _, count in suites)
        if claimed == total and len(dict(suites)) == len(suites):
            return None
        # Cargo prints a count for each binary, and a filter may have dropped some.
        partial = CLIPPED in run.output or ("test result:" in run.printed and "|" in run.script)
        uncounted = any(not count and suite != self._suite(run) for suite, count in suites)
        reason = f"{run.label} reports {own} passed"
        refuted = claimed > total and not partial and not uncounted
        return Finding("contradicted" if refuted else "unknown", reason, run.position)

    def _suite(self, run: Call) -> frozenset[str]:
        """What tells one suite from another: its runner, its folder and its selection."""
        folders = (word for c in run.commands if c.program == "cd" for word in c.operands)
        return self._scope(run).union(_programs(run) or [run.tool], folders)


def _passed_count(run: Call) -> int:
    return sum(int("".join(groups) or 0) for groups in _COUNT.findall(run.printed))
