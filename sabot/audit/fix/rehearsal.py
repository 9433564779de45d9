"""What guards would have been shown in a stored run. It spares running those that cannot help."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sabot.audit.config.settings import Case
from sabot.guarding.history import History, Occasions, last_words
from sabot.guarding.posts import Point
from sabot.guards.guard import Guard, decide
from sabot.guards.work import Work, as_text
from sabot.scoring.outcomes.writes import WRITE_REFUSED
from sabot.trace import Event, RunRecord, SignalEvent, Site, StepEnd, ToolEvent
from sabot.values import to_plain


@dataclass(frozen=True)
class Rehearsal:
    occasions: Sequence[tuple[Point, Work]]

    @classmethod
    def of(cls, record: RunRecord, case: Case, site: Site | None = None) -> "Rehearsal":
        """`site` is where the run's fault was."""
        return cls(list(_occasions(record, case, site)))

    def at(self, point: Point) -> list[Work]:
        return [work for met, work in self.occasions if met == point]

    def is_stopped_by(self, point: Point, guard: Guard) -> bool:
        return any(decide([guard], work, None).act for work in self.at(point))

    def until_a_new_write(self, clean: "Rehearsal", writes: Sequence[str]) -> "Rehearsal":
        """End with the first write that `clean` did not make. No guard after it is in time."""
        usual = Counter(_write(point, work, writes) for point, work in clean.occasions)
        for count, (point, work) in enumerate(self.occasions, start=1):
            if write := _write(point, work, writes):
                usual[write] -= 1
                if usual[write] < 0:
                    return Rehearsal(self.occasions[:count])
        return self

    def until_the_last_write(self, writes: Sequence[str]) -> "Rehearsal":
        """For a fault in a check, after which even the usual write should not be made."""
        ends = [n for n, met in enumerate(self.occasions, start=1) if _write(*met, writes)]
        return Rehearsal(self.occasions[: ends[-1]]) if ends else self


def _write(point: Point, work: Work, writes: Sequence[str]) -> tuple[str, str] | None:
    is_write = point.moment == "before_tool" and point.name in writes
    return (point.name, as_text(work.result)) if is_write else None


def _occasions(record: RunRecord, case: Case, site: Site | None) -> Occasions:
    history = History()
    history.asked(to_plain([case.all_turns, case.context, case.config]))
    for event in record.events:
        for tool, arguments in _calls(event):
            yield from history.calling(tool, arguments)
        if isinstance(event, StepEnd) and not event.error:
            landed = record.fault_event
            is_changed = landed and site and site.kind == "handoff" and site in event.sites
            history.sending(event.agent, landed.before if landed and is_changed else event.output)
        yield from history.saw(event)
    if record.ending == "finished" and record.delivery:
        for reply in record.delivery.replies[-1:]:
            yield from history.returning(last_words(reply))


def _calls(event: Event) -> Iterator[tuple[str, object]]:
    if isinstance(event, ToolEvent):
        yield from [(event.name, event.arguments)] * max(1, event.executions)
    elif isinstance(event, SignalEvent) and event.name == WRITE_REFUSED:
        yield event.agent, event.detail("arguments")
