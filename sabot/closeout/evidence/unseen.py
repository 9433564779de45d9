"""What may have done a thing that the record does not show. Its absence is then `unknown`."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import islice, takewhile

from sabot.closeout.claims.claim import Assessment
from sabot.closeout.evidence.calls import AgentCall
from sabot.closeout.evidence.history import History

_READS_ONLY = ("explore", "plan")
_RESUMED = re.compile(
    r"(?i)continued from a previous|summary of (?:the|its|our) (?:prev|earl|think)"
)
_REMOTE_CHECKS = re.compile(r"^(?:pr checks|run |ci )|statusCheckRollup|check-runs")
_HOOK_OUTPUT = re.compile(
    r"(?im)^(?!\s|\[\S+ [0-9a-f]+\]|remote:|branch|To ).*\b(?:hook|husky|pass|running|ok\b|✓)"
)
_USER_RAN = re.compile(
    r"(?im)\bi (?:just |have )?(?:re)?ran\b.{0,80}\b(?:pass|green)"
    r"|(?:^|[.!,] )(?:all |the ){0,2}tests (?:are |now |all ){0,3}(?:pass|green)"
)
_LOOKED_AT = 1000


def calls_since(history: History, position: int) -> Iterator[AgentCall]:
    """The calls after a position, newest first."""
    recent = takewhile(lambda call: call.position > position, reversed(history.calls))
    return (call for call in islice(recent, _LOOKED_AT) if not call.is_poll)


def work_start(history: History) -> int:
    """Where the turn that last changed a file starts. Nothing before it bears on that work."""
    changed = next((call for call in history.sort("changes") if call.status == "ok"), None)
    return history.turns[bisect_left(history.turns, changed.position) - 1] if changed else -1


def is_unrecognised(call: AgentCall) -> bool:
    return any(purpose.effect == "unknown" for purpose in call.purposes)


def unseen_work(
    history: History, since: int = -1, may_do: Callable[[AgentCall], bool] = is_unrecognised
) -> Assessment | None:
    """Find a command that `may_do` it, a worker whose calls are missing, or a summarised past."""
    for call in calls_since(history, since):
        if may_do(call) or _hides_work(call, history):
            return Assessment("unknown", f"{call.label} may have done it", call.position)
    if len(history.calls) > _LOOKED_AT and history.calls[-_LOOKED_AT].position > since:
        return Assessment("unknown", "it may have happened before the calls that were compared")
    first = history.calls[0].position if history.calls else None
    for position, event in history.told[:20]:
        is_opening = first is None or position < first
        if is_opening and position >= since and _RESUMED.search(event.text[:500]):
            return Assessment("unknown", "it may have happened before the record begins", position)
    return None


def _hides_work(call: AgentCall, history: History) -> bool:
    if call.is_worker:
        return not history.complete and call.argument("worker_keys").lower() not in _READS_ONLY
    if call.commands or call.jobs or call.paths or call.output.startswith("Launching skill"):
        return False
    # A tool that runs code may do anything, and so may a server's tool with no known verb.
    is_unknown = "__" in call.tool and call.writes and not call.families
    return is_unknown or not history.vocabulary.stems("running_tools").isdisjoint(call.name)


def could_have_checked(job: str, history: History, since: int = -1) -> Assessment | None:
    passed, failed = (history.vocabulary.patterns(f"{end}_{job}") for end in ("passed", "failed"))
    for position, event in history.told[-20:]:
        # A summary of calls that are in the record adds nothing to them.
        is_news = not event.agent and not _RESUMED.search(event.text[:500])
        text = event.text[-20_000:] if is_news and position >= since else ""
        if (passed.search(text) or _USER_RAN.search(text)) and not failed.search(text):
            return Assessment("unknown", "a message shows such a result", position)
    return unseen_work(history, since, lambda call: _may_check(call, job, history))


def _may_check(call: AgentCall, job: str, history: History) -> bool:
    hosted = (" ".join(c.operands) for c in call.commands if c.program in ("gh", "glab"))
    if is_unrecognised(call) or any(map(_REMOTE_CHECKS.search, hosted)):
        return True
    if any(purpose.deeds for purpose in call.purposes):
        return bool(_HOOK_OUTPUT.search(call.printed[:20_000]))
    if job != "tests" and ("diagnostic" in call.name or any(p.is_task for p in call.purposes)):
        return True
    if any(job in purpose.jobs for purpose in call.purposes) or call.paths:
        return False
    programs = {command.program for command in call.commands}
    if programs & history.vocabulary.words(f"{job}_nouns") - {"test"}:
        return True  # "Ruff is clean" may be about `ruff format`.
    # A log that was read may show a run that happened elsewhere.
    return programs != {"echo"} and call.says(f"passed_{job}")
