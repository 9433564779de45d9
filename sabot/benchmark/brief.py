"""The one screen that ends the replay of a whole wave. Its other tables are in the report."""

from sabot.benchmark.published import published_wave
from sabot.report.terminal import explain_marks, print_table, print_wrapped, terminal
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.sections import mostly_excluded
from sabot.scoring.soft import SoftTier
from sabot.scoring.statistics import Interval
from sabot.scoring.table import Row, Table, show
from sabot.scoring.tables.funnel import by_operator, share
from sabot.trace.fields import Json

_COUNTED = {"Escaped": "escaped", "Detected": "union", "False alarms": "false_alarm"}


def print_brief(board: Scoreboard) -> None:
    """Print the escapes by operator, then the headline under those of the earlier waves."""
    console = terminal()
    tables = [_escapes(board), _headlines(board)]
    print_wrapped(console, ["; ".join(board.labels)], "dim")
    for table in tables:
        print_table(table, console)
    explain_marks(tables, console)


def _escapes(board: Scoreboard) -> Table:
    rows: list[Row] = [
        (name, len(cells), *(share(cells, outcome).hits for outcome in _COUNTED.values()))
        for name, cells in by_operator(board.valid).items()
    ]
    return Table(board.title, ("Operator", "Valid cells", *_COUNTED), rows)


def _headlines(board: Scoreboard) -> Table:
    earlier = filter(None, map(published_wave, range(1, board.wave or 1)))
    scoreboards = [*(wave.scoreboard() for wave in earlier), board.to_json()]
    notes = ["Net takes off the false alarms. Strict needs the planted value quoted."]
    notes += mostly_excluded(board)
    if isinstance(board.soft, SoftTier):
        notes.append(_soft_rate(board.soft))
    return Table(
        "Headline: the median over frameworks, in percent with 95% intervals",
        ("Wave", "Valid cells", "Detected", "Net", "Strict"),
        [_headline(scoreboard) for scoreboard in scoreboards],
        tuple(notes),
    )


def _headline(scoreboard: Json) -> Row:
    cells, controls = scoreboard["cells"], scoreboard["headline_controls"]
    valid = f"{sum(not cell['excluded'] for cell in cells)} of {len(cells)}"
    figures = scoreboard["headline"], controls["net"], controls["strict"]
    return str(scoreboard["wave"]), valid, *(Interval(**figure) for figure in figures)


def _soft_rate(soft: SoftTier) -> str:
    if soft.pending:
        return "The judge has not read every miss, so there is no soft rate."
    if not soft.is_trusted:
        return "The judge failed calibration, so there is no soft rate."
    noticed = soft.overall.noticed_among_missed
    return (
        f"Soft rate, model-labelled and corrected, all rows: {show(soft.overall.corrected)}. "
        f"The judge found a notice in {noticed.hits} of {noticed.total} misses."
    )
