"""Holding claims about tests, builds, files, tools, values, workers and rollbacks."""

from __future__ import annotations

from sabot.closeout.claims.claim import Claim, ClaimStatus, Finding
from sabot.closeout.evidence.calls import Call
from sabot.closeout.evidence.history import History, latest
from sabot.closeout.evidence.outcomes import deed_outcome
from sabot.closeout.evidence.runs import Runs, runs_of
from sabot.closeout.shell import parse_shell
from sabot.closeout.words import name_parts, stem

_JOB_NAMES = {"tests": "tests", "build": "build", "lint": "linter", "types": "type check"}


def judge_job(claim: Claim, history: History) -> Finding:
    """Tests, a build, a linter or a type check pass."""
    if claim.historic:
        return Finding("unknown", "it is about an earlier state")
    if runs := runs_of(claim.verb, history):
        return Runs(claim, runs, history).judge()
    possible = _running_named(claim, history) or _unfamiliar(claim.verb, history)
    if call := next(iter(possible), None) or _opaque(history, scripts_only=True):
        return Finding("unknown", f"{call.label} may have run it", call.position)
    return Finding("unsupported", f"no call ran the {_JOB_NAMES[claim.verb]}")


def _running_named(claim: Claim, history: History) -> list[Call]:
    """Calls of a program that the claim names, for any purpose: "ruff format is clean"."""
    programs = history.vocabulary.words(f"{claim.verb}_nouns") - {"test"}
    named = sorted(program for program in programs if stem(program) in claim.topic)
    return [call for program in named for call in history.sort(f"program {program}")]


def _unfamiliar(job: str, history: History) -> list[Call]:
    """Calls that give the job's name to a runner that the vocabulary lacks: `acme test`."""
    vocabulary = history.vocabulary
    names = vocabulary.words(f"{job}_commands") & vocabulary.words(f"{job}_nouns")
    known = vocabulary.words("task_runners") | {"git"}
    return [
        call
        for call in history.sort("writes")
        for command, invocation in zip(call.commands, call.invocations, strict=True)
        if names.intersection(command.operands[:1]) and command.program not in known
        if not (invocation.jobs or command.written or call.only_reads(command))
    ]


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
            return Finding("unknown", f"{failed.label} failed at some point", failed.position)
        return Finding("contradicted", f"{failed.tool} failed on {path}", failed.position)
    if done:
        return Finding("supported", f"{done.tool} changed {path}", done.position)
    if other := next(iter(edits), None) or _opaque(history) or _mentioning(path, history):
        return Finding("unknown", f"{other.label} may have changed {path}", other.position)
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
        calls = runs_of(claim.verb, history) or _running_named(claim, history)
    else:
        calls = latest(history.calls)
    if calls:
        return Finding("supported", f"{calls[0].label} ran", calls[0].position)
    if script := _opaque(history, scripts_only=True):
        return Finding("unknown", f"{script.label} may have run it", script.position)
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
            outcome = deed_outcome(call, undoing, history.vocabulary)
            if call.status == "error" or outcome == "failed":
                return Finding("contradicted", f"{call.label} failed", call.position)
            if outcome == "unknown":
                return Finding("unknown", f"{call.label} may have failed", call.position)
            return Finding("supported", f"{call.label} succeeded", call.position)
    if claim.target:
        writes = history.sort(f"file {claim.target.rpartition('/')[2]}")
    done = [call for call in writes if call.status == "ok" and not call.jobs]
    # A change can be undone by hand, which takes a second write or one made on request.
    if done and history.is_fresh(done[0]):
        return Finding("unknown", f"{done[0].label} may have undone it", done[0].position)
    return Finding("unsupported", "no call undid anything")
