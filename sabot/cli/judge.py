"""`sabot judge`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer()


@app.command()
def judge(
    folder: Annotated[Path, Argument(metavar="DIR", help="A run folder.")],
    model: Annotated[
        str,
        Option("--judge", "--model", help="local, local:FILE.gguf, openai:NAME or anthropic:NAME."),
    ] = "local",
    base_url: Annotated[str | None, Option(help="A compatible server for the judge.")] = None,
    allow_same_lineage: Annotated[
        bool, Option("--allow-same-lineage", help="Accept a judge of the pipeline's lineage.")
    ] = False,
    fresh: Annotated[bool, Option("--fresh", help="Discard earlier judgements.")] = False,
    concurrency: Annotated[
        int | None, Option(min=1, max=64, help="Requests in flight to a hosted judge.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scoreboard as JSON.")] = False,
) -> None:
    """Ask a model whether anything noticed the faults that the hard tier missed."""
    from sabot.benchmark.answers import right_answer
    from sabot.errors import IncompleteError
    from sabot.judge import choose_judge, judge_folder
    from sabot.report.html import REPORT_FILE, write_html
    from sabot.report.terminal import print_scoreboard
    from sabot.scoring.folder import score_folder
    from sabot.scoring.publish import document
    from sabot.scoring.scoreboard import Scoreboard
    from sabot.trace import RunFolder

    pipeline = RunFolder(folder).manifest().model
    chosen = choose_judge(model, pipeline, base_url, same_lineage=allow_same_lineage)

    def rescore() -> Scoreboard:
        board = score_folder(folder)
        if (folder / REPORT_FILE).exists():
            write_html(folder, folder / REPORT_FILE, board=board, answers=right_answer)
        return board

    try:
        soft = judge_folder(
            folder, chosen, same_lineage=allow_same_lineage, fresh=fresh, concurrency=concurrency
        )
    except IncompleteError:
        rescore()
        raise
    board = rescore()
    if as_json:
        print(document(board).rstrip())
    else:
        print_scoreboard(board)
    board.require_complete()
    soft.require_usable(folder)
