"""`sabot report`."""

from pathlib import Path
from typing import Annotated

import typer

from sabot.errors import UsageError

app = typer.Typer()


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    html: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the page here. The default is DIR/report.html."),
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write JUnit XML: escapes are failures.")
    ] = None,
    svg: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the scoreboard as a chart.")
    ] = None,
    compare: Annotated[
        Path | None,
        typer.Option(metavar="OTHER", help="Show in the page what changed since this folder."),
    ] = None,
) -> None:
    """Write a folder's report: a page that works offline, JUnit XML or a chart."""
    from sabot.benchmark.answers import right_answer
    from sabot.report.html import REPORT_FILE, write_html
    from sabot.report.junit import write_junit
    from sabot.report.svg import write_svg
    from sabot.scoring.folder import score_folder
    from sabot.scoring.render import printable
    from sabot.scoring.script import stray_warnings

    if html is None and (compare or not (junit or svg)):
        html = folder / REPORT_FILE
    paths = [path for path in (html, junit, svg) if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise UsageError("Two reports would be written to one file. Give each its own.")
    board = score_folder(folder)
    if html:
        write_html(folder, html, board=board, compare=compare, answers=right_answer)
    if junit:
        write_junit(folder, junit, board=board)
    if svg:
        write_svg(folder, svg, board=board)
    for line in (*stray_warnings(board), *(f"Wrote {printable(str(path))}" for path in paths)):
        typer.echo(line, err=True)
    board.require_complete()
