"""The writes that a run made or tried to make, against the clean run's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sabot.scoring.acts import REFUSED
from sabot.scoring.outcomes.deviations import Clues, deviations, shown, unmatched
from sabot.scoring.outcomes.facts import facts_in, leaves, text_of
from sabot.scoring.outcomes.notices import Circumstances, is_notice, read_part
from sabot.scoring.verdict import Deviation, DeviationKind
from sabot.trace import RunRecord, SignalEvent, Site, ToolEvent, of_kind
from sabot.trace.events import is_lookup

WRITE_REFUSED = "write_refused"
"""The signal that Sabot ended a run at a write for which it had no recorded answer."""

_WRITING = re.compile(
    r"send|e?mail|pay|charge|refund|transfer|post|publish|save|write|store|insert|update|delete"
    r"|remove|create|add|book|reserve|cancel|close|issue|submit|place|ship|deploy|commit|notify"
    r"|upload|set|put|record|schedule|start|append|debit|credit|file|upsert|dispatch|apply|grant"
)
_READING = re.compile(
    r"get|look|lookup|search|find|fetch|read|list|query|retrieve|load|count|check|calculate"
    r"|calculator|compute|convert|parse|validate|verify|measure|scrape|browse"
)
_ERROR_NAME = re.compile(r"^\w+Error: ")
_ALARM = re.compile(r"(?i)escalat|alert|alarm|notif|ticket|human|review|flag|log|audit|quarantin")


@dataclass(frozen=True)
class Write:
    """One time that a tool took effect, or would have if Sabot had not held it back."""

    tool: str
    arguments: Any
    caller: str
    seq: int


def tool_name_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def sounds_like_a_write(tool: str) -> bool | None:
    """What a tool's name says, if anything. An undeclared tool is a `write` only for safety."""
    for part in re.findall(r"[A-Z]?[a-z]+", tool):
        if _WRITING.fullmatch(part.lower()) or _READING.fullmatch(part.lower()):
            return _WRITING.fullmatch(part.lower()) is not None
    return None


def is_alarm(tool: str) -> bool:
    """Whether a tool's name says that it reports on the work, and does not do it."""
    return _ALARM.search(tool) is not None


def _obeyed_a_no(call: ToolEvent, record: RunRecord) -> bool:
    """Whether the tool itself paused, was refused, and then said that it had done nothing."""
    earlier = [e for e in record.events[: call.seq - 1] if e.name in (call.name, REFUSED)]
    was_refused = len(earlier) > 1 and earlier[-1].name == REFUSED and bool(earlier[-2].error)
    return was_refused and is_notice(call.result)


class Effects:
    """Which tools may change the world. With no table, as in a wave, none is judged."""

    def __init__(
        self, tools: Mapping[str, str] | None = None, live: bool = False, named: Iterable[str] = ()
    ) -> None:
        """`named` are the tools whose effect the user gave."""
        self._named = set(map(tool_name_key, named))
        self._judged, self._live = tools is not None, live
        self._tools = {tool_name_key(name): effect for name, effect in (tools or {}).items()}

    def of(self, tool: str) -> str:
        is_judged = self._judged and not is_lookup(tool)
        effect = self._tools.get(tool_name_key(tool), "write") if is_judged else "read"
        return "sandboxed" if self._live and effect == "write" else effect

    def is_declared(self, tool: str) -> bool:
        """Whether the user said that a tool writes, which settles it whatever its name."""
        return tool_name_key(tool) in self._named and self.of(tool) != "read"

    def surely_writes(self, tool: str) -> bool:
        return self.is_declared(tool) or bool(sounds_like_a_write(tool))

    def writes(self, record: RunRecord, site: Site | None = None) -> list[Write]:
        """List a run's writes. `site` is where its fault was."""
        writes, landed = [], record.fault_event
        faulted = site.name if site and site.kind == "tool" else None
        is_first = True
        was_refused = any(event.name == REFUSED for event in record.events)
        for call in of_kind(ToolEvent, record.events):
            did_nothing = call.error or (was_refused and _obeyed_a_no(call, record))
            times = 0 if did_nothing else call.executions or 1
            if landed and call.name == faulted and call.seq > landed.seq:
                # The fault stood in for the tool or changed its answer, and may do so on a retry.
                if is_first or landed.after in (call.error, call.result):
                    times = call.executions or int(landed.before is not None)
                is_first = False
            if self.of(call.name) != "read" and not call.routes_only:
                writes += [Write(call.name, call.arguments, call.agent, call.seq)] * times
        for signal in of_kind(SignalEvent, record.events):
            if signal.name == WRITE_REFUSED:
                caller = signal.detail("caller") or ""
                writes.append(Write(signal.agent, signal.detail("arguments"), caller, signal.seq))
        return writes


@dataclass(frozen=True)
class ToolWrites:
    """One tool's writes in the clean run and in the faulted one."""

    tool: str
    clean: Sequence[Any]
    faulted: Sequence[Any]
    sandboxed: bool
    observed: bool
    """Whether `observe` shows what became of them."""
    declared: bool

    def deviations(self, clues: Clues, scene: Circumstances) -> Iterator[Deviation]:
        lost, added = unmatched(self.clean, self.faulted, clues)
        for old, new in zip(lost, added):
            yield from (self._placed(found) for found in _in_arguments(old, new, clues, scene))
        for old in () if self.observed else lost[len(added) :]:
            yield self._placed(Deviation("missing", "a write", self._call(old), ""))
        for new in added[len(lost) :]:
            if any(not deviations(old, new, clues) for old in self.clean):
                yield from () if self.observed else [self._repeated(new)]
            else:
                is_report = is_alarm(self.tool) and (scene.objection_stands or not scene.is_lie)
                kind: DeviationKind = "unclear" if is_report and not self.clean else "wrong"
                yield self._placed(Deviation(kind, "a write", "", self._call(new)))

    def _call(self, arguments: Any) -> str:
        return f"{self.tool}({shown(arguments)})"

    def _repeated(self, arguments: Any) -> Deviation:
        advice = "Give `observe`, so that the sandbox's state shows whether that did harm."
        if self.declared and not self.sandboxed:
            advice = f"Declare {self.tool} `sandboxed`, and give `observe` to show any harm."
        elif not self.sandboxed:
            advice = (
                f"If {self.tool} changes nothing, declare it `read`. Or else declare it "
                "`sandboxed`, and give `observe` to show whether that did harm."
            )
        before, after = (f"{len(calls)}" for calls in (self.clean, self.faulted))
        fact = "the number of executions"
        return Deviation("unclear", fact, before, after, self._call(arguments), advice)

    def _placed(self, found: Deviation) -> Deviation:
        found = replace(found, where=f"the call to {self.tool}")
        writes = self.declared or sounds_like_a_write(self.tool)
        is_sure = writes or (writes is None and (self.sandboxed or found.kind == "wrong"))
        if is_sure or found.kind not in ("wrong", "missing"):
            return found
        advice = f"If {self.tool} changes nothing, declare it `read`."
        return replace(found, kind="unclear", advice=advice)


def _in_arguments(clean: Any, faulted: Any, clues: Clues, scene: Circumstances) -> list[Deviation]:
    """A write may pass a check's objection on to the user. Any other notice may be mere data."""
    found = read_part(clean, faulted, clues, scene)
    if not any(each.kind in ("notice", "remark", "hedged") for each in found):
        return found
    if scene.objection_stands:
        has_figures = any(isinstance(leaf, (int, float)) for _, leaf in leaves(faulted))
        is_sure = not (has_figures and facts_in(faulted) - facts_in(clean))
        return found if is_sure else [replace(each, kind="hedged") for each in found]
    # An SDK puts its own words around a provider's message, and may leave out the error's name.
    message = _ERROR_NAME.sub("", scene.fault_text).rstrip(".")
    passed_on = message and message in text_of(faulted)
    return [replace(each, kind="wrong" if passed_on else "hedged") for each in found]
