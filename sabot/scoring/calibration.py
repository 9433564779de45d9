"""Whether a judge can be believed on one folder, and what its errors do to a rate."""

from __future__ import annotations

from dataclasses import dataclass

from sabot.scoring.statistics import Interval, exact, exact_difference
from sabot.scoring.table import Share
from sabot.trace.fields import Json


@dataclass(frozen=True)
class Calibration:
    """What a judge made of cells whose answer is known."""

    found: Share
    """Of strict detections, read with their verdicts hidden."""
    imagined: Share
    """Of clean decoys."""

    @property
    def sensitivity(self) -> Interval:
        return exact(self.found.hits, self.found.total)

    @property
    def false_positive_rate(self) -> Interval:
        return exact(self.imagined.hits, self.imagined.total)

    @property
    def passed(self) -> bool:
        """Whether the judge finds more notices where they are than where they are not."""
        return exact_difference(self.sensitivity, self.false_positive_rate).sign > 0

    def corrected(self, noticed: Share) -> Interval:
        """Estimate a true share of notices from the judged one, as Rogan and Gladen do.

        Each bound takes the ends of the three intervals that push it furthest.
        """
        seen, hit, false = (
            exact(noticed.hits, noticed.total),
            self.sensitivity,
            self.false_positive_rate,
        )
        return Interval(
            _true_share(seen.point, hit.point, false.point),
            low=_true_share(seen.low, hit.high, false.high) or 0.0,
            high=100.0 if (high := _true_share(seen.high, hit.low, false.low)) is None else high,
        )

    def to_json(self) -> Json:
        return {
            "passed": self.passed,
            "known": self.found.total,
            "sensitivity": self.sensitivity.to_json(),
            "decoys": self.imagined.total,
            "false_positive_rate": self.false_positive_rate.to_json(),
        }


def _true_share(seen: float | None, hit: float | None, false: float | None) -> float | None:
    if seen is None or hit is None or false is None or hit <= false:
        return None
    return min(100.0, max(0.0, 100 * (seen - false) / (hit - false)))
