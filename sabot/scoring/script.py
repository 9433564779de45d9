"""The offline entry points in `scripts/`, which need nothing but Python 3.9."""

from __future__ import annotations

import io
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from sabot.errors import IncompleteError, SabotError, UsageError
from sabot.scoring.folder import score_folder
from sabot.scoring.inputs import read_mappings, read_seeds
from sabot.scoring.original import find_corpus
from sabot.scoring.original_check import corpus_differences
from sabot.scoring.publish import FILES, differences, document, write_scoreboard
from sabot.scoring.render import printable
from sabot.scoring.scoreboard import Scoreboard
from sabot.standard import standard_dir
from sabot.trace import RunFolder


def main(
    description: str | None,
    *,
    wave: int | None = None,
    page: str = "scoreboard.md",
    arguments: Sequence[str] | None = None,
) -> int:
    """Rebuild and print one page of a folder. With `wave`, rebuild every file of that wave."""
    options = _parser(description, wave or 2).parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        return _run(options, wave, page)
    except SabotError as error:
        print(f"sabot: {error}", file=sys.stderr)
        return error.exit_code


def check(
    board: Scoreboard, folder: Path, names: Sequence[str] = tuple(FILES), *, to_stderr: bool
) -> bool:
    """Print and return whether a folder's stored files, or the original's verdicts, are right."""
    if board.original:
        lines = corpus_differences(board, find_corpus(folder, wave=board.wave) or folder)
    else:
        lines = differences(board, folder, names)
    verdict = "\n".join(lines) or f"What {folder} stores matches its traces."
    print(verdict, file=sys.stderr if to_stderr else sys.stdout)
    return not lines


def stray_warnings(board: Scoreboard) -> list[str]:
    return [f"Not part of the plan, and not scored: {printable(path)}" for path in board.strays]


def _parser(description: str | None, default_wave: int) -> ArgumentParser:
    parser = ArgumentParser(description=description, allow_abbrev=False)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, metavar="DIR", help=f"default: runs/wave{default_wave}")
    add("--seeds-file", type=Path, metavar="FILE", help="score only the seeds in this file")
    add("--mapping", type=Path, action="append", metavar="FILE", help="a file like adapters/*.json")
    add("--wave1", type=Path, metavar="DIR", help="the first wave, if it is not beside the second")
    add("--check", action="store_true", help="write nothing; exit 1 if a stored table differs")
    add("--json", action="store_true", help="print the JSON document")
    return parser


def _run(options: Namespace, wave: int | None, page: str) -> int:
    folder = options.folder or _published(wave or 2)
    folder = find_corpus(folder, wave=wave) or folder
    board = score_folder(
        folder,
        mappings=read_mappings(options.mapping or ()),
        seeds=read_seeds(options.seeds_file) if options.seeds_file else None,
        wave1=options.wave1,
    )
    if wave is not None and board.wave != wave:
        held = f"wave {board.wave}" if board.wave else "a user's own pipeline"
        raise UsageError(f"{folder} holds {held}, not wave {wave}. `sabot score` takes any folder.")
    for warning in stray_warnings(board):
        print(warning, file=sys.stderr)
    names = tuple(FILES) if wave else (page,)
    if options.json or not options.check:
        print(document(board) if options.json else FILES[page](board), end="")
    if options.check:
        if not check(board, folder, names, to_stderr=options.json):
            return 1
    elif not (board.original or board.remarks or options.wave1):
        # Another mapping, pairing or set of seeds gives other figures than the folder's own.
        write_scoreboard(board, folder, names)
    board.require_complete()
    return 0


def _published(wave: int) -> Path:
    folder = standard_dir("runs") / f"wave{wave}"
    if not RunFolder(folder).manifest_path.is_file():
        raise IncompleteError(
            f"Wave {wave} is not published in this checkout: {folder} has no manifest. "
            f"Give a run folder, or make one with `python -m sabot.run --wave {wave}`."
        )
    return folder
