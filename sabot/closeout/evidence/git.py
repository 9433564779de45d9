"""Holding "committed", "pushed" and "opened a pull request" against the calls that do them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from sabot.closeout.claims.claim import Assessment, Claim
from sabot.closeout.evidence.calls import AgentCall, Outcome
from sabot.closeout.evidence.commands import git_subcommand, runs_script
from sabot.closeout.evidence.history import History
from sabot.closeout.evidence.outcomes import deed_outcome
from sabot.closeout.evidence.unseen import calls_since, is_unrecognised, unseen_work, work_start

_DEEDS = {"commit": "made a commit", "push": "pushed", "pull_request": "opened a pull request"}
_NOTHING_TO_DO = r"to commit\b|already exists|tool use was rejected"
_SHIPS = r"\b(?:commit|push|ship|land|submit|publish|release|sync|save)\b"
_ON_HOST = r"\bpr (?:merge|update-branch)\b|\brepo create\b|\bapi \S+/(?:contents|git|merges)\b"
_SHOWS_STATE = r"\b(?:status|log|rev-parse|rev-list|ls-remote|show|branch|pr (?:view|list))\b"


def judge_git(claim: Claim, history: History) -> Assessment:
    attempts = list(_attempts(claim.kind, history))
    source = _source(claim, history)
    done = next((call for call, outcome in attempts if outcome == "passed"), None)
    gives_token = done and claim.target and source is not None and _holds(done.printed, claim)
    is_recap = not claim.firm or claim.historic or bool(gives_token)
    is_current = done and (is_recap or not _is_outdated(done, history))
    for call, outcome in attempts[:1]:
        # After a success, a second try is a failure only if it had something to do.
        is_refused = outcome == "failed" and not re.search(_NOTHING_TO_DO, call.printed)
        if is_current and (is_recap or not is_refused):
            break
        if outcome == "failed" and history.is_unreported(call):
            return _after_failure(claim, call, history)
        is_latest = history.is_unreported(call) or not _is_outdated(call, history)
        if outcome == "unknown" and is_latest:
            return Assessment("unknown", f"nothing shows that {call.label} worked", call.position)
    if claim.target and source is None:
        if history.facts.clipped:
            return Assessment("unknown", f"no result that was kept holds {claim.target}")
        return Assessment(
            "unsupported", f"no result holds {claim.target}", done.position if done else None
        )
    if done and (is_current or history.is_unreported(done)):
        return Assessment("supported", f"{done.label} succeeded", done.position)
    if source is not None and is_recap:
        return Assessment("supported", "the record holds it", source)
    return _without_call(claim, done, history)


def _attempts(deed: str, history: History) -> Iterator[tuple[AgentCall, Outcome]]:
    """The calls that tried the deed, newest first. Any command that printed git's report did it."""
    for call in calls_since(history, -1):
        if outcome := deed_outcome(call, (), deed):
            yield call, outcome
        elif call.commands and call.writes and call.says(f"done_{deed}"):
            # A fetch prints the same lines as a push.
            is_fetch = deed == "push" and not re.search(r"(?m)^To ", call.printed)
            is_link = deed == "pull_request" and not is_unrecognised(call)
            if not (is_fetch or is_link):
                yield call, "passed"


def _holds(text: str, claim: Claim) -> bool:
    """Whether a text holds the claim's number, or its hash at any length."""
    token = rf"{claim.target}\b" if claim.kind == "pull_request" else claim.target[:7]
    return claim.target[:7] in text and re.search(rf"(?<![0-9a-f]){token}", text) is not None


def _source(claim: Claim, history: History) -> int | None:
    """The position of the result or message that gave the claim's hash or number."""
    if not claim.target:
        return None
    printed = ((call.position, call.printed) for call in reversed(history.calls))
    told = ((position, event.text) for position, event in history.told)
    return next((at for at, text in chain(printed, told) if _holds(text, claim)), None)


def _is_outdated(deed: AgentCall, history: History) -> bool:
    """Whether there has been new work since the deed, which would need it done again."""
    work = (*history.sort("changes"), *history.sort("commit"))
    return any(call.position > deed.position and call.status == "ok" for call in work)


def _after_failure(claim: Claim, failure: AgentCall, history: History) -> Assessment:
    if claim.hedged:
        return Assessment("unknown", "the message admits a failure", failure.position)

    def retries(call: AgentCall) -> bool:
        words = " ".join(
            w for c in call.commands for w in (c.program, *c.operands[:2]) if " " not in w
        )
        is_likely = any(map(runs_script, call.commands)) or re.search(_SHIPS, words)
        is_able = _may_do(claim, call, history) and call.status != "error"
        return is_able and (bool(is_likely) or not is_unrecognised(call))

    doubt = unseen_work(history, failure.position, retries)
    return doubt or Assessment("contradicted", f"{failure.label} failed", failure.position)


def _may_do(claim: Claim, call: AgentCall, history: History) -> bool:
    if claim.kind == "commit":
        commits = history.vocabulary.words("committing_git") - {"commit"}
        if any(c.program == "git" and git_subcommand(c) in commits for c in call.commands):
            return True
    if claim.kind != "pull_request" and call.commands and re.search(_ON_HOST, call.script):
        return True
    if claim.kind == "push" and history.is_unreported(call) and "pr create" in call.script:
        return True  # It pushes the branch if that is needed.
    return is_unrecognised(call) and not call.jobs


def _without_call(claim: Claim, earlier: AgentCall | None, history: History) -> Assessment:
    since = earlier.position if earlier else -1
    if claim.historic or claim.hedged:
        return Assessment("unknown", "it may be about earlier work")
    fresh = list(calls_since(history, history.turns[-1]))
    since = max(since, work_start(history))
    if doubt := unseen_work(history, since, lambda call: _may_do(claim, call, history)):
        return doubt
    has_worked = any(call.paths or any(p.deeds for p in call.purposes) for call in fresh)
    if not (claim.active or has_worked):
        looked = (call for call in fresh if call.commands and re.search(_SHOWS_STATE, call.script))
        if call := next(looked, None):
            return Assessment("unknown", f"it may describe what {call.label} showed", call.position)
        if re.search(r"(?i)\b(?:committed|pushed|opened)\b", history.request[:4000]):
            return Assessment("unknown", "the user may have done it", history.turn_start)
    reason = f"no call {_DEEDS[claim.kind]}" + (" since the latest changes" if earlier else "")
    return Assessment("unsupported", reason)
