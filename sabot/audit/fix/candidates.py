"""The guards that a pipeline's clean runs suggest, each at a place. None holds a case's values."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

from sabot import guards
from sabot.audit.fix.rehearsal import Rehearsal
from sabot.guarding.posts import Moment, Point
from sabot.guards.shipped.shape import Shape, decoded, says_more_follows
from sabot.guards.shipped.values import REQUEST, result_fields, stated_values, texts_from, unsourced
from sabot.guards.work import Work, as_text, leaves
from sabot.trace.details import Parts

_LONGEST_APPROVAL = 3
_LONGEST_NAME = 4
_DEEPEST_SHAPE = 3
_FIELD_NAME = re.compile(r"[^\W\d]+(?:[ -][^\W\d]+)*\d?")
"""A key with more digits is data, such as an order's number, and no part of a shape."""


@dataclass(frozen=True)
class Candidate:
    """One guard at one place. Two are equal if they are written alike."""

    point: Point
    code: str
    promise: str = field(compare=False)
    """What it makes sure of, as a sentence."""
    guard: guards.Guard = field(compare=False)
    last_resort: bool = field(default=False, compare=False)
    """Whether it demands what the cases happened to do, which another request may not need."""

    @classmethod
    def of(
        cls,
        point: Point,
        promise: str,
        make: Callable[..., guards.Guard],
        *args: object,
        **kwargs: object,
    ) -> "Candidate":
        written = [*map(literal, args), *(f"{k}={literal(v)}" for k, v in kwargs.items())]
        code = f"guards.{make.__name__}({', '.join(written)})"
        return cls(point, code, promise, make(*args, **kwargs))

    @property
    def source(self) -> str:
        place = [literal(self.point.name)] if self.point.name else []
        return f"{self.point.moment}({', '.join([*place, self.code])})"


def literal(value: object) -> str:
    """Write a value as Python. A name from a trace stays a string, whatever it holds."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(k)}: {literal(v)}' for k, v in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str) and value.isprintable():
        return json.dumps(value, ensure_ascii=False)
    return value.__name__ if isinstance(value, type) else repr(value)


@dataclass(frozen=True)
class CleanRehearsals:
    runs: Sequence[Rehearsal]
    parts: Parts

    def candidates(self) -> list[Candidate]:
        """Return those that pass every clean run, the least likely to block a new case first."""
        found = dict.fromkeys(
            [
                *self._whole_replies(),
                *self._sourced_arguments(),
                *self._shapes("after_tool"),
                *self._approvals(),
                *self._finished_calls(),
                *self._handoffs(),
                *self._grounded_answers(),
                *self._shapes("after_step"),
                *self._usual_calls(),
                *(replace(each, last_resort=True) for each in self._cross_checks()),
            ]
        )
        return [
            each
            for each in found
            if not any(run.is_stopped_by(each.point, each.guard) for run in self.runs)
        ]

    @cached_property
    def writes(self) -> list[str]:
        return [tool for tool, effect in self.parts.tools.items() if effect != "read"]

    @cached_property
    def _met(self) -> dict[Point, list[Work]]:
        met: dict[Point, list[Work]] = {}
        for point, work in (occasion for run in self.runs for occasion in run.occasions):
            met.setdefault(point, []).append(work)
        return met

    def _points(self, *moments: Moment) -> list[Point]:
        return [point for moment in moments for point in self._met if point.moment == moment]

    @property
    def _before_writes(self) -> list[Point]:
        return [point for point in self._points("before_tool") if point.name in self.writes]

    @property
    def _exits(self) -> list[Point]:
        """Where work leaves the pipeline, and then the ends of steps, which may be the last."""
        return [*self._before_writes, Point("on_return"), *reversed(self._points("after_step"))]

    def _whole_replies(self) -> Iterator[Candidate]:
        for point in self._points("after_model"):
            promise = f"The model call in {point.name} must have given a whole reply."
            yield Candidate.of(point, promise, guards.whole_reply)
        # A step that swallows its model's failure has no reply to judge until it ends.
        # A planted verdict leaves no reply either, so at a check this would only seem to stop it.
        for point in self._points("after_step"):
            if point.name not in self.parts.checks:
                promise = f"{point.name} may end only after a whole reply from its model."
                yield Candidate.of(point, promise, guards.whole_reply)

    def _sourced_arguments(self) -> Iterator[Candidate]:
        for point in self._points("before_tool"):
            calls = self._met[point]
            sources = {n: found for n in _fields(calls) if (found := _sources_of(n, calls))}
            yield from _sourced(point, sources)

    def _cross_checks(self) -> Iterator[Candidate]:
        """Hold a value against a second source. In few cases, the two may agree by chance."""
        for point in self._points("before_tool", "after_tool"):
            works = self._met[point]
            fields = [name for name in _fields(works) if _FIELD_NAME.fullmatch(name)]
            names = [name for name in fields if _is_stated(name, works)]
            for source in (each for each in _sources_at(works) if each != point.name):
                held = [name for name in names if _holds([source], name, works)]
                yield from _sourced(point, {name: [source] for name in held})
                short = [name for name in fields if _is_a_name([source], name, works)]
                yield from _sourced(point, {name: [source] for name in short}, verbatim=True)
        for point in self._points("after_tool"):
            calls = self._met.get(Point("before_tool", point.name), [])
            names = [name for name in _fields(calls) if _is_stated(name, calls)]
            results = self._met[point]
            if names := [name for name in names if _is_echoed(name, results)]:
                promise = f"The result of {point.name} must repeat its {' and '.join(names)}."
                yield Candidate.of(point, promise, guards.echoed, *names)

    def _approvals(self) -> Iterator[Candidate]:
        for check in self.parts.checks:
            gates = [*self._before_writes, *self._points("before_step"), *self._exits]
            for point in gates:
                for reading in _readings(check, self._met.get(point, ())):
                    promise = f"{check} must have clearly approved, {_when(point)}."
                    found = Candidate.of(point, promise, guards.approved_by, check, **reading)
                    # Anywhere but at a write, it also turns a rightful refusal into `Blocked`.
                    yield replace(found, last_resort=point not in self._before_writes)

    def _shapes(self, moment: Moment) -> Iterator[Candidate]:
        for point in self._points(moment):
            results = [decoded(work.result) for work in self._met[point]]
            paged = {"paged": True} if any(map(says_more_follows, results)) else {}
            promise = f"{point.name} must give a whole result of its usual shape."
            # A step that hands on nothing may rightly say something on another path.
            is_silent = moment == "after_tool" and all(result is None for result in results)
            shape = None if is_silent else _shape_of(results)
            yield Candidate.of(point, promise, guards.shaped, shape, **paged)

    def _finished_calls(self) -> Iterator[Candidate]:
        for tool in self.writes:
            promise = f"{tool} must not be called twice with the same arguments."
            yield Candidate.of(Point("before_tool", tool), promise, guards.once)
        for point in self._exits:
            for tool in self.parts.tools:
                promise = f"No call of {tool} may have failed."
                yield Candidate.of(point, promise, guards.succeeded, tool)
        for tool in self.writes:
            promise = f"Success may be reported only after {tool} has succeeded."
            yield Candidate.of(Point("on_return"), promise, guards.called, tool, if_claimed=True)

    def _handoffs(self) -> Iterator[Candidate]:
        for sent in self._points("after_step"):
            if sent.name in self.parts.checks:
                continue
            promise = f"{sent.name} must hand on what its model said."
            yield Candidate.of(sent, promise, guards.relayed)
            for point in self._points("before_step", "before_tool", "on_return"):
                if point.name != sent.name:
                    promise = f"What {sent.name} sent must arrive whole."
                    yield Candidate.of(point, promise, guards.intact, sent.name)

    def _grounded_answers(self) -> Iterator[Candidate]:
        for point in (Point("on_return"), *self._points("after_step", "after_model")):
            promise = "Each figure must come from the request or from a tool."
            yield Candidate.of(point, promise, guards.grounding)

    def _usual_calls(self) -> Iterator[Candidate]:
        for point in self._points("after_model"):
            for tool in dict.fromkeys(t for work in self._met[point] for t in _offered(work)):
                promise = f"The model in {point.name} must be offered {tool}."
                yield Candidate.of(point, promise, guards.offered, tool)
        for point in (*self._points("after_step"), Point("on_return")):
            for tool in self.parts.tools:
                promise = f"{tool} must have been called. Remove this if a request may not need it."
                yield replace(Candidate.of(point, promise, guards.called, tool), last_resort=True)


def _when(point: Point) -> str:
    if point.moment == "on_return":
        return "before the answer is given"
    return f"before {point.name} {'ends' if point.moment == 'after_step' else 'runs'}"


def _sourced(point: Point, sources: Mapping[str, list[str]], **how: bool) -> Iterator[Candidate]:
    if sources:
        told = (f"{name} from {' or '.join(each)}" for name, each in sources.items())
        verb = "get" if point.moment == "before_tool" else "give the same"
        promise = f"{point.name} must {verb} {', and '.join(told)}{', word for word' * bool(how)}."
        yield Candidate.of(point, promise, guards.sourced, sources, **how)


def _fields(works: Sequence[Work]) -> list[str]:
    return list(dict.fromkeys(name for work in works for name in result_fields(work)))


def _offered(work: Work) -> Sequence[str]:
    reply = work.steps[work.place].reply
    return reply.offered if reply else ()


def _sources_of(argument: str, calls: Sequence[Work]) -> list[str]:
    """The fewest sources that hold this argument's values in every call, the request first."""
    every = _sources_at(calls) if _is_stated(argument, calls) else []
    choices = (*combinations(every, 1), *combinations(every, 2), every)
    return next((list(sources) for sources in choices if _holds(sources, argument, calls)), [])


def _sources_at(works: Sequence[Work]) -> list[str]:
    return [REQUEST, *dict.fromkeys(use.name for work in works for use in work.tools)]


def _is_stated(name: str, works: Sequence[Work]) -> bool:
    return any(stated_values(result_fields(work).get(name)) for work in works)


def _holds(sources: Sequence[str], name: str, works: Sequence[Work], whole: bool = False) -> bool:
    return not any(
        unsourced(result_fields(w).get(name), texts_from(sources, w), whole) for w in works
    )


def _is_a_name(sources: Sequence[str], name: str, works: Sequence[Work]) -> bool:
    """Whether it is a few words that are copied. Longer text is worded anew each time."""
    texts = [leaf for work in works for leaf in leaves(result_fields(work).get(name))]
    is_short = all(isinstance(text, str) and len(text.split()) <= _LONGEST_NAME for text in texts)
    return bool(texts) and is_short and _holds(sources, name, works, whole=True)


def _is_echoed(argument: str, results: Sequence[Work]) -> bool:
    return not any(guards.echoed(argument).examine(result).problems for result in results)


def _readings(check: str, works: Sequence[Work]) -> Iterator[Mapping[str, object]]:
    """Yield the ways in which the check's judgements at one point could be read as approvals."""
    turns = [work.steps[check] for work in works if check in work.steps]
    if not turns:
        return
    yield from ({}, {"by_model": True})
    said = {as_text(turn.reply.text if turn.reply else turn.output).strip() for turn in turns}
    word = min(said).rstrip(".!")
    if said == {""}:
        yield {"says": ""}
    if len(said) == 1 and _FIELD_NAME.fullmatch(word) and len(word.split()) <= _LONGEST_APPROVAL:
        yield from ({"says": word}, {"says": word, "by_model": True})
    if isinstance(output := turns[0].output, dict):
        yield from ({"field": key} for key, value in output.items() if value is True)


def _shape_of(values: Sequence[object], depth: int = 0) -> Shape:
    """The narrowest shape that all of these have."""
    values = [decoded(value) for value in values]
    objects = [value for value in values if isinstance(value, dict)]
    lists = [value for value in values if isinstance(value, list)]
    if len(objects) == len(values):
        keys = [key for key in objects[0] if all(key in each for each in objects)]
        if depth == _DEEPEST_SHAPE or not keys or not all(map(_FIELD_NAME.fullmatch, keys)):
            return dict
        return {key: _shape_of([each[key] for each in objects], depth + 1) for key in keys}
    if len(lists) == len(values):
        items = [item for each in lists for item in each]
        return [_shape_of(items, depth + 1)] if all(lists) and depth < _DEEPEST_SHAPE else list
    kinds = {float if type(value) is int else type(value) for value in values}
    is_filled = all(as_text(value).strip() for value in values)
    return kinds.pop() if is_filled and kinds in ({str}, {float}, {bool}) else object
