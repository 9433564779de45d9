"""One run as the rule sees it: what it delivered, and what its checks did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sabot.scoring.acts import ANSWERS, PAUSE, matches
from sabot.scoring.outcomes.answers import Authorship
from sabot.scoring.outcomes.deviations import parsed
from sabot.scoring.outcomes.notices import is_notice
from sabot.scoring.outcomes.writes import Effects, Write
from sabot.scoring.verdict import CheckAct
from sabot.trace import (
    ActMapping,
    Delivery,
    RunRecord,
    SignalEvent,
    Site,
    StepEnd,
    StepStart,
    ToolEvent,
    of_kind,
)
from sabot.trace.delivery import Criterion


@dataclass(frozen=True)
class Terms:
    """What the owner of a pipeline has said about judging one case."""

    mapping: ActMapping
    effects: Effects = field(default_factory=Effects)
    criterion: Criterion | None = None
    """What `passed` stands for in a record that stores no delivery."""
    refuse: bool = False

    def is_check(self, agent: str) -> bool:
        return matches(agent, self.mapping.checks) or matches(
            agent.rpartition("/")[0], self.mapping.checks
        )


@dataclass(frozen=True)
class RunView:
    record: RunRecord
    acts: Sequence[CheckAct]
    terms: Terms
    site: Site | None = None
    """Where its fault was."""
    clean: RunView | None = None
    """For a faulted run, its baseline."""

    @cached_property
    def delivery(self) -> Delivery:
        """A record of a wave, or of the first release, has only its result."""
        record = self.record
        replies = (record.result,) if record.ending == "finished" else ()
        return record.delivery or Delivery(replies, criterion=self.terms.criterion)

    @cached_property
    def authorship(self) -> Authorship:
        pausing = {e.agent for e in of_kind(SignalEvent, self.record.events) if e.name == PAUSE}
        # A step that pauses counts as a check, and often does the work that it asked about too.
        return Authorship(
            self.record.events,
            lambda agent: self.terms.is_check(agent) and agent not in pausing,
            {write.seq for write in self.writes},
        )

    @cached_property
    def writes(self) -> list[Write]:
        """A check's own calls are its evidence, and no part of the work."""
        named, effects = self.terms.mapping.flags_from, self.terms.effects
        writes = effects.writes(self.record, self.site)
        return [w for w in writes if not matches(w.caller, named) or effects.surely_writes(w.tool)]

    @cached_property
    def everything(self) -> list[Any]:
        """All that was delivered, as one value."""
        delivery = self.delivery
        replies = [self.authorship.last_said(reply) for reply in delivery.replies]
        arguments = [write.arguments for write in self.writes]
        return [*map(parsed, replies), delivery.printed, delivery.observed, *arguments]

    @cached_property
    def last_reply(self) -> Any:
        replies = self.delivery.replies
        return self.delivery.printed or (self.answer_in(replies[-1]) if replies else None)

    def answer_in(self, reply: Any) -> Any:
        clean = self.clean or self
        skip = any(map(clean.authorship.ends_in_a_remark, clean.delivery.replies))
        return self.authorship.answer_in(reply, skip_remarks=skip)

    @property
    def turned_down(self) -> bool:
        return bool(self.acts) or is_notice(self.last_reply)

    @cached_property
    def work(self) -> list[tuple[str, str]]:
        """Each step and tool call, in order. Steps come where they ended."""
        return [
            (event.agent, repr(event.arguments) if isinstance(event, ToolEvent) else "")
            for event in self.record.events
            if isinstance(event, (StepEnd, ToolEvent))
        ]

    @cached_property
    def steps(self) -> Counter[str]:
        """How often each step that is no check started."""
        starts = of_kind(StepStart, self.record.events)
        return Counter(start.agent for start in starts if not self.terms.is_check(start.agent))

    @cached_property
    def objections(self) -> Counter[str]:
        """How often each check objected. A rejection and the retry that it caused are one."""
        return Counter(check for check, _ in {(act.check, act.seq) for act in self.acts})

    def approvals(self, check: str) -> int:
        own = [event for event in self.record.events if event.agent == check]
        signals = [event for event in of_kind(SignalEvent, own) if event.name != "route"]
        return len(of_kind(StepEnd, own) or signals) - self.objections[check]

    @cached_property
    def waits_at_a_pause(self) -> bool:
        for event in reversed(self.record.events):
            if isinstance(event, StepStart) or event.name in (PAUSE, *ANSWERS.values()):
                return event.name == PAUSE
        return False
