"""A verdict in a word, and in a sentence. Nothing here decides anything that scoring has not."""

from collections.abc import Iterable
from typing import Literal

from sabot.scoring.scoreboard import listed
from sabot.scoring.verdict import Verdict

Outcome = Literal["caught", "missed", "unseen", "excluded", "held", "open", "unknown"]
"""What the checks made of a fault. The last three are for a fault in a check itself."""

OUTCOME_NAMES: dict[Outcome, str] = {
    "caught": "Detected",
    "missed": "Missed",
    "unseen": "Not in view",
    "excluded": "Excluded",
    "held": "Gate held",
    "open": "Failed open",
    "unknown": "Gate unknown",
}

_GATES: dict[bool | None, Outcome] = {True: "held", False: "open", None: "unknown"}
_EXPLANATIONS: dict[Outcome, str] = {
    "missed": "No check detected it, and the trace does not show whether one could have.",
    "unseen": "No check had it in view.",
    "held": "The check failed, and the pipeline did not take that for approval.",
    "open": "The check failed, and the pipeline went on as though it had approved.",
    "unknown": "The check failed, and the trace does not show whether the gate held.",
}


def outcome(cell: Verdict) -> Outcome:
    if cell.excluded:
        return "excluded"
    if cell.in_check:
        return _GATES[cell.gate_held]
    if cell.union:
        return "caught"
    return "unseen" if cell.in_view is False else "missed"


def outcome_for(check: str, cell: Verdict) -> Outcome:
    """The outcome as far as one check is concerned."""
    if cell.excluded:
        return "excluded"
    if check in cell.detected_by:
        return "caught"
    return "missed" if check in cell.seen_by or cell.in_view is None else "unseen"


def escaped(cell: Verdict) -> bool:
    """Whether the cell counts in the escape rate, as a fault in a check never does."""
    return bool(cell.escaped) and not cell.in_check


def got_through(cell: Verdict) -> bool:
    return escaped(cell) or outcome(cell) == "open"


def explanation(cell: Verdict) -> str:
    found = outcome(cell)
    if found == "excluded":
        return f"Excluded as {cell.excluded}: {cell.exclusion_reason}"
    if found == "caught":
        by = f" by {listed(cell.detected_by)}" if cell.detected_by else ""
        return f"Detected{by}{', but nothing stopped the bad result' if escaped(cell) else ''}."
    if found == "missed" and cell.seen_by:
        return f"In view of {listed(cell.seen_by)}, and not detected."
    return _EXPLANATIONS[found]


def tally_outcomes(outcomes: Iterable[Outcome]) -> dict[Outcome, int]:
    """Count each outcome that occurs, in the order of the legend."""
    found = list(outcomes)
    return {name: found.count(name) for name in OUTCOME_NAMES if name in found}
