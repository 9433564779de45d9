"""What the clean runs show to be misnamed or unsafe, and all that no cell will cover."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sabot.audit.checks import bare, patterns
from sabot.audit.config.settings import Config
from sabot.audit.effects.policy import effect_of, how_to_declare
from sabot.audit.plan.baseline import Baseline
from sabot.audit.plan.pauses import describe_untested, unanswered_pauses
from sabot.errors import UsageError, unknown_name
from sabot.faults.catalogue import Operator
from sabot.scoring.acts import matches
from sabot.trace import Cell, Event
from sabot.trace.details import Gap
from sabot.values import tool_key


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


def list_unreached(
    baselines: Sequence[Baseline], operators: Sequence[Operator], cells: Sequence[Cell], gaps: Gaps
) -> None:
    idle = _idle_parts(baselines)
    for agent, cases in unanswered_pauses([baseline.record for baseline in baselines]).items():
        gaps.add(f"pause at {agent}", describe_untested(cases, list(idle)))
    for found in (idle, *(baseline.survey.unfaultable for baseline in baselines)):
        for place, reason in found.items():
            gaps.add(place, reason)
    for event in events_of(baselines, "model"):
        if event.data.get("in_memory"):
            reason = f"{event.name} makes no request, so it gets no context fault"
            gaps.add(f"model of {event.agent}", f"{reason} and no replay")
    for name in (name for baseline in baselines for name in baseline.survey.foreign):
        gaps.add(name, "it has no adapter, so its steps and unnamed tools are not seen")
    explained = {id for ids in gaps.found.values() for id in ids}
    for operator in operators:
        if operator.id not in explained | {cell.fault.operator for cell in cells}:
            gaps.add(
                "the pipeline", f"no baseline passed a {operator.site} site that suits", operator.id
            )


def _idle_parts(baselines: Sequence[Baseline]) -> dict[str, str]:
    """Find the tools and steps that no clean run used, each with what to do about it."""
    called = {tool_key(event.name) for event in events_of(baselines, "tool")}
    models = events_of(baselines, "model")
    asked = {tool_key(call["name"]) for event in models for call in event.data["tool_calls"]}
    schemas = {tool_key(name) for baseline in baselines for name in baseline.survey.schemas}
    idle = {}
    for tool in _tools(baselines):
        if tool_key(tool) in schemas:
            continue
        if tool_key(tool) in asked - called:
            idle[f"tool {tool}"] = "the model asked for it, and it was not seen to run"
        elif tool_key(tool) not in called:
            idle[f"tool {tool}"] = "no baseline called it: add a case that does"
    ran = {e.agent for kind in ("step_start", "signal") for e in events_of(baselines, kind)}
    for step in dict.fromkeys(step for baseline in baselines for step in baseline.survey.steps):
        if not any(matches(agent, patterns([step])) for agent in ran):
            idle[f"step {step}"] = "no baseline ran it: add a case that does"
    return idle


def _tools(baselines: Sequence[Baseline]) -> list[str]:
    names = [
        *(event.name for event in events_of(baselines, "tool")),
        *(name for baseline in baselines for name in baseline.survey.tools),
        *(name for event in events_of(baselines, "model") for name in event.data["tools"]),
        *(c["name"] for event in events_of(baselines, "model") for c in event.data["tool_calls"]),
    ]
    return list({tool_key(name): name for name in reversed(names)}.values())[::-1]
