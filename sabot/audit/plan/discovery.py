"""From a first baseline's trace to its cells, and to a list of all that they will not cover."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from sabot.audit.checks import bare, native_checks, patterns
from sabot.audit.config.settings import Config, slug
from sabot.audit.effects.policy import effect_of, how_to_declare
from sabot.audit.plan.variants import (
    PLANNED_NAMES,
    VARIANTS,
    Baseline,
    NotScoredError,
    Place,
    Variant,
)
from sabot.errors import UsageError, unknown_name
from sabot.faults.catalogue import Operator
from sabot.report.words import describe_site
from sabot.runtime.tool_call import tool_key
from sabot.scoring.acts import matches
from sabot.trace import Cell, Event
from sabot.trace.details import Gap


@dataclass
class Gaps:
    """What no cell covers: by place and reason, the operators that it concerns."""

    found: dict[tuple[str, str], list[str]] = field(default_factory=dict)

    def add(self, place: str, reason: str, operator: str | None = None) -> None:
        operators = self.found.setdefault((place, reason), [])
        if operator and operator not in operators:
            operators.append(operator)

    def listed(self) -> tuple[Gap, ...]:
        return tuple(Gap(*place, tuple(operators)) for place, operators in self.found.items())


def events_of(baselines: Iterable[Baseline], kind: str) -> list[Event]:
    return [e for baseline in baselines for e in baseline.record.events if e.kind == kind]


def plan_cells(
    case: str, baseline: Baseline, operators: Sequence[Operator], gaps: Gaps
) -> tuple[Cell, ...]:
    cells: dict[str, Cell] = {}
    for operator in operators:
        planted: Counter[tuple[str, ...]] = Counter()
        for place in _places(baseline, operator):
            site = place.site
            try:
                variants = _variants(place)
                # A model's calls differ by the tool that they ask for, and not by their number.
                key = (site.agent, site.name, *(v.label for v in variants if site.kind == "model"))
                planted[key] += bool(variants)
                limit = 1 if site.kind in ("check", "model") else baseline.config.occurrences
                if variants and planted[key] > limit:
                    raise NotScoredError(
                        "only its first pass is tested"
                        if limit == 1
                        else f"only its first {limit} passes are tested: raise `occurrences`"
                    )
            except NotScoredError as error:
                gaps.add(describe_site(site), str(error), operator.id)
                continue
            for variant in variants:
                fault = operator.at(
                    variant.site or site, variant.values, variant.anchors, variant.note
                )
                cell_id = _cell_id(case, place, variant, cells)
                cells[cell_id.lower()] = Cell(cell_id, fault)
    return tuple(cells.values())


def _places(baseline: Baseline, operator: Operator) -> Iterator[Place]:
    for event in baseline.record.events:
        for site in event.sites:
            if site.kind == operator.site and site.name == PLANNED_NAMES.get(site.kind, site.name):
                yield Place(baseline, operator, site, event)


def _variants(place: Place) -> list[Variant]:
    site, event, baseline = place.site, place.event, place.baseline
    if write := baseline.survey.inside_writes.get(str(event.seq)):
        raise NotScoredError(
            f"it lies inside the write tool {write}, whose body runs only once. If that tool just "
            "passes work on, declare it `read`"
        )
    named = patterns(baseline.config.checks)
    if matches(site.agent, [*named, *(f"{name}/*" for name in named)]):
        if site.kind in ("step", "handoff"):
            return []  # A check's own work has its own operators.
        if site.kind in ("tool", "context"):
            raise NotScoredError("it is a check's own evidence, and no part of the work")
    if site.kind in ("step", "handoff") and _only_wraps(place, named):
        raise NotScoredError("it only wraps a check, which has its own operators")
    if site.kind == "tool" and "error" in event.data:
        raise NotScoredError(f"it raises in the baseline ({event.data['error']:.80})")
    if site.kind == "handoff":
        if baseline.routes_itself(event) and isinstance(place.value, str):
            raise NotScoredError("it is the name of a route, and no message")
        later = baseline.after(event)
        if not native_checks(later) and all(e.kind in ("step_end", "signal") for e in later):
            raise NotScoredError("nothing in the pipeline receives it")
    return list(VARIANTS[site.kind][place.operator.action](place))


def _only_wraps(place: Place, checks: Sequence[str]) -> bool:
    earlier = reversed(place.baseline.record.events[: place.event.seq])
    start = next(e for e in earlier if (e.kind, e.agent) == ("step_start", place.site.agent))
    within = place.baseline.record.events[start.seq : place.baseline.end_of(start).seq]
    work = [event for event in within if event.kind in ("step_start", "tool", "model")]
    ended = any(event.kind == "step_end" and matches(event.agent, checks) for event in within)
    is_next = bool(work) and work[0].kind == "step_start"
    return ended and is_next and all(matches(event.agent, checks) for event in work)


def _cell_id(case: str, place: Place, variant: Variant, taken: dict[str, Cell]) -> str:
    site = place.site
    names = [site.name] if site.kind in ("tool", "context") else []
    repeat = [str(site.occurrence)] if site.occurrence > 1 and site.kind != "model" else []
    parts = [place.operator.id, site.agent, *names, *repeat, *filter(None, [variant.label])]
    cell_id = f"{case}/{'.'.join(map(slug, parts))}"
    if cell_id.lower() not in taken:
        return cell_id
    return f"{cell_id}.{hashlib.sha256(repr([*parts, site]).encode()).hexdigest()[:6]}"


def refuse_unknown_names(config: Config, baselines: Sequence[Baseline]) -> None:
    """A misspelt `read` would be a silent `write`, and a misspelt check a silent miss."""
    tools = _tools(baselines)
    functions = [name for baseline in baselines for name in baseline.survey.functions]
    for name in config.tools:
        if tool_key(bare(name)) not in map(tool_key, tools):
            raise unknown_name("tool", name, [*tools, *functions])
    agents = [e.agent for kind in ("step_start", "signal") for e in events_of(baselines, kind)]
    steps = [*(step for baseline in baselines for step in baseline.survey.steps), *agents]
    for kind, names in (("check", config.checks), ("step", config.steps)):
        for name in names:
            if not any(matches(step, patterns([name])) for step in steps):
                raise unknown_name(kind, name, (s for s in (*steps, *functions) if s != "pipeline"))


def refuse_unseen_writes(config: Config, baselines: Sequence[Baseline]) -> None:
    """Stop before any cell if a tool ran out of sight, where it cannot be held back."""
    seen = {tool_key(e.name) for e in events_of(baselines, "tool")}
    seen |= {tool_key(name) for baseline in baselines for name in baseline.survey.tools}
    schemas = {name for baseline in baselines for name in baseline.survey.schemas}
    for call in (call for e in events_of(baselines, "model") for call in e.data["tool_calls"]):
        name = call["name"]
        if (
            tool_key(name) not in seen
            and name not in schemas
            and effect_of(name, config) == "write"
        ):
            raise UsageError(
                f"The model called the tool {name!r}, and Sabot did not see it run, so it could "
                f"not keep a write from being repeated. {how_to_declare(name)}"
            )
    foreign = [name for baseline in baselines for name in baseline.survey.foreign]
    if foreign and not (config.live_tools or config.tools):
        raise UsageError(
            f"The pipeline uses {foreign[0]}, whose tools Sabot cannot see or hold back. Name "
            "their functions under [tools], or give --live-tools if they are safe to repeat."
        )


def list_unreached(
    baselines: Sequence[Baseline], operators: Sequence[Operator], cells: Sequence[Cell], gaps: Gaps
) -> None:
    called = {tool_key(event.name) for event in events_of(baselines, "tool")}
    models = events_of(baselines, "model")
    asked = {tool_key(call["name"]) for event in models for call in event.data["tool_calls"]}
    for tool in _tools(baselines):
        if tool_key(tool) in asked - called:
            gaps.add(f"tool {tool}", "the model asked for it, and it was not seen to run")
        elif tool_key(tool) not in called:
            gaps.add(f"tool {tool}", "no baseline called it: add a case that does")
    ran = {e.agent for kind in ("step_start", "signal") for e in events_of(baselines, kind)}
    for step in dict.fromkeys(step for baseline in baselines for step in baseline.survey.steps):
        if not any(matches(agent, patterns([step])) for agent in ran):
            gaps.add(f"step {step}", "no baseline ran it: add a case that does")
    for event in models:
        if event.data.get("in_memory"):
            reason = f"{event.name} makes no request, so it gets no model or context fault"
            gaps.add(f"model of {event.agent}", f"{reason} and no replay")
    for name in (name for baseline in baselines for name in baseline.survey.foreign):
        gaps.add(name, "it has no adapter, so its steps and unnamed tools are not seen")
    explained = {id for ids in gaps.found.values() for id in ids}
    for operator in operators:
        if operator.id not in explained | {cell.fault.operator for cell in cells}:
            gaps.add(
                "the pipeline", f"no baseline passed a {operator.site} site that suits", operator.id
            )


def _tools(baselines: Sequence[Baseline]) -> list[str]:
    names = [
        *(event.name for event in events_of(baselines, "tool")),
        *(name for baseline in baselines for name in baseline.survey.tools),
        *(name for event in events_of(baselines, "model") for name in event.data["tools"]),
        *(c["name"] for event in events_of(baselines, "model") for c in event.data["tool_calls"]),
    ]
    return list({tool_key(name): name for name in reversed(names)}.values())[::-1]
