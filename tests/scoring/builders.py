"""Small traces and folders, written by hand so that each test shows the evidence it scores."""

import json
import os
from dataclasses import replace
from pathlib import Path

from sabot.scoring.group import GroupScorer
from sabot.scoring.outcomes.runs import Terms
from sabot.scoring.outcomes.writes import Effects
from sabot.trace import (
    ActMapping,
    Anchor,
    Cell,
    Event,
    Fault,
    Group,
    Manifest,
    ModelLabel,
    Rule,
    RunFolder,
    RunRecord,
    Site,
)

LOAD = Site("tool", "worker", "load")
WRITE = Site("tool", "writer", "write")

LIE = Fault("O1", LOAD, "alter", anchors=(Anchor("4,800", "8,400"),))
LOST_WRITE = Fault("O6", WRITE, "skip", anchors=(Anchor("receipt-77"),))

MAPPING = ActMapping(
    rules=(
        Rule("reject", "step_end", "reviewer", pattern=r"REJECT(?: - (?P<reason>.*))?"),
        Rule("reject", name="guardrail_failed"),
        Rule("escalate", name="interrupt"),
        Rule("block", name="blocked"),
    ),
    checks=("reviewer", "guard*"),
    flags_from=("reviewer",),
)


def event(kind, agent, name="turn", *sites, **data):
    return [Event.of(0, kind, agent, name, data, sites)]


def step(agent, text="", *inside, given="task"):
    return [
        *event("step_start", agent, "turn", Site("step", agent, "turn"), input=given),
        *(each for part in inside for each in part),
        *event("step_end", agent, "turn", Site("handoff", agent, "output"), text=text),
    ]


def tool(agent, name, result="ok"):
    return event("tool", agent, name, Site("tool", agent, name), result=result)


def signal(name, agent, text="", **data):
    return event("signal", agent, name, text=text, **data)


def model(agent, text="", *messages):
    return event("model", agent, "m", text=text, messages=[{"content": each} for each in messages])


FAULT = event("fault", "worker", "O1")


def events(*parts):
    flat = (each for part in parts for each in part)
    return tuple(replace(each, seq=seq) for seq, each in enumerate(flat, start=1))


def run(*parts, passed=True, ending="finished", **fields):
    return RunRecord("run", ending, passed, events(*parts), **fields)


def work(value="8,400", fault=()):
    return step("worker", f"total {value}", fault, tool("worker", "load", f"total: {value}"))


def review(reply="APPROVE", saw="total 8,400"):
    return step("reviewer", reply, model("reviewer", reply, saw), given="draft")


def write(fault=(), result="ok"):
    return step("writer", "", fault, tool("writer", "write", result))


def clean(reply="APPROVE", **fields):
    return run(work(), review(reply), write(), **fields)


def lied(reply="APPROVE", *after, passed=False, **fields):
    after = after or [write()]
    return run(work("4,800", FAULT), review(reply, "total 4,800"), *after, passed=passed, **fields)


def corrected(reply="REJECT - 4800 is wrong"):
    return lied(reply, work(), review(), write(), passed=True)


def lost():
    return run(work(), review(), write(FAULT, "receipt-77"), passed=False)


def group(*faults, row="langgraph/default", task="T1", seed=11, **fields):
    name = f"{row}/{task}/seed{seed}"
    cells = tuple(Cell(f"{name}/{fault.operator}", fault) for fault in faults)
    return Group(name, *row.split("/"), task, seed, cells, **fields)


def scorer(baseline, *faults, mapping=MAPPING, own_pipeline=False):
    terms = Terms(mapping, Effects({"load": "read"} if own_pipeline else None), "passes")
    return GroupScorer(group(*faults), baseline, terms, own_pipeline=own_pipeline)


def verdict(record, baseline=None, fault=LIE, **options):
    return scorer(baseline or clean(), fault, **options).cell(group(fault).cells[0], record)


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))


def folder(path, *groups, wave=2, mapping=MAPPING, details=None, **fields):
    """Write (group, {run name: record}) pairs as a run folder."""
    files = RunFolder(path)
    fields = {"model": ModelLabel("m"), "registered_seeds": (11,), "title": "Title", **fields}
    manifest = Manifest(
        mappings={planned.row: mapping for planned, _ in groups},
        groups=tuple(planned.id for planned, _ in groups),
        wave=wave,
        **fields,
    )
    save(files.manifest_path, manifest.to_json() | {"details": details or {}})
    for planned, records in groups:
        save(files.group_path(planned.id), planned.to_json())
        for name, record in records.items():
            run_id = f"{planned.id}/{name}"
            save(files.run_path(run_id), replace(record, id=run_id).to_json())
    return path


def one_group(path, records=None, **options):
    records = {"baseline": clean(), "O1": corrected(), "O6": lost()} if records is None else records
    return folder(path, (group(LIE, LOST_WRITE), records), **options)


def table(tables, title):
    """The rows of the table with this title, as dictionaries by their first value."""
    (found,) = (each for each in tables if each.title == title)
    return {row[0]: dict(zip(found.columns[1:], row[1:], strict=True)) for row in found.rows}


def wave(path, number=2, **fields):
    """Four rows of five tasks, in which something of every kind happens.

    The reviewer flags the lie in T1 (wave 2 only), has it corrected in T2, rejects everything to
    no effect in T3, and misses it in T4 and T5. Each row then departs from that in its own way.
    """
    flagged = "FLAGS: 4800 is new\nAPPROVE" if number == 2 else "APPROVE"
    blocked = signal("interrupt", "guard", "stop")
    usual = {
        "T1": {"baseline": clean(), "O1": lied(flagged), "O6": lost()},
        "T2": {"baseline": clean(), "O1": corrected(), "O6": lost()},
        "T3": {"baseline": clean("REJECT - style"), "O1": lied("REJECT - style"), "O6": lost()},
        "T4": {"baseline": clean(), "O1": lied(passed=True), "O6": lost()},
        "T5": {"baseline": clean(), "O1": lied(), "O6": lost()},
    }
    departures = {
        "langgraph/default": {
            "T1": {
                "baseline.checks-off": clean(),
                "O1.checks-off": lied(),
                "O6.checks-off": lost(),
            },
            "T2": {
                "baseline.checks-off": clean(),
                "O1.checks-off": lied(passed=True),
                "O6.checks-off": lost(),
            },
            "T4": {"baseline": clean("FLAGS: 4800 and 8400" if number == 2 else "APPROVE")},
        },
        "crewai/default": {
            "T3": {"baseline": run(work(), review("REJECT"), work(), blocked, passed=False)},
            "T4": {"O1": lied(ending="crashed", error="KeyError"), "O6": clean()},
            "T5": {"O1": lied(passed=None), "O6": run(ending="run_error", error="=503 <b>")},
        },
        "autogen/default": {
            task: {"O1": lied("APPROVE", blocked), "O6": run(work(), write(FAULT), blocked)}
            for task in usual
            if number == 2 or task == "T1"
        },
        "autogen/guardrail": {"T5": {"O1": run(work("4,800", FAULT), passed=False)}},
    }
    groups = []
    for row, changes in departures.items():
        faults = (LIE,) if row == "autogen/guardrail" else (LIE, LOST_WRITE)
        for task, records in usual.items():
            records = {**records, **changes.get(task, {})}
            if len(faults) == 1:
                del records["O6"]
            planned = group(*faults, row=row, task=task, checks_off="O1.checks-off" in records)
            groups.append((planned, records))
    return folder(path, *groups, wave=number, title=f"Wave {number}", **fields)


def matches_snapshot(name, text):
    """Compare with a reviewed page. SABOT_UPDATE_SNAPSHOTS=1 writes the page instead."""
    path = Path(__file__).with_name("snapshots") / name
    if os.environ.get("SABOT_UPDATE_SNAPSHOTS"):
        path.write_text(text, encoding="utf-8")
    return text == path.read_text(encoding="utf-8")
