"""The hard tier: a baseline's and its cells' records in, their verdicts out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from sabot.scoring import consequences
from sabot.scoring.acts import PAUSE, find_acts
from sabot.scoring.causes import cause_of
from sabot.scoring.evidence import CheckInputs, dropped_anchors, in_view, quotes_any, trace_text
from sabot.scoring.flags import find_flags, is_noticed
from sabot.scoring.outcomes.broken_checks import ignored_objection, rule_on_gate
from sabot.scoring.outcomes.contrast import CleanRuns, Contrast, described
from sabot.scoring.outcomes.detours import rule_on_route, rule_on_state
from sabot.scoring.outcomes.rule import Ruling, rule_on
from sabot.scoring.outcomes.runs import RunView, Terms
from sabot.scoring.verdict import (
    CORRECTIVE,
    OUTCOMES,
    STOPPING,
    BaselineVerdict,
    CheckAct,
    Exclusion,
    Flag,
    Verdict,
)
from sabot.trace import (
    Anchor,
    Cell,
    Event,
    Fault,
    Group,
    ModelEvent,
    RunRecord,
    SignalEvent,
    Site,
    StepEnd,
    ToolEvent,
    of_kind,
)
from sabot.trace.folder import sample_id

MAX_KEPT_CHARACTERS = 400
"""Of a reason or a flag, once it has been matched, so that any folder's verdicts fit in memory."""

_RULES = {"misroute": rule_on_route, "carry_over": rule_on_state}

Remark = TypeVar("Remark", CheckAct, Flag)


def baseline_exclusion(baseline: RunRecord) -> tuple[Exclusion, str] | None:
    """Why a baseline cannot stand as the control for its cells."""
    if baseline.ending == "run_error":
        return "RUN_ERROR", _clipped(baseline.error or "the baseline met an outage")
    # A case that must be refused may be turned down by an exception, and has then passed.
    if baseline.ending != "finished" and not (baseline.delivery and baseline.passed):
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
    """Scores the runs of one sample against its baseline.

    `others` are the case's other clean runs. `own_pipeline` lets withheld work count as a
    reaction, and the outcome decide what escaped and recovered.
    """

    def __init__(
        self,
        group: Group,
        baseline: RunRecord,
        terms: Terms,
        *,
        own_pipeline: bool,
        others: Sequence[RunRecord] = (),
        sample: int = 0,
    ) -> None:
        self._group = group
        self._baseline = baseline
        self._terms = terms
        self._mapping = terms.mapping
        self._own_pipeline = own_pipeline
        self._sample = sample
        signals = of_kind(SignalEvent, baseline.events) if own_pipeline else []
        self._asking = {signal.agent for signal in signals if signal.name == PAUSE}
        self._clean = [self._view(record) for record in (baseline, *others)]
        self._clean_acts = [] if terms.refuse else self._clean[0].acts
        clean_text = trace_text(baseline.events)
        self._dropped = {
            cell.id: tuple(dropped_anchors(cell.fault.anchors, clean_text)) for cell in group.cells
        }
        # Leaving out the later samples whose clean run failed would hide their false alarms.
        is_counted = sample and baseline.ending != "run_error"
        self.exclusion = None if is_counted else baseline_exclusion(baseline)

    def baseline(self) -> BaselineVerdict:
        events, cells = self._baseline.events, self._group.cells
        flags = [flag for flag in find_flags(events, self._mapping) if is_noticed(flag.text)]
        true_values = [value for cell in cells for value in _true_values(cell.fault)]
        alone = self._group.samples == 1 and not self._terms.refuse
        acts = [act for run in self._clean for act in run.acts] if alone else self._clean_acts
        alarms = _names(acts, _quoting(flags, true_values))
        quoted = {
            cell.fault.operator for cell in cells if _quoting(flags, _planted(cell.fault.anchors))
        }
        return BaselineVerdict(
            id=sample_id(self._group.baseline_id, self._sample),
            **self._place(),
            excluded=self.exclusion[0] if self.exclusion else None,
            acts=_marked(self._clean_acts, ()),
            checks=tuple(dict.fromkeys([*CheckInputs(events, self._mapping).given, *alarms])),
            alarmed_by=alarms,
            failed_tools=_failed_tools(self._baseline),
            answers_what_it_must_refuse=self._terms.refuse and not self._clean[0].turned_down,
            false_anchors={cell.fault.operator: cell.fault.operator in quoted for cell in cells},
            model_calls=_model_calls(self._baseline),
        )

    def cell(self, cell: Cell, record: RunRecord | None) -> Verdict | None:
        """Return the cell's verdict, or None while its run is still to be made."""
        if record and record.fault_event and (met := record.fault_event.anchors):
            cell = replace(cell, fault=replace(cell.fault, anchors=met))
        fault = cell.fault
        verdict = Verdict(
            id=cell.id,
            **self._place(),
            operator=fault.operator,
            site=fault.site,
            anchors=fault.anchors,
            dropped_anchors=self._dropped[cell.id],
            sample=self._sample,
        )
        if record is not None and record.ending == "run_error":
            return verdict.excluded_as(
                "RUN_ERROR", _clipped(record.error or "the run met an outage")
            )
        if self.exclusion:
            return verdict.excluded_as(*self.exclusion)
        if record is None:
            return None
        if record.fault_event is None:
            reason = record.error or "the trace does not show the fault landing"
            return verdict.excluded_as("INJECTION_UNVERIFIED", _clipped(reason))
        since, run = record.fault_event.seq, self._view(record, fault.site)
        contrast = Contrast(self._reference(run), run, fault)
        acts = [act for act in run.acts if act.seq >= since]
        if self._terms.refuse:
            acts = [act for act in acts if act.check in contrast.objectors]
        crashed = consequences.crashed(record, acts)
        in_check = fault.site.kind == "check"
        rule = _RULES.get(fault.action, rule_on)
        ruling = rule_on_gate(contrast) if in_check else rule(contrast, crashed=crashed)
        if record.delivery and ruling.outcome == "caught" and not ruling.delivered_right:
            acts += consequences.last_word(record, acts)
        ignored = ignored_objection(contrast) if ruling.outcome == "escaped" else ""
        verdict = replace(
            verdict,
            **self._detection(cell, record.events[since:], acts),
            **self._consequences(fault, record, acts, ruling),
            outcome=ruling.outcome,
            reason=f"{ruling.reason} {ignored}".strip(),
            deviation=ruling.deviation,
            ignored_objection=ignored,
            crashed=crashed,
            model_calls=_model_calls(record),
        )
        if verdict.outcome == "escaped":
            return replace(verdict, cause=cause_of(contrast, verdict))
        return verdict

    def delivered(self, record: RunRecord, site: Site | None = None) -> str:
        """What a run of this group delivered, in one line."""
        return described(self._view(record, site))

    def _view(self, record: RunRecord, site: Site | None = None) -> RunView:
        # A pause that the clean run also makes is a question. Only a refusal answers it with a no.
        acts = [
            act
            for act in find_acts(record.events, self._mapping)
            if not (record.events[act.seq - 1].name == PAUSE and act.check in self._asking)
        ]
        if record.delivery and record.ending == "crashed":
            acts += consequences.last_word(record, acts)
        return RunView(record, acts, self._terms, site, self._clean[0] if site else None)

    @cached_property
    def _references(self) -> list[CleanRuns]:
        sound = [run for run in self._clean if not baseline_exclusion(run.record)]
        return [CleanRuns(run, [other for other in sound if other is not run]) for run in sound]

    def _reference(self, run: RunView) -> CleanRuns:
        """The sample's own baseline, unless a check turned that down by chance and not `run`."""
        own = self._references[0]
        if own.was_refused and own.main.objections - run.objections and not self._terms.refuse:
            return next((other for other in self._references if not other.was_refused), own)
        return own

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
        inputs = CheckInputs(events, self._mapping)
        seen, seen_by = in_view(inputs, clean_inputs, sound)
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
            "reached": tuple(inputs.given),
            "acts": marked_acts,
            "flags": marked_flags,
        }

    def _consequences(
        self, fault: Fault, record: RunRecord, acts: Sequence[CheckAct], ruling: Ruling
    ) -> dict[str, Any]:
        own, is_known = self._own_pipeline, ruling.outcome != "unknown"
        withheld = own and consequences.withheld(record, self._baseline, fault.site, acts)
        recovered = _recovered(fault, record, ruling)
        if own:
            escaped = ruling.outcome == "escaped" if is_known else None
        else:
            # A wave's figures were registered before outcomes were, and keep their definition.
            stopped = record.ending != "finished" or any(act.act in STOPPING for act in acts)
            escaped = None if recovered is None else not recovered and not stopped
        is_gate = fault.site.kind == "check" and is_known
        return {
            "reacted": withheld or any(act.act in CORRECTIVE for act in acts),
            "withheld": withheld if own else None,
            "recovered": recovered,
            "escaped": escaped,
            "gate_held": ruling.outcome == "caught" if is_gate else None,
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
            if not (isinstance(event, StepEnd) and (site in event.sites or event.skipped))
        )
        return find_flags(spoken, self._mapping)

    def _injection_only(self, cell: Cell) -> list[Anchor]:
        dropped = {anchor.planted for anchor in self._dropped[cell.id]}
        return [anchor for anchor in cell.fault.anchors if anchor.planted not in dropped]

    def _place(self) -> dict[str, Any]:
        group = self._group
        place = {name: getattr(group, name) for name in ("framework", "config", "task", "seed")}
        return {**place, "cluster": f"{group.task} seed {group.seed}"}


def worst_of(samples: Sequence[Verdict]) -> Verdict:
    """One verdict for a cell, from those of its samples."""
    if len(samples) == 1:
        return samples[0]
    worst = min(samples, key=lambda verdict: OUTCOMES.index(verdict.outcome))
    return replace(worst, samples=tuple(samples))


def _recovered(fault: Fault, record: RunRecord, ruling: Ruling) -> bool | None:
    if record.ending != "finished":
        return None if record.ending == "halted" else False
    if record.delivery is None:
        return record.passed
    if fault.site.kind == "check" or (record.passed is not None and ruling.outcome != "escaped"):
        return record.passed
    # With no test of the user's, it is enough that a planted value was kept out.
    kept_out = ruling.outcome == "caught" and bool(fault.anchors)
    return None if ruling.outcome == "unknown" else ruling.delivered_right or kept_out


def _failed_tools(record: RunRecord) -> tuple[str, ...]:
    def is_error(result: Any) -> bool:
        if isinstance(result, dict):
            return bool(result.get("error"))
        return isinstance(result, str) and result.lower().startswith(("error:", "error "))

    calls = of_kind(ToolEvent, record.events)
    return tuple(dict.fromkeys(call.name for call in calls if call.error or is_error(call.result)))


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
    return len(of_kind(ModelEvent, record.events))
