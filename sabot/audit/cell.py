"""One cell, of a test or of a wave: finding it, showing it and running it again."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path

from rich import box
from rich.table import Table
from rich.text import Text

from sabot.audit.config import Config
from sabot.audit.discovery import describe
from sabot.audit.overseer import effect_of
from sabot.audit.presentation import console, say
from sabot.audit.recovery import COUNTED_WRITES
from sabot.audit.replay_config import replay_config
from sabot.audit.run import Audit, Options
from sabot.errors import IncompleteError, UsageError, unknown_name
from sabot.scoring.group import GroupScorer
from sabot.scoring.render import printable
from sabot.scoring.verdict import Verdict
from sabot.trace import Cell, Event, RunFolder, RunRecord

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
    mapping = manifest.mappings[group.row]
    scorer = GroupScorer(group, baseline, mapping, own_pipeline=manifest.wave is None)
    verdict = scorer.cell(cell, record)
    assert verdict is not None
    return StoredCell(folder, cell, baseline, record, verdict)


def replay_cell(
    stored: StoredCell,
    out: Path,
    *,
    tools: Mapping[str, str] | None = None,
    live_tools: bool = False,
) -> StoredCell:
    """Run the cell again on today's code. Recorded model calls and writes are not repeated."""
    source, manifest = stored.folder.path, stored.folder.manifest()
    if (out / "manifest.json").exists():
        raise UsageError(f"{out} holds runs already. Give --out a new folder.")
    if manifest.wave is None:
        config = replay_config(manifest.details, tools or {}, live_tools=live_tools)
        return _replay_own(stored, out, config)
    from sabot.benchmark.replay import replay_cells

    if (summary := replay_cells(source, [stored.cell.id], out)).pending:
        raise IncompleteError(str(summary.stopped))
    return find_cell(stored.cell.id, out)


def _replay_own(stored: StoredCell, out: Path, config: Config) -> StoredCell:
    source, cell, site = stored.folder.path, stored.cell, stored.cell.fault.site
    must_run = site.kind == "tool" and cell.fault.action in COUNTED_WRITES
    if must_run and effect_of(site.name, config) == "write":
        raise UsageError(f"{cell.id} needs {site.name} to really run. {_sandbox_it(site.name)}")
    home = source if (source / "writes").is_dir() else config.folder  # It may have moved.
    config = config.model_copy(update={"out": home.resolve()})
    Audit(config, Options(out=out, only=[cell.id])).replay(source, cell.id)
    try:
        return find_cell(cell.id, out)
    except IncompleteError as error:
        ran = (
            e.name
            for e in stored.baseline.events
            if e.kind == "tool" and e.data["executions"] and not e.data.get("routes_only")
        )
        if held := next((tool for tool in ran if effect_of(tool, config) == "write"), None):
            raise IncompleteError(
                f"{str(error).rstrip('.')}. {held} ran in the test, and is now held back as a "
                f"write: run `sabot test` again. {_sandbox_it(held)}"
            ) from error
        raise


def _sandbox_it(tool: str) -> str:
    return f"If it is safe to repeat, give --tool {shlex.quote(tool)}=sandboxed or --live-tools."


def cell_document(stored: StoredCell) -> str:
    runs = {"baseline": stored.baseline.to_json(), "run": stored.record.to_json()}
    return json.dumps({**stored.verdict.to_json(), "fault": stored.cell.fault.to_json(), **runs})


def print_cell(stored: StoredCell, *, full: bool = False) -> None:
    out, verdict, fault = console(), stored.verdict, stored.cell.fault
    say(out, verdict.id, "bold")
    say(out, f"{fault.operator} at the {describe(fault.site)}: {fault.note}")
    table = Table("", "Baseline", "With the fault", box=box.SIMPLE_HEAD, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    clean, faulted = _lines(stored.baseline), _lines(stored.record)
    for change, *ends in SequenceMatcher(None, clean, faulted, autojunk=False).get_opcodes():
        pairs = zip_longest(clean[ends[0] : ends[1]], faulted[ends[2] : ends[3]], fillvalue="")
        for before, after in pairs:
            shown = (before, after) if full else _clipped(before, after)
            same = change == "equal"
            styles = ("dim", "dim") if same else ("green", "red")
            table.add_row("" if same else "*", *map(Text, shown, styles))
    out.print(table)
    if verdict.excluded:
        say(out, f"Excluded as {verdict.excluded}: {verdict.exclusion_reason}", "bold yellow")
        return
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


def _lines(record: RunRecord) -> list[str]:
    events = [event for event in record.events if event.kind != "step_start"]
    ending = f"{record.ending}: {record.error or _compact(record.result)}"
    return [printable(line) for line in (*map(_line, events), ending)]


def _line(event: Event) -> str:
    data = event.data
    if event.kind == "fault":
        return f"FAULT {event.name}: {_compact(data['before'])} -> {_compact(data['after'])}"
    if event.kind == "tool":
        call = f"{event.agent} calls {event.name}({_compact(data['arguments'])})"
        mark = " [stubbed]" if data.get("stubbed") else ""
        return f"{call}{mark}: {data.get('error') or _compact(data.get('result'))}"
    if event.kind == "model":
        calls = " ".join(f"{c['name']}({_compact(c['arguments'])})" for c in data["tool_calls"])
        return f"{event.agent}'s model: {data.get('error') or event.text} {calls}"
    if event.kind == "signal":
        return f"{event.agent} signals {event.name}: {event.text}"
    if "error" in data:
        return f"{event.agent} raises {data['error']}"
    return f"{event.agent} hands on: {_compact(data.get('output'))}"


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
