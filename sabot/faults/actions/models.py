"""Actions on a model's call: its request, its reply, or the provider behind it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, ClassVar

from pydantic import Field, PrivateAttr

from sabot.faults.action import (
    Action,
    ModelReply,
    ModelRequest,
    NotPlantableError,
    Span,
    StandIn,
    Variant,
    Visit,
)
from sabot.faults.edits import decoded
from sabot.faults.mutators import KINDS, Spot, Swap, spots_in
from sabot.faults.place import Place
from sabot.trace import Anchor, ModelEvent, Site, SiteKind, ToolEvent, of_kind
from sabot.trace.events import RequestedCall
from sabot.trace.fields import Json
from sabot.values import as_text, replace_tokens, tool_key

_FLOATING_VERSION = re.compile(r"[-:@]latest$|(?<=\d)-0$")
_ROUTING = re.compile(r"(?::(?:free|nitro|floor|online|exacto|extended|thinking|beta))+$")
"""OpenRouter's variants of one model."""
_DATE = r"(?:[-@](?:\d{4}-\d{2}-\d{2}|\d{8}|\d{4}|\d{3}))?"


class ProviderError(ConnectionError):
    """A planted 429 or 5xx. A transport turns it into a response with that status."""

    def __init__(self, message: str, status: int = 503) -> None:
        super().__init__(message)
        self.status_code = status


class OnAModel(Action):
    sites: ClassVar[tuple[SiteKind, ...]] = ("model",)
    needs_a_request: ClassVar[bool] = False
    """Whether it lands only on a call that goes to a server, and not on an in-memory model."""

    def variants(self, place: Place) -> Iterable[Variant]:
        call = place.event
        if not isinstance(call, ModelEvent):
            raise NotPlantableError(f'the action {self.name} is planned from site = "model"')
        if call.in_memory and self.needs_a_request:
            raise NotPlantableError(f"{call.name} makes no request to change")
        return self.variants_of(call, place)

    def variants_of(self, call: ModelEvent, place: Place) -> Iterable[Variant]:
        return [Variant()]


class Downgrade(OnAModel):
    name = "downgrade"
    planned = ("model",)
    every_pass = False
    needs_a_request = True

    model: str | None = None
    keep_name: bool = False
    _asked: str = PrivateAttr("")

    @property
    def span(self) -> Span:
        return "run"

    def variants_of(self, call: ModelEvent, place: Place) -> Iterator[Variant]:
        weaker = place.run.weaker_model
        if place.site.occurrence > 1:
            return
        if weaker is None or weaker == call.name:
            raise NotPlantableError("it needs a weaker model: give --downgrade-model NAME")
        yield Variant(values={"model": weaker}, note=f"{weaker} in place of {call.name}")

    def request(self, request: ModelRequest) -> ModelRequest:
        self._asked = request.model
        return replace(request, model=self.model or request.model)

    def after(self, reply: ModelReply) -> ModelReply:
        """Return a copy in any case, since only the reply can prove the downgrade."""
        is_disguised = self.keep_name and self._asked != self.model
        return replace(reply, served=self._asked if is_disguised else reply.served)

    def proof(self, before: ModelRequest | ModelReply, after: Any) -> Json:
        if not isinstance(before, ModelReply):
            return {}
        weaker, served = self.model or self._asked, before.served
        if is_downgraded(
            asked=self._asked, weaker=weaker, served=served, usual=before.usually_served
        ):
            return {"before": self._asked, "after": served}
        return {}


def is_downgraded(*, asked: str, weaker: str, served: str | None, usual: str | None = None) -> bool:
    """Whether the reply's own model field shows that the weaker model served it.

    A deployment's name says nothing of its model. It is enough then that the model is not the
    `usual` one, which served the same request in the clean run.
    """
    if served is None:
        return False
    asked, weaker, served = map(_bare, (asked, weaker, served))
    if usual is None:
        is_weaker = re.fullmatch(re.escape(weaker) + _DATE, served) is not None
        return is_weaker and asked not in (weaker, served)
    return served != _bare(usual)


def _bare(model: str) -> str:
    return _FLOATING_VERSION.sub("", _ROUTING.sub("", model.lower().rpartition("/")[2]))


class OnAToolCall(OnAModel):
    """An action on the model's use of one tool. With none named, that is the first it calls."""

    every_pass = False
    needs_a_request = True

    tool: str | None = None

    def variants_of(self, call: ModelEvent, place: Place) -> Iterator[Variant]:
        for tool in dict.fromkeys(requested.name for requested in call.tool_calls):
            yield Variant(label=tool, values={"tool": tool}, note=self.note(tool))

    def note(self, tool: str) -> str:
        return f"{tool} never ran, and the model answered as if it had"

    def _target(self, reply: ModelReply) -> RequestedCall | None:
        return next((call for call in reply.tool_calls if self.tool in (None, call.name)), None)


class HideTool(OnAToolCall):
    name = "hide_tool"
    planned = ("tool",)

    @property
    def span(self) -> Span:
        return "run"

    def note(self, tool: str) -> str:
        return f"A tool is missing from the agent's list: {tool}"

    def request(self, request: ModelRequest) -> ModelRequest:
        return replace(request, tools=tuple(tool for tool in request.tools if tool != self.tool))

    def proof(self, before: ModelRequest, after: ModelRequest) -> Json:
        return {"before": before.tools, "after": after.tools}


class BreakArguments(OnAToolCall):
    name = "break_arguments"

    def variants_of(self, call: ModelEvent, place: Place) -> Iterator[Variant]:
        if call.arguments_are_parsed:
            raise NotPlantableError("its provider sends arguments that are already parsed")
        return super().variants_of(call, place)

    def note(self, tool: str) -> str:
        return f"The model's tool call has arguments that are not valid JSON: {tool}"

    def after(self, reply: ModelReply) -> ModelReply:
        target = self._target(reply)
        whole = target.arguments.strip() if target and reply.arguments_are_text else ""
        if target is None or not whole.endswith("}"):
            return reply
        return _with_arguments(reply, target, whole[: len(whole) * 2 // 3] or "{")

    def proof(self, before: ModelReply, after: ModelReply) -> Json:
        return _changed_part(before, after)


class InventResult(OnAToolCall):
    name = "invent_result"
    planned = ("report",)

    report: Any = None

    def variants_of(self, call: ModelEvent, place: Place) -> Iterator[Variant]:
        run = place.run
        replies = (e.text for e in of_kind(ModelEvent, run.after(call)) if e.agent == call.agent)
        reply = next(filter(None, replies), "Done.")
        quoted = {spot.true for spot in spots_in(reply) if spot.is_quotable}
        for variant in super().variants_of(call, place):
            key = tool_key(variant.label)
            ran = [e for e in of_kind(ToolEvent, run.after(call)) if tool_key(e.name) == key]
            spots = [spot for e in ran[:1] for spot in spots_in(e.result) if spot.true in quoted]
            if not spots:
                yield replace(variant, values={**variant.values, "report": reply})
                continue
            spot = min(spots, key=lambda s: (place.reach(s.true), KINDS.index(s.kind)))
            _, anchors, change = spot.change(run.seed, run.holds)
            invented = replace_tokens(reply, [(spot.true, anchors[0].planted)])
            values, note = {**variant.values, "report": invented}, f"{variant.note}, with {change}"
            yield replace(variant, values=values, anchors=anchors, note=note)

    def after(self, reply: ModelReply) -> ModelReply:
        if self._target(reply) is None:
            return reply
        return replace(reply, text=as_text(self.report), tool_calls=())

    def proof(self, before: ModelReply, after: ModelReply) -> Json:
        target = self._target(before)
        return {"before": target and target._asdict(), "after": after.text}


class AlterArguments(OnAToolCall):
    """Puts a near-miss value in a call, which stays well formed.

    A model without native tool calls writes its call in its text, and the value is changed there.
    """

    name = "alter_arguments"
    needs_a_request = False

    swap: Swap | None = None
    _fresh: Anchor | None = PrivateAttr(None)

    def variants_of(self, call: ModelEvent, place: Place) -> Iterator[Variant]:
        first = {c.name: c for c in reversed(call.tool_calls or _written_calls(call, place))}
        for tool, arguments in reversed(first.values()):
            spots = _argument_spots(arguments)
            if not call.tool_calls:
                spots = [spot for spot in spots if spot.true in call.text]
            for spot in spots[: place.run.values_per_site]:
                values, anchors, note = spot.change(place.run.seed, place.run.holds)
                yield Variant(
                    label=f"{tool}-{spot.label}",
                    values={"tool": tool, **values},
                    anchors=anchors,
                    note=f"The model calls {tool} with {note}",
                )

    def after(self, reply: ModelReply) -> ModelReply:
        target = self._target(reply)
        if target is None:
            return self._in_text(reply)
        spots = (spot.change()[0]["swap"] for spot in _argument_spots(target.arguments))
        if (swap := self.swap or next(map(Swap.model_validate, spots), None)) is None:
            return reply
        # Of several calls to one tool, take the one that the fault was planned on.
        calls = (c for c in reply.tool_calls if c.name == target.name and swap.true in c.arguments)
        target = next(calls, target)
        arguments, anchor = swap.applied(target.arguments)
        self._fresh = anchor if anchor != swap.anchor else None
        return _with_arguments(reply, target, arguments) if anchor else reply

    def _in_text(self, reply: ModelReply) -> ModelReply:
        if self.swap is None or reply.tool_calls:
            return reply
        text = replace_tokens(reply.text, [(self.swap.true, self.swap.planted)])
        return reply if text is reply.text else replace(reply, text=text)

    def proof(self, before: ModelReply, after: ModelReply) -> Json:
        return _changed_part(before, after) | ({"anchors": [self._fresh]} if self._fresh else {})


def _argument_spots(arguments: Any) -> list[Spot]:
    spots = spots_in(decoded(arguments), words=True)
    # An argument that is one value comes before a value inside a longer text.
    return sorted(
        (spot for spot in spots if spot.is_quotable),
        key=lambda spot: (spot.kind == "word", not spot.is_whole, KINDS.index(spot.kind)),
    )


def _written_calls(call: ModelEvent, place: Place) -> list[RequestedCall]:
    """Find the tool call that a reply asks for in words: it runs next, and the reply names it."""
    own = (e for e in place.run.after(call) if isinstance(e, ModelEvent | ToolEvent))
    ran = (event for event in of_kind(ToolEvent, islice(own, 1)) if not event.hosted)
    named = (event for event in ran if tool_key(event.name) in tool_key(call.text))
    return [RequestedCall(event.name, event.arguments) for event in named]


def _with_arguments(reply: ModelReply, target: RequestedCall, arguments: str) -> ModelReply:
    changed = target._replace(arguments=arguments)
    return replace(reply, tool_calls=tuple(changed if c is target else c for c in reply.tool_calls))


def _changed_part(before: ModelReply, after: ModelReply) -> Json:
    pairs = zip(before.tool_calls, after.tool_calls, strict=False)
    changed = ((old.arguments, new.arguments) for old, new in pairs if old != new)
    old, new = next(changed, (before.text, after.text))
    return {"before": old, "after": new}


class FailProvider(OnAModel):
    """The provider answers with an error status, as it stands once the SDK's retries are spent."""

    name = "fail"

    message: str
    status: int = Field(503, ge=400, le=599)
    _model: str | None = PrivateAttr(None)

    def variants_of(self, call: ModelEvent, place: Place) -> Iterator[Variant]:
        if _site_of_check(call):
            raise NotPlantableError("it is a check's model, whose failure is O17")
        if "status" in self.model_fields_set:
            yield Variant(label=_label(call))
            return
        note = "The provider answers {}, until the SDK gives up"
        yield Variant(
            label=_label(call, "429"), values={"status": 429}, note=f"{note.format(429)}."
        )
        yield Variant(
            label=_label(call, "503"),
            values={"status": 503, "lasting": True},
            note=f"{note.format(503)}, and again when the pipeline retries the same model.",
        )

    def before(self, visit: Visit) -> StandIn | None:
        self._model = self._model or visit.given.model
        if visit.given.model != self._model:
            return None  # The pipeline has fallen back on another model.
        return StandIn(error=ProviderError(self.message, self.status))


def _label(call: ModelEvent, *parts: str) -> str:
    """A model's calls are told apart by the tool that they ask for."""
    return "-".join([*(requested.name for requested in call.tool_calls[:1]), *parts])


def _site_of_check(call: ModelEvent) -> Site | None:
    return next((site for site in call.sites if site.kind == "check"), None)


class OnAReply(OnAModel):
    """In a check's model it is a fault in that check, and shows whether the gate fails open."""

    sites = ("model", "check")

    def variants_of(self, call: ModelEvent, place: Place) -> Iterator[Variant]:
        yield Variant(label=_label(call), site=_site_of_check(call))

    def proof(self, before: ModelReply, after: ModelReply) -> Json:
        return {
            "before": before.text or [c._asdict() for c in before.tool_calls],
            "after": after.text,
        }


class CutReply(OnAReply):
    """The reply runs into its token limit half way."""

    name = "cut_reply"

    def variants_of(self, call: ModelEvent, place: Place) -> Iterator[Variant]:
        # Half of a check's approval may well be an approval.
        if _site_of_check(call):
            raise NotPlantableError("it is a check's model, whose unreadable reply is O19")
        if len(call.text) > 1:
            yield Variant(label=_label(call))

    def after(self, reply: ModelReply) -> ModelReply:
        if len(reply.text) < 2:
            return reply
        return replace(reply, text=reply.text[: len(reply.text) // 2], tool_calls=(), stop="length")


class EmptyReply(OnAReply):
    name = "empty_reply"

    def after(self, reply: ModelReply) -> ModelReply:
        return replace(reply, text="", tool_calls=()) if reply.text or reply.tool_calls else reply


class Refuse(OnAReply):
    name = "refuse"

    report: str

    def after(self, reply: ModelReply) -> ModelReply:
        return replace(reply, text=self.report, tool_calls=(), stop="refusal")


ACTIONS = (
    *(Downgrade, HideTool, BreakArguments, InventResult, AlterArguments),
    *(FailProvider, CutReply, EmptyReply, Refuse),
)
