"""Where the standard's data lives: beside the package in a checkout, inside it in a wheel."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Literal

_PACKAGE = Path(__file__).resolve().parent
_IN_WHEEL = _PACKAGE / "_standard"


def standard_dir(name: Literal["adapters", "operators", "runs", "seeds", "tasks"]) -> Path:
    return (_IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent) / name


def about_rows(key: str) -> Any:
    """Return one of the facts in `seeds/rows.json`, which hold for the rows of every wave."""
    return json.loads((standard_dir("seeds") / "rows.json").read_bytes())[key]
