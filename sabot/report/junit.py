"""A run folder as JUnit XML: a suite for each row, and a case for each cell."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sabot.errors import IncompleteError
from sabot.report.findings import Findings
from sabot.report.output import save
from sabot.report.words import cell_command, planted_values, site_name
from sabot.scoring.scoreboard import Scoreboard, listed, split
from sabot.scoring.verdict import Verdict

__all__ = ["write_junit"]

_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def write_junit(folder: Path, path: Path, *, board: Scoreboard | None = None) -> None:
    """Write `folder`'s verdicts to `path`. `board` saves scoring the folder again.

    An escape, or a gate that failed open, is a failure, named by its weakness, the worst first.
    An outage is an error, and so is a folder
    that is incomplete or has nothing to score. Any other cell without a verdict is skipped.
    """
    findings = Findings(folder, board)
    root = Element("testsuites", name=findings.board.title)
    ranks = {weakness.id: rank for rank, weakness in enumerate(findings.board.weaknesses)}

    def harm(cell: Verdict) -> int:
        return ranks[findings.weakness_of[cell.id].id] if cell.cause else len(ranks)

    for row, cells in split(findings.board.cells, "row").items():
        root.append(
            _suite(row, [_case(cell, findings) for cell in sorted(cells, key=harm)], findings.board)
        )
    try:
        findings.board.require_complete()
    except IncompleteError as error:
        case = Element("testcase", classname="sabot", name="the run is complete")
        SubElement(case, "error", type="incomplete", message=str(error))
        root.append(_suite("sabot", [case], findings.board))
    _add_totals(root)
    indent(root)
    save(path, f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n')


def _suite(name: str, cases: Sequence[Element], board: Scoreboard) -> Element:
    suite = Element("testsuite", name=name)
    properties = SubElement(suite, "properties")
    SubElement(properties, "property", name="scored", value="; ".join(board.labels))
    suite.extend(cases)
    _add_totals(suite)
    return suite


def _add_totals(element: Element) -> None:
    for total, tag in _TOTALS.items():
        element.set(total, str(sum(1 for _ in element.iter(tag))))


def _case(cell: Verdict, findings: Findings) -> Element:
    case = Element("testcase", classname=f"{cell.framework}.{cell.config}", name=cell.id)
    said = f"{findings.operator_names[cell.operator]}: {cell.outcome}. {cell.reason}"
    if cell.excluded:
        tag = "error" if cell.excluded == "RUN_ERROR" else "skipped"
        SubElement(case, tag, type=cell.excluded, message=said)
    elif cell.outcome == "escaped":
        kind = "failed_open" if cell.in_check else "escaped"
        title = findings.weakness_of[cell.id].title if cell.cause else said
        failure = SubElement(case, "failure", type=kind, message=title)
        failure.text = "\n".join([said, *_failure_lines(cell, findings)])
    elif cell.outcome == "unknown":
        SubElement(case, "skipped", type="unknown", message=said)
    else:
        SubElement(case, "system-out").text = said
    return case


def _failure_lines(cell: Verdict, findings: Findings) -> Iterator[str]:
    if cell.seen_by and not cell.union:
        yield f"In view of {listed(cell.seen_by)}, and not detected."
    fault = findings.fault(cell)
    if fault is None:
        return
    yield f"Fault: {fault.note or findings.operator_names[cell.operator]}"
    yield f"Site: {site_name(fault.site)}"
    if fault.anchors:
        yield f"Planted: {planted_values(fault)}"
    if advice := findings.advice(cell):
        yield f"Fix: {advice.why} {advice.code}".strip()
    yield f"Replay: {cell_command('replay', cell.id, findings.folder)}"
