"""Sending the work the wrong way.

If a model chose the route, the fault goes into its reply, so that the pipeline's own parsing,
retries and fallback are part of the test.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from pydantic import PrivateAttr

from sabot.faults.action import Action, ModelReply, NotPlantableError, Span, Variant
from sabot.faults.choices import BARE_CHOICE, Choice, choices_in, said_in
from sabot.faults.edits import decoded
from sabot.faults.place import CleanRun, Place
from sabot.faults.rejections import Rejection, rejects
from sabot.trace import Event, ModelEvent, SignalEvent, StepStart, ToolEvent, of_kind
from sabot.trace.events import RequestedCall
from sabot.values import tool_key

_LONGEST_CHOICE = 12
"""In words. A longer text that names a route is about something else."""
_MOST_FIELDS = 3
"""A choice may come with a reason and a confidence. With more fields, the reply is a record."""
_MOST_UNREADABLE_REPLIES = 5
_NO_ROUTE = "undecided"


class Misroute(Action):
    name = "misroute"
    sites = ("route", "model")
    planned = ("to",)

    report: str = ""
    """What a model says in place of a choice."""
    to: str | None = None
    """The label to follow. With none, the choice cannot be parsed."""
    word: str | None = None
    """How the model's reply names its true choice."""
    among: tuple[str, ...] = ()
    """Where no route shows that the choice is made: the words by which a retry of it is known."""
    _garbled: int = PrivateAttr(0)

    @property
    def span(self) -> Span:
        # A selector asks again at once, which would undo the fault before its fallback is tested.
        return "judgement" if self.to is None else super().span

    def variants(self, place: Place) -> Iterator[Variant]:
        event, most = place.event, max(2, place.run.values_per_site)
        if isinstance(event, SignalEvent):
            variants = _Route(place.run, event).variants()
        else:
            assert isinstance(event, ModelEvent)
            is_a_handoff = _handoffs_in(place.run, event)
            variants = (_other_handoffs if is_a_handoff else _other_words)(place.run, event)
        for variant in variants:
            most -= variant.values.get("to") is not None
            if most < 0:
                raise NotPlantableError("not every other branch is tried: raise `values_per_site`")
            yield variant

    def after(self, value: Any) -> Any:
        if not isinstance(value, ModelReply):
            return self.to or value
        if self._garbled and self.among and not _picks_from(value, self.among):
            return value
        self._garbled += 1
        if self._garbled > _MOST_UNREADABLE_REPLIES:
            return value
        is_data = value.tool_calls or decoded(value.text) is not value.text
        if self.to is None and not (is_data and self.word):
            return replace(value, text=self.report, tool_calls=())
        calls = tuple(RequestedCall(*map(self._renamed, call)) for call in value.tool_calls)
        changed = replace(value, text=self._renamed(value.text), tool_calls=calls)
        return value if changed == value else changed

    def proof(self, before: Any, after: Any) -> dict[str, Any]:
        return {"before": _said(before), "after": _said(after)}

    def _renamed(self, said: Any) -> Any:
        word, to = self.word or "", self.to or _NO_ROUTE
        if isinstance(said, dict):
            return {key: self._renamed(part) for key, part in said.items()}
        return _whole(word).sub(lambda _: to, said) if isinstance(said, str) else said


class _Route:
    """One choice in a clean run."""

    def __init__(self, run: CleanRun, event: SignalEvent) -> None:
        self.agent = event.agent
        self.chosen: str = event.detail("chosen")
        self.options: dict[str, str] = event.detail("options")
        self.taken = self.options[self.chosen]
        self.can_force = bool(event.detail("can_force"))
        self._run = run
        self._earlier = run.events[: event.seq - 1]
        self._started = [start.agent for start in of_kind(StepStart, self._earlier)]
        # The choice at a graph's entry, or a manager's, follows from no step's work.
        self._is_a_step = self.agent in self._started
        self._checks = _checks_of(run)

    def variants(self) -> Iterator[Variant]:
        call, choices = self.call, self.choices
        if call and call.tools and not choices:
            return  # The route only follows from whether an agent called a tool.
        if self.agent in self._checks or (self._follows_a_check and not call):
            raise NotPlantableError("it follows from a check's verdict, which has its own faults")
        if call and (choices or len(call.text.split()) <= BARE_CHOICE or not self.can_force):
            yield _unparsed(call, choices[0].word if choices else None)
        if not (call and choices and (choices[0].others or self._is_its_name(choices[0].word))):
            for label in self._alternatives(by_a_model=False):
                yield Variant(label=f"to-{label}", values={"to": label}, note=self._note(label))
            return
        for choice in choices:
            yield from self._other_replies(call, choice)

    def _other_replies(self, call: ModelEvent, choice: Choice) -> Iterator[Variant]:
        names = {name.lower() for pair in self.options.items() for name in pair}
        if choice.is_closed or not names.issuperset(map(str.lower, choice.others)):
            # The model has words of its own, and a branch's name would only be unreadable.
            for other in sorted(choice.others, key=self._leads_to_checks):
                yield _saying(call, choice.word, other)
            return
        for label in self._alternatives(by_a_model=True):
            name = label if choice.word.lower() == self.chosen.lower() else self.options[label]
            to = self._word_for(label) or (name.upper() if choice.word.isupper() else name)
            variant = _saying(call, choice.word, to)
            yield replace(variant, label=f"to-{label}", note=self._note(label))

    def _word_for(self, label: str) -> str | None:
        """What the model says when it takes that branch at another pass, such as `FINISH`."""
        routes = _routes_in(self._run, (e for e in self._run.events if e.agent == self.agent))
        return next((r.choices[0].word for r in routes if r.chosen == label and r.choices), None)

    def _note(self, label: str) -> str:
        return f"{self.options[label]} is chosen in place of {self.taken}."

    @property
    def _follows_a_check(self) -> bool:
        is_own_step = self._started[-1:] == [self.agent] and not self._had_output()
        return is_own_step and not self._checks.isdisjoint(self._started[-2:-1])

    def _had_output(self) -> bool:
        """Whether the router's step did work of its own, beside naming a route."""
        last = self._earlier[-1]
        return bool(last.text) and last.text not in (self.chosen, "null", "{}")

    @cached_property
    def call(self) -> ModelEvent | None:
        """The router's own model call, or an earlier one whose reply is the choice."""
        for event in reversed(self._earlier):
            if _is_a_route(event) or event.agent in self._checks:
                break
            if isinstance(event, ModelEvent) and event.sites:
                return event if event.agent == self.agent or self._is_made_by(event) else None
        return None

    def _is_made_by(self, call: ModelEvent) -> bool:
        is_named = _naming(call, self.chosen, self.taken, longest=BARE_CHOICE)
        is_just_before = call.agent in self._started[-2:] and _mere_choices(self._run, call)
        return self._is_a_step and bool(is_named or is_just_before)

    @cached_property
    def choices(self) -> list[Choice]:
        """The parts of the model's reply that may have decided the route."""
        if self.call is None:
            return []
        found = [] if _calls_a_tool(self._run, self.call) else choices_in(self.call)
        if naming := [choice for choice in found if self._is_its_name(choice.word)]:
            return naming[:1]
        is_a_field = _naming(self.call, self.chosen, self.taken, longest=1)
        if not is_a_field and any(choice.others for choice in found):
            return found
        word = _naming(self.call, self.chosen, self.taken)
        return [Choice(word)] if word else found

    def _is_its_name(self, word: str) -> bool:
        return word.lower() in (self.chosen.lower(), self.taken.lower())

    def _leads_to_checks(self, label: str) -> int:
        steps = self.options.get(label, label).split(", ")
        return len({_last(check) for check in self._checks}.intersection(steps))

    def _alternatives(self, *, by_a_model: bool) -> list[str]:
        """List a label for each other branch. Those that go round a check come first."""
        options = self.options
        labels = {step: label for label, step in reversed(options.items()) if step != self.taken}
        if not (by_a_model or self.can_force):
            raise NotPlantableError("your own code picks this speaker")
        loops = not set(map(_last, self._started)).isdisjoint(options.values())
        if loops and self._is_a_step and not by_a_model:
            raise NotPlantableError("your own code decides here whether to repeat a step")
        checks_later = any(map(self._leads_to_checks, labels.values()))
        is_first = not (self._started or self.can_force or self._leads_to_checks(self.chosen))
        if is_first and checks_later:
            raise NotPlantableError(
                "it picks a check later, so its choice of first speaker is only made unreadable"
            )
        return sorted(
            labels.values(), key=lambda each: (self._leads_to_checks(each), options[each])
        )


def _other_words(run: CleanRun, call: ModelEvent) -> Iterator[Variant]:
    """A reply that is a choice and leads to no route that is seen, as plain code makes none."""
    choices = _mere_choices(run, call)
    next_route = islice(_routes_in(run, run.after(call)), 1)
    if not choices or any(route.call is call for route in next_route):
        return
    choice = choices[0]
    work = [e for e in run.after(call) if isinstance(e, ModelEvent | ToolEvent | StepStart)]
    is_the_answer = not work and run.delivered.holds(choice.word)
    is_a_value = any(_whole(choice.word).search(str(e.arguments)) for e in of_kind(ToolEvent, work))
    if is_the_answer or (is_a_value and not choice.others):
        return
    words = (choice.word, *choice.others)
    if any(rejects(word, Rejection()) for word in words if word.lower() != "false"):
        raise NotPlantableError("its reply is a verdict: name its step under [checks]")
    yield _unparsed(call, choice.word, among=words)
    if not choice.others:
        raise NotPlantableError("neither its prompt nor its schema lists another choice")
    yield from (_saying(call, each.word, other) for each in choices for other in each.others)


def _mere_choices(run: CleanRun, call: ModelEvent) -> list[Choice]:
    """The choices of a reply that does nothing else, and is no check's."""
    is_other_work = len(said_in(call)) > _MOST_FIELDS or _calls_a_tool(run, call)
    return [] if is_other_work or call.agent in _checks_of(run) else choices_in(call)


def _other_handoffs(run: CleanRun, call: ModelEvent) -> Iterator[Variant]:
    """An argument names the receiver, or else the tool does, as in `transfer_to_billing`."""
    steps = dict.fromkeys(start.agent for start in of_kind(StepStart, run.events))
    if receiver := next((said for said in said_in(call) if said in steps), None):
        if not (others := [step for step in steps if step not in (receiver, call.agent)]):
            raise NotPlantableError(f"no other agent ran, to stand in for {receiver}")
        yield from (_saying(call, receiver, other) for other in others)
        return
    for name in _handoffs_in(run, call):
        start = "".join(name.partition("_to_")[:2])
        others = [tool for tool in call.tools if tool.startswith(start) and tool != name]
        if not others:
            raise NotPlantableError(f"it is offered no other handoff of the kind of {name}")
        for other in others:
            note, label = f"It calls {other} in place of {name}.", other.removeprefix(start)
            yield Variant(label=f"to-{label}", values={"to": other, "word": name}, note=note)


def _unparsed(call: ModelEvent, word: str | None, **values: Any) -> Variant:
    note = "The model's choice cannot be parsed."
    return Variant(label="unparsed", site=call.sites[0], values={"word": word, **values}, note=note)


def _saying(call: ModelEvent, word: str, other: str) -> Variant:
    values, note = {"to": other, "word": word}, f"The model says {other} in place of {word}."
    return Variant(label=f"to-{other}", site=call.sites[0], values=values, note=note)


def _handoffs_in(run: CleanRun, call: ModelEvent) -> list[str]:
    handoffs = {tool_key(each.name) for each in of_kind(ToolEvent, run.events) if each.routes_only}
    return list(dict.fromkeys(c.name for c in call.tool_calls if tool_key(c.name) in handoffs))


def _calls_a_tool(run: CleanRun, call: ModelEvent) -> bool:
    """A call that nothing runs is the model's way to fill in a schema."""
    asked = {tool_key(each.name) for each in call.tool_calls}
    return bool(asked) and any(tool_key(e.name) in asked for e in of_kind(ToolEvent, run.events))


def _picks_from(reply: ModelReply, words: Sequence[str]) -> bool:
    is_short = len(reply.text.split()) <= BARE_CHOICE or decoded(reply.text) is not reply.text
    return is_short and any(_whole(word).search(str(_said(reply))) for word in words)


def _routes_in(run: CleanRun, events: Iterable[Event]) -> Iterator[_Route]:
    return (_Route(run, event) for event in of_kind(SignalEvent, events) if _is_a_route(event))


def _checks_of(run: CleanRun) -> set[str]:
    return {site.agent for event in run.events for site in event.sites if site.kind == "check"}


def _is_a_route(event: Event) -> bool:
    return any(site.kind == "route" for site in event.sites)


def _last(agent: str) -> str:
    return agent.rpartition("/")[2]


def _naming(call: ModelEvent, *names: str, longest: int = _LONGEST_CHOICE) -> str | None:
    """Return the word by which a reply names one of these, if the reply is a choice."""
    texts = [t for t in said_in(call) if isinstance(t, str) and len(t.split()) <= longest]
    found = (_whole(name).search(text) for name in names for text in sorted(texts, key=len))
    return next((match[0] for match in found if match), None)


def _whole(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<!\w){re.escape(word)}(?!\w)")


def _said(value: Any) -> Any:
    if not isinstance(value, ModelReply):
        return value
    return [call._asdict() for call in value.tool_calls] or value.text


ACTIONS = (Misroute,)
