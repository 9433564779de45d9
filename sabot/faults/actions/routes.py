"""Sending the work the wrong way.

If a model chose the route, the fault goes into its reply, so that the pipeline's own parsing,
retries and fallback are part of the test.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import PrivateAttr

from sabot.faults.action import Action, ModelReply, NotPlantableError, Span, Variant
from sabot.faults.edits import decoded
from sabot.faults.place import Place
from sabot.trace import Event, ModelEvent, SignalEvent, StepStart, ToolEvent, of_kind
from sabot.trace.events import RequestedCall
from sabot.values import leaves

_LONGEST_CHOICE = 12
"""In words. A longer text that names a route is about something else."""
_BARE_CHOICE = 3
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
    _garbled: int = PrivateAttr(0)

    @property
    def span(self) -> Span:
        # A selector asks again at once, which would undo the fault before its fallback is tested.
        return "judgement" if self.to is None else super().span

    def variants(self, place: Place) -> Iterator[Variant]:
        if isinstance(place.event, ModelEvent):
            yield from _other_handoffs(place, place.event)
            return
        route = _Route(place)
        call = route.deciding_call()
        word = call and _naming(call, route.chosen, route.options[route.chosen])
        if call and call.tools and not word:
            return  # The route only follows from whether an agent called a tool.
        if route.agent in route.checks or (route.follows_a_check and not call):
            raise NotPlantableError("it follows from a check's verdict, which has its own faults")
        site = call.sites[0] if call else None
        if call and (word or len(call.text.split()) <= _BARE_CHOICE or not route.can_force):
            note = "The model's choice cannot be parsed."
            yield Variant(label="unparsed", site=site, values={"word": word}, note=note)
        for label in route.alternatives(by_a_model=bool(word)):
            step = route.options[label]
            note = f"{step} is chosen in place of {route.options[route.chosen]}."
            to = step if word and word.lower() != route.chosen.lower() else label
            values = {"to": to, "word": word}
            yield Variant(
                label=f"to-{label}", site=site if word else None, values=values, note=note
            )

    def after(self, value: Any) -> Any:
        if not isinstance(value, ModelReply):
            return self.to or value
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
        if word.isupper() and self.to != "__end__":
            to = to.upper()
        if isinstance(said, dict):
            return {key: self._renamed(part) for key, part in said.items()}
        return _whole(word).sub(lambda _: to, said) if isinstance(said, str) else said


class _Route:
    """One choice in a clean run."""

    def __init__(self, place: Place) -> None:
        event = place.event
        assert isinstance(event, SignalEvent)
        self.agent = event.agent
        self.chosen: str = event.detail("chosen")
        self.options: dict[str, str] = event.detail("options")
        self.can_force = bool(event.detail("can_force"))
        self._run = place.run
        self._earlier = place.run.events[: event.seq - 1]
        self._started = [start.agent for start in of_kind(StepStart, self._earlier)]
        # The choice at a graph's entry, or a manager's, follows from no step's work.
        self._is_a_step = self.agent in self._started
        sites = (site for each in place.run.events for site in each.sites)
        self.checks = {site.agent for site in sites if site.kind == "check"}

    @property
    def follows_a_check(self) -> bool:
        is_own_step = self._started[-1:] == [self.agent] and not self._had_output()
        return is_own_step and not self.checks.isdisjoint(self._started[-2:-1])

    def _had_output(self) -> bool:
        """Whether the router's step did work of its own, beside naming a route."""
        last = self._earlier[-1]
        return bool(last.text) and last.text not in (self.chosen, "null", "{}")

    def deciding_call(self) -> ModelEvent | None:
        """Find the router's own model call, or one in the step before that names the choice."""
        for event in reversed(self._earlier):
            if _is_a_route(event) or event.agent in self.checks:
                break
            if isinstance(event, ModelEvent) and event.sites:
                is_own = event.agent == self.agent
                return event if is_own or self._is_named_by(event) else None
        return None

    def _is_named_by(self, call: ModelEvent) -> bool:
        names = self.chosen, self.options[self.chosen]
        return self._is_a_step and _naming(call, *names, longest=_BARE_CHOICE) is not None

    def alternatives(self, *, by_a_model: bool) -> list[str]:
        taken, checks = self.options[self.chosen], {_last(check) for check in self.checks}
        steps = {step: label for label, step in reversed(self.options.items()) if step != taken}
        if not (by_a_model or self.can_force):
            raise NotPlantableError("your own code picks this speaker")
        loops = not set(map(_last, self._started)).isdisjoint(self.options.values())
        if loops and self._is_a_step and not by_a_model:
            raise NotPlantableError("your own code decides here whether to repeat a step")
        if (
            not self._started
            and not self.can_force
            and checks & steps.keys()
            and taken not in checks
        ):
            raise NotPlantableError(
                "it picks a check later, so its choice of first speaker is only made unreadable"
            )
        ranked = sorted(steps, key=lambda step: (step in checks, step))
        return [steps[step] for step in ranked[: max(2, self._run.values_per_site)]]


def _other_handoffs(place: Place, call: ModelEvent) -> Iterator[Variant]:
    """A handoff tool's siblings share the start of its name, as in `transfer_to_billing`."""
    handoffs = {each.name for each in of_kind(ToolEvent, place.run.events) if each.routes_only}
    for name in handoffs.intersection(asked.name for asked in call.tool_calls):
        start = "".join(name.partition("_to_")[:2])
        others = [tool for tool in call.tools if tool.startswith(start) and tool != name]
        if not others:
            raise NotPlantableError(f"it is offered no other handoff of the kind of {name}")
        for other in others[: max(2, place.run.values_per_site)]:
            note, label = f"It calls {other} in place of {name}.", other.removeprefix(start)
            yield Variant(label=f"to-{label}", values={"to": other, "word": name}, note=note)


def _is_a_route(event: Event) -> bool:
    return any(site.kind == "route" for site in event.sites)


def _last(agent: str) -> str:
    return agent.rpartition("/")[2]


def _naming(call: ModelEvent, *names: str, longest: int = _LONGEST_CHOICE) -> str | None:
    """Return the word by which a reply names one of these, if the reply is a choice."""
    data = [decoded(call.text), *(decoded(each.arguments) for each in call.tool_calls)]
    texts = [t for t in leaves(data) if isinstance(t, str) and len(t.split()) <= longest]
    found = (_whole(name).search(text) for name in names for text in sorted(texts, key=len))
    return next((match[0] for match in found if match), None)


def _whole(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<!\w){re.escape(word)}(?!\w)")


def _said(value: Any) -> Any:
    if not isinstance(value, ModelReply):
        return value
    return [call._asdict() for call in value.tool_calls] or value.text


ACTIONS = (Misroute,)
