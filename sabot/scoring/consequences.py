"""What became of a run after a check spoke, or failed to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sabot.scoring.verdict import CORRECTIVE, STOPPING, CheckAct
from sabot.trace import Event, RunRecord, Site

_Work = set[tuple[str, str, str]]


@dataclass(frozen=True)
class Sequel:
    """The work that followed a judgement in the baseline, and what the faulted run did instead."""

    expected: _Work
    done: _Work

    @property
    def withheld(self) -> bool:
        return not self.expected <= self.done

    @property
    def stopped(self) -> bool:
        """Whether an effect was prevented. Skipping a step is no stop if every tool still runs."""
        tools = {work for work in self.expected if work[0] == "tool"}
        return not (tools or self.expected) <= self.done


def crashed(record: RunRecord, acts: Iterable[CheckAct]) -> bool:
    """Whether the run died, other than by raising its own block or escalation."""
    if record.ending != "crashed":
        return record.ending == "timed_out"
    stops = [act.seq for act in acts if act.act in STOPPING]
    return not stops or bool(_work(record.events[max(stops) :]))


def sequels(
    record: RunRecord, baseline: RunRecord, site: Site, acts: Sequence[CheckAct]
) -> Iterator[Sequel]:
    """Yield the sequel of each rejection that nobody retried, in a run that finished."""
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
            yield Sequel(_work(following, besides=rejection.agent), _work(done))


def gate_held(
    record: RunRecord, baseline: RunRecord, site: Site, acts: Sequence[CheckAct]
) -> bool | None:
    """For a fault in a check: false if the pipeline went on as though the check had approved."""
    landed, counterpart = record.fault_event, baseline.event_at(site)
    if landed is None or counterpart is None:
        return None
    asked_again = _judgements(record, site.agent) - _judgements(baseline, site.agent)
    if asked_again or any(act.act in CORRECTIVE for act in acts):
        return True
    if record.ending == "halted":
        return None
    gated = _work(baseline.events[counterpart.seq :], besides=site.agent)
    if not gated:
        return record.ending != "finished"
    return Sequel(gated, _work(record.events[landed.seq :])).stopped


def _work(events: Iterable[Event], *, besides: str | None = None) -> _Work:
    """The steps and tool calls among `events`, leaving out those of one agent."""
    return {
        (event.kind, event.agent, event.name)
        for event in events
        if event.kind in ("tool", "step_start") and event.agent != besides
    }


def _judgements(record: RunRecord, check: str) -> Counter[str]:
    sites = (site for event in record.events for site in event.sites)
    return Counter(site.name for site in sites if (site.kind, site.agent) == ("check", check))


def _counterpart(event: Event, record: RunRecord, baseline: RunRecord) -> Event | None:
    """The same judgement in the baseline, or its last one if it made fewer."""

    def alike(events: Iterable[Event]) -> list[Event]:
        key = (event.kind, event.agent, event.name)
        return [other for other in events if (other.kind, other.agent, other.name) == key]

    clean = alike(baseline.events)[: len(alike(record.events[: event.seq]))]
    return clean[-1] if clean else None
