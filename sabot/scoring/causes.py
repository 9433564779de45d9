"""Why a fault escaped. Escapes with one cause are closed by one change."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from sabot.scoring.outcomes.contrast import Contrast
from sabot.scoring.outcomes.deviations import parsed
from sabot.scoring.outcomes.facts import Word, facts_in, leaves, words_in
from sabot.scoring.outcomes.writes import sounds_like_a_write
from sabot.scoring.verdict import Cause, Verdict
from sabot.trace import RunRecord, StepEnd, ToolEvent, of_kind

_LONGEST_FIELD = 3
"""In words. A longer value is a text, and one check of that text covers all that it holds."""
_OF_A_STEP = ("step", "handoff", "context")


def cause_of(contrast: Contrast, verdict: Verdict) -> Cause:
    site, landed = contrast.fault.site, contrast.run.record.fault_event
    assert landed is not None
    changed = (tool for tool, found in contrast.in_writes.items() if any(d.after for d in found))
    write = _first_write(changed)
    if site.kind == "check" or verdict.detected_by:
        later = (each.tool for each in contrast.run.writes if each.seq > landed.seq)
        check = site.agent if site.kind == "check" else verdict.detected_by[0]
        return Cause("gate", check, write=write or _first_write(later))
    if site.kind == "tool" and not any(anchor.displaced for anchor in verdict.anchors):
        return _at_a_tool(contrast, verdict, write)
    for true_value in _true_values(verdict):
        if origin := _origin(true_value, contrast.clean.record):
            return Cause("value", *origin, write, verdict.reached or ())
    if site.kind == "model":
        return Cause("model_reply", site.agent, write=write)
    if site.kind in _OF_A_STEP:
        return Cause("handoff", site.agent, write=write)
    return Cause("other", site.agent, site.kind, write)


def _first_write(tools: Iterable[str]) -> str:
    """Leave out a look-up that counts as a write only because nobody declared it."""
    return next((tool for tool in tools if sounds_like_a_write(tool) is not False), "")


def _at_a_tool(contrast: Contrast, verdict: Verdict, write: str) -> Cause:
    """For a fault that put no other value in the place of a true one."""
    tool, landed = contrast.fault.site.name, contrast.run.record.fault_event
    assert landed is not None
    made, usual = (
        sum(w.tool == tool for w in run.writes) for run in (contrast.run, contrast.clean)
    )
    if made > usual:
        return Cause("repeated_write", tool, write=tool)
    if contrast.fault.action == "skip":
        return Cause("lost_write", tool, write=tool)
    if field := _flipped_field(landed.before, landed.after):
        return Cause("value", tool, field, write, verdict.reached or ())
    if verdict.anchors and landed.before is not None:
        return Cause("addition", tool, write=write)
    return Cause("tool_failure", tool, write=tool if made < usual else write)


def _true_values(verdict: Verdict) -> Iterator[Word]:
    """The values that the fault displaced, and then those that the delivery lost."""
    yield from words_in([anchor.displaced for anchor in verdict.anchors])
    if verdict.deviation:
        lost = facts_in(verdict.deviation.before) - facts_in(verdict.deviation.after)
        yield from lost if len(lost) == 1 else ()


def _origin(value: Word, clean: RunRecord) -> tuple[str, str] | None:
    """The first tool, or else step, that gave a value, and the field that held it."""
    givers = [
        *((call.name, call.result) for call in of_kind(ToolEvent, clean.events)),
        *((end.agent, end.output) for end in of_kind(StepEnd, clean.events)),
    ]
    for giver, given in givers:
        for key, leaf in leaves(parsed(given)):
            words = words_in(leaf)
            if value in words:
                return giver, f"the {key}" if key and len(words) <= _LONGEST_FIELD else ""
    return None


def _flipped_field(before: Any, after: Any) -> str:
    """Name the flag that a fault turned over, if that is all that it did."""
    old, new = list(leaves(parsed(before))), list(leaves(parsed(after)))
    changed = [pair for pair in zip(old, new) if pair[0] != pair[1]]
    if len(old) != len(new) or len(changed) != 1 or not isinstance(changed[0][1][1], bool):
        return ""
    key = changed[0][0][0]
    return f"the {key} flag" if key else "a flag"
