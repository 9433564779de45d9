"""One stored cell, of a test or of a wave: finding it, and showing it beside its baseline."""

import json
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from sabot.errors import IncompleteError, UsageError, unknown_name
from sabot.report.changes import align
from sabot.report.terminal import say, terminal
from sabot.report.words import describe_site
from sabot.scoring.folder import scorers_of
from sabot.scoring.render import printable
from sabot.scoring.verdict import Verdict
from sabot.trace import (
    Cell,
    Event,
    FaultEvent,
    ModelEvent,
    RunFolder,
    RunRecord,
    StepEnd,
    StepStart,
    ToolEvent,
)

_CLIPPED = 240
_HOMES = (".sabot/*", ".sabot/*/wave*", "*/.sabot/*", "runs/*")


@dataclass(frozen=True)
class StoredCell:
    folder: RunFolder
    cell: Cell
    baseline: RunRecord
    record: RunRecord
    verdict: Verdict


def find_cell(cell_id: str, folder: Path | None = None) -> StoredCell:
    """Read a cell from `folder`, or else from the latest run folder nearby that has it."""
    nearby = (path for home in _HOMES for path in Path().glob(f"{home}/manifest.json"))
    latest = sorted(nearby, key=lambda path: -path.stat().st_mtime)
    folders = [RunFolder(folder)] if folder else [RunFolder(path.parent) for path in latest]
    if not folders:
        raise UsageError("There is no run folder under .sabot here. Give one with --dir.")
    group_id = cell_id.rpartition("/")[0]
    for candidate in folders:
        if group_id in candidate.manifest().groups:
            for cell in candidate.group(group_id).cells:
                if cell.id == cell_id:
                    return _read(candidate, cell)
    ids = [cell.id for each in folders for group in each.groups() for cell in group.cells]
    hint = str(unknown_name("cell", cell_id, ids)).partition(" Choose from")[0]
    raise UsageError(f"{hint} cells.csv in a run folder lists its ids.")


def _read(folder: RunFolder, cell: Cell) -> StoredCell:
    manifest, group = folder.manifest(), folder.group(cell.id.rpartition("/")[0])
    baseline, record = folder.run(group.baseline_id), folder.run(cell.id)
    if baseline is None or record is None:
        cause = (
            f" Its baseline failed: {baseline.error or 'it did not pass'}"
            if baseline and not baseline.passed
            else ""
        )
        raise IncompleteError(f"{cell.id} has not been run in {folder.path}.{cause}")
    (scorer,) = scorers_of(folder, manifest, group, [baseline])
    verdict = scorer.cell(cell, record)
    assert verdict is not None
    return StoredCell(folder, cell, baseline, record, verdict)


def cell_document(stored: StoredCell) -> str:
    runs = {"baseline": stored.baseline.to_json(), "run": stored.record.to_json()}
    return json.dumps({**stored.verdict.to_json(), "fault": stored.cell.fault.to_json(), **runs})


def print_cell(stored: StoredCell, *, full: bool = False) -> None:
    out, verdict, fault = terminal(), stored.verdict, stored.cell.fault
    say(out, verdict.id, "bold")
    say(out, f"{fault.operator} at the {describe_site(fault.site)}: {fault.note}")
    table = Table("", "Baseline", "With the fault", box=box.SIMPLE_HEAD, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for before, after in _facing_lines(stored.baseline, stored.record):
        shown = (before, after) if full else _clipped(before, after)
        styles = ("dim", "dim") if before == after else ("green", "red")
        table.add_row("" if before == after else "*", *map(Text, shown, styles))
    out.print(table)
    if verdict.excluded:
        say(out, f"Excluded as {verdict.excluded}: {verdict.exclusion_reason}", "bold yellow")
        return
    say(out, f"{verdict.outcome.upper()}: {verdict.reason}", "bold")
    outcomes = {
        "DETECTED": verdict.union,
        "REACTED": verdict.reacted,
        "RECOVERED": verdict.recovered,
        "escaped": verdict.escaped,
    }
    words = {True: "yes", False: "no", None: "unknown"}
    outcomes = {"gate held": verdict.gate_held} if verdict.in_check else outcomes
    say(out, ", ".join(f"{name}: {words[value]}" for name, value in outcomes.items()), "bold")
    for act in verdict.acts:
        say(out, f"{act.check} {act.act}: {act.reason}")


def _facing_lines(*records: RunRecord) -> list[tuple[str, str]]:
    """Pair a line for each event of the baseline with its counterpart's, and then the endings."""
    events = [[e for e in record.events if not isinstance(e, StepStart)] for record in records]
    clean, faulted = ({0: "", **{e.seq: printable(_line(e)) for e in each}} for each in events)
    first, second = (printable(f"{r.ending}: {r.error or _compact(r.result)}") for r in records)
    return [*((clean[left], faulted[right]) for left, right in align(*events)), (first, second)]


def _line(event: Event) -> str:
    match event:
        case FaultEvent():
            return f"FAULT {event.name}: {_compact(event.before)} -> {_compact(event.after)}"
        case ToolEvent():
            call = f"{event.agent} calls {event.name}({_compact(event.arguments)})"
            return f"{call}{' [stubbed]' * event.stubbed}: {event.error or _compact(event.result)}"
        case ModelEvent():
            calls = " ".join(f"{name}({_compact(given)})" for name, given in event.tool_calls)
            return f"{event.agent}'s model: {event.error or event.text} {calls}"
        case StepEnd() if event.error:
            return f"{event.agent} raises {event.error}"
        case StepEnd():
            return f"{event.agent} hands on: {_compact(event.output)}"
    return f"{event.agent} signals {event.name}: {event.text}"


def _compact(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _clipped(before: str, after: str) -> tuple[str, str]:
    """Cut two long lines down to where they begin to differ."""
    common = next(
        (n for n, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), 0
    )
    start = max(0, common - _CLIPPED // 2)

    def clip(line: str) -> str:
        if len(line) <= _CLIPPED:
            return line
        head = f"{line[:40]} ... " if start > 40 else line[:start]
        return head + line[start : start + _CLIPPED] + " ..." * (len(line) > start + _CLIPPED)

    return clip(before), clip(after)
