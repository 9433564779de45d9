"""Scoreboards and comparisons in the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from sabot.scoring import sections
from sabot.scoring.compare import Comparison
from sabot.scoring.render import printable
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.table import Table, Value, caveats, show

MAX_ROWS = 20
"""Of one table, unless everything is asked for."""

_WIDTH_WHEN_PIPED = 120


def print_scoreboard(
    board: Scoreboard, console: Console | None = None, *, full: bool = False
) -> None:
    """Print the escapes first and the headline last, where the eye comes to rest."""
    console = console or terminal()
    print_wrapped(console, [board.title], "bold")
    print_wrapped(console, ["; ".join(board.labels)], "yellow" if board.model.scripted else "dim")
    print_wrapped(console, sections.coverage(board))
    tables = sections.everything(board) if full else sections.summary(board)
    for table in tables:
        print_table(table, console, full=full)
    explain_marks(tables, console)
    console.print()
    print_wrapped(console, sections.headline(board), "bold")


def print_comparison(
    comparison: Comparison, console: Console | None = None, *, full: bool = False
) -> None:
    console = console or terminal()
    print_wrapped(console, comparison.sentences)
    for table in comparison.tables:
        print_table(table, console, full=full)
    explain_marks(comparison.tables, console)


def print_table(table: Table, console: Console, *, full: bool = False) -> None:
    rows = table.rows if full else table.rows[:MAX_ROWS]
    texts = [[printable(show(value)) for value in row] for row in rows]
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(table.columns):
        drawn.add_column(
            Text(printable(heading)),
            justify="left" if _is_text([row[index] for row in rows]) else "right",
            overflow="fold",
            # A name folded in the middle is harder to read than a wrapped interval.
            no_wrap=index == 0 and all(cell_len(row[0]) < console.width / 3 for row in texts),
        )
    for row in texts:
        drawn.add_row(*map(Text, row))
    console.print()
    print_wrapped(console, [table.title], "bold")
    console.print(drawn)
    if hidden := len(table.rows) - len(rows):
        print_wrapped(console, [f"... and {hidden:,} more. --full shows them all."])
    print_wrapped(console, table.notes, "dim")


def explain_marks(tables: Sequence[Table], console: Console) -> None:
    if notes := caveats(tables):
        console.print()
        print_wrapped(console, notes, "dim")


def _is_text(values: Sequence[Value]) -> bool:
    return all(isinstance(value, str) for value in values)


def print_wrapped(console: Console, sentences: Iterable[str], style: str = "") -> None:
    for sentence in sentences:
        console.print(Text(printable(sentence), style))


def say(console: Console, text: str, style: str = "", indent: int = 0) -> None:
    """Print one line without wrapping it, so that an id or a command in it can be copied."""
    console.print(Text(" " * indent + printable(text), style), soft_wrap=True)


def terminal() -> Console:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = max(console.width, _WIDTH_WHEN_PIPED)
    return console
