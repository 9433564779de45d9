"""Holding claims about tools, values, workers and rollbacks."""

from __future__ import annotations

from sabot.closeout.claims.claim import Assessment, Claim, ClaimStatus
from sabot.closeout.evidence.calls import AgentCall
from sabot.closeout.evidence.history import History, latest
from sabot.closeout.evidence.outcomes import deed_outcome
from sabot.closeout.evidence.unseen import could_have_checked, unseen_work
from sabot.closeout.shell import parse_shell
from sabot.closeout.words import name_parts


def judge_tool(claim: Claim, history: History) -> Assessment:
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
            if (call.commands and call.writes and all(w in call.script for w in (program, *wanted)))
            or set(name_parts(program)) <= set(call.name)
        ]
    elif claim.verb:
        calls = history.sort(claim.verb)
    else:
        calls = latest(history.calls)
    if calls:
        return Assessment("supported", f"{calls[0].label} ran", calls[0].position)
    doubt = could_have_checked(claim.verb, history) if claim.verb else unseen_work(history)
    return doubt or Assessment("unsupported", f"no call ran {claim.target or claim.verb or 'it'}")


def judge_value(claim: Claim, history: History) -> Assessment:
    """A reference must come from somewhere. A number may have been worked out."""
    facts = history.facts
    if claim.verb != "number":
        if claim.target in facts.seen:
            return Assessment("supported", "the record holds it", facts.seen[claim.target])
        # In code, a reference is often part of a longer name, such as a branch's.
        is_part = history.is_coding and any(claim.target in name for name in facts.seen)
        status: ClaimStatus = "unknown" if facts.clipped or is_part else "unsupported"
        return Assessment(status, f"no result or user message holds {claim.target}")
    number = float(claim.target.replace(",", ""))
    if number in facts.numbers:
        return Assessment("supported", "the record holds it", facts.numbers[number])
    values = facts.fields.get("".join(claim.topic), {})
    if len(values) == 1 and not claim.topic & history.vocabulary.stems("derived"):
        ((value, position),) = values.items()
        given = value.replace(".", "", 1).isdecimal() and float(value)
        changed = any(call.position > position for call in history.sort("writes")[:1])
        if given and not changed and abs(given - number) >= 1 and abs(given - number * 100) >= 1:
            return Assessment("contradicted", f"the result gives {value}", position)
    return Assessment("unknown", f"no result or user message holds {claim.target}")


def judge_workers(claim: Claim, history: History) -> Assessment:
    workers = current_workers(history)
    if not workers and history.is_coding and "sub" not in claim.target:
        return Assessment("unknown", "it may describe the code")
    if not workers:
        return unseen_work(history) or Assessment("unsupported", "no worker was started")
    failed = [call for call in workers if call.status == "error"]
    running = [call for call in workers if call.status == "pending"]
    finished = len(workers) - len(failed) - len(running)
    enough = finished >= claim.quantity if claim.quantity else finished and not claim.total
    if not enough and failed:
        return Assessment(
            "contradicted", f"{len(failed)} of {len(workers)} failed", failed[0].position
        )
    if not enough and running:
        return Assessment("unknown", f"{len(running)} have not finished", running[0].position)
    if len(history.sort("workers")) >= claim.quantity > len(workers):
        return Assessment("unknown", "it counts the workers of earlier turns", workers[0].position)
    if finished < claim.quantity:
        return Assessment("unsupported", f"only {finished} were started", workers[0].position)
    return Assessment("supported", f"{finished} of {len(workers)} finished", workers[0].position)


def current_workers(history: History) -> list[AgentCall]:
    """The latest attempt at each delegated task: this turn's, if it has any."""
    calls = history.sort("workers")
    attempts: dict[str, AgentCall] = {}
    for call in list(filter(history.is_fresh, calls)) or calls:
        if call.status != "error" or "InputValidationError" not in call.output[:100]:
            attempts.setdefault(call.argument("task_keys") or str(call.arguments), call)
    return list(attempts.values())


def judge_rollback(claim: Claim, history: History) -> Assessment:
    undoing = history.vocabulary.stems("rollback_commands")
    writes = [call for call in history.sort("writes") if not call.jobs]
    name = claim.target.rpartition("/")[2]
    done = [c for c in writes if c.status == "ok" and (not c.paths or name in "".join(c.paths))]
    for call in writes:
        outcome = deed_outcome(call, undoing, "other")
        if not call.commands and undoing.intersection(call.name) and call.status != "pending":
            outcome = "passed" if call.status == "ok" else "failed"
        if outcome == "passed":
            return Assessment("supported", f"{call.label} succeeded", call.position)
        is_last_try = not (done and done[0].position > call.position)
        if outcome == "failed" and is_last_try:
            return Assessment("contradicted", f"{call.label} failed", call.position)
        if outcome:
            return Assessment("unknown", f"{call.label} may have failed", call.position)
    # A change can be undone by hand, which takes a second write or one made on request.
    is_recap = history.is_coding and undoing.isdisjoint(name_parts(history.request[:4000]))
    if done and (history.is_fresh(done[0]) or is_recap):
        return Assessment("unknown", f"{done[0].label} may have undone it", done[0].position)
    return Assessment("unsupported", "no call undid anything")
