"""`sabot score` and `sabot compare`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from sabot.errors import UsageError

app = typer.Typer()

_Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
_Markdown = Annotated[bool, typer.Option("--markdown", help="Print every table as Markdown.")]
_Csv = Annotated[bool, typer.Option("--csv", help="Print every figure as CSV.")]
_Full = Annotated[bool, typer.Option("--full", help="Show every table and every row.")]


@app.command()
def score(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A run folder, or the original Sabot's corpus.")
    ],
    as_json: _Json = False,
    as_markdown: _Markdown = False,
    as_csv: _Csv = False,
    full: _Full = False,
    write: Annotated[
        bool, typer.Option("--write", help="Rebuild the scoreboard files in the folder.")
    ] = False,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if the stored files differ from the traces.")
    ] = False,
    mapping: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Score under this file, like those in adapters/."),
    ] = None,
    seeds_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score only the seeds in this file.")
    ] = None,
    wave1: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The first wave, if it is not beside the second."),
    ] = None,
) -> None:
    """Score a folder from its traces, offline."""
    from sabot.report.terminal import print_scoreboard
    from sabot.scoring import inputs, publish, script
    from sabot.scoring.folder import score_folder

    _at_most_one(json=as_json, markdown=as_markdown, csv=as_csv)
    _at_most_one(write=write, check=check)
    board = score_folder(
        folder,
        mappings=inputs.read_mappings(mapping or ()),
        seeds=inputs.read_seeds(seeds_file) if seeds_file else None,
        wave1=wave1,
    )
    if write:
        if board.original or board.remarks or wave1:
            raise UsageError(
                "--write stores a run folder's own score, with its own mapping, seeds and pairing. "
                "Redirect --json, --markdown or --csv to keep this one."
            )
        publish.write_scoreboard(board, folder)
    if as_json:
        sys.stdout.writelines(publish.document_lines(board))
    elif as_markdown or as_csv:
        print(publish.markdown(board) if as_markdown else publish.figures_csv(board), end="")
    elif not check:
        print_scoreboard(board, full=full)
    for warning in script.stray_warnings(board):
        typer.echo(warning, err=True)
    if check and not script.check(board, folder, to_stderr=as_json or as_markdown or as_csv):
        raise typer.Exit(1)
    board.require_complete()


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="The folder to start from.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="The folder to set against it.")],
    as_json: _Json = False,
    as_markdown: _Markdown = False,
    as_csv: _Csv = False,
    full: _Full = False,
) -> None:
    """Pair two folders cell by cell, and show what changed."""
    from sabot.report.terminal import print_comparison
    from sabot.scoring import render
    from sabot.scoring.compare import compare as pair
    from sabot.scoring.folder import score_folder
    from sabot.scoring.script import stray_warnings

    _at_most_one(json=as_json, markdown=as_markdown, csv=as_csv)
    comparison = pair(score_folder(a), score_folder(b))
    if as_json:
        print(json.dumps(comparison.to_json(), indent=1))
    elif as_markdown:
        print(render.to_markdown("Comparison", comparison.sentences, comparison.tables), end="")
    elif as_csv:
        print(render.figures_to_csv(comparison.tables, " ".join(comparison.sentences)), end="")
    else:
        print_comparison(comparison, full=full)
    for warning in (*stray_warnings(comparison.a), *stray_warnings(comparison.b)):
        typer.echo(warning, err=True)
    comparison.require_complete()


def _at_most_one(**flags: bool) -> None:
    given = [f"--{name}" for name, on in flags.items() if on]
    if len(given) > 1:
        raise UsageError(f"{' and '.join(given)} cannot be combined. Choose one.")
