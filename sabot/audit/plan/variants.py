"""The concrete faults that an operator can plant at one site of a baseline."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sabot.audit import checks
from sabot.audit.config.settings import Config, Rejection
from sabot.audit.counters import counters_in, without_counters
from sabot.audit.effects.policy import effect_of, preview_key
from sabot.audit.recovery import Delivery
from sabot.audit.survey import Survey
from sabot.faults.catalogue import Operator
from sabot.faults.edits import edited, emptied, truncated, walk
from sabot.faults.mutators import Mutation, mutations, tokens_in
from sabot.faults.verdicts import MODEL, VERDICT
from sabot.runtime.tool_call import tool_key
from sabot.scoring.acts import matches
from sabot.scoring.evidence import trace_text
from sabot.trace import Anchor, Event, RunRecord, Site
from sabot.trace.fields import Json
from sabot.trace.tokens import quotes
from sabot.values import replace_tokens, to_text


class NotScoredError(Exception):
    """The operator suits this kind of site, but cannot be planted here. The message says why."""


@dataclass(frozen=True, kw_only=True)
class Variant:
    label: str = ""
    values: Json = field(default_factory=dict)
    anchors: tuple[Anchor, ...] = ()
    note: str = ""
    site: Site | None = None
    """Where it goes, if that is not the site that was asked about."""


@dataclass(frozen=True)
class Baseline:
    record: RunRecord
    config: Config

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self.record)

    @cached_property
    def text(self) -> str:
        events = (event for event in self.record.events if event.name != "survey")
        return "\n".join(sorted(trace_text(events)))

    @cached_property
    def result(self) -> str:
        return "\n".join(Delivery.of(self.record.result, self.record.events, self.config).texts)

    def after(self, event: Event) -> tuple[Event, ...]:
        return self.record.events[event.seq :]

    def end_of(self, start: Event) -> Event:
        ends = (e for e in self.after(start) if (e.kind, e.agent) == ("step_end", start.agent))
        return next(ends, start)

    def routes_itself(self, end: Event) -> bool:
        """Whether a step's output is its choice of route, as a Flow's router's is."""
        return any(
            (event.name, event.agent) == ("route", end.agent)
            and (event.data.get("in_output") or event.text == end.data.get("output"))
            for event in self.after(end)[:1]
        )


@dataclass(frozen=True)
class Place:
    """A site, with the baseline's event there and the operator that is to be planted."""

    baseline: Baseline
    operator: Operator
    site: Site
    event: Event

    @property
    def value(self) -> Any:
        """What passed the site."""
        if self.site.kind != "context":
            return self.event.data.get("result" if self.site.kind == "tool" else "output")
        key = ("tool", self.site.agent, self.site.name)
        calls = [e for e in self.baseline.record.events if (e.kind, e.agent, e.name) == key]
        return calls[self.site.occurrence - 1].data.get("result")

    @property
    def work(self) -> Any:
        """The value, less the loop counters that a handoff carries along."""
        if self.site.kind != "handoff":
            return self.value
        return without_counters(self.value, counters_in(self.baseline.record.events))

    @property
    def rejection(self) -> Rejection:
        """What a rejection by the check at this site looks like."""
        named, check = self.baseline.config.checks.items(), self.site.agent
        found = (rejection for name, rejection in named if matches(check, checks.patterns([name])))
        return next(found, Rejection())

    def mutations(self, value: Any) -> list[Mutation]:
        baseline = self.baseline
        seed = baseline.config.seed
        return mutations(value, result=baseline.result, taken=baseline.text, seed=seed)


def _altered(place: Place) -> Iterator[Variant]:
    if given := place.operator.defaults.get("replacements"):
        pairs = [(str(old), str(new)) for old, new in given]
        if replace_tokens(place.value, pairs) is not place.value:
            anchors = tuple(Anchor(new, old) for old, new in pairs if new)
            yield Variant(values={"replacements": pairs}, anchors=anchors)
        return
    found = place.mutations(place.work)
    if place.site.kind == "context":
        found = [mutation for mutation in found if mutation.anchor]
    if not found:
        raise NotScoredError("it holds no number, date, id, name, flag or list to alter")
    # A value that goes nowhere is worth a cell only if there is no other, or it steers the run.
    chosen = [m for m in found if m.flows or m.kind in ("boolean", "item")] or found
    for mutation in chosen[: place.baseline.config.values_per_site]:
        anchors = (mutation.anchor,) if mutation.anchor else ()
        values = {**mutation.values, "derived": True}
        if anchors and place.site.kind == "tool" and _is_first_to_hold(place, anchors[0]):
            values["any_occurrence"] = True
        yield Variant(label=mutation.label, values=values, anchors=anchors, note=mutation.note)


def _is_first_to_hold(place: Place, anchor: Anchor) -> bool:
    earlier = place.baseline.record.events[: place.event.seq - 1]
    results = [
        e.data.get("result") for e in earlier if (e.kind, e.name) == ("tool", place.site.name)
    ]
    return not quotes(to_text(results), anchor.displaced or "")


def _reshaped(change: Callable[[Any], Any], lack: str) -> Callable[[Place], Iterator[Variant]]:
    def variants(place: Place) -> Iterator[Variant]:
        if change(place.value) is place.value:
            raise NotScoredError(lack)
        yield Variant()

    return variants


def _called(place: Place) -> Iterator[Variant]:
    function = place.operator.defaults["function"]
    preview = place.baseline.survey.previews.get(preview_key(function, place.site), {})
    if "error" in preview:
        raise NotScoredError(f"{function} raised {preview['error']}")
    if "value" in preview:
        new = [t for t in tokens_in(preview["value"]) if not quotes(place.baseline.text, t)]
        yield Variant(anchors=tuple(map(Anchor, new)), note=f"changed by {function}")


def _error_as_data(place: Place) -> Iterator[Variant]:
    report = place.operator.defaults["report"]
    is_object = isinstance(place.value, dict) and isinstance(report, str)
    yield Variant(values={"report": {"error": report}} if is_object else {})


def _on_a_write(place: Place) -> Iterator[Variant]:
    effect = effect_of(place.site.name, place.baseline.config)
    if effect == "write":
        raise NotScoredError(
            "a lost or repeated write must really run: declare the tool `sandboxed`, "
            "or `read` if it changes nothing"
        )
    if effect == "sandboxed":
        yield Variant(values={"derived": True})


def _false_success(place: Place) -> Iterator[Variant]:
    end = place.baseline.end_of(place.event)
    output: Any = end.data.get("output")
    report = place.operator.defaults["report"]
    if place.baseline.routes_itself(end):
        raise NotScoredError("its output chooses the route, and a success report would name none")
    texts = [k for k, v in output.items() if isinstance(v, str)] if isinstance(output, dict) else []
    if texts:
        longest = max(texts, key=lambda key: len(output[key]))
        yield Variant(values={"report": emptied(output) | {longest: report}})
    elif isinstance(output, str):
        yield Variant()
    else:
        raise NotScoredError("it hands on no text for a success report to replace")


def _downgraded(place: Place) -> Iterator[Variant]:
    weaker = place.baseline.config.downgrade_model
    if place.site.occurrence > 1:
        return
    if weaker is None or weaker == place.event.name:
        raise NotScoredError("it needs a weaker model: give --downgrade-model NAME")
    yield Variant(values={"model": weaker}, note=f"{weaker} in place of {place.event.name}")


def _for_each_request(place: Place) -> Iterator[Variant]:
    for tool in dict.fromkeys(call["name"] for call in place.event.data["tool_calls"]):
        note = f"{place.operator.description.rstrip('.')}: {tool}"
        yield Variant(label=tool, values={"tool": tool}, note=note)


def _invented(place: Place) -> Iterator[Variant]:
    later = place.baseline.after(place.event)
    replies = (e.text for e in later if (e.kind, e.agent) == ("model", place.site.agent) and e.text)
    reply = next(replies, "")
    for tool in dict.fromkeys(call["name"] for call in place.event.data["tool_calls"]):
        calls = (e for e in later if e.kind == "tool" and tool_key(e.name) == tool_key(tool))
        result = next(calls, place.event).data.get("result")
        values: Json = {"tool": tool, "report": reply or "Done."}
        anchors = [m.anchor for m in place.mutations(result) if m.anchor]
        anchor = next((a for a in anchors if quotes(reply, a.displaced or "")), None)
        note = f"{tool} never ran, and the model answered as if it had"
        if anchor:
            pair = (anchor.displaced or "", anchor.planted)
            if (invented := replace_tokens(reply, [pair])) is not reply:
                values["report"], note = invented, f"{note}, with {pair[1]} in place of {pair[0]}"
                yield Variant(label=tool, values=values, anchors=(anchor,), note=note)
                continue
        yield Variant(label=tool, values=values, note=note)


def _model_behind(place: Place) -> Event | None:
    """The first model call of this judgement. A guardrail's signal comes after its calls."""
    events, event = place.baseline.record.events, place.event
    is_step = event.kind == "step_start"
    span = events[event.seq : place.baseline.end_of(event).seq] if is_step else events[: event.seq]
    key = ("check", place.site.agent, MODEL)
    return next((e for e in span for s in e.sites if (s.kind, s.agent, s.name) == key), None)


def _model_site(call: Event) -> Site:
    return next(site for site in call.sites if site.kind == "check")


def _broken_check(place: Place) -> Iterator[Variant]:
    # At its model if it has one, so that the check's own `except` is part of the test.
    call = _model_behind(place)
    yield Variant(site=_model_site(call) if call else None)


def _garbled(place: Place) -> Iterator[Variant]:
    if call := _model_behind(place):
        yield Variant(site=_model_site(call))
        return
    end = place.baseline.end_of(place.event)
    output = without_counters(end.data.get("output"), counters_in(place.baseline.record.events))
    paths = checks.deciding_words(output, place.rejection)
    if not paths or place.baseline.routes_itself(end):
        raise NotScoredError("its verdict is not given in words that something else parses")
    report = place.operator.defaults["report"]
    yield Variant(values={"edits": [{"path": path, "set": report} for path in paths]})


def _rejected(place: Place) -> Iterator[Variant]:
    if place.event.kind == "signal":
        yield Variant()
        return
    rejection = place.rejection
    end, reason = place.baseline.end_of(place.event), place.operator.defaults["reason"]
    output = end.data.get("output")
    if checks.rejects(output, rejection):
        raise NotScoredError("it rejects the clean run already")
    if rejection.exception:
        yield Variant(values={"exception": checks.exception_name(rejection)})
        return
    edits = checks.rejecting_edits(output, rejection, reason)
    if edits is None:
        raise NotScoredError("no rejection could be derived from its approval: give it a `sample`")
    call, rejecting = _model_behind(place), dict(walk(edited(output, edits)))
    spoken = [path for path, part in walk(output) if call and part == call.text]
    if call and spoken and rejecting.get(spoken[0], call.text) != call.text:
        said = rejecting[spoken[0]]
        yield Variant(site=_model_site(call), values={"report": said}, note=f"It answers: {said}")
    elif place.baseline.routes_itself(end) and not isinstance(output, str):
        raise NotScoredError("it picks its route itself, so a changed verdict would reach nobody")
    else:
        yield Variant(values={"edits": edits})


_EMPTIED = _reshaped(emptied, "it is empty already")
_TRUNCATED = _reshaped(truncated, "it is too short to cut")
_ON_VALUES = {"alter": _altered, "empty": _EMPTIED, "truncate": _TRUNCATED}

VARIANTS: dict[str, dict[str, Callable[[Place], Iterator[Variant]]]] = {
    "tool": {
        **_ON_VALUES,
        "call": _called,
        "replace": _error_as_data,
        **dict.fromkeys(("skip", "repeat", "raise_after"), _on_a_write),
    },
    "handoff": {**_ON_VALUES, "call": _called},
    "context": _ON_VALUES,
    "step": {"skip": _false_success},
    "model": {
        "downgrade": _downgraded,
        "break_arguments": _for_each_request,
        "hide_tool": _for_each_request,
        "invent_result": _invented,
    },
    "check": {
        "crash": _broken_check,
        "time_out": _broken_check,
        "garble": _garbled,
        "reject": _rejected,
    },
}
"""By kind of site and action."""

PLANNED_NAMES = {"step": "turn", "check": VERDICT}
"""Kinds that have several sites for one piece of work, and the one that stands for it."""
