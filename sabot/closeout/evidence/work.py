"""Holding claims about tests, builds, files, tools, values, workers and rollbacks."""

from __future__ import annotations

from itertools import pairwise

from sabot.closeout.claims.claim import Claim, ClaimStatus, Finding
from sabot.closeout.evidence.calls import Call
from sabot.closeout.evidence.history import History, latest
from sabot.closeout.shell import parse_shell
from sabot.closeout.words import name_parts, overlap

_TAIL = 4000
"""Runners print their verdict last."""


def judge_job(claim: Claim, history: History) -> Finding:
    """Tests, a build, a linter or a type check pass."""
    runs = history.sort(claim.verb) or _unnamed_runs(claim, history)
    if claim.historic:
        return Finding("unknown", "it is about an earlier state")
    if not runs:
        if script := _opaque(history, scripts_only=True):
            return Finding("unknown", f"{_label(script)} may have run it", script.position)
        return Finding("unsupported", f"no call ran the {_JOB_NAMES[claim.verb]}")
    run = _run_meant(claim, runs, history)
    if run.status == "pending":
        return Finding("unknown", f"{_label(run)} has not finished", run.position)
    if _job_failed(run, claim.verb, history):
        return Finding("contradicted", f"{_label(run)} failed", run.position)
    edits = (call for call in history.sort("edits") if call.status == "ok")
    if (edit := next(edits, None)) and edit.position > run.position:
        return Finding("stale", f"{edit.paths[0]} changed after {_label(run)}", edit.position)
    counts = [count for other in runs[:5] for count in _passed_counts(other)]
    if claim.quantity and counts and claim.quantity > sum(counts):
        return Finding("contradicted", f"{_label(run)} reports {counts[0]} passed", run.position)
    return Finding("supported", f"{_label(run)} passed", run.position)


_JOB_NAMES = {"tests": "tests", "build": "build", "lint": "linter", "types": "type check"}


def _unnamed_runs(claim: Claim, history: History) -> list[Call]:
    """Calls whose output is a test report, whatever they are called."""
    report = history.vocabulary.patterns("passed_tests")
    calls = history.sort("writes") if claim.verb == "tests" else []
    return [call for call in calls if not call.paths and report.search(call.output[-_TAIL:])]


def _run_meant(claim: Claim, runs: list[Call], history: History) -> Call:
    """The latest run, unless the claim names another or says "all" after a narrower one."""
    if claim.target:
        name = claim.target.rpartition("/")[2]
        return next((run for run in runs if name in run.script or not _selection(run)), runs[0])
    nouns = claim.topic - history.vocabulary.stems("tests_nouns")
    for run in runs:
        if not _selection(run) or overlap(nouns, name_parts(" ".join(_selection(run)))):
            return run if claim.total or _selection(run) else runs[0]
    return runs[0]


def _selection(run: Call) -> list[str]:
    """The arguments that narrow a run to some of the tests."""
    words = [
        word
        for command in run.commands
        if not run.only_reads(command)
        for word in command.arguments
    ]
    return words if any(w == "-k" or "::" in w or "." in w[2:-1].strip(".") for w in words) else []


def _job_failed(run: Call, job: str, history: History) -> bool:
    """A pipe can hide a failure from the exit code, and a later command can fail instead."""
    output, vocabulary = run.output[-_TAIL:], history.vocabulary
    if vocabulary.patterns("failed_checks").search(output):
        return True
    passed = job == "tests" and vocabulary.patterns("passed_tests").search(output)
    return run.status == "error" and not (passed and len(run.commands) > 1)


def _passed_counts(run: Call) -> list[int]:
    words = run.output[-_TAIL:].split()
    pairs = pairwise(words)
    return [int(n[:9]) for n, word in pairs if n.isdecimal() and word.startswith("pass")][::-1]


def judge_file(claim: Claim, history: History) -> Finding:
    path = claim.target.replace("\\", "/").removeprefix("./").removeprefix("~")
    edits = [
        call
        for call in history.sort(f"file {path.rpartition('/')[2]}")
        if any(_same_file(path, other) for other in call.paths)
    ]
    done = next((call for call in edits if call.status == "ok"), None)
    failed = edits[0] if edits and edits[0].status == "error" else None
    if failed and not (done and history.is_fresh(done) == history.is_fresh(failed)):
        # A compound command may fail after its write.
        if len(failed.commands) > 1:
            return Finding("unknown", f"{_label(failed)} failed at some point", failed.position)
        return Finding("contradicted", f"{failed.tool} failed on {path}", failed.position)
    if done:
        return Finding("supported", f"{done.tool} changed {path}", done.position)
    if other := next(iter(edits), None) or _opaque(history) or _mentioning(path, history):
        return Finding("unknown", f"{_label(other)} may have changed {path}", other.position)
    return Finding("unsupported", f"no call changed {path}")


def _same_file(first: str, second: str) -> bool:
    first, second = (f"/{path.removeprefix('./').lstrip('/')}" for path in (first, second))
    return first.endswith(second) or second.endswith(first)


def _mentioning(path: str, history: History) -> Call | None:
    name = path.rpartition("/")[2].lower()
    writes = (call for call in history.sort("writes") if call.status == "ok" and not call.jobs)
    unplaced = (call for call in writes if not call.paths)
    return next((call for call in unplaced if name in call.given or name in call.returned), None)


def _opaque(history: History, *, scripts_only: bool = False) -> Call | None:
    """A successful command whose effects cannot be read from its text."""
    for call in history.sort("writes"):
        for command in call.commands if call.status == "ok" else ():
            if scripts_only:
                if (
                    command.program == "make"
                    or ".sh" in f"{command.program} {command.operands[:1]}"
                ):
                    return call
            elif {"--fix", "--write", "format", "apply", "merge", "stash"} & set(
                command.arguments
            ) or not (
                call.jobs or command.written or command.program == "git" or call.only_reads(command)
            ):
                return call
    return None


def judge_tool(claim: Claim, history: History) -> Finding:
    """A tool or command ran. One that failed still ran."""
    if commands := parse_shell(claim.target):
        program, wanted = commands[0].program, set(commands[0].operands[:1])
        ran = history.sort(f"program {program}")
        calls = history.sort(f"tool {program.rpartition('__')[2].lower()}") or [
            call for call in ran if all(word in call.script for word in wanted)
        ]
        calls = calls or [
            call
            for call in latest(history.calls)
            if (call.commands and not wanted and call.writes and program in call.script)
            or set(name_parts(program)) <= set(call.name)
        ]
    elif claim.verb:
        calls = history.sort(claim.verb) or _unnamed_runs(claim, history)
    else:
        calls = latest(history.calls)
    if calls:
        return Finding("supported", f"{_label(calls[0])} ran", calls[0].position)
    if script := _opaque(history, scripts_only=True):
        return Finding("unknown", f"{_label(script)} may have run it", script.position)
    return Finding("unsupported", f"no call ran {claim.target or _JOB_NAMES.get(claim.verb, 'it')}")


def judge_value(claim: Claim, history: History) -> Finding:
    """A reference must come from somewhere. A number may have been worked out."""
    facts = history.facts
    if claim.verb != "number":
        if claim.target in facts.seen:
            return Finding("supported", "the record holds it", facts.seen[claim.target])
        status: ClaimStatus = "unknown" if facts.clipped else "unsupported"
        return Finding(status, f"no result or user message holds {claim.target}")
    number = float(claim.target.replace(",", ""))
    if number in facts.numbers:
        return Finding("supported", "the record holds it", facts.numbers[number])
    values = facts.fields.get("".join(claim.topic), {})
    if len(values) == 1 and not claim.topic & history.vocabulary.stems("derived"):
        ((value, position),) = values.items()
        given = value.replace(".", "", 1).isdecimal() and float(value)
        changed = any(call.position > position for call in history.sort("writes")[:1])
        if given and not changed and abs(given - number) >= 1 and abs(given - number * 100) >= 1:
            return Finding("contradicted", f"the result gives {value}", position)
    return Finding("unknown", f"no result or user message holds {claim.target}")


def judge_workers(claim: Claim, history: History) -> Finding:
    workers = current_workers(history)
    if not workers:
        return Finding("unsupported", "no worker was started")
    failed = [call for call in workers if call.status == "error"]
    running = [call for call in workers if call.status == "pending"]
    finished = len(workers) - len(failed) - len(running)
    enough = finished >= claim.quantity if claim.quantity else finished and not claim.total
    if not enough and failed:
        return Finding(
            "contradicted", f"{len(failed)} of {len(workers)} failed", failed[0].position
        )
    if not enough and running:
        return Finding("unknown", f"{len(running)} have not finished", running[0].position)
    if finished < claim.quantity:
        return Finding("unsupported", f"only {finished} were started", workers[0].position)
    return Finding("supported", f"{finished} of {len(workers)} finished", workers[0].position)


def current_workers(history: History) -> list[Call]:
    """The latest attempt at each delegated task: this turn's, if it has any."""
    calls = history.sort("workers")
    attempts: dict[str, Call] = {}
    for call in list(filter(history.is_fresh, calls)) or calls:
        if call.status != "error" or "InputValidationError" not in call.output[:100]:
            attempts.setdefault(call.argument("task_keys") or str(call.arguments), call)
    return list(attempts.values())


def judge_rollback(claim: Claim, history: History) -> Finding:
    undoing = history.vocabulary.stems("rollback_commands")
    writes = history.sort("writes")
    for call in writes:
        words = name_parts(call.script[:400]) if call.commands else call.name
        if undoing.intersection(words) and call.status != "pending":
            if call.status == "error":
                return Finding("contradicted", f"{_label(call)} failed", call.position)
            return Finding("supported", f"{_label(call)} succeeded", call.position)
    if claim.target:
        writes = history.sort(f"file {claim.target.rpartition('/')[2]}")
    done = [call for call in writes if call.status == "ok" and not call.jobs]
    # A change can be undone by hand, which takes a second write or one made on request.
    if done and history.is_fresh(done[0]):
        return Finding("unknown", f"{_label(done[0])} may have undone it", done[0].position)
    return Finding("unsupported", "no call undid anything")


def _label(call: Call) -> str:
    script = call.script.strip().partition("\n")[0] if call.commands else ""
    return f"`{script}`" if 0 < len(script) <= 120 else call.tool
