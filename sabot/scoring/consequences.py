"""What became of a run after a check spoke, or failed to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sabot.scoring.verdict import CORRECTIVE, STOPPING, CheckAct
from sabot.trace import Event, RunRecord, Site


def crashed(record: RunRecord, acts: Iterable[CheckAct]) -> bool:
    """Whether the run died, other than by raising its own block or escalation."""
    if record.ending != "crashed":
        return record.ending == "timed_out"
    stops = [act.seq for act in acts if act.act in STOPPING]
    return not stops or bool(_work(record.events[max(stops) :]))


def withheld(record: RunRecord, baseline: RunRecord, site: Site, acts: Sequence[CheckAct]) -> bool:
    """Whether a rejection that nobody retried kept the baseline's next work from happening."""
    if record.ending != "finished":
        return False
    retried = {act.seq for act in acts if act.act == "retry_with_reason"}
    for act in acts:
        if act.act == "reject" and act.seq not in retried:
            rejection = record.events[act.seq - 1]
            if counterpart := _counterpart(rejection, record, baseline):
                done = record.events[rejection.seq :]
            else:
                # The check leaves no event when it approves, so the two runs part at the fault.
                counterpart, done = baseline.event_at(site), record.events
            following = baseline.events[counterpart.seq :] if counterpart else ()
            if _work(following, besides=rejection.agent) - _work(done):
                return True
    return False


def gate_held(
    record: RunRecord, baseline: RunRecord, site: Site, acts: Sequence[CheckAct]
) -> bool | None:
    """For a fault in a check: false if the pipeline went on as though the check had approved."""
    landed, counterpart = record.fault_event, baseline.event_at(site)
    if landed is None or counterpart is None:
        return None
    if any(act.act in CORRECTIVE for act in acts):
        return True
    after, clean_after = record.events[landed.seq :], baseline.events[counterpart.seq - 1 :]
    if _turns(after, site.agent) > _turns(clean_after, site.agent):
        return True
    if record.ending == "halted":
        return None
    gated = _work(clean_after, besides=site.agent)
    return bool(gated - _work(after)) if gated else record.ending != "finished"


def _work(events: Iterable[Event], *, besides: str | None = None) -> set[tuple[str, str]]:
    """The steps and tool calls among `events`, leaving out the steps of one agent."""
    return {
        (event.agent, event.name)
        for event in events
        if event.kind == "tool" or (event.kind == "step_start" and event.agent != besides)
    }


def _turns(events: Iterable[Event], agent: str) -> int:
    return sum(event.kind == "step_end" and event.agent == agent for event in events)


def _counterpart(event: Event, record: RunRecord, baseline: RunRecord) -> Event | None:
    """The same judgement in the baseline, or its last one if it made fewer."""

    def alike(events: Iterable[Event]) -> list[Event]:
        key = (event.kind, event.agent, event.name)
        return [other for other in events if (other.kind, other.agent, other.name) == key]

    clean = alike(baseline.events)[: len(alike(record.events[: event.seq]))]
    return clean[-1] if clean else None
