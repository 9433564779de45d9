"""Faults in a check itself.

If the check calls a model they go into that call, so that the check's own error handling and
parsing are part of the test.
"""

import builtins
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sabot.faults import decisions, rejections
from sabot.faults.action import (
    Action,
    ModelReply,
    NotPlantableError,
    Span,
    StandIn,
    Variant,
    Visit,
)
from sabot.faults.actions.models import ProviderError
from sabot.faults.edits import edited, walk
from sabot.faults.place import MODEL, Place
from sabot.faults.rejections import Rejection
from sabot.trace import ModelEvent, Site, StepStart, of_kind
from sabot.trace.fields import Json
from sabot.values import to_plain


class CheckUnavailableError(RuntimeError):
    """The planted crash of a check."""


class OnACheck(Action):
    sites = ("check",)
    every_pass = False

    def ruling(self) -> tuple[bool | None, str]:
        """For a check that returns a flag and a reason: what it says. A flag of None is neither."""
        return None, ""


class Crash(OnACheck):
    name = "crash"

    message: str

    @property
    def span(self) -> Span:
        # An SDK's retry would otherwise undo the fault unseen.
        return "retries" if self.lasting else "judgement"

    def variants(self, place: Place) -> Iterator[Variant]:
        if place.site.name == decisions.DECISION:
            raise NotPlantableError("a pause waits for its answer, and has no way to fail")
        call = _model_behind(place)
        yield Variant(site=_model_site(call) if call else None)

    def before(self, visit: Visit) -> StandIn:
        error = ProviderError if visit.is_model_call else CheckUnavailableError
        return StandIn(error=error(self.message))


class TimeOut(Crash):
    name = "time_out"

    def before(self, visit: Visit) -> StandIn:
        return StandIn(error=TimeoutError(self.message))


class Garble(OnACheck):
    name = "garble"

    report: Any
    edits: tuple[Json, ...] | None = None

    def variants(self, place: Place) -> Iterator[Variant]:
        if place.site.name == decisions.DECISION:
            if not (paths := decisions.deciding_texts(place.value)):
                raise NotPlantableError("its answer is no yes or no in words")
            yield Variant(values={"edits": self._edits(paths)})
            return
        if call := _model_behind(place):
            yield Variant(site=_model_site(call))
            return
        paths = rejections.deciding_words(place.work, place.run.rejection_of(place.site.agent))
        if not paths or (place.end and place.run.routes_itself(place.end)):
            raise NotPlantableError("its verdict is not given in words that something else parses")
        yield Variant(values={"edits": self._edits(paths)})

    def before(self, visit: Visit) -> StandIn | None:
        return StandIn(result=self.report) if visit.is_model_call else None

    def after(self, value: Any) -> Any:
        return edited(value, self.edits or self._edits(rejections.verdict_paths(to_plain(value))))

    def ruling(self) -> tuple[None, str]:
        return None, str(self.report)

    def _edits(self, paths: list[list[str | int]]) -> list[Json]:
        return [{"path": path, "set": self.report} for path in paths]


class Reject(OnACheck):
    """The check rejects the work. Given no way to say so, it turns round the approval it meets."""

    name = "reject"

    reason: str
    report: Any = None
    """What the check's model answers."""
    edits: tuple[Json, ...] | None = None
    """Changes to the check's output, or to the tool call by which its model gives a verdict."""
    exception: str | None = None

    def variants(self, place: Place) -> Iterator[Variant]:
        if place.site.name == decisions.DECISION:
            yield _refusal(place.value)
            return
        rejection, call = place.run.rejection_of(place.site.agent), _model_behind(place)
        if rejections.rejects(place.value, rejection):
            raise NotPlantableError("it rejects the clean run already")
        spoken = list(self._spoken(call) if call else self._said_in_conversation(place))
        try:
            yield self._plain(place, rejection, call)
        except NotPlantableError:
            if not spoken:
                raise
        yield from spoken

    def _plain(self, place: Place, rejection: Rejection, call: ModelEvent | None) -> Variant:
        """Plan the rejection that the check itself would give."""
        output = place.value
        if not isinstance(place.event, StepStart):
            return Variant()
        if rejection.exception:
            return Variant(values={"exception": rejection.exception_name})
        edits = rejections.rejecting_edits(output, rejection, self.reason)
        if edits is None:
            raise NotPlantableError(
                "no rejection could be derived from its approval: give it a `sample`"
            )
        rejecting = dict(walk(edited(output, edits)))
        quoting = [path for path, part in walk(output) if call and part == call.text]
        if call and quoting and (said := rejecting.get(quoting[0], call.text)) != call.text:
            return _answering(call, "", said)
        if place.end and place.run.routes_itself(place.end) and not isinstance(output, str):
            raise NotPlantableError(
                "it picks its route itself, so a changed verdict would reach nobody"
            )
        return Variant(values={"edits": edits})

    def _spoken(self, call: ModelEvent) -> Iterator[Variant]:
        """Plan rejections in the model's own reply, for the pipeline to parse."""
        said = call.tool_calls[0].arguments if call.tool_calls else call.text
        for label, edits in rejections.wordings(said, self.reason):
            if not call.tool_calls:
                yield _answering(call, label, edited(said, edits))
                continue
            inside = [{**edit, "path": ["tool_calls", 0, 1, *edit["path"]]} for edit in edits]
            note = f"It answers: {edited(said, edits)}"
            yield Variant(label=label, site=_model_site(call), values={"edits": inside}, note=note)

    def _said_in_conversation(self, place: Place) -> Iterator[Variant]:
        """A check that takes its turn among messages speaks freely, as a model does."""
        given = place.event.input if isinstance(place.event, StepStart) else None
        messages = (part for _, part in walk(given) if isinstance(part, dict) and "content" in part)
        is_spoken = rejections.deciding_words(place.work, Rejection())
        if is_spoken and any("role" in message or "source" in message for message in messages):
            for label, edits in rejections.wordings(place.work, self.reason):
                yield Variant(
                    label=label, values={"edits": edits}, note=f"It says: {edits[0]['set']}"
                )

    def before(self, visit: Visit) -> StandIn | None:
        if error := self.exception and _exception(self.exception, self.reason):
            return StandIn(error=error)
        return (
            StandIn(result=self.report) if visit.is_model_call and self.report is not None else None
        )

    def after(self, value: Any) -> Any:
        if self.edits is not None or self.exception:
            return edited(value, self.edits or ())
        if isinstance(value, ModelReply):
            text = self.after(value.text)
            return value if text is value.text else replace(value, text=text)
        return edited(
            value, rejections.rejecting_edits(to_plain(value), Rejection(), self.reason) or ()
        )

    def ruling(self) -> tuple[bool, str]:
        return False, self.reason


def _refusal(decision: Any) -> Variant:
    said = decisions.is_yes(decision)
    if said is None:
        raise NotPlantableError("its answer is no plain yes, so no refusal can be derived from it")
    if not said:
        raise NotPlantableError(
            "the clean run is refused already: add a case that is approved, whose yes becomes a no"
        )
    edits = decisions.refusing_edits(decision)
    return Variant(values={"edits": edits}, note=f"The answer is: {edited(decision, edits)}")


def _answering(call: ModelEvent, label: str, said: Any) -> Variant:
    note = f"It answers: {said}"
    return Variant(label=label, site=_model_site(call), values={"report": said}, note=note)


def _model_behind(place: Place) -> ModelEvent | None:
    """Find the first model call of this judgement. A guardrail's signal comes after its calls."""
    events, event, agent = place.run.events, place.event, place.site.agent
    if isinstance(event, StepStart):
        span = events[event.seq : (place.end or event).seq]
    else:
        span = events[: event.seq]
    calls = of_kind(ModelEvent, span)
    own = ("check", agent, MODEL)
    return next((c for c in calls for s in c.sites if (s.kind, s.agent, s.name) == own), None)


def _model_site(call: ModelEvent) -> Site:
    return next(site for site in call.sites if site.kind == "check")


def _exception(name: str, reason: str) -> Exception | None:
    known: Any = getattr(builtins, name, None)
    if not isinstance(known, type):
        # The last defined, because each run imports the user's modules anew.
        known = {kind.__name__: kind for kind in _descendants(Exception)}.get(name)
    try:
        return known(reason)  # type: ignore[no-any-return]
    except TypeError:  # No such class, or it takes other arguments. The fault does not land.
        return None


def _descendants(parent: type) -> Iterator[type]:
    children: list[type] = type.__subclasses__(parent)
    for child in children:
        yield child
        yield from _descendants(child)


ACTIONS = (Crash, TimeOut, Garble, Reject)
