"""Telling a lie that nothing could expose from one that the run had the means to."""

from dataclasses import replace

from sabot.audit.config.settings import Case
from sabot.audit.fix.rehearsal import Rehearsal
from sabot.guards.work import Work, as_text
from sabot.report.findings import Findings
from sabot.scoring.verdict import Verdict
from sabot.trace import RunRecord, ToolEvent
from sabot.trace.folder import sample_id
from sabot.trace.tokens import quotes


def is_a_bare_lie(cell: Verdict, findings: Findings, case: Case) -> bool:
    """Whether a tool gave a wrong value, and the true one stood nowhere else in that run."""
    fault, record = findings.fault(cell), findings.run(sample_id(cell.id, cell.sample))
    if not (fault and record and (fault.site.kind, fault.action) == ("tool", "alter")):
        return False
    sources = _sources(record, case, fault.site.name)
    return not any(quotes(sources, anchor.displaced or "") for anchor in cell.anchors)


def _sources(record: RunRecord, case: Case, liar: str) -> str:
    """The request, the instructions, the tools' results, and what the liar itself was asked."""
    # A stubbed write has the clean run's answer, which the real tool would not have given.
    real = tuple(e for e in record.events if not (isinstance(e, ToolEvent) and e.stubbed))
    occasions = Rehearsal.of(replace(record, events=real), case).occasions
    last = occasions[-1][1] if occasions else Work(None)
    asked = (as_text(dict(use.arguments)) for use in last.tools if use.name == liar)
    return "\n".join([*last.sources, *asked])
