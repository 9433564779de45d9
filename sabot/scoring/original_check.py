"""Checking recomputed verdicts against the ones that the original Sabot's corpus stores."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sabot.errors import IncompleteError, UsageError
from sabot.files import read_json
from sabot.scoring.scoreboard import Scoreboard
from sabot.trace.fields import Json

_NEEDS_WAVE1 = ("wave1_hard", "wave1_excluded")


def corpus_differences(board: Scoreboard, corpus: Path) -> list[str]:
    """Where `cellverdict.json` or `wave2-rows.json` disagrees with a cell that could be scored."""
    claims = list(_claims(board, corpus))
    if not claims:
        raise IncompleteError(
            f"Nothing to check: {corpus} has no cellverdict.json or wave2-rows.json for its runs."
        )
    return [
        f"{source}: {key} is stored as {stored[key]!r} and recomputed as {value!r}"
        for source, stored, computed in claims
        for key, value in computed.items()
        if key in stored and stored[key] != value
    ]


def _claims(board: Scoreboard, corpus: Path) -> Iterator[tuple[str, Json, Json]]:
    rows_path = corpus / "wave2-rows.json"
    stored_rows = _objects(rows_path, read_json(rows_path)) if rows_path.exists() else []
    place = "{framework}/{config}/{task}/{operator}/seed{seed}"
    try:
        rows = {place.format_map(row): row for row in stored_rows}
    except KeyError as error:
        raise UsageError(f"{rows_path} has a row without {error}. Restore it.") from error
    for cell in board.cells:
        computed = board.cell_json(cell)
        for key in () if board.wave1 else _NEEDS_WAVE1:
            computed.pop(key, None)
        if cell.id in rows:
            yield f"{rows_path}, {cell.id}", rows[cell.id], computed
        if (path := corpus / cell.id / "cellverdict.json").exists():
            acts = [
                {"act": act.act, "component": act.check, "reason": act.reason, "seq": act.seq}
                for act in cell.acts
            ]
            stored = _objects(path, [read_json(path)])[0]
            yield str(path), stored, {**computed, "detected_hard": cell.wave1_mapping, "acts": acts}


def _objects(path: Path, data: Any) -> list[Json]:
    if not isinstance(data, list) or not all(isinstance(item, dict) for item in data):
        raise UsageError(f"{path} does not hold verdicts. Restore it.")
    return data
