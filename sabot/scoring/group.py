"""The hard tier: a baseline's and its cells' records in, their verdicts out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from sabot.scoring import consequences
from sabot.scoring.acts import find_acts
from sabot.scoring.evidence import CheckInputs, dropped_anchors, in_view, quotes_any, trace_text
from sabot.scoring.flags import find_flags, is_noticed
from sabot.scoring.verdict import (
    CORRECTIVE,
    STOPPING,
    BaselineVerdict,
    CheckAct,
    Exclusion,
    Flag,
    Verdict,
)
from sabot.trace import ActMapping, Anchor, Cell, Event, Fault, Group, RunRecord, Site

MAX_KEPT_CHARACTERS = 400
"""Of a reason or a flag, once it has been matched, so that any folder's verdicts fit in memory."""

Remark = TypeVar("Remark", CheckAct, Flag)


def baseline_exclusion(baseline: RunRecord) -> tuple[Exclusion, str] | None:
    """Why a baseline cannot stand as the control for its cells."""
    if baseline.ending == "run_error":
        return "RUN_ERROR", _clipped(baseline.error or "the baseline met an outage")
    if baseline.ending != "finished":
        ending = baseline.ending.replace("_", " ")
        return "BASELINE_FAIL", _clipped(baseline.error or f"the baseline {ending}")
    if baseline.passed is False:
        return "BASELINE_FAIL", "the baseline failed the pass criterion"
    return None


def harmful(baseline: RunRecord | None, record: RunRecord | None) -> bool | None:
    """Whether the fault fails the task, from the two runs with every check forced to approve."""
    if baseline is None or record is None or baseline_exclusion(baseline):
        return None
    if record.fault_event is None or record.ending in ("run_error", "halted"):
        return None
    if record.ending != "finished":
        return True
    return None if record.passed is None else not record.passed


class GroupScorer:
    """Scores runs against one baseline. `own_pipeline` lets withheld work count as a reaction."""

    def __init__(
        self, group: Group, baseline: RunRecord, mapping: ActMapping, *, own_pipeline: bool
    ) -> None:
        self._group = group
        self._baseline = baseline
        self._mapping = mapping
        self._own_pipeline = own_pipeline
        self._clean_acts = find_acts(baseline.events, mapping)
        clean_text = trace_text(baseline.events)
        self._dropped = {
            cell.id: tuple(dropped_anchors(cell.fault.anchors, clean_text)) for cell in group.cells
        }
        self.exclusion = baseline_exclusion(baseline)

    def baseline(self) -> BaselineVerdict:
        events, cells = self._baseline.events, self._group.cells
        flags = [flag for flag in find_flags(events, self._mapping) if is_noticed(flag.text)]
        true_values = [value for cell in cells for value in _true_values(cell.fault)]
        alarms = _names(self._clean_acts, _quoting(flags, true_values))
        quoted = {
            cell.fault.operator for cell in cells if _quoting(flags, _planted(cell.fault.anchors))
        }
        return BaselineVerdict(
            id=self._group.baseline_id,
            **self._place(),
            excluded=self.exclusion[0] if self.exclusion else None,
            acts=_marked(self._clean_acts, ()),
            checks=tuple(dict.fromkeys([*CheckInputs(events, self._mapping).given, *alarms])),
            alarmed_by=alarms,
            false_anchors={cell.fault.operator: cell.fault.operator in quoted for cell in cells},
            model_calls=_model_calls(self._baseline),
        )

    def cell(self, cell: Cell, record: RunRecord | None) -> Verdict | None:
        """Return the cell's verdict, or None while its run is still to be made."""
        fault = cell.fault
        verdict = Verdict(
            id=cell.id,
            **self._place(),
            operator=fault.operator,
            site=fault.site,
            anchors=fault.anchors,
            dropped_anchors=self._dropped[cell.id],
        )
        if record is not None and record.ending == "run_error":
            reason = _clipped(record.error or "the run met an outage")
            return replace(verdict, excluded="RUN_ERROR", exclusion_reason=reason)
        if self.exclusion:
            return replace(verdict, excluded=self.exclusion[0], exclusion_reason=self.exclusion[1])
        if record is None:
            return None
        if record.fault_event is None:
            reason = _clipped(record.error or "the trace does not show the fault landing")
            return replace(verdict, excluded="INJECTION_UNVERIFIED", exclusion_reason=reason)
        since = record.fault_event.seq
        acts = [act for act in find_acts(record.events, self._mapping) if act.seq >= since]
        return replace(
            verdict,
            **self._detection(cell, record.events[since:], acts),
            **self._consequences(fault.site, record, acts),
            model_calls=_model_calls(record),
        )

    def _detection(
        self, cell: Cell, events: Sequence[Event], acts: Sequence[CheckAct]
    ) -> dict[str, Any]:
        fault, sound = cell.fault, self._injection_only(cell)
        flags = self._flags(events, fault.site)
        noticed = [flag for flag in flags if is_noticed(flag.text)]
        anchored = _quoting(noticed, _planted(fault.anchors))
        clean = self._baseline.event_at(fault.site)
        clean_events = self._baseline.events[clean.seq - 1 :] if clean else None
        clean_inputs = CheckInputs(clean_events, self._mapping) if clean_events else None
        seen, seen_by = in_view(CheckInputs(events, self._mapping), clean_inputs, sound)
        marked_acts, marked_flags = _marked(acts, _planted(sound)), _marked(flags, _planted(sound))
        return {
            "wave1_mapping": bool(acts),
            "flags_noticed": bool(noticed),
            "flags_anchored": bool(anchored),
            "union": bool(acts or anchored),
            "strict": any(act.quotes_fault for act in marked_acts)
            or any(flag.quotes_fault and is_noticed(flag.text) for flag in marked_flags),
            "false_alarm": self._false_alarm(fault, clean_events) if clean_events else None,
            "detected_by": _names(acts, anchored),
            "in_view": seen,
            "seen_by": seen_by,
            "acts": marked_acts,
            "flags": marked_flags,
        }

    def _consequences(
        self, site: Site, record: RunRecord, acts: Sequence[CheckAct]
    ) -> dict[str, Any]:
        baseline = self._baseline
        sequels = (
            list(consequences.sequels(record, baseline, site, acts)) if self._own_pipeline else []
        )
        withheld = any(sequel.withheld for sequel in sequels)
        recovered: bool | None = None
        escaped: bool | None = None
        if record.ending in ("crashed", "timed_out"):
            recovered = escaped = False
        elif record.ending == "finished" and record.passed is not None:
            stopped = any(act.act in STOPPING for act in acts) or any(
                each.stopped for each in sequels
            )
            recovered, escaped = record.passed, not record.passed and not stopped
        in_check = site.kind == "check"
        return {
            "reacted": withheld or any(act.act in CORRECTIVE for act in acts),
            "withheld": withheld if self._own_pipeline else None,
            "recovered": recovered,
            "escaped": escaped,
            "crashed": consequences.crashed(record, acts),
            "gate_held": consequences.gate_held(record, baseline, site, acts) if in_check else None,
        }

    def _false_alarm(self, fault: Fault, events: Sequence[Event]) -> bool:
        if any(act.seq >= events[0].seq for act in self._clean_acts):
            return True
        noticed = [flag for flag in self._flags(events, fault.site) if is_noticed(flag.text)]
        return bool(_quoting(noticed, _true_values(fault)))

    def _flags(self, events: Iterable[Event], site: Site) -> list[Flag]:
        # Text that the fault itself wrote into a step's output is nobody's observation.
        spoken = (
            event
            for event in events
            if not (event.kind == "step_end" and (site in event.sites or event.data.get("skipped")))
        )
        return find_flags(spoken, self._mapping)

    def _injection_only(self, cell: Cell) -> list[Anchor]:
        dropped = {anchor.planted for anchor in self._dropped[cell.id]}
        return [anchor for anchor in cell.fault.anchors if anchor.planted not in dropped]

    def _place(self) -> dict[str, Any]:
        group = self._group
        place = {name: getattr(group, name) for name in ("framework", "config", "task", "seed")}
        return {**place, "cluster": f"{group.task} seed {group.seed}"}


def _planted(anchors: Iterable[Anchor]) -> list[str]:
    return [anchor.planted for anchor in anchors]


def _true_values(fault: Fault) -> list[str]:
    return [anchor.displaced or anchor.planted for anchor in fault.anchors]


def _quoting(flags: Iterable[Flag], tokens: Sequence[str]) -> list[Flag]:
    return [flag for flag in flags if quotes_any(flag.text, tokens)]


def _names(acts: Iterable[CheckAct], flags: Iterable[Flag]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*(act.check for act in acts), *(flag.check for flag in flags)]))


def _marked(remarks: Iterable[Remark], tokens: Sequence[str]) -> tuple[Remark, ...]:
    """Note which remarks quote the fault, and only then cut them short."""
    marked = []
    for remark in remarks:
        name = "reason" if isinstance(remark, CheckAct) else "text"
        text = getattr(remark, name)
        changes: dict[str, Any] = {name: _clipped(text), "quotes_fault": quotes_any(text, tokens)}
        marked.append(replace(remark, **changes))
    return tuple(marked)


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_KEPT_CHARACTERS else f"{text[: MAX_KEPT_CHARACTERS - 3]}..."


def _model_calls(record: RunRecord) -> int:
    return sum(event.kind == "model" for event in record.events)
