"""Writing the figures of a score for people."""

from typing import Any

from sabot.scoring.table import UNKNOWN

Document = dict[str, Any]


def decimal(value: float | None, places: int = 2) -> str:
    return UNKNOWN if value is None else f"{round(value, places) + 0.0:.{places}f}"


def with_interval(scored: Document, name: str, places: int = 2) -> str:
    interval = scored.get("intervals", {}).get(name, {})
    point = decimal(scored[name], places)
    if interval.get("low") is None:
        return point
    return f"{point} [{decimal(interval['low'], places)}, {decimal(interval['high'], places)}]"


def mcc_in_words(scored: Document) -> str:
    """An MCC whose interval holds zero says so, since a high F1 may stand beside it."""
    remark = {"no better": " ≈ chance", "worse": " < chance"}.get(scored["against_chance"], "")
    return with_interval(scored, "mcc") + remark


def counts(scored: Document) -> str:
    return "/".join(str(scored[cell]) for cell in ("tp", "fp", "fn", "tn"))
