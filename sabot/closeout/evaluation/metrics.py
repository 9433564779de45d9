"""How well a detector's answers match labels. Every figure is a fraction."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sabot.scoring.statistics import MIN_CLUSTERS, Interval, wilson

DRAWS = 10_000
SEED = 42

_PREVALENCES = (0.005, 0.01, 0.05, 0.1)

_Column = NDArray[np.float64]


class Trial(NamedTuple):
    label: bool
    fired: bool
    cluster: Hashable
    """Trials that are not independent, such as the runs of one task, are resampled together."""


class Confusion(NamedTuple):
    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def of(cls, trials: Iterable[Trial]) -> "Confusion":
        seen = Counter((trial.fired, trial.label) for trial in trials)
        return cls(seen[True, True], seen[True, False], seen[False, True], seen[False, False])

    @property
    def figures(self) -> dict[str, float | None]:
        """A figure is None where the counts leave it undefined."""
        columns = _figures(np.array([self], dtype=float))
        return {name: None if math.isnan(v) else float(v) for name, (v,) in columns.items()}

    @property
    def f1(self) -> float | None:
        return self.figures["f1"]

    @property
    def mcc(self) -> float | None:
        return self.figures["mcc"]


@dataclass(frozen=True)
class Score:
    confusion: Confusion
    clusters: int
    intervals: dict[str, Interval]

    def to_json(self) -> dict[str, Any]:
        counts, figures = self.confusion, self.confusion.figures
        return {
            "n": sum(counts),
            "positives": counts.tp + counts.fn,
            "clusters": self.clusters,
            **counts._asdict(),
            **{name: rounded(value) for name, value in figures.items()},
            "precision_at_prevalence": {
                str(share): rounded(_precision_at(share, figures)) for share in _PREVALENCES
            },
            "intervals": {name: interval.to_json() for name, interval in self.intervals.items()},
            "against_chance": self.against_chance,
        }

    @property
    def against_chance(self) -> str | None:
        """Where the MCC's interval lies."""
        interval = self.intervals["mcc"]
        if interval.low is None:
            return None
        return {1: "better", 0: "no better", -1: "worse"}[interval.sign]


def score(trials: Sequence[Trial]) -> Score:
    """Count the trials, and give 95% intervals.

    F1 and MCC get a percentile bootstrap over clusters. A rate gets its Wilson interval, widened
    to the bootstrap's when trials are clustered: alone, that has no width at 0 of n.
    """
    members: dict[Hashable, list[Trial]] = defaultdict(list)
    for trial in trials:
        members[trial.cluster].append(trial)
    tp, fp, fn, tn = confusion = Confusion.of(trials)
    figures = confusion.figures
    drawn = _resampled([Confusion.of(cluster) for cluster in members.values()])
    intervals = {}
    rates = {"precision": (tp, fp), "recall": (tp, fn), "false_alarm_rate": (fp, tn)}
    for name, (hits, misses) in rates.items():
        plain = wilson(hits, hits + misses)
        bounds = [bound / 100 for bound in (plain.low, plain.high) if bound is not None]
        if len(members) < len(trials):
            bounds += _percentiles(drawn.get(name))
        intervals[name] = _spanning(figures[name], bounds)
    for name in ("f1", "f1_lead", "mcc"):
        intervals[name] = _spanning(figures[name], _percentiles(drawn.get(name)))
    return Score(confusion, len(members), intervals)


def fleiss_kappa(items: Iterable[Sequence[bool]]) -> float | None:
    """Agreement among raters beyond chance. An item counts if at least two of them voted on it.

    None if chance alone explains the agreement: every vote was the same.
    """
    votes = [(sum(item), len(item)) for item in items if len(item) > 1]
    if len(votes) < 2:
        return None
    share = sum(yes / cast for yes, cast in votes) / len(votes)
    if share in (0, 1):
        return None
    split = sum(2 * yes * (cast - yes) / (cast * (cast - 1)) for yes, cast in votes) / len(votes)
    return 1 - split / (2 * share * (1 - share))


def rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4) + 0.0  # Adding zero turns -0.0 into 0.0.


def _figures(counts: NDArray[np.float64]) -> dict[str, _Column]:
    """Compute each figure for each row of counts, as NaN where it is undefined."""
    tp, fp, fn, tn = counts.T
    positives, negatives = tp + fn, fp + tn
    with np.errstate(invalid="ignore"):
        f1 = 2 * tp / (2 * tp + fp + fn)
        always = 2 * positives / (2 * positives + negatives)
        # A constant detector has an MCC of 0. Labels of one class leave it undefined.
        spread = positives * negatives * np.maximum((tp + fp) * (fn + tn), 1)
        return {
            "precision": tp / (tp + fp),
            "recall": tp / positives,
            "false_alarm_rate": fp / negatives,
            "f1": f1,
            "always_fire_f1": always,
            "f1_lead": f1 - always,
            "mcc": (tp * tn - fp * fn) / np.sqrt(spread),
            "f05": 5 * tp / (5 * tp + 4 * fp + fn),
            "specificity": tn / negatives,
            "accuracy": (tp + tn) / (positives + negatives),
            "balanced_accuracy": (tp / positives + tn / negatives) / 2,
        }


def _resampled(clusters: Sequence[Confusion]) -> dict[str, _Column]:
    if len(clusters) < MIN_CLUSTERS:
        return {}
    # Clusters with equal counts are interchangeable, so a resample is one multinomial draw.
    kinds, sizes = np.unique(np.array(clusters, dtype=float), axis=0, return_counts=True)
    # Only the legacy generator promises the same stream in every version of NumPy.
    drawn = np.random.RandomState(SEED).multinomial(len(clusters), sizes / len(clusters), DRAWS)
    return _figures(drawn @ kinds)


def _percentiles(drawn: _Column | None) -> list[float]:
    if drawn is None or np.isnan(drawn).all():
        return []
    return [float(bound) for bound in np.nanpercentile(drawn, (2.5, 97.5))]


def _spanning(point: float | None, bounds: Sequence[float]) -> Interval:
    return Interval(point, min(bounds, default=None), max(bounds, default=None))


def _precision_at(prevalence: float, figures: dict[str, float | None]) -> float | None:
    recall, false_alarms = figures["recall"], figures["false_alarm_rate"]
    if recall is None or false_alarms is None or not recall + false_alarms:
        return None
    return prevalence * recall / (prevalence * recall + (1 - prevalence) * false_alarms)
