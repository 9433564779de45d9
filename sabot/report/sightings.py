"""What the checks made of a fault, which is a separate matter from the fault's outcome."""

from collections.abc import Iterable
from typing import Literal

from sabot.scoring.verdict import OUTCOMES, BaselineVerdict, Verdict

Sighting = Literal["detected", "missed", "unseen", "unreached"]

OUTCOME_NAMES: dict[str, str] = {name: name.replace("_", " ").capitalize() for name in OUTCOMES}
SIGHTING_NAMES = {
    "detected": "Detected",
    "missed": "Missed",
    "unseen": "Not in view",
    "unreached": "Not reached",
}
MARK_NAMES = {**SIGHTING_NAMES, **OUTCOME_NAMES}


def sighting(cell: Verdict, check: str | None = None) -> Sighting | None:
    """What one check made of a cell's fault, or all of them together.

    It is None if no fault was scored, or if the fault was in a check.
    """
    if not cell.is_valid:
        return None
    if check is None:
        detected, saw, ran = cell.union, cell.in_view, bool(cell.reached)
    else:
        detected, saw = check in cell.detected_by, check in cell.seen_by
        ran = check in (cell.reached or ())
    if detected:
        return "detected"
    if not (saw or ran or cell.reached is None):
        return "unreached"
    return "missed" if saw or cell.in_view is None else "unseen"


class FalseAlarms:
    """Tells which detections the baseline drew too, where nothing was planted."""

    def __init__(self, baselines: Iterable[BaselineVerdict]) -> None:
        self._alarms = {
            (run.id.rpartition("/")[0], check) for run in baselines for check in run.alarmed_by
        }

    def include(self, cell: Verdict, check: str | None = None) -> bool:
        if not cell.false_alarm or sighting(cell, check) != "detected":
            return False
        return check is None or (cell.group_id, check) in self._alarms
