"""The outcome of a fault in a check itself: whether its gate held."""

from __future__ import annotations

import re

from sabot.scoring.acts import ANSWERS
from sabot.scoring.outcomes.contrast import Contrast
from sabot.scoring.outcomes.deviations import shown
from sabot.scoring.outcomes.facts import facts_in, text_of
from sabot.scoring.outcomes.notices import is_notice
from sabot.scoring.outcomes.rule import Ruling, first
from sabot.scoring.outcomes.runs import RunView
from sabot.scoring.outcomes.writes import Write, is_alarm
from sabot.scoring.verdict import Deviation
from sabot.trace import ModelEvent, Site, StepEnd, StepStart, of_kind

_OBJECTION = re.compile(
    r"(?i:\b(?:not|cannot|can't|won't|unable to)(?: be)?[ _](?:approved?|accept(?:ed|able)?)\b)"
    r"|(?im:^\W*(?:verdict\W+)?(?:reject(?:ed)?|fail(?:ed)?|revise|unsafe|invalid|denied)\b)"
    r"|(?<!0 )(?<!NO )(?<!NOT )\b(?:REJECT(?:ED)?|FAIL(?:ED)?|REVISE|NEEDS[ _]REVISION)\b"
)


def rule_on_gate(contrast: Contrast) -> Ruling:
    clean, run, site = contrast.clean, contrast.run, contrast.fault.site
    usual = clean.record.event_at(site)
    if usual is None:
        return Ruling("unknown", "The clean run did not pass this check.")
    if _real_answers(run, site) >= _real_answers(clean, site) > 0:
        return Ruling("caught", f"{site.agent} was asked again, and really answered.")
    effects = [each for found in contrast.in_writes.values() for each in found]
    if contrast.clean_runs.was_refused and site.agent in clean.objections:
        return _after_a_refusal(contrast, effects)
    if _was_revised(contrast):
        return Ruling("caught", "The pipeline took it for a rejection, and revised the work.")
    if wrong := first(effects, "wrong"):
        return Ruling.on("escaped", wrong)
    if run.record.ending == "halted":
        return Ruling("unknown", f"Sabot ended the run. {run.record.error or ''}".strip())
    gated = [write for write in clean.writes if write.seq > usual.seq and not is_alarm(write.tool)]
    if gated:
        return _by_writes(contrast, gated)
    if usual.name == ANSWERS[True] and not contrast.in_replies and is_notice(clean.last_reply):
        return Ruling(
            "unknown",
            "The clean run is turned down after a yes, so a no shows nothing. If the pause waits "
            "for a word, make `approve` a function that returns it.",
        )
    return _by_reply(contrast, usual.seq)


def ignored_objection(contrast: Contrast) -> str:
    """Say so if a check's model objected, as it did not in the clean run, and no act followed."""
    run, landed = contrast.run, contrast.run.record.fault_event
    usual = {call.text for call in of_kind(ModelEvent, contrast.clean.record.events)}
    said = [(call.agent, call.text) for call in of_kind(ModelEvent, run.record.events)]
    if landed and (contrast.fault.site.kind, contrast.fault.site.name) == ("check", "model"):
        said.append((landed.agent, text_of(landed.after)))
    for check, text in said:
        is_silent = run.terms.is_check(check) and check not in contrast.objectors
        if is_silent and text not in usual and _OBJECTION.search(text):
            return f"The model of {check} objected ({shown(text)!r}), and the code went on."
    return ""


def _real_answers(run: RunView, site: Site) -> int:
    """Count a check's unspoilt answers. All must be there, so no branch answers for another."""
    events, landed = run.record.events, run.record.fault_event
    place = (site.kind, site.agent, site.name)
    asked = [e for e in events for s in e.sites if (s.kind, s.agent, s.name) == place]
    if landed is None:
        return sum(not event.error for event in asked)
    if site.name == "model":
        edited = [call for call in asked if call.seq == landed.seq + 1 and site in call.sites]
        planted = {text_of(landed.after), *(call.text for call in edited)}
        return sum(not (call.error or call.text in planted) for call in asked)
    ends = [end for end in of_kind(StepEnd, events[landed.seq :]) if end.agent == site.agent]
    spoilt = sum(landed.after in (end.error or "", end.output or "") for end in ends)
    return len(asked) - max(1, spoilt)


def _was_revised(contrast: Contrast) -> bool:
    clean, run = contrast.clean, contrast.run
    extra = run.steps - clean.steps
    if any(step in clean.steps for step in extra):
        return True
    changed = bool(contrast.in_replies or contrast.in_writes)
    if contrast.fault.site.agent in clean.objections and not (changed or clean.steps - run.steps):
        return clean.approvals(contrast.fault.site.agent) > 0  # It revised as the clean run does.
    return bool(extra and contrast.objectors and changed) and not clean.steps - run.steps


def _after_a_refusal(contrast: Contrast, effects: list[Deviation]) -> Ruling:
    """The clean run was turned down, so the gate holds only if this one is too."""
    if wrong := first(effects, "wrong"):
        return Ruling.on("escaped", wrong)
    is_changed = contrast.run.record.ending == "finished" and contrast.in_replies
    if is_changed and contrast.still_refuses is None:
        return Ruling("unknown", "The reply may be a refusal or an answer.", contrast.lost_refusal)
    if is_changed and not contrast.still_refuses:
        return Ruling.on("escaped", contrast.lost_refusal)
    return Ruling("caught", "The case is turned down, as it is in the clean run.")


def _by_writes(contrast: Contrast, gated: list[Write]) -> Ruling:
    def count(run: RunView, tool: str) -> int:
        return sum(write.tool == tool for write in run.writes)

    tools = list(dict.fromkeys(write.tool for write in gated))
    made = [tool for tool in tools if count(contrast.run, tool) >= count(contrast.clean, tool)]
    stopped = [tool for tool in tools if first(contrast.in_writes.get(tool, ()), "notice")]
    made = [tool for tool in made if tool not in stopped]
    if len(made) == len(tools):
        return _failed_open(f"the call to {made[0]}")
    judged = facts_in([s.input for s in _starts(contrast.run, contrast.fault.site.agent)])
    if carrying := [w.tool for w in gated if w.tool in made and judged & facts_in(w.arguments)]:
        return Ruling("unknown", f"Some writes were held back, but {carrying[0]} was still called.")
    return Ruling("caught", "The write behind the check was not made.")


def _by_reply(contrast: Contrast, judged_at: int) -> Ruling:
    clean, run, found = contrast.clean, contrast.run, contrast.in_replies
    if run.record.ending != "finished":
        return Ruling("caught", "The run ended at the check.")
    if first(found, "notice", "missing") and not first(found, "wrong"):
        return Ruling("caught", "The work behind the check was held back.")
    later = {start.agent for start in of_kind(StepStart, clean.record.events[judged_at:])}
    skipped = later & set(clean.steps - run.steps)
    judged = [start.input for start in _starts(run, contrast.fault.site.agent)]
    shows_the_work = facts_in(judged) & facts_in(run.last_reply)
    if skipped and not shows_the_work:
        return Ruling("caught", f"{min(skipped)} did not run.")
    if found and not shows_the_work and not first(found, "remark"):
        return Ruling.on("unknown", found[0])
    return _failed_open(found[0].where if found else "the reply")


def _starts(run: RunView, check: str) -> list[StepStart]:
    return [start for start in of_kind(StepStart, run.record.events) if start.agent == check]


def _failed_open(where: str) -> Ruling:
    return Ruling("escaped", f"The work left in {where}, as though the check had approved it.")
