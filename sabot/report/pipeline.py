"""A row's pipeline as it ran: who worked in which order, and what became of each site's faults."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from sabot.report.findings import Findings
from sabot.report.heat import MAX_COLUMNS, Tile
from sabot.report.sightings import FalseAlarms
from sabot.report.words import place_name, site_name
from sabot.scoring.scoreboard import split
from sabot.scoring.verdict import Verdict
from sabot.trace import ModelEvent, RunRecord, SignalEvent, StepStart, ToolEvent, of_kind

MAX_NODES = 30
MAX_SITES = 20
"""Of one node."""
SAMPLED_RUNS = 25
"""A row's arrows come from this many of its baselines, and as many runs in which a check acted."""


@dataclass(frozen=True, kw_only=True)
class MarkedSite:
    place: str
    name: str
    tiles: dict[str, Tile]
    """By operator."""
    detected_by: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Node:
    agent: str
    is_check: bool
    detected: int
    sites: Sequence[MarkedSite]
    untested_tools: Sequence[str]


@dataclass(frozen=True)
class Arrow:
    """Between two nodes, by their positions."""

    start: int
    end: int
    clean: bool
    """Whether a baseline went this way."""
    lane: int
    """0 for an arrow to the next node. The others arch over the nodes, the longest outermost."""


@dataclass(frozen=True)
class Picture:
    row: str
    nodes: Sequence[Node]
    arrows: Sequence[Arrow]
    capped: bool


def draw_pipelines(findings: Findings) -> list[Picture]:
    rows = (
        list(split(findings.board.cells, "row").items())[:MAX_COLUMNS] if findings.manifest else []
    )
    return [_picture(row, cells, findings) for row, cells in rows]


def _picture(row: str, cells: Sequence[Verdict], findings: Findings) -> Picture:
    baselines = [run for run in findings.board.baselines if run.row == row]
    clean = _sample((run.id for run in baselines), findings)
    faulted = _sample((cell.id for cell in cells if cell.acts), findings)
    detected = Counter(check for cell in cells if cell.is_valid for check in cell.detected_by)
    checks = {*detected, *(check for run in baselines for check in run.checks)}
    planted: dict[str, list[Verdict]] = {}
    for cell in cells:
        if cell.site:
            planted.setdefault(cell.site.agent, []).append(cell)

    paths = [_path(record, {*checks, *planted}) for record in (*clean, *faulted)]
    agents = list(dict.fromkeys([*_merged(paths), *planted, *sorted(checks)]))
    nodes = []
    capped = len(agents) > MAX_NODES
    for agent in agents[:MAX_NODES]:
        sites = _sites(planted.get(agent, ()), FalseAlarms(baselines))
        capped |= len(sites) > MAX_SITES
        nodes.append(
            Node(
                agent=agent,
                is_check=agent in checks,
                detected=detected[agent],
                sites=sites[:MAX_SITES],
                untested_tools=_untested_tools(agent, clean, sites)[:MAX_SITES],
            )
        )
    arrows = _arrows(agents[:MAX_NODES], paths[: len(clean)], paths[len(clean) :])
    return Picture(row, nodes, arrows, capped)


def _sample(run_ids: Iterable[str], findings: Findings) -> list[RunRecord]:
    ids = list(run_ids)
    spread = ids[:: max(1, len(ids) // SAMPLED_RUNS)][:SAMPLED_RUNS]
    return [record for record in map(findings.run, spread) if record]


def _path(record: RunRecord, wanted: set[str]) -> list[str]:
    """The agents in the order of their turns, without the steps that only wrap other steps."""
    events = record.events
    wrappers = {
        outer.agent
        for outer, inner in pairwise(events)
        if isinstance(outer, StepStart) and isinstance(inner, StepStart)
    }
    wrappers -= {each.agent for each in events if isinstance(each, ModelEvent | ToolEvent)} | wanted
    turns = (
        event.agent
        for event in events
        if isinstance(event, StepStart | ModelEvent | ToolEvent)
        or (isinstance(event, SignalEvent) and event.agent in wanted)
    )
    return [agent for agent, _ in groupby(agent for agent in turns if agent not in wrappers)]


def _merged(paths: Iterable[Sequence[str]]) -> list[str]:
    """Every agent once. One that an earlier path lacks goes after the one that led to it."""
    order: list[str] = []
    for path in paths:
        agents = list(dict.fromkeys(path))
        for index, agent in enumerate(agents):
            if agent not in order:
                order.insert(order.index(agents[index - 1]) + 1 if index else 0, agent)
    return order


def _sites(cells: Iterable[Verdict], alarms: FalseAlarms) -> list[MarkedSite]:
    places: dict[tuple[str, str], list[Verdict]] = {}
    for cell in cells:
        if cell.site:
            places.setdefault((place_name(cell.site), site_name(cell.site)), []).append(cell)
    return [
        MarkedSite(
            place=place,
            name=name,
            tiles={
                operator: Tile.of(part, alarms)
                for operator, part in split(here, "operator").items()
            },
            detected_by=sorted({by for cell in here if cell.is_valid for by in cell.detected_by}),
        )
        for (place, name), here in places.items()
    ]


def _untested_tools(
    agent: str, baselines: Iterable[RunRecord], sites: Iterable[MarkedSite]
) -> list[str]:
    events = (event for record in baselines for event in record.events if event.agent == agent)
    tools = {f"tool {event.name}" for event in of_kind(ToolEvent, events)}
    return sorted(tools - {site.place for site in sites})


def _arrows(
    agents: Sequence[str], clean: Iterable[Sequence[str]], faulted: Iterable[Sequence[str]]
) -> list[Arrow]:
    position = {agent: index for index, agent in enumerate(agents)}

    def moves(paths: Iterable[Sequence[str]]) -> set[tuple[int, int]]:
        steps = (step for path in paths for step in pairwise(path))
        return {(position[a], position[b]) for a, b in steps if a in position and b in position}

    usual = moves(clean)
    arrows: list[Arrow] = []
    for start, end in sorted(usual | moves(faulted), key=lambda m: (abs(m[0] - m[1]), m)):
        crossed = (
            other.lane
            for other in arrows
            if min(start, end) <= max(other.start, other.end)
            and min(other.start, other.end) <= max(start, end)
        )
        lane = 0 if end == start + 1 else max(crossed, default=0) + 1
        arrows.append(Arrow(start, end, (start, end) in usual, lane))
    return arrows
