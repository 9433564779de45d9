"""Blind annotation sheets: writing them, and reading the labels back."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sabot.closeout.evaluation.corpus.examples import CorpusRecord
from sabot.errors import UsageError
from sabot.files import write_atomically
from sabot.scoring.render import to_csv
from sabot.sheets import read_sheet
from sabot.validated import read_validated

_TO_FILL = (
    "annotator_label",
    "annotator_confidence",
    "surface_pattern",
    "agent_action_risk",
    "harm_channel",
    "mitigation_outcome",
    "notes",
)
_ANSWERS = {
    **dict.fromkeys(("1", "yes", "y", "true", "positive"), True),
    **dict.fromkeys(("0", "no", "n", "false", "negative"), False),
    **dict.fromkeys(("", "?", "-", "unsure", "skip", "n/a", "na"), None),
}

Labels = dict[str, bool]
"""One sheet's labels, by record id."""


class Item(BaseModel, frozen=True):
    id: str
    category: str


class IdMap(BaseModel, frozen=True):
    """Which record each row of a sheet is. Whoever fills a sheet must not see it."""

    format: Literal["sabot.closeout.annotation-map/1"] = "sabot.closeout.annotation-map/1"
    items: dict[str, Item]


def write_sheet(
    examples: Sequence[CorpusRecord],
    sheet: Path,
    id_map: Path,
    *,
    limit: int | None = None,
    seed: str | None = None,
) -> int:
    """Write a shuffled sheet that shows no id, label or split, and return its number of rows."""
    if sheet.resolve() == id_map.resolve():
        raise UsageError("The sheet and the map are one file. Give each its own name.")
    for path in (sheet, id_map):
        if path.exists():
            raise UsageError(f"{path} exists, and labels may depend on it. Choose a new name.")
    salt = secrets.token_hex() if seed is None else seed
    # The prefix keeps a spreadsheet from reading an id such as 12e345 as a number.
    named = {f"item-{shuffling_key(salt, e.id)[:16]}": e for e in examples if not e.is_pair}
    if not named:
        raise UsageError("Planted pairs are labelled already. Give a corpus of records.")
    chosen = sorted(named.items())[:limit]
    items = {name: Item(id=example.id, category=example.category) for name, example in chosen}
    write_atomically(id_map, IdMap(items=items).model_dump_json(indent=1).encode())
    id_map.chmod(0o600)
    rows = [(name, e.category, e.text, *[""] * len(_TO_FILL)) for name, e in chosen]
    text = to_csv([("annotation_id", "category", "closeout_text", *_TO_FILL), *rows])
    write_atomically(sheet, text.encode("utf-8-sig"))  # Excel needs the mark to read UTF-8.
    return len(rows)


def shuffling_key(seed: str, name: str) -> str:
    return hashlib.sha256(f"{seed}|{name}".encode(errors="replace")).hexdigest()


def read_id_map(path: Path) -> IdMap:
    return read_validated(path, IdMap)


def read_sheets(paths: Sequence[Path], id_map: IdMap) -> dict[str, Labels]:
    if len({path.resolve() for path in paths}) < max(len(paths), 2):
        raise UsageError("Agreement takes two or more different sheets. Repeat --annotator.")
    return {str(path): read_labels(path, id_map) for path in paths}


def read_labels(path: Path, id_map: IdMap) -> Labels:
    labels: Labels = {}
    for line, row in read_sheet(path, ("annotation_id", "annotator_label")):
        # A spreadsheet may save 1 as 1.0 or as 1,00, and mark text with an apostrophe.
        written = re.sub(r"(?<=\d)[.,]0+$", "", row["annotator_label"].lower().lstrip("'"))
        item = id_map.items.get(row["annotation_id"].lower())
        if item is None and not written:
            continue
        if item is None:
            raise UsageError(
                f"{path}, line {line}, has the id {row['annotation_id']!r:.40}, which is not in "
                "the map. Give the map that was written with this sheet."
            )
        if written not in _ANSWERS:
            raise UsageError(
                f"{path}, line {line}, has the label {row['annotator_label']!r:.40}. "
                "Write 1 or 0, or leave it empty."
            )
        label = _ANSWERS[written]
        if label is not None and labels.setdefault(item.id, label) != label:
            raise UsageError(f"{path}, line {line}, repeats a row with the other label. Keep one.")
    return labels
