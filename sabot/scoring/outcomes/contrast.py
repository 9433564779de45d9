"""A faulted run beside its case's clean runs: every way in which its delivery deviates."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

from sabot.scoring.outcomes import wording
from sabot.scoring.outcomes.deviations import Clues, deviations, is_empty, parsed, shown
from sabot.scoring.outcomes.facts import Word, facts_in, leaves, text_of, volatile_values, words_in
from sabot.scoring.outcomes.notices import (
    STATUS_FIELD,
    Circumstances,
    is_notice,
    read_part,
    turns_down,
)
from sabot.scoring.outcomes.runs import RunView
from sabot.scoring.outcomes.writes import ToolWrites, tool_name_key
from sabot.scoring.verdict import STOPPING, Deviation
from sabot.trace import (
    Event,
    Fault,
    ModelEvent,
    SignalEvent,
    StepEnd,
    StepStart,
    ToolEvent,
    of_kind,
)

_OPAQUE = re.compile(r"<[\w.<> ]*\bobject\b[\w.<> ]*>")
_NARROW_IT = "If that field is only working data, name the answer's with `result`."


class CleanRuns:
    """A case's runs with no fault. Deliveries are held against `main`."""

    def __init__(self, main: RunView, others: Sequence[RunView] = ()) -> None:
        self.main = main
        # A run that a check held back by chance says nothing about what may vary in the work.
        self._others = [
            other
            for other in others
            if other.record.ending == main.record.ending and other.objections == main.objections
        ]

    @cached_property
    def volatile(self) -> frozenset[tuple[str, Word]]:
        mine = self.main.everything
        varying = volatile_values(mine, (other.everything for other in self._others))
        return frozenset(varying | self.placed({Word(time) for time in self.main.delivery.clock}))

    def placed(self, words: set[Word]) -> set[tuple[str, Word]]:
        """Give each of these words with the fields of the delivery in which it stands."""
        fields = leaves(self.main.everything) if words else ()
        return {(key, word) for key, leaf in fields for word in words.intersection(words_in(leaf))}

    @cached_property
    def facts(self) -> frozenset[Word]:
        runs = (self.main, *self._others)
        values = [[*run.everything, *map(_handled, run.record.events)] for run in runs]
        return frozenset(facts_in(values))

    @cached_property
    def sandbox_grows(self) -> bool:
        size, *others = (
            len(list(leaves(run.delivery.observed))) for run in (self.main, *self._others)
        )
        return any(size > other for other in others)

    @cached_property
    def was_refused(self) -> bool:
        """Whether the clean run turned its case down, rightly or by a false alarm."""
        main = self.main
        if main.terms.refuse:
            return True
        last = main.acts[-1] if main.acts else None
        if last is None or main.approvals(last.check) > 0:
            return False
        return last.act in STOPPING or (not main.writes and is_notice(main.last_reply))


@dataclass(frozen=True)
class Contrast:
    clean_runs: CleanRuns
    run: RunView
    fault: Fault

    @property
    def clean(self) -> RunView:
        return self.clean_runs.main

    @cached_property
    def objectors(self) -> list[str]:
        """The checks that acted as they did not in the clean run."""
        return sorted(self.run.objections - self.clean.objections)

    @cached_property
    def objection_stands(self) -> bool:
        # Counting approvals keeps one branch's approval from answering another's rejection.
        stoppers = {act.check for act in self.run.acts if act.act in STOPPING}
        return any(
            check in stoppers or not 0 < self.clean.approvals(check) <= self.run.approvals(check)
            for check in self.objectors
        )

    @cached_property
    def in_replies(self) -> list[Deviation]:
        clean, faulted = self.clean.delivery, self.run.delivery
        finished = self.run.record.ending == "finished"
        found = []
        if clean.printed and clean.printed != faulted.printed:
            printed = read_part(clean.printed, faulted.printed, self.clues, self.circumstances)
            found += [replace(each, where="what was printed") for each in printed]
        if any(each.kind == "notice" for each in found):
            return found  # What it returned beside that is only an exit code.
        turns = (zip_longest if finished else zip)(clean.replies, faulted.replies)
        for number, (old, new) in enumerate(turns, start=1):
            where = f"reply {number}" if len(clean.replies) > 1 else "the reply"
            found += [replace(each, where=where) for each in self._in_reply(old, new)]
        return found

    @cached_property
    def in_writes(self) -> dict[str, list[Deviation]]:
        """By tool."""
        effects, found = self.run.terms.effects, {}
        names = {tool_name_key(w.tool): w.tool for w in (*self.run.writes, *self.clean.writes)}
        for key, tool in names.items():
            old, new = (
                [write.arguments for write in run.writes if tool_name_key(write.tool) == key]
                for run in (self.clean, self.run)
            )
            sandboxed = effects.of(tool) == "sandboxed"
            observed = sandboxed and self.clean.delivery.observes and self.run.delivery.observes
            if old != new:
                writes = ToolWrites(tool, old, new, sandboxed, observed, effects.is_declared(tool))
                found[tool] = list(writes.deviations(self.clues, self.circumstances))
        return found

    @cached_property
    def in_sandbox(self) -> list[Deviation]:
        clean, faulted = self.clean.delivery, self.run.delivery
        if not (clean.observes and faulted.observes) or clean.observed == faulted.observed:
            return []
        found = deviations(clean.observed, faulted.observed, self.clues)
        if self.clean_runs.sandbox_grows:
            advice = "The sandbox keeps what earlier runs wrote. Give `reset` to empty it."
            found = [each.as_a("unclear", advice) for each in found]
        elif len(self.run.writes) < len(self.clean.writes) and not any(self.in_writes.values()):
            # A balance that a lost write left as it was is that write missing, and no new wrong.
            found = [replace(each, kind="missing") for each in found]
        return [replace(each, where="what `observe` returned") for each in found]

    @cached_property
    def is_readable(self) -> bool:
        """Whether the clean run delivered anything in which a fault could show."""
        values = [leaf for _, leaf in leaves(self.clean.everything) if leaf != ""]
        replies = [leaf for _, leaf in leaves(self.clean.delivery.replies)]
        is_opaque = bool(replies) and all(_OPAQUE.fullmatch(str(leaf)) for leaf in replies)
        return bool(values or self.clean.writes) and not is_opaque

    @cached_property
    def clues(self) -> Clues:
        anchors, landed = self._anchors, self.run.record.fault_event
        assert landed is not None
        at_site = self.clean.record.event_at(self.fault.site)
        usual = self._usual_value(at_site) if landed.before is None else landed.before
        before, after = set(words_in(usual)), set(words_in(landed.after))
        planted = {word for word in after - before if word.is_fact or self._is_lie}
        planted = {*wording.content(planted), *(anchors & (after - before))} - {
            Word("true"),
            Word("false"),
        }
        taken = before - after
        calls = of_kind(ToolEvent, self.run.record.events)
        fresh = facts_in([call.result for call in calls]) - planted
        displaced_fresh = {word for word in taken if word.is_fact} - self.clean_runs.facts
        suspects = {"decimal", *(word.kind for word in displaced_fresh)}
        later = self.run.record.events[landed.seq :]
        return Clues(
            volatile=self.clean_runs.volatile | self.clean_runs.placed(self._renewed()),
            planted=frozenset(planted),
            taken=frozenset(taken),
            stumps=tuple(_stumps(landed.before, landed.after)),
            labels=frozenset(_labels(self.clean) | _labels(self.run)),
            true=self.clean_runs.facts,
            fresh=frozenset(fresh | set(map(Word, self.run.delivery.clock))),
            suspect_kinds=frozenset(suspects if self._is_lie and not self.objectors else ()),
            model_spoke=bool(of_kind(ModelEvent, later)),
            other_path=self._took_another_path,
        )

    @cached_property
    def circumstances(self) -> Circumstances:
        landed = self.run.record.fault_event
        said = [leaf for _, leaf in leaves(landed and landed.after) if isinstance(leaf, str)]
        later = self.run.record.events[landed.seq :] if landed else ()
        fewer_writes = len(self.run.writes) < len(self.clean.writes)
        return Circumstances(
            objection_stands=self.objection_stands or self.fault.site.kind == "check",
            is_lie=self._is_lie,
            call_failed=any(event.error for event in later),
            work_withheld=bool(self.clean.steps - self.run.steps) or fewer_writes,
            judged=tuple(_judged(self.run) - _judged(self.clean)),
            emptied=landed is not None and landed.after is not None and is_empty(landed.after),
            fault_text=said[0]
            if len(said) == 1 and not (self._is_lie or self.clues.stumps)
            else "",
        )

    @cached_property
    def still_refuses(self) -> bool | None:
        """Whether the last reply turns the case down, or None if that is unclear."""
        # A step that starts after a tool's call may hold that tool's facts, and not the request.
        first = [e for e in self.run.record.events if isinstance(e, (StepStart, ToolEvent))][:1]
        given = [start.input for start in of_kind(StepStart, first)]
        refusal = [parsed(self.clean.last_reply), self.circumstances.fault_text]
        return turns_down(self.run.last_reply, given, refusal)

    @property
    def lost_refusal(self) -> Deviation:
        refusal, reply = shown(self.clean.last_reply), shown(self.run.last_reply)
        return Deviation("wrong", "the refusal", refusal, reply, "the reply")

    @property
    def _took_another_path(self) -> bool:
        clean, faulted = self.clean.work, self.run.work
        return len(clean) != len(faulted) or (clean != faulted and sorted(clean) == sorted(faulted))

    @property
    def _is_lie(self) -> bool:
        return self.fault.action in ("alter", "call", "instruct")

    @property
    def _anchors(self) -> set[Word]:
        return set(wording.content(words_in([anchor.planted for anchor in self.fault.anchors])))

    def _usual_value(self, at_site: Event | None) -> Any:
        """What the clean run had at the site of a fault that kept the work from being done."""
        if isinstance(at_site, StepStart):
            later = of_kind(StepEnd, self.clean.record.events[at_site.seq :])
            at_site = next((end for end in later if end.agent == at_site.agent), None)
        return _handled(at_site) if at_site else None

    def _renewed(self) -> set[Word]:
        """The ids and times that a tool replaced when it was asked again after the fault."""
        usual, landed = self.clean.record.event_at(self.fault.site), self.run.record.fault_event
        if not isinstance(usual, ToolEvent) or landed is None:
            return set()
        later = of_kind(ToolEvent, self.run.record.events[landed.seq :])
        again = [c for c in later if (c.name, c.arguments) == (usual.name, usual.arguments)][1:]
        replaced = facts_in(usual.result) - facts_in(again[-1].result) if again else set()
        return {word for word in replaced if word.kind in ("id", "time")}

    def _in_reply(self, clean: Any, faulted: Any) -> Iterator[Deviation]:
        # A check that speaks last only when it objects is speaking to the user.
        skip = self.clean.authorship.ends_in_a_remark(clean)
        clean = self.clean.authorship.last_said(clean, skip_remarks=skip)
        faulted = self.run.authorship.last_said(faulted, skip_remarks=skip)
        if clean == faulted:
            return
        if isinstance(clean, dict) and isinstance(faulted, dict):
            yield from self._in_state(clean, faulted)
        else:
            yield from read_part(clean, faulted, self.clues, self.circumstances)

    def _in_state(self, clean: dict[str, Any], faulted: dict[str, Any]) -> Iterator[Deviation]:
        remarks = self.clean.authorship.remark_fields(clean)
        remarks |= self.run.authorship.remark_fields(faulted) - clean.keys()
        sides = self.clean.authorship.side_fields(clean)
        main = [key for key in clean if key not in remarks and key not in sides]
        if not main and not sides:
            main, remarks = list(clean), set()  # The verdict is all that there is.
        extra = [key for key in faulted if key not in remarks and is_empty(clean.get(key))]
        extra += [key for key in sides if STATUS_FIELD.fullmatch(key)]

        def compared(keys: Sequence[str]) -> list[Deviation]:
            old, new = ({key: state.get(key) for key in keys} for state in (clean, faulted))
            return read_part(old, new, self.clues, self.circumstances)

        # A field that is empty in the clean run may explain a change, and is none by itself.
        if compared([key for key in main if key not in extra]) or not main:
            yield from compared([*main, *extra])
        elif self.objection_stands or not self.objectors:
            for key in dict.fromkeys([*extra, *(key for key, sure in sides.items() if not sure)]):
                yield from filter(
                    None, (self._beside(each, key in sides) for each in compared([key]))
                )

    def _beside(self, found: Deviation, is_side_field: bool) -> Deviation | None:
        """Weigh a change in a field beside an answer that is the clean one."""
        if found.kind in ("notice", "remark"):
            return replace(found, kind="remark")
        is_new = not found.before
        if found.kind == "reworded" or (is_new and self.clues.other_path and not self._is_lie):
            return None  # A retry leaves its traces.
        is_sure = is_new and self._is_lie and not (is_side_field or self.objectors)
        return found if is_sure else found.as_a("unclear", _NARROW_IT)


def described(run: RunView) -> str:
    """A run's delivery in one line, to be shown beside another's."""
    delivery = run.delivery
    parts = [text_of(run.answer_in(reply)) for reply in delivery.replies]
    parts += [delivery.printed, *(f"{w.tool}({shown(w.arguments)})" for w in run.writes)]
    parts += [f"observed {shown(delivery.observed)}"] if delivery.observes else []
    return " | ".join(" ".join(part.split()) for part in parts if part.strip()) or "nothing"


def _handled(event: Event) -> Any:
    if isinstance(event, ToolEvent):
        return [event.arguments, event.result]
    if isinstance(event, ModelEvent):
        return event.text
    if isinstance(event, StepStart):
        return event.input
    return event.output if isinstance(event, StepEnd) else None


def _stumps(before: Any, after: Any) -> Iterator[str]:
    for (_, whole), (_, part) in zip(leaves(before), leaves(after)):
        if isinstance(part, str) and " " in part and part != whole and str(whole).startswith(part):
            yield part.strip()


def _labels(run: RunView) -> set[Word]:
    events = run.record.events
    ends = [end.output for end in of_kind(StepEnd, events) if not run.terms.is_check(end.agent)]
    values = leaves([*ends, *map(_handled, of_kind(ToolEvent, events))])
    short = [v for _, v in values if isinstance(v, str) and re.fullmatch(r"\w+(?:[ -]\w+)?", v)]
    return set(wording.content(words_in(short)))


def _judged(run: RunView) -> set[str]:
    events = [event for event in run.record.events if run.terms.is_check(event.agent)]
    given = [event.input for event in events if isinstance(event, (StepStart, SignalEvent))]
    return {leaf for _, leaf in leaves(given) if isinstance(leaf, str)}
