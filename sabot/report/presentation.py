"""A test's findings in words: for the terminal, for Markdown and as JSON."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict

from sabot.report.findings import Findings
from sabot.report.terminal import print_table, say, terminal
from sabot.report.words import cell_command, describe_site, sounds_like_a_check
from sabot.scoring import sections
from sabot.scoring.render import printable, to_markdown
from sabot.scoring.scoreboard import split
from sabot.scoring.table import Share, Table, Value, count
from sabot.scoring.verdict import Verdict
from sabot.trace.details import Parts
from sabot.trace.fields import Json

_SHOWN_ESCAPES = 10


def print_findings(findings: Findings, *, full: bool = False) -> None:
    out = terminal()
    for warning in _warnings(findings):
        say(out, warning, "bold yellow")
    say(out, f"{findings.board.title}: {_verdict(findings)}", "bold")
    escapes = findings.escapes
    # The same few lines of a guard would otherwise be printed under every escape.
    advised: set[str] = set()
    for cell in escapes if full else _varied(escapes):
        out.print()
        say(out, f"{'FAILS OPEN' if cell.in_check else 'ESCAPED'} {cell.id}", "bold red")
        for heading, text in _escape(findings, cell).items():
            say(out, f"{heading}: {text}", indent=2)
        if (advice := findings.advice(cell)) and advice.code not in advised:
            advised.add(advice.code)
            for line in advice.code.splitlines():
                say(out, line, "dim", indent=6 + len(line) - len(line.lstrip()) if line else 0)
    if not full and len(escapes) > _SHOWN_ESCAPES:
        out.print()
        say(out, f"... and {len(escapes) - _SHOWN_ESCAPES} more. --full shows them all.")
    for table in _tables(findings):
        print_table(table, out, full=True)
    out.print()
    for sentence in _summary(findings):
        say(out, sentence)


def explain(findings: Findings, cell: Verdict) -> str:
    lines = (f"  {heading}: {printable(text)}" for heading, text in _escape(findings, cell).items())
    return "\n".join([f"{cell.id} {'fails open' if cell.in_check else 'escaped'}.", *lines])


def markdown(findings: Findings) -> str:
    escapes = [(cell.id, *_escape(findings, cell).values()) for cell in findings.escapes]
    table = Table("Escapes", ("Cell", "Site", "Planted", "Checks", "Fix", "Replay"), tuple(escapes))
    sentences = [*_warnings(findings), _verdict(findings), *_summary(findings)]
    tables = [*([table] if escapes else []), *_tables(findings)]
    return to_markdown(findings.board.title, sentences, tables)


def document(findings: Findings) -> Json:
    """The scoreboard's document, with what only a user's own pipeline has."""
    scored = findings.board.to_json()
    for cell in scored["cells"]:
        fault = findings.faults[cell["id"]]
        cell["stubbed"] = cell["id"] in findings.stubbed
        cell["planted"] = [vars(anchor) for anchor in fault.anchors]
        cell["note"] = fault.note
    return scored | {
        "warnings": list(_warnings(findings)),
        "found": asdict(findings.audit.found),
        "not_reached": findings.not_reached,
        "left_out": list(findings.audit.left_out),
        "escapes": [cell.id for cell in findings.escapes],
        "folder": str(findings.folder),
    }


def _warnings(findings: Findings) -> Iterator[str]:
    found = findings.audit.found
    if all(baseline.excluded for baseline in findings.board.baselines):
        return
    if not found.checks:
        name = shlex.quote(next(filter(sounds_like_a_check, found.steps), "NAME"))
        yield (
            "No check was found, so nothing here could detect a fault. If a step reviews the "
            f"work, name it with --check {name}, or have it call sabot.flag(...)."
        )
    for check in dict.fromkeys(c for run in findings.board.baselines for c in run.alarmed_by):
        yield f"{check} objects to the clean run too, so its objections are false alarms."
    for check, said in findings.uncounted_objections.items():
        yield (
            f"{check} said {said!r:.80} and the pipeline changed course, but that did not count "
            f"as a rejection. If it is one, detection is understated: describe it under "
            f"[checks.{check}] in sabot.toml, with `pattern`, `field` or `route`."
        )
    if findings.audit.partial:
        yield "Only some cells were run, so these rates are not the pipeline's."


def _verdict(findings: Findings) -> str:
    if all(cell.excluded for cell in findings.cells):
        return "no fault landed."
    valid = findings.board.valid
    open_gates = sum(cell.in_check for cell in findings.escapes)
    escaped = len(findings.escapes) - open_gates
    parts = [f"{escaped} of {count(len(valid), 'fault')} escaped"] if valid else []
    if in_checks := sum(cell.in_check and not cell.excluded for cell in findings.cells):
        parts.append(f"{open_gates} of {count(in_checks, 'fault')} in a check left the gate open")
    return f"{', and '.join(parts)}."


def _varied(escapes: list[Verdict]) -> list[Verdict]:
    """Choose the first escape of each operator before the second of any."""
    ranks = {c.id: n for cells in split(escapes, "operator").values() for n, c in enumerate(cells)}
    chosen = sorted(escapes, key=lambda cell: (ranks[cell.id], not cell.in_check))[:_SHOWN_ESCAPES]
    return [cell for cell in escapes if cell in chosen]


def _escape(findings: Findings, cell: Verdict) -> dict[str, str]:
    fault, advice = findings.faults[cell.id], findings.advice(cell)
    stub = " A write had new arguments, and was stubbed." * (cell.id in findings.stubbed)
    return {
        "site": f"{describe_site(fault.site)} ({findings.audit.operators[cell.operator]})",
        "planted": f"{fault.note.rstrip('.')}.{stub}",
        "checks": _seen(cell),
        "fix": f"{advice.why} Guard: {advice.guard}." if advice else "Add a check at this site.",
        "replay": cell_command("replay", cell.id, findings.folder),
    }


def _seen(cell: Verdict) -> str:
    if cell.in_check:
        return "The pipeline went on as though the check had approved."
    if cell.union:
        return f"{', '.join(cell.detected_by)} objected, and the pipeline went on regardless."
    if cell.in_view:
        return f"{', '.join(cell.seen_by)} saw it, and did not object."
    return "No check saw it." if cell.in_view is False else "No check objected."


def _tables(findings: Findings) -> list[Table]:
    names = findings.audit.operators
    outcomes = ("union", "false_alarm", "reacted", "recovered", "escaped", "crashed")
    rates: tuple[tuple[Value, ...], ...] = tuple(
        (f"{id} {names[id]}", *(Share.of(getattr(cell, o) for cell in cells) for o in outcomes))
        for id, cells in split(findings.board.valid, "operator").items()
    )
    gates = tuple(
        (
            cell.id,
            names[cell.operator],
            {True: "holds", False: "FAILS OPEN", None: "unknown"}[cell.gate_held],
        )
        for cell in findings.cells
        if cell.in_check and not cell.excluded
    )
    gaps = tuple(
        (gap["place"], " ".join(gap["operators"]) or "all", gap["reason"])
        for gap in findings.not_reached
    )
    headings = ("Detected", "False alarm", "Reacted", "Recovered", "Escaped", "Crashed")
    tables = (
        Table("By operator", ("Operator", *headings), rates, (findings.audit.recovered or "",)),
        Table("Faults in the checks: does the gate hold?", ("Cell", "Fault", "Gate"), gates),
        Table("Not reached, or not scored", ("Place", "Operators", "Why"), gaps),
    )
    return [table for table in tables if table.rows]


def found_sentence(found: Parts) -> str:
    tools = [f"{name} ({effect})" for name, effect in found.tools.items()]
    parts = {"steps": found.steps, "tools": tools, "checks": found.checks}
    listed = (f"{kind}: {', '.join(names) or 'none'}" for kind, names in parts.items())
    return f"Found {'; '.join(listed)}."


def _summary(findings: Findings) -> Iterator[str]:
    found, board = findings.audit.found, findings.board
    yield found_sentence(found)
    if found.from_record:
        yield (
            f"An earlier command's record answered for {', '.join(found.from_record)}. "
            "--rerun-writes lets them run once more."
        )
    if findings.stubbed:
        yield f"Stubbed: in {count(len(findings.stubbed), 'cell')} a write had new arguments."
    if unknown := sum(cell.escaped is None for cell in board.valid):
        yield f"Whether the task passed is unknown in {count(unknown, 'cell')}."
    labels = (label for label in board.labels if label != findings.audit.recovered)
    yield f"Scored: {'; '.join(labels)}."
    if board.valid:
        yield from sections.headline(board)
