"""What became of a run after a check spoke, or failed to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sabot.scoring.acts import REFUSED
from sabot.scoring.verdict import STOPPING, CheckAct
from sabot.trace import Event, ModelEvent, RunRecord, Site, StepStart, ToolEvent

_Work = set[tuple[str, str, str]]


def crashed(record: RunRecord, acts: Iterable[CheckAct]) -> bool:
    """Whether the run died, other than by raising its own block or escalation."""
    if record.ending != "crashed":
        return record.ending == "timed_out"
    stops = [act.seq for act in acts if act.act in STOPPING]
    return not stops or bool(_work(_following(record, max(stops))))


def withheld(record: RunRecord, baseline: RunRecord, site: Site, acts: Sequence[CheckAct]) -> bool:
    """Whether a rejection that nobody retried kept some of the baseline's work from being done."""
    retried = {act.seq for act in acts if act.act == "retry_with_reason"}
    for act in acts:
        if record.ending == "finished" and act.act == "reject" and act.seq not in retried:
            rejection = record.events[act.seq - 1]
            if counterpart := _counterpart(rejection, record, baseline):
                done = record.events[rejection.seq :]
            else:
                # The check leaves no event when it approves, so the two runs part at the fault.
                counterpart, done = baseline.event_at(site), record.events
            following = baseline.events[counterpart.seq :] if counterpart else ()
            if not _work(following, besides=rejection.agent) <= _work(done):
                return True
    return False


def last_word(record: RunRecord, acts: Sequence[CheckAct]) -> list[CheckAct]:
    """The block that a rejection amounts to when no work at all follows it."""
    if not acts or acts[-1].act != "reject":
        return []
    later = _following(record, acts[-1].seq)
    went_on = any(isinstance(event, (StepStart, ToolEvent, ModelEvent)) for event in later)
    return [] if went_on else [replace(acts[-1], act="block")]


def _following(record: RunRecord, seq: int) -> list[Event]:
    """The events after an act. A step that paused starts again only to be told of the refusal."""
    act = record.events[seq - 1]
    resumed = ("step_start", act.agent) if act.name == REFUSED else None
    return [event for event in record.events[seq:] if (event.kind, event.agent) != resumed]


def _work(events: Iterable[Event], *, besides: str | None = None) -> _Work:
    """The steps and tool calls among `events`, leaving out those of one agent."""
    return {
        (event.kind, event.agent, event.name)
        for event in events
        if event.kind in ("tool", "step_start") and event.agent != besides
    }


def _counterpart(event: Event, record: RunRecord, baseline: RunRecord) -> Event | None:
    """The same judgement in the baseline, or its last one if it made fewer."""

    def alike(events: Iterable[Event]) -> list[Event]:
        key = (event.kind, event.agent, event.name)
        return [other for other in events if (other.kind, other.agent, other.name) == key]

    clean = alike(baseline.events)[: len(alike(record.events[: event.seq]))]
    return clean[-1] if clean else None
