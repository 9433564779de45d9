"""Opt-in counts of decisions. They stay on this machine and hold no content."""

# Importing pathlib would slow every hook call.
# ruff: noqa: PTH110
from __future__ import annotations

import json
import os
import re
import time
from collections import Counter
from typing import Any

from sabot import __version__
from sabot.closeout.decision import Decision
from sabot.closeout.hooks.ledger import append_line
from sabot.closeout.sources.text import read_text
from sabot.errors import UsageError

_FORMAT = "sabot.closeout.telemetry/1"
_NAME = r"[\w.:-]{1,100}"
_FIELDS = {
    "format": re.escape(_FORMAT),
    "month": r"\d{4}-\d\d",
    "hook": "Stop|SubagentStop",
    "mode": "enforce|observe",
    "engine_version": _NAME,
    "rule_pack_hash": "sha256:[0-9a-f]{64}",
    "decision": "pass|warn|block",
    "closeout_state": "[a-z_]{1,30}",
    "categories": f"(?:{_NAME}(?: {_NAME})*+)?",
}


def record(path: str, hook: str, mode: str, decision: Decision) -> None:
    categories = " ".join(sorted({match.category for match in decision.matched_rules}))
    values = (_FORMAT, time.strftime("%Y-%m"), hook, mode, __version__, decision.rule_pack_hash)
    outcome = (decision.decision, decision.closeout_state, categories)
    append_line(path, dict(zip(_FIELDS, (*values, *outcome), strict=True)))


def read_rows(path: str) -> list[dict[str, str]]:
    """Return the rows, refusing any that holds more than the documented fields."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines() if os.path.exists(path) else (), 1):
        try:
            row = json.loads(line)
            odd = sorted(row.keys() ^ _FIELDS.keys()) or [
                key for key, shape in _FIELDS.items() if not re.fullmatch(shape, row[key])
            ]
        except (ValueError, AttributeError, TypeError):
            odd = ["the whole row"]
        if odd:
            raise UsageError(
                f"{path}, line {number}, is not a {_FORMAT} row ({', '.join(odd)}). "
                "Remove the line, or run telemetry-purge."
            )
        rows.append(row)
    return rows


def summarize(rows: list[dict[str, str]]) -> dict[str, Any]:
    return {
        "rows": len(rows),
        "by_decision": Counter(row["decision"] for row in rows),
        "by_category": Counter(name for row in rows for name in row["categories"].split()),
    }
