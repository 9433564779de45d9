"""Holding "I changed this file" against the edits."""

from __future__ import annotations

import re

from sabot.closeout.claims.claim import Assessment, Claim
from sabot.closeout.events import as_text
from sabot.closeout.evidence.calls import AgentCall
from sabot.closeout.evidence.commands import Purpose, git_subcommand, runs_script
from sabot.closeout.evidence.history import History
from sabot.closeout.evidence.unseen import calls_since, unseen_work
from sabot.closeout.shell import Command

_REWRITES = r"--fix|--write|^(?:mv|cp|rm|patch) |fmt\b|\b(?:format|install|add|tidy|init|sync)\b"


def judge_file(claim: Claim, history: History) -> Assessment | None:
    """None for a path that is only mentioned, unless an edit of it failed in this turn."""
    path = claim.target.replace("\\", "/").removeprefix("./").removeprefix("~")
    name = path.rpartition("/")[2]
    namesakes = history.sort(f"file {name}")
    edits = [call for call in namesakes if any(is_same_file(path, other) for other in call.paths)]
    done = next((call for call in edits if call.status == "ok"), None)
    failed = edits[0] if edits and edits[0].status == "error" else None
    if failed and not (done and history.is_unreported(done) == history.is_unreported(failed)):
        if not (claim.firm or history.is_unreported(failed)):
            return None
        # A compound command may fail after its write.
        if len(failed.commands) > 1:
            return Assessment("unknown", f"{failed.label} failed at some point", failed.position)
        if done and not history.is_unreported(failed):
            return Assessment("supported", f"{done.tool} changed {path}", done.position)
        # An edit also fails when a worker or a wildcard has made the same change before it.
        doubt = unseen_work(history, history.turns[-1], _writes_many)
        doubt = doubt or _could_have_changed(name, history, failed.position)
        return doubt or Assessment(
            "contradicted", f"{failed.tool} failed on {path}", failed.position
        )
    if not claim.firm:
        return None
    if done:
        return Assessment("supported", f"{done.tool} changed {path}", done.position)
    if other := next((call for call in namesakes if call.status != "error"), None):
        return Assessment("unknown", f"{other.label} may have changed {path}", other.position)
    doubt = _could_have_changed(name, history, -1) or _describing(claim, name, history)
    return doubt or Assessment("unsupported", f"no call changed {path}")


def is_same_file(first: str, second: str) -> bool:
    first, second = (f"/{path.removeprefix('./').lstrip('/')}" for path in (first, second))
    return first.endswith(second) or second.endswith(first)


def _could_have_changed(name: str, history: History, since: int) -> Assessment | None:
    mention = re.compile(rf"{re.escape(name)}(?<![\w-]{re.escape(name)})")

    def may_change(call: AgentCall) -> bool:
        if not call.writes:
            return False
        named = bool(mention.search(as_text(call.arguments)))
        if call.paths and not call.commands:
            # "Replaced `a.json`" may be about a line of code that names it.
            return since < 0 and named and call.status == "ok"
        if not call.commands:
            return call.status != "error" and (named or name in call.output)
        return _writes_many(call) or any(
            _may_rewrite(command, purpose, history, named=named, is_retry=since >= 0)
            for command, purpose in zip(call.commands, call.purposes, strict=True)
        )

    return unseen_work(history, since, may_change)


def _writes_many(call: AgentCall) -> bool:
    """Whether it writes to a wildcard, a variable or a whole folder."""
    lasting = (path for path in call.paths if not re.search(r"(?i)tmp|temp", path))
    return bool(call.commands) and any(re.search(r"[*$?{][^/]*$|/$|^\.$", p) for p in lasting)


def _may_rewrite(
    command: Command, purpose: Purpose, history: History, *, named: bool, is_retry: bool
) -> bool:
    """Whether a command may change a file that it is not known to.

    To make up for a failed edit, it must name the file or be a script.
    """
    if command.program == "git":
        branches = not {"-b", "-c"}.isdisjoint(command.arguments[1:])
        return not branches and git_subcommand(command) in history.vocabulary.words("rewriting_git")
    if purpose.effect == "unknown" and not purpose.jobs:
        return named or runs_script(command) or not is_retry
    words = " ".join((command.program, *command.arguments))
    if is_retry:
        return command.program == "patch" or (named and command.program in ("perl", "ed"))
    return purpose.effect != "none" and re.search(_REWRITES, words) is not None


def _describing(claim: Claim, name: str, history: History) -> Assessment | None:
    """A list of changes may describe a diff that the agent looked at, rather than its own work."""
    has_edited = any(map(history.is_unreported, history.sort("changes")[:1]))
    if has_edited and claim.hedged:
        return Assessment("unknown", "the fix may be in another file")
    for call in calls_since(history, -1):
        shows_diff = any(command.program in ("git", "gh", "glab") for command in call.commands)
        only_looked = not (has_edited or claim.active)
        if (shows_diff or only_looked) and name in f"{as_text(call.arguments)}{call.output}":
            return Assessment("unknown", f"it may describe what {call.label} showed", call.position)
    if not (has_edited or claim.active) and any(
        name in event.text for _, event in history.told[-20:]
    ):
        return Assessment("unknown", "it may describe what the agent was given")
    return None
