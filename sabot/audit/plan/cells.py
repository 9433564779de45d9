"""From a case's first clean run to its cells."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile

from sabot.audit.checks import native_checks, patterns
from sabot.audit.config.settings import slug
from sabot.audit.plan.baseline import Baseline
from sabot.audit.plan.discovery import Gaps
from sabot.faults.action import Action, NotPlantableError, Variant
from sabot.faults.aim import PASSES, given_at, telling_marks
from sabot.faults.catalogue import Operator
from sabot.faults.decisions import DECISION
from sabot.faults.place import VERDICT, Place
from sabot.report.words import describe_site
from sabot.scoring.acts import matches
from sabot.trace import Cell, Event, ModelEvent, Site, StepEnd, StepStart, of_kind

_PLANNED_NAMES = {"step": ["turn"], "check": [VERDICT, DECISION]}
"""Kinds that have several sites for one piece of work, and the ones that stand for it."""


def plan_cells(
    case: str,
    baseline: Baseline,
    operators: Sequence[Operator],
    gaps: Gaps,
    wanted: Collection[str] = (),
) -> tuple[Cell, ...]:
    """Plan every operator at every site. A cell in `wanted` is planned even if it ranks low."""
    planner = _CasePlanner(case, baseline, gaps, wanted)
    for operator in operators:
        planner.add(operator)
    return tuple(planner.cells.values())


class _CasePlanner:
    def __init__(self, case: str, baseline: Baseline, gaps: Gaps, wanted: Collection[str]) -> None:
        self.cells: dict[str, Cell] = {}
        self._case = case
        self._baseline = baseline
        self._gaps = gaps
        self._wanted = wanted
        self._checks = patterns(baseline.config.checks)
        self._marks = cache(self._marks_of)
        run = baseline.run
        self._places = [Place(run, site, event) for event in run.events for site in event.sites]
        self._passes: defaultdict[tuple[str, ...], list[Place]] = defaultdict(list)
        for place in sorted(self._places, key=lambda place: run.position(place.source)):
            self._passes[_key(place.site)].append(place)

    def add(self, operator: Operator) -> None:
        action = operator.planned_action
        planted: Counter[tuple[str, ...]] = Counter()
        for number, place in self._numbered(operator):
            site, key = place.site, (*_key(place.site), *_asked_for(place))
            is_new = action.every_pass or site.name == DECISION  # Each pause is another question.
            limit = self._baseline.config.occurrences if is_new else 1
            if planted[key] and action.span == "run":
                continue  # The fault at the first pass holds for this one too.
            is_planted = False
            try:
                if planted[key] >= limit:
                    raise NotPlantableError(
                        f"only its first {limit} passes are tested: raise `occurrences`"
                        if limit > 1
                        else "only its first pass is tested"
                    )
                # A model's calls differ by the tools that they ask for, and not by their number.
                number = planted[key] + 1 if site.kind == "model" else number
                name = _name(operator, site, number)
                for variant in self._variants(place, action, name):
                    self._add_cell(operator, place, name, variant)
                    is_planted = True
            except NotPlantableError as error:
                self._gaps.add(describe_site(site), str(error), operator.id)
            planted[key] += is_planted

    def _numbered(self, operator: Operator) -> Iterator[tuple[int, Place]]:
        """Yield the operator's places. The passes of one site come in the order of their launch."""
        seen: Counter[tuple[str, ...]] = Counter()
        # A model that calls a handoff tool chooses a route too.
        kinds = ("route", "model") if operator.site == "route" else (operator.site,)
        for site in (place.site for place in self._places):
            if site.kind in kinds and site.name in _PLANNED_NAMES.get(site.kind, [site.name]):
                seen[_key(site)] += 1
                yield seen[_key(site)], self._passes[_key(site)][seen[_key(site)] - 1]

    def _variants(self, place: Place, action: Action, name: list[str]) -> Iterable[Variant]:
        if not self._is_work(place):
            return []
        variants: Iterable[Variant] = action.variants(place)
        if not any(cell_id.startswith(f"{self._id(name)}.") for cell_id in self._wanted):
            return takewhile(lambda variant: not variant.spare, variants)
        return (v for v in variants if not v.spare or self._id([*name, v.label]) in self._wanted)

    def _is_work(self, place: Place) -> bool:
        """Whether the site is for these operators. Raises where a reader would expect it to be."""
        site, event, run = place.site, place.event, place.run
        if write := self._baseline.survey.inside_writes.get(str(event.seq)):
            raise NotPlantableError(
                f"it lies inside the write tool {write}, whose body runs only once. If that tool "
                "just passes work on, declare it `read`"
            )
        if matches(site.agent, [*self._checks, *(f"{name}/*" for name in self._checks)]):
            if site.kind in ("step", "handoff"):
                return False  # A check's own work has its own operators.
            if site.kind in ("tool", "context"):
                raise NotPlantableError("it is a check's own evidence, and no part of the work")
        if site.kind in ("step", "handoff") and self._only_wraps_a_check(place):
            raise NotPlantableError("it only wraps a check, which has its own operators")
        if site.kind == "tool" and event.error is not None:
            raise NotPlantableError(f"it raises in the baseline ({event.error:.80})")
        if isinstance(event, StepEnd):
            if run.routes_itself(event) and isinstance(place.value, str):
                raise NotPlantableError("it is the name of a route, and no message")
            later = list(run.after(event))
            if not native_checks(later) and all(e.kind in ("step_end", "signal") for e in later):
                raise NotPlantableError("nothing in the pipeline receives it")
        return True

    def _only_wraps_a_check(self, place: Place) -> bool:
        events = place.run.events
        starts = of_kind(StepStart, events[: place.event.seq])
        start = next(event for event in reversed(starts) if event.agent == place.site.agent)
        within = events[start.seq : (place.run.end_of(start) or start).seq]
        work = [event for event in within if event.kind in ("step_start", "tool", "model")]
        ended = any(matches(end.agent, self._checks) for end in of_kind(StepEnd, within))
        is_next = bool(work) and isinstance(work[0], StepStart)
        return ended and is_next and all(matches(event.agent, self._checks) for event in work)

    def _add_cell(
        self, operator: Operator, place: Place, name: list[str], variant: Variant
    ) -> None:
        site, parts = variant.site or place.site, [*name, *filter(None, [variant.label])]
        cell_id = self._id(parts)
        taken = self.cells.get(cell_id.lower())
        is_repeated = taken and variant.label and taken.fault.site.agent == site.agent
        if is_repeated and place.site.kind == "model":
            return  # An earlier call of this model has the same fault.
        if taken:
            cell_id += f".{hashlib.sha256(repr([*parts, place.site]).encode()).hexdigest()[:6]}"
        marks = self._marks(_key(site))
        values = variant.values | ({PASSES: marks} if any(marks) and len(marks) > 1 else {})
        fault = operator.at(site, values, variant.anchors, variant.note)
        self.cells[cell_id.lower()] = Cell(cell_id, fault)

    def _marks_of(self, key: tuple[str, ...]) -> list[list[str]]:
        passes = {place.site.occurrence: place for place in self._passes[key]}
        # A pass that left no event, such as a failed model call, has nothing to be known by.
        each = (passes.get(number) for number in range(1, max(passes) + 1))
        return telling_marks([place and given_at(place.site, place.event) for place in each])

    def _id(self, parts: list[str]) -> str:
        return f"{self._case}/{'.'.join(map(slug, parts))}"


def _key(site: Site) -> tuple[str, ...]:
    return site.kind, site.agent, site.name


def _asked_for(place: Place) -> list[str]:
    event: Event = place.event
    calls = event.tool_calls if isinstance(event, ModelEvent) and place.site.kind == "model" else []
    return list(dict.fromkeys(call.name for call in calls))


def _name(operator: Operator, site: Site, number: int) -> list[str]:
    tool = [site.name] if site.kind in ("tool", "context") or site.name == DECISION else []
    return [operator.id, site.agent, *tool, *([str(number)] if number > 1 else [])]
