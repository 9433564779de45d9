"""`sabot show` and `sabot replay`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from sabot.errors import IncompleteError

if TYPE_CHECKING:
    from sabot.report.cell import StoredCell

app = typer.Typer()

CellId = Annotated[str, Argument(metavar="CELL", help="A cell's id.")]
Folder = Annotated[
    Path | None, Option("--dir", help="Its run folder. Default: the latest one that has it.")
]
Full = Annotated[bool, Option("--full", help="Cut no text short.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]


@app.command()
def show(cell: CellId, folder: Folder = None, full: Full = False, as_json: AsJson = False) -> None:
    """Print one cell beside its baseline."""
    from sabot.report.cell import find_cell

    _print(find_cell(cell, folder), full=full, as_json=as_json)


@app.command()
def replay(
    cell: CellId,
    folder: Folder = None,
    out: Annotated[Path | None, Option(help="Keep the new runs in this folder.")] = None,
    tool: Annotated[
        list[str] | None, Option(help="NAME=read, NAME=write or NAME=sandboxed.")
    ] = None,
    live_tools: Annotated[
        bool, Option("--live-tools", help="Treat every tool as sandboxed: all really run.")
    ] = False,
    full: Full = False,
    as_json: AsJson = False,
) -> None:
    """Run one cell again on today's code, and print it beside its baseline.

    Recorded model calls are replayed, and no write tool runs. A tool is sandboxed, and does run,
    only if today's config file or this command says so.
    """
    from sabot.audit.config.settings import parse_tools
    from sabot.audit.replay import replay_cell
    from sabot.report.cell import find_cell

    stored = find_cell(cell, folder)
    with TemporaryDirectory(prefix="sabot-replay-") as scratch:
        replayed = replay_cell(
            stored, out or Path(scratch), tools=parse_tools(tool or []), live_tools=live_tools
        )
    _print(replayed, full=full, as_json=as_json)
    if replayed.verdict.excluded:
        raise IncompleteError(f"{cell} has no verdict: {replayed.verdict.exclusion_reason}")


def _print(stored: "StoredCell", *, full: bool, as_json: bool) -> None:
    from sabot.report.cell import cell_document, print_cell

    if as_json:
        print(cell_document(stored))
    else:
        print_cell(stored, full=full)
