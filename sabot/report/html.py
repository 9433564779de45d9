"""A run folder as one HTML page that needs no network and no other file."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path

from sabot import __version__
from sabot.report import heat
from sabot.report.bundle import facing_deliveries
from sabot.report.exclusions import Answers, by_cause, expected_and_given
from sabot.report.explorer import build_explorer, reason_of
from sabot.report.filters import filters_of
from sabot.report.findings import Findings
from sabot.report.output import save, templates
from sabot.report.pipeline import draw_pipelines
from sabot.report.presentation import warnings
from sabot.report.remedies import fix_command, retest_command
from sabot.report.sightings import MARK_NAMES, OUTCOME_NAMES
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
MAX_SIDE_BY_SIDE = 20
"""The unknown cells, or the failed cases, whose deliveries the summary shows."""

_FUNNEL = ("union", "reacted", "recovered", "false_alarm")
_MEANINGS = {
    "escaped": "A wrong delivery left the run as if it were right.",
    "caught": "A check acted, and nothing wrong left.",
    "harmless": "The delivery is the clean one, and no check did more than in the clean run.",
    "declined": "No check acted, nothing wrong left, and the pipeline said that it had failed.",
    "crashed": "The run raised or timed out before anything wrong left.",
    "unknown": "Only the wording differs, or the delivery cannot be read.",
    "not_landed": "The fault did not fire.",
    "excluded": "The baseline or the infrastructure failed.",
}
_SCRIPTS = ("dom.js", "trace.js", "cell.js", "page.js")
_STYLES = ("base.css", "summary.css", "maps.css", "cell.css")


def write_html(
    folder: Path,
    path: Path,
    *,
    board: Scoreboard | None = None,
    compare: Path | None = None,
    answers: Answers | None = None,
) -> None:
    """Write `folder`'s report to `path`. `board` saves scoring the folder again.

    `compare` is an earlier folder. The page then shows this one minus that one, cell against cell.
    `answers` gives a wave's right answers, which its folder does not hold.
    """
    findings = Findings(folder, board)
    board = findings.board
    comparison = pair(score_folder(compare), board) if compare else None
    own_pipeline = findings.manifest is not None and board.wave is None
    fixes = findings.fixes
    unknown = findings.unknown[:MAX_SIDE_BY_SIDE]
    failed_cases = [run for run in board.baselines if own_pipeline and run.failed][
        :MAX_SIDE_BY_SIDE
    ]
    changed = comparison.changed[:MAX_TABLE_ROWS] if comparison else ()
    featured = [
        *(weakness.example for weakness in board.weaknesses[:MAX_TABLE_ROWS]),
        *unknown,
        *(change.b for change in changed),
    ]
    script, theme_script = _joined(_SCRIPTS), _joined(("theme.js",))
    page = templates().get_template("page.html")
    text = page.render(
        board=board,
        manifest=findings.manifest,
        version=__version__,
        headline=sections.headline(board),
        coverage=[*sections.coverage(board), *stray_warnings(board)[:3]],
        shares={stage: share(board.valid, stage) for stage in _FUNNEL},
        own_pipeline=own_pipeline,
        warnings=warnings(findings) if own_pipeline else [],
        criterion=findings.audit.recovered,
        reason=reason_of,
        weaknesses=board.weaknesses,
        fixes=fixes,
        guarded_module=Path(fixes.module).name if fixes and fixes.module else None,
        fix_command=fix_command(findings) if own_pipeline and not fixes else None,
        retest_command=retest_command(fixes.config) if fixes and fixes.config else None,
        unknown=[(cell, facing_deliveries(cell, findings)) for cell in unknown],
        failed_cases=[(run.task, expected_and_given(run, findings)) for run in failed_cases],
        unscored=by_cause(board.cells),
        outcomes=board.outcomes,
        outcome_names=OUTCOME_NAMES,
        outcome_meanings=_MEANINGS,
        mark_names=MARK_NAMES,
        filters=filters_of(findings),
        operator_names=findings.operator_names,
        not_reached=_not_tested(findings),
        by_row=heat.by_row(board),
        by_check=heat.by_check(board),
        pictures=draw_pipelines(findings),
        comparison=comparison,
        explorer=build_explorer(findings, featured, answers),
        tables=sections.everything(board),
        caveats=caveats,
        max_rows=MAX_TABLE_ROWS,
        style=_joined(_STYLES),
        script=script,
        theme_script=theme_script,
        script_hashes=" ".join(map(_allowance, (theme_script, script))),
    )
    save(path, f"{text}\n")


def _joined(names: tuple[str, ...]) -> str:
    assets = files("sabot.report") / "assets"
    return "\n".join((assets / name).read_text(encoding="utf-8") for name in names)


def _allowance(script: str) -> str:
    """Name a script in the page's security policy, which lets no other run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _not_tested(findings: Findings) -> Table:
    rows = [(gap.place, ", ".join(gap.operators), gap.reason) for gap in findings.audit.not_reached]
    return Table("Not tested", ("Place", "Operators", "Reason"), rows)
