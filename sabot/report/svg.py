"""The scoreboard as a chart that a README can show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import wrap

from sabot.report.findings import Findings
from sabot.report.output import save, templates
from sabot.scoring import sections
from sabot.scoring.scoreboard import Scoreboard, rate, split
from sabot.scoring.statistics import Interval
from sabot.scoring.table import Table, caveats
from sabot.scoring.verdict import Verdict

__all__ = ["write_svg"]

_LINE_CHARACTERS = 112
_KEY = "Percent of valid cells. Whiskers are 95% intervals, and ▲ marks the false-alarm rate."


@dataclass(frozen=True)
class _Bars:
    name: str
    detected: Interval
    escaped: Interval
    false_alarm: Interval


def write_svg(folder: Path, path: Path, *, board: Scoreboard | None = None) -> None:
    """Chart detections and escapes by row and by operator, under the labels and the headline."""
    findings = Findings(folder, board)
    board, operators = findings.board, split(findings.board.valid, "operator")
    names = findings.operator_names.items()
    blocks = {
        "Row": _bars(board.rows),
        "Operator": _bars({name: operators[key] for key, name in names if key in operators}),
    }
    shown = [(bars.detected, bars.escaped) for block in blocks.values() for bars in block]
    chart = templates().get_template("chart.svg")
    text = chart.render(
        title=board.title,
        labels=_lines(["; ".join(board.labels)]),
        headline=_lines(sections.headline(board)),
        blocks={heading: block for heading, block in blocks.items() if block},
        notes=_lines([*sections.coverage(board), _KEY, *caveats([Table("", (), shown)])]),
    )
    save(path, f"{text}\n")


def _bars(parts: Mapping[str, Sequence[Verdict]]) -> list[_Bars]:
    return [
        _Bars(name, rate(cells, "union"), rate(cells, "escaped"), rate(cells, "false_alarm"))
        for name, cells in parts.items()
    ]


def _lines(sentences: Sequence[str]) -> list[str]:
    return [line for sentence in sentences for line in wrap(sentence, _LINE_CHARACTERS)]
