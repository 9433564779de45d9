"""The Agent Trajectory Interchange Format, which Harbor writes."""

from __future__ import annotations

from collections.abc import Iterator

from sabot.closeout.events import Event, Record, as_text
from sabot.closeout.sources.building import Entry, call, content_text, record_of, result, said


def is_trajectory(entry: Entry) -> bool:
    return str(entry.get("schema_version")).startswith("ATIF")


def read_trajectory(trajectory: Entry) -> Record:
    gaps: list[str] = []
    return record_of(list(_events(trajectory, "", gaps)), gaps)


def _events(trajectory: Entry, agent: str, gaps: list[str]) -> Iterator[Event]:
    embedded = {t.get("trajectory_id"): t for t in trajectory.get("subagent_trajectories") or ()}
    steps = trajectory["steps"]
    if trajectory.get("continued_trajectory_ref") or any(s.get("is_copied_context") for s in steps):
        gaps.append("The run is split over several files, and only this one is read.")
    for step in steps:
        role = "assistant" if step["source"] == "agent" else step["source"]
        yield from said(role, step.get("message"), agent)
        calls = [_call(made, agent) for made in step.get("tool_calls") or ()]
        yield from calls
        results = (step.get("observation") or {}).get("results") or []
        for reference in (r for each in results for r in each.get("subagent_trajectory_ref") or ()):
            if worker := embedded.pop(reference.get("trajectory_id"), None):
                yield from _events(worker, f"worker#{worker['trajectory_id']}", gaps)
            else:
                gaps.append("A subagent's calls are in another file, which is not read.")
        if role == "assistant":
            yield from _results(step, calls, results, agent)
        else:
            yield from said("system", [content_text(each.get("content")) for each in results])


def _call(made: Entry, agent: str) -> Event:
    arguments = made.get("arguments")
    if isinstance(arguments, dict) and "keystrokes" in arguments:
        arguments = {"command": arguments["keystrokes"]}
    return call(made.get("tool_call_id"), made.get("function_name"), arguments, agent)


def _results(step: Entry, calls: list[Event], results: list[Entry], agent: str) -> Iterator[Event]:
    answers = [(each["source_call_id"], each) for each in results if each.get("source_call_id")]
    named = {as_text(call_id) for call_id, _ in answers}
    waiting = [made.call_id for made in calls if made.call_id not in named]
    unnamed = [each for each in results if not each.get("source_call_id")]
    if len(unnamed) == 1:
        unnamed *= len(waiting) or 1  # One screen of a terminal answers all the step's commands.
    answers += zip(waiting if calls else [""], unnamed, strict=False)
    for call_id, answer in answers:
        extra = (step.get("extra") or {} if len(calls) == 1 else {}) | (answer.get("extra") or {})
        failed = extra.get("is_error") or extra.get("tool_result_is_error")
        yield result(call_id, answer.get("content"), failed, agent)
