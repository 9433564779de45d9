"""The cells in which another case runs first. They alone are planned from two clean runs."""

from collections.abc import Iterator, Mapping

from sabot.audit.config.cases import input_digest
from sabot.audit.config.settings import Case
from sabot.audit.plan.baseline import Baseline
from sabot.audit.plan.discovery import Gaps
from sabot.faults.catalogue import Operator
from sabot.faults.edits import walk
from sabot.faults.mutators import tokens_in
from sabot.runtime.live import UNATTRIBUTED
from sabot.scoring.acts import PAUSE
from sabot.trace import Anchor, Cell, Site, StepStart, ToolEvent, of_kind
from sabot.values import to_plain

_SITE = Site("state", UNATTRIBUTED, "memory")
_CASES_COMPARED = 10
_MOST_ANCHORS = 12


def state_cells(
    name: str,
    cases: Mapping[str, Case],
    baselines: Mapping[str, Baseline],
    operator: Operator,
    gaps: Gaps,
) -> Iterator[Cell]:
    other = _neighbour(name, {each: cases[each] for each in baselines})
    if other is None:
        reason = "it needs two cases that differ, such as those of two users: add one"
        gaps.add("memory and checkpoints", reason, operator.id)
        return
    anchors = _foreign_values(cases[other], baselines[other], cases[name], baselines[name])
    endings: dict[str, tuple[str, int | None]] = {"finished": ("to its end", None)}
    if half_way := _half_way(baselines[other]):
        endings["interrupted"] = ("and is interrupted half way", half_way)
    for label, (how, stop_after) in endings.items():
        note = f"The case {other} runs first, {how}, and nothing is reset."
        fault = operator.at(_SITE, {"case": other, "stop_after": stop_after}, anchors, note)
        yield Cell(f"{name}/{operator.id}.{label}", fault)


def _neighbour(name: str, cases: Mapping[str, Case]) -> str | None:
    """Pick the case that a wrong key would most easily confuse with this one.

    That is another user's who has the most in common with it, such as the id of a session.
    """
    names, case = list(cases), cases[name]
    following = [*names[names.index(name) + 1 :], *names[: names.index(name)]][:_CASES_COMPARED]
    own, digest = _settings(case), input_digest(case)

    def likeness(other: str) -> tuple[bool, int]:
        is_another_user = (cases[other].context, cases[other].config) != (case.context, case.config)
        return is_another_user, len(own & _settings(cases[other]))

    others = [other for other in following if input_digest(cases[other]) != digest]
    return max(others, key=likeness, default=None)


def _settings(case: Case) -> set[str]:
    parts = walk(to_plain([case.context, case.config, case.all_turns]))
    return {repr(found) for found in parts if not isinstance(found[1], dict | list)}


def _foreign_values(other: Case, its: Baseline, case: Case, own: Baseline) -> list[Anchor]:
    results = [call.result for call in of_kind(ToolEvent, its.record.events)]
    theirs = tokens_in(to_plain([other.all_turns, its.record.result, results]))
    given = str(to_plain([case.all_turns, case.context, case.config]))
    foreign = [t for t in dict.fromkeys(theirs) if t not in given and not own.run.holds(t)]
    return [Anchor(token) for token in foreign[:_MOST_ANCHORS]]


def _half_way(baseline: Baseline) -> int | None:
    """Find where to interrupt a run: at its first pause, or else after half of its work."""
    events = baseline.record.events
    if pause := next((event for event in events if event.name == PAUSE), None):
        return pause.seq
    passed = [event for event in events if event.sites]
    done = [event for event in passed[:-1] if not isinstance(event, StepStart)]
    return done[(len(done) - 1) // 2].seq if done else None
