"""A run folder as one HTML page that needs no network and no other file."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path

from sabot import __version__
from sabot.report import heat
from sabot.report.escapes import find_escapes
from sabot.report.explorer import build_explorer, filter_choices
from sabot.report.findings import Findings
from sabot.report.outcome import OUTCOME_NAMES, outcome, tally_outcomes
from sabot.report.output import save, templates
from sabot.report.pipeline import draw_pipelines
from sabot.scoring import sections
from sabot.scoring.compare import compare as pair
from sabot.scoring.folder import score_folder
from sabot.scoring.publish import REPORT_FILE
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.script import stray_warnings
from sabot.scoring.table import Table, caveats
from sabot.scoring.tables.funnel import share

__all__ = ["REPORT_FILE", "write_html"]


MAX_TABLE_ROWS = 200

_FUNNEL = ("union", "reacted", "recovered", "escaped", "false_alarm")
_SCRIPTS = ("dom.js", "trace.js", "cell.js", "page.js")
_STYLES = ("base.css", "summary.css", "maps.css", "cell.css")


def write_html(
    folder: Path, path: Path, *, board: Scoreboard | None = None, compare: Path | None = None
) -> None:
    """Write `folder`'s report to `path`. `board` saves scoring the folder again.

    `compare` is an earlier folder. The page then shows this one minus that one, cell against cell.
    """
    findings = Findings(folder, board)
    board = findings.board
    comparison = pair(score_folder(compare), board) if compare else None
    escapes, more_escapes = find_escapes(findings)
    changed = comparison.changed[:MAX_TABLE_ROWS] if comparison else ()
    featured = [*(escape.example for escape in escapes), *(change.b for change in changed)]
    script = _joined(_SCRIPTS)
    page = templates().get_template("page.html")
    text = page.render(
        board=board,
        manifest=findings.manifest,
        version=__version__,
        headline=sections.headline(board),
        coverage=[*sections.coverage(board), *stray_warnings(board)[:3]],
        shares={stage: share(board.valid, stage) for stage in _FUNNEL},
        escapes=escapes,
        more_escapes=more_escapes,
        outcomes=tally_outcomes(map(outcome, board.cells)),
        outcome_names=OUTCOME_NAMES,
        filters=filter_choices(findings),
        operator_names=findings.operator_names,
        not_reached=_not_tested(findings),
        by_row=heat.by_row(board),
        by_check=heat.by_check(board),
        pictures=draw_pipelines(findings),
        comparison=comparison,
        explorer=build_explorer(findings, featured),
        tables=sections.everything(board),
        caveats=caveats,
        max_rows=MAX_TABLE_ROWS,
        style=_joined(_STYLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    save(path, f"{text}\n")


def _joined(names: tuple[str, ...]) -> str:
    assets = files("sabot.report") / "assets"
    return "\n".join((assets / name).read_text(encoding="utf-8") for name in names)


def _not_tested(findings: Findings) -> Table:
    rows = [(gap.place, ", ".join(gap.operators), gap.reason) for gap in findings.audit.not_reached]
    return Table("Not tested", ("Place", "Operators", "Reason"), rows)
