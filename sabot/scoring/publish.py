"""A scoreboard's files: building them, writing them, and checking the stored ones."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import unified_diff
from itertools import islice, zip_longest
from pathlib import Path

from sabot.errors import UsageError
from sabot.files import write_atomically
from sabot.scoring import sections
from sabot.scoring.render import figures_to_csv, printable, to_csv, to_markdown
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.table import Table, count
from sabot.scoring.verdict import MEASURES

REPORT_FILE = "report.html"
"""The page's name inside a run folder."""

_SHOWN_LINES = 40


def document(board: Scoreboard) -> str:
    return "".join(document_lines(board))


def document_lines(board: Scoreboard) -> Iterator[str]:
    """The JSON document, with one cell to a line so that it streams and diffs well."""
    yield json.dumps(board.figures_json(), indent=1).removesuffix("\n}") + ',\n "cells": [\n'
    for number, cell in enumerate(board.cells, start=1):
        yield f"  {json.dumps(board.cell_json(cell))}{',' if number < len(board.cells) else ''}\n"
    yield " ]\n}\n"


def markdown(board: Scoreboard, tables: Sequence[Table] | None = None) -> str:
    """A page with the labels, the headline and `tables`, or else every table."""
    labels = "; ".join(board.labels).removesuffix(".")
    sentences = [f"Scored: {labels}.", *sections.coverage(board), *sections.headline(board)]
    tables = sections.everything(board) if tables is None else tables
    return to_markdown(board.title, sentences, tables)


def figures_csv(board: Scoreboard) -> str:
    pending = (
        [f"incomplete: {count(len(board.pending), 'run')} to be made"] if board.pending else []
    )
    labels = [*board.labels, *board.remarks, *pending]
    return figures_to_csv(sections.everything(board), "; ".join(labels))


def cells_csv(board: Scoreboard) -> str:
    return to_csv(_cell_records(board))


FILES: dict[str, Callable[[Scoreboard], str]] = {
    "scoreboard.json": document,
    "scoreboard.md": markdown,
    "scoreboard.csv": figures_csv,
    "cells.csv": cells_csv,
    "strict.md": lambda board: markdown(board, sections.strict(board)),
    "uncertainty.md": lambda board: markdown(board, sections.intervals(board)),
}


def write_scoreboard(board: Scoreboard, folder: Path, names: Iterable[str] = FILES) -> None:
    """Write the scoreboard's files into `folder`. One that is already right is left alone."""
    for name in names:
        path, content = folder / name, FILES[name](board).encode()
        try:
            if not path.is_file() or path.read_bytes() != content:
                write_atomically(path, content)
        except OSError as error:
            raise UsageError(
                f"Cannot write {path}: {error.strerror}. Score a copy that can be written to."
            ) from error


def differences(board: Scoreboard, folder: Path, names: Iterable[str] = FILES) -> list[str]:
    """How the stored files differ from what the traces give. Empty if they agree."""
    lines = []
    for name in names:
        path = folder / name
        if not path.is_file():
            lines.append(f"{path} is missing. `sabot score --write` builds it.")
        elif (stored := path.read_text("utf-8-sig", "replace")) != (fresh := FILES[name](board)):
            lines += _diff(path, stored.split("\n"), fresh.split("\n"))
    return lines


def _diff(path: Path, stored: list[str], fresh: list[str]) -> Iterator[str]:
    """The start of the difference. Diffing whole files takes quadratic time."""
    pairs = enumerate(zip_longest(stored, fresh))
    start = next(index for index, (old, new) in pairs if old != new)
    window = slice(start, start + 10 * _SHOWN_LINES)
    yield f"{path} differs from line {start + 1} (- stored, + recomputed):"
    changes = islice(unified_diff(stored[window], fresh[window], n=0), 2, None)
    shown = (printable(line) for line in changes if not line.startswith("@@"))
    yield from islice(shown, _SHOWN_LINES)


def _cell_records(board: Scoreboard) -> Iterator[tuple[object, ...]]:
    names = ("id", "framework", "config", "task", "operator", "seed", "excluded", *MEASURES)
    yield (*names, "site", "detected_by", "acts", "flags", "model", "outcome", "reason")
    for cell in board.cells:
        yield (
            *(getattr(cell, name) for name in names),
            cell.site and f"{cell.site.kind} {cell.site.agent} {cell.site.name}",
            " | ".join(cell.detected_by),
            " | ".join(f"{act.check} {act.act}: {act.reason}" for act in cell.acts),
            " | ".join(flag.text for flag in cell.flags),
            board.model.name,
            cell.outcome,
            cell.reason,
        )
