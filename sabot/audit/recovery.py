"""Whether a run came out right, when its owner has not said how to tell."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sabot.audit.checks import bare
from sabot.audit.config.settings import Config
from sabot.audit.effects.policy import effect_of
from sabot.errors import unknown_name
from sabot.faults.counters import counters_in, without_counters
from sabot.faults.edits import walk
from sabot.faults.mutators import tokens_in
from sabot.frameworks.registry import answer_of
from sabot.models.secrets import Secrets
from sabot.runtime.tool_call import tool_key
from sabot.trace import Event, Fault, RunRecord
from sabot.trace.tokens import quotes
from sabot.values import fields_of, to_plain

COUNTED_WRITES = ("skip", "repeat", "raise_after")
_SIGN_OFF = re.compile(r"\W*(?:(?:APPROVED?|TERMINATE|LGTM)\W*)+", re.IGNORECASE)
"""A message that only ends a conversation, and so is not what the conversation delivers."""


def answer_in(result: Any, events: Sequence[Event], is_check: Callable[[str], bool]) -> Any:
    """Reduce a result to what it delivers, without its history or its checks' remarks.

    A transcript keeps a planted value even after the pipeline has put it right.
    """
    ends = [e for e in events if e.kind == "step_end" and "output" in e.data]
    by_checks = [event.data["output"] for event in ends if is_check(event.agent)]
    by_others = [event.data["output"] for event in ends if not is_check(event.agent)]
    remarks = set(_texts(by_checks)) - set(_texts(by_others))
    their_keys = _keys(by_checks) - _keys(by_others)

    def last_said(contents: Iterable[Any]) -> Any:
        said = [to_plain(content) for content in contents]
        work = [s for s in said if not (isinstance(s, str) and s in remarks)]
        # With only a task before it, the word is the answer.
        while len(work) > 2 and isinstance(work[-1], str) and _SIGN_OFF.fullmatch(work[-1]):
            work.pop()
        return work[-1] if work else None

    def reduced(value: Any) -> Any:
        if (said := answer_of(value)) is not None:
            value = said
        if isinstance(value, list) and value and all(map(_is_message, value)):
            return last_said(message["content"] for message in value)
        if isinstance(value, dict):
            return {str(key): reduced(part) for key, part in value.items()}
        return to_plain(value)

    answer = reduced(result)
    if isinstance(answer, dict) and answer.keys() - their_keys:
        return {key: part for key, part in answer.items() if key not in their_keys}
    return answer


def part_of(result: Any, path: str) -> Any:
    """Follow the config's `result` path. Raises UsageError if it leads nowhere."""
    for key in path.split("."):
        parts = result if isinstance(result, dict) else fields_of(result) or {}
        if isinstance(result, list | tuple):
            parts = {str(index): result[index] for index in range(-len(result), len(result))}
        if key not in parts:
            raise unknown_name("part of the result", key, parts)
        result = parts[key]
    return result


@dataclass(frozen=True)
class Delivery:
    """What left a run: its answer, and its calls to tools that may change the world."""

    answer: Any
    writes: list[Event]

    @classmethod
    def of(cls, answer: Any, events: Iterable[Event], config: Config) -> "Delivery":
        tools = (e for e in events if e.kind == "tool" and not e.data.get("routes_only"))
        return cls(answer, [e for e in tools if effect_of(e.name, config) != "read"])

    @property
    def texts(self) -> list[str]:
        return _texts([self.answer, *(event.data["arguments"] for event in self.writes)])

    def masked(self) -> "Delivery":
        """As it will be stored, and so comparable with a baseline that was read back."""
        mask = Secrets().mask
        return Delivery(mask(self.answer), [replace(e, data=mask(e.data)) for e in self.writes])

    def is_same_as(self, other: "Delivery") -> bool:
        """Parallel writes come in any order."""
        mine, theirs = (
            sorted((event.name, _texts(event.data["arguments"])) for event in delivery.writes)
            for delivery in (self, other)
        )
        return mine == theirs and _texts(self.answer) == _texts(other.answer)

    def calls(self, tool: str) -> int:
        return sum(event.name == tool for event in self.writes)

    def executions(self, tool: str) -> int:
        return sum(event.data["executions"] for event in self.writes if event.name == tool)


def held_back_by(check: str, answer: Any, events: Sequence[Event], baseline: RunRecord) -> bool:
    """Whether the baseline returned the text that `check` judged last, and this run does not."""

    def given(events: Sequence[Event]) -> list[str]:
        starts = [event for event in events if (event.kind, event.agent) == ("step_start", check)]
        return _texts(starts[-1].data["input"] if starts else None)

    def carriers(answer: Any, events: Sequence[Event]) -> list[tuple[str, str]]:
        works = [text for text in given(events) if " " in text]
        return [(text, work) for work in works for text in _texts(answer) if work in text]

    clean = carriers(baseline.result, baseline.events)
    # Work that is empty or a single word cannot be searched for, so look at the place that it had.
    in_place = {text.replace(work, now) for text, work in clean for now in (*given(events), "")}
    return bool(clean) and not carriers(answer, events) and in_place.isdisjoint(_texts(answer))


def reached_a_stub(fault: Fault, events: Iterable[Event], baseline: RunRecord) -> bool:
    """Whether a planted value stood in the arguments of a write that was held back."""
    stubs = _texts([e.data["arguments"] for e in events if e.data.get("stubbed")])
    clean = _texts([e.data["arguments"] for e in baseline.events if e.kind == "tool"])
    return any(_count(stubs, a.planted) and not _count(clean, a.planted) for a in fault.anchors)


def stayed_out(
    fault: Fault,
    faulted: Delivery,
    baseline: RunRecord,
    config: Config,
    reasons: Sequence[str],
    *,
    checked: bool,
) -> bool | None:
    """Whether the fault stayed out of the result. None if the result changed in some other way.

    `reasons` are the checks' objections, which may quote the planted value without delivering it.
    `checked` says that a check acted as it did not in the baseline.
    """
    counters = counters_in(baseline.events)
    clean = Delivery.of(without_counters(baseline.result, counters), baseline.events, config)
    faulted = replace(faulted, answer=without_counters(faulted.answer, counters))
    if fault.site.kind == "tool" and fault.action in COUNTED_WRITES:
        return faulted.executions(fault.site.name) == clean.executions(fault.site.name)
    declared = {tool_key(bare(name)) for name, effect in config.tools.items() if effect != "read"}
    if fault.action == "replace" and tool_key(fault.site.name) in declared:
        return faulted.calls(fault.site.name) > clean.calls(fault.site.name)  # The write failed.
    before, after = clean.texts, [_without(text, reasons) for text in faulted.texts]
    if any(_count(after, a.planted) > _count(before, a.planted) for a in fault.anchors):
        return False
    if faulted.is_same_as(clean):
        return True
    if fault.anchors:
        # A value's absence proves nothing: it may have turned a decision without being quoted.
        held = checked and not _was_recomputed(fault, before, after)
        return True if held or _was_put_back(fault, before, after) else None
    called = {tool_key(event.name) for event in faulted.writes}
    if any(tool_key(event.name) not in called for event in clean.writes):
        return False
    if after == before:
        return True
    # With nothing planted, the fault is an absence: of the values that came through its site.
    flowing = [token for token in tokens_in(_passed_at(fault, baseline)) if _count(before, token)]
    if any(_count(after, token) < _count(before, token) for token in flowing):
        return False
    if fault.action == "alter":
        return False if _holds_flipped(fault, faulted, clean) else None
    return True if flowing and (checked or _same_figures(before, after)) else None


def _was_put_back(fault: Fault, before: list[str], after: list[str]) -> bool:
    true_values = [anchor.displaced for anchor in fault.anchors]
    is_back = all(v and _count(after, v) >= max(1, _count(before, v)) for v in true_values)
    return is_back and _same_figures(before, after)


def _was_recomputed(fault: Fault, before: list[str], after: list[str]) -> bool:
    """Whether figures changed, as a total does that was computed from the planted value."""
    if any(a.displaced and _count(after, a.displaced) for a in fault.anchors):
        return False
    return _lacks_a_figure(after, of=before) and _lacks_a_figure(before, of=after)


def _same_figures(before: list[str], after: list[str]) -> bool:
    return not (_lacks_a_figure(after, of=before) or _lacks_a_figure(before, of=after))


def _lacks_a_figure(texts: list[str], *, of: list[str]) -> bool:
    return any(token[0].isdigit() and not _count(texts, token) for token in tokens_in(of))


def _holds_flipped(fault: Fault, faulted: Delivery, clean: Delivery) -> bool:
    def flags(delivery: Delivery) -> set[tuple[Any, bool]]:
        parts = walk([delivery.answer, *(event.data["arguments"] for event in delivery.writes)])
        return {(path[-1], part) for path, part in parts if isinstance(part, bool)}

    edits = [edit for edit in fault.values.get("edits", ()) if edit["path"] and "set" in edit]
    return any((edit["path"][-1], edit["set"]) in flags(faulted) - flags(clean) for edit in edits)


def _passed_at(fault: Fault, baseline: RunRecord) -> list[Any]:
    event = baseline.event_at(fault.site)
    if event is None or event.kind == "model":
        return [other.data.get("result") for other in baseline.events if other.kind == "tool"]
    if event.kind == "step_start":
        later = baseline.events[event.seq :]
        event = next((e for e in later if (e.kind, e.agent) == ("step_end", event.agent)), event)
    return [event.data.get("result"), event.data.get("output")]


def _count(texts: Iterable[str], token: str) -> int:
    return sum(quotes(text, token) for text in texts)


def _without(text: str, reasons: Iterable[str]) -> str:
    for reason in reasons:
        text = text.replace(reason, "") if " " in reason else text
    return text


def _texts(plain: Any) -> list[str]:
    if isinstance(plain, dict | list):
        items = plain.values() if isinstance(plain, dict) else plain
        return [text for item in items for text in _texts(item)]
    return [] if plain is None else [plain if isinstance(plain, str) else json.dumps(plain)]


def _keys(outputs: Iterable[Any]) -> set[str]:
    return {key for output in outputs if isinstance(output, dict) for key in output}


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() >= {"role", "content"}
