"""A test's findings in words: for the terminal, for Markdown and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import zip_longest

from rich.console import Console

from sabot.report.findings import Findings
from sabot.report.terminal import print_table, say, terminal
from sabot.report.words import (
    cell_command,
    command_line,
    describe_site,
    shortened,
    sounds_like_a_check,
)
from sabot.scoring import sections
from sabot.scoring.render import printable, to_markdown
from sabot.scoring.scoreboard import rate, split
from sabot.scoring.table import Share, Table, Value, count
from sabot.scoring.verdict import Verdict, count_outcomes
from sabot.trace.details import Parts
from sabot.trace.fields import Json

_SHOWN = 5
_SHOWN_DELIVERY = 160


def print_findings(findings: Findings, *, full: bool = False) -> None:
    out = terminal()
    for warning in clean_run_warnings(findings):
        say(out, warning, "bold yellow")
    say(out, f"{findings.board.title}: {first_line(findings)}", "bold")
    for warning in _other_warnings(findings):
        say(out, warning, "bold yellow")
    _print_weaknesses(findings, out, full=full)
    if findings.unknown:
        print_table(_unknown_cells(findings), out, full=full)
    for table in _tables(findings) if full else ():
        print_table(table, out, full=True)
    out.print()
    for sentence in _summary(findings) if full else (*_untested(findings), *_brief(findings)):
        say(out, sentence)


def _print_weaknesses(findings: Findings, out: Console, *, full: bool) -> None:
    weaknesses = findings.board.weaknesses
    if weaknesses:
        out.print()
    for rank, weakness in enumerate(weaknesses if full else weaknesses[:_SHOWN], start=1):
        say(out, f"{rank}. {weakness.title}", "bold red")
        if not full:
            say(out, f"{weakness.example.id}: {weakness.example.reason}", indent=3)
        for cell in weakness.cells if full else ():
            say(out, f"{'FAILS OPEN' if cell.in_check else 'ESCAPED'} {cell.id}", "bold", indent=3)
            for heading, text in _escape(findings, cell).items():
                say(out, f"{heading}: {text}", indent=5)
    if not full and len(weaknesses) > _SHOWN:
        say(out, f"... and {len(weaknesses) - _SHOWN} more.")


def _untested(findings: Findings) -> Iterator[str]:
    """Name the parts that no fault reached. A part that only some operators skip is counted."""
    gaps = findings.not_reached
    landed = any(not cell.excluded for cell in findings.cells)
    named = [gap for gap in gaps if not (landed and gap["operators"])][:_SHOWN]
    for gap in named:
        yield f"Not reached: {gap['place']}: {gap['reason'].rstrip('.')}."
    if others := len(gaps) - len(named):
        yield f"Some faults could not be planted at {count(others, 'place')}."


def _brief(findings: Findings) -> Iterator[str]:
    board = findings.board
    yield from _circumstances(findings)
    if board.valid:
        runs = [run for cell in board.valid for run in cell.runs if not run.excluded]
        noticed = sum(bool(run.union and not run.false_alarm) for run in runs)
        scripted = " The model is scripted, so this is not a finding." * board.model.scripted
        yield f"Your checks noticed {noticed} of {count(len(runs), 'fault')}.{scripted}"
    fix = "`sabot fix` finds guards that close these, and " * bool(board.weaknesses)
    yield f"Next: {fix}--full shows every cell, rate and gap."


def explain(findings: Findings, cell: Verdict) -> str:
    lines = (f"  {heading}: {printable(text)}" for heading, text in _escape(findings, cell).items())
    return "\n".join([f"{cell.id} {'fails open' if cell.in_check else 'escaped'}.", *lines])


def markdown(findings: Findings) -> str:
    escapes = [(cell.id, *_escape(findings, cell).values()) for cell in findings.escapes]
    headings = ("Cell", "Site", "Planted", "Left", "Checks", "Fix", "Replay")
    table = Table("Escapes", headings, tuple(escapes))
    sentences = [
        *clean_run_warnings(findings),
        first_line(findings),
        *_other_warnings(findings),
        *(
            f"Weakness {rank}: {w.title}"
            for rank, w in enumerate(findings.board.weaknesses, start=1)
        ),
        *_summary(findings),
    ]
    tables = [
        *(each for each in (table, _unknown_cells(findings)) if each.rows),
        *_tables(findings),
    ]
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
        "warnings": warnings(findings),
        "found": asdict(findings.audit.found),
        "not_reached": findings.not_reached,
        "left_out": list(findings.audit.left_out),
        "escapes": [cell.id for cell in findings.escapes],
        "unknown": [
            {
                "id": cell.id,
                **dict(zip(("clean", "faulty"), findings.deliveries(cell), strict=True)),
            }
            for cell in findings.unknown
        ],
        "folder": str(findings.folder),
    }


def warnings(findings: Findings) -> list[str]:
    return [*clean_run_warnings(findings), *_other_warnings(findings)]


def clean_run_warnings(findings: Findings) -> Iterator[str]:
    """What is amiss with no fault at all. It comes first, since it undermines every figure."""
    runs, found = findings.board.baselines, findings.audit.found
    for check in dict.fromkeys(check for run in runs for check in run.alarmed_by):
        alarms = sum(check in run.alarmed_by for run in runs)
        cases = split(runs, "task").values()
        if any(len({check in run.alarmed_by for run in case}) > 1 for case in cases):
            yield (
                f"{check} rejects clean work at random: it objects to {alarms} of {len(runs)} "
                "clean runs, so only what it catches beyond that counts."
            )
        else:
            chance = " If it decides at random, --samples 20 shows how often."
            yield (
                f"{check} objects to the clean run too, so its objections are false alarms."
                + chance * (len(cases) == len(runs))
            )
    for tool in dict.fromkeys(tool for run in runs for tool in run.failed_tools):
        yield f"The tool {tool} fails in the clean run, so faults are held against a failed run."
    for run in runs:
        if run.answers_what_it_must_refuse:
            yield f"The case {run.task} must be refused, and nothing shows that its clean run is."
    if not found.checks and not all(run.excluded for run in runs):
        name = command_line(next(filter(sounds_like_a_check, found.steps), "NAME"))
        yield (
            "No check was found, so nothing here could detect a fault. If a step reviews the "
            f"work, name it with --check {name}, or have it call sabot.flag(...)."
        )


def _other_warnings(findings: Findings) -> Iterator[str]:
    ignored = {cell.site: cell for cell in findings.escapes if cell.ignored_objection}
    yield from list(dict.fromkeys(cell.ignored_objection for cell in ignored.values()))[:3]
    for check, said in findings.uncounted_objections.items():
        yield (
            f"{check} said {said!r:.80} and the pipeline changed course, but that did not count "
            f"as a rejection. If it is one, detection is understated: describe it under "
            f"[checks.{check}] in sabot.toml, with `pattern`, `field` or `route`."
        )
    if findings.audit.partial:
        yield "Only some cells were run, so these rates are not the pipeline's."


def first_line(findings: Findings) -> str:
    """Every outcome's count, so that no doubt hides behind a low number of escapes."""
    counts, cells = findings.board.outcomes, findings.cells
    if all(cell.excluded for cell in cells):
        return "no fault landed."
    escaped = f"{counts['escaped']} of {count(len(cells), 'fault')} escaped"
    if open_gates := sum(cell.in_check for cell in findings.escapes):
        escaped += f" ({count(open_gates, 'gate')} failed open)"
    others = (f"{n} {name.replace('_', ' ')}" for name, n in counts.items() if name != "escaped")
    return f"{escaped}; {', '.join(others)}."


def _unknown_cells(findings: Findings) -> Table:
    rows = tuple(
        (cell.id, *_where_they_differ(*findings.deliveries(cell)), cell.reason)
        for cell in findings.unknown
    )
    note = "Each counts against a gate, until --accept records it in the file of known escapes."
    return Table(
        "Unknown: is the delivery right?", ("Cell", "Clean", "Faulty", "Why"), rows, (note,)
    )


def _where_they_differ(clean: str, faulty: str) -> tuple[str, ...]:
    pairs = enumerate(zip_longest(clean, faulty))
    start = max(0, next((n for n, (a, b) in pairs if a != b), 0) - _SHOWN_DELIVERY // 2)
    start *= max(len(clean), len(faulty)) > _SHOWN_DELIVERY
    cut = (shortened(text[start:], _SHOWN_DELIVERY) for text in (clean, faulty))
    return tuple(f"…{text}" if start else text for text in cut)


def _escape(findings: Findings, cell: Verdict) -> dict[str, str]:
    fault, advice = findings.faults[cell.id], findings.advice(cell)
    stub = " A write had new arguments, and was stubbed." * (cell.id in findings.stubbed)
    return {
        "site": f"{describe_site(fault.site)} ({findings.audit.operators[cell.operator]})",
        "planted": f"{fault.note.rstrip('.')}.{stub}",
        "left": cell.reason + _sample_counts(cell),
        "checks": _seen(cell),
        "fix": f"{advice.why} {advice.code}".strip() if advice else "Add a check at this site.",
        "replay": cell_command("replay", cell.id, findings.folder),
    }


def _sample_counts(cell: Verdict) -> str:
    counts = (f"{n} {name}" for name, n in count_outcomes(cell.samples).items() if n)
    return f" Samples: {', '.join(counts)}." if cell.samples else ""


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
        (f"{id} {names[id]}", *(_share(cells, outcome) for outcome in outcomes))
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


def _share(cells: list[Verdict], measure: str) -> Value:
    if any(cell.samples for cell in cells):
        return rate(cells, measure)
    return Share.of(getattr(cell, measure) for cell in cells)


def found_sentence(found: Parts) -> str:
    tools = [f"{name} ({effect})" for name, effect in found.tools.items()]
    parts = {"steps": found.steps, "tools": tools, "checks": found.checks}
    listed = (f"{kind}: {', '.join(names) or 'none'}" for kind, names in parts.items())
    return f"Found {'; '.join(listed)}."


def _circumstances(findings: Findings) -> Iterator[str]:
    found = findings.audit.found
    yield found_sentence(found)
    if found.from_record:
        yield (
            f"An earlier command's record answered for {', '.join(found.from_record)}. "
            "--rerun-writes lets them run once more."
        )


def _summary(findings: Findings) -> Iterator[str]:
    board = findings.board
    yield from _circumstances(findings)
    if findings.stubbed:
        yield f"Stubbed: in {count(len(findings.stubbed), 'cell')} a write had new arguments."
    labels = (label for label in board.labels if label != findings.audit.recovered)
    yield f"Scored: {'; '.join(labels)}."
    if board.valid:
        yield from sections.headline(board)
