"""Rates and their uncertainty. Every result is the same on every machine and Python version."""

from __future__ import annotations

import math
import operator
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, combinations_with_replacement
from random import Random

MIN_CLUSTERS = 5
"""With fewer, a percentile interval is little more than the range of the data."""
MAX_ENUMERATED = 7
RESAMPLES = 2000
MAX_BLOCKS = 400
"""More clusters than this are dealt into this many blocks, which are still independent."""

_Z95 = 1.959963984540054

Tally = dict[str, tuple[int, int]]
"""By cluster: the sum of its observations, and their number."""

_Counts = Sequence[tuple[int, int]]
_Weights = Sequence[int]


@dataclass(frozen=True)
class Interval:
    """A percentage with its 95% interval. `point` is None when nothing was observed."""

    point: float | None
    low: float | None = None
    high: float | None = None
    clusters: int = 0
    jackknife: tuple[float, float] | None = None
    """The lowest and highest value with one cluster left out."""
    support: int = 0
    """How many distinct values the resamples took."""

    @property
    def degenerate(self) -> bool:
        """Whether the resamples agree, which shows a lack of variation and not certainty."""
        return self.low is not None and self.low == self.high

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval lies on that side of zero, and otherwise 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)

    def to_json(self) -> dict[str, float | None]:
        bounds = {"point": self.point, "low": self.low, "high": self.high}
        return {key: value and round(value, 4) for key, value in bounds.items()}


@dataclass(frozen=True)
class SignTest:
    positive: int
    clusters: int
    p: float
    """Two-sided."""


def tally(observations: Iterable[tuple[str, int | None]]) -> Tally:
    """Sum (cluster, value) pairs, leaving out None. A paired difference is -1, 0 or 1."""
    counts: Tally = {}
    for cluster, value in observations:
        if value is not None:
            hits, total = counts.get(cluster, (0, 0))
            counts[cluster] = (hits + value, total + 1)
    return counts


def bootstrap(
    *tallies: Tally, combine: Callable[[Sequence[float]], float] = operator.itemgetter(0)
) -> Interval:
    """Estimate a rate, or `combine` several, by resampling whole clusters.

    All tallies share each resample, so a difference of two is paired. A resample in which one of
    them is empty has no value and is left out.
    """
    clusters = sorted({cluster for counts in tallies for cluster in counts})
    blocks = [_blocks([counts.get(name, (0, 0)) for name in clusters]) for counts in tallies]
    if not tallies or not all(tallies):
        return Interval(None)
    columns = [tuple(zip(*counts)) for counts in blocks]

    def under(weights: _Weights) -> float | None:
        rates = []
        for hits, totals in columns:
            total = sum(map(operator.mul, weights, totals))
            if not total:
                return None
            rates.append(100.0 * sum(map(operator.mul, weights, hits)) / total)
        return combine(rates)

    size = len(blocks[0])
    point = under([1] * size)
    if min(map(len, tallies)) < MIN_CLUSTERS:
        return Interval(point, clusters=min(map(len, tallies)))
    values = sorted(
        (value, ways) for weights, ways in _resamples(size) if (value := under(weights)) is not None
    )
    left_out = (under([1] * index + [0] + [1] * (size - index - 1)) for index in range(size))
    jackknife = [value for value in left_out if value is not None]
    return Interval(
        point,
        low=_percentile(values, per_mille=25),
        high=_percentile(values, per_mille=975),
        clusters=len(clusters),
        jackknife=(min(jackknife), max(jackknife)),
        support=len({value for value, _ in values}),
    )


def difference(rates: Sequence[float]) -> float:
    """Combine two rates into the first minus the second."""
    return rates[0] - rates[1]


def sign_test(effects: Iterable[float], *, keep_ties: bool = False) -> SignTest:
    """Test whether per-cluster effects lean one way.

    Ties carry no evidence and are left out. `keep_ties` counts them as not positive, as the
    original does, which makes an effect of zero everywhere look significant.
    """
    signs = [effect > 0 for effect in effects if effect or keep_ties]
    positive, count = sum(signs), len(signs)
    tail, ways = 0, 1
    for heads in range(min(positive, count - positive) + 1):
        tail += ways
        ways = ways * (count - heads) // (heads + 1)
    return SignTest(positive, count, min(1.0, 2 * tail / 2**count))


def wilson(hits: int, total: int) -> Interval:
    """The score interval of a share of independent trials."""
    if not 0 <= hits <= total:
        raise ValueError(f"{hits} hits cannot come from {total} trials")
    if not total:
        return Interval(None)
    centre = hits + _Z95**2 / 2
    margin = _Z95 * math.sqrt(hits * (total - hits) / total + _Z95**2 / 4)
    scale = 100.0 / (total + _Z95**2)
    return Interval(
        100.0 * hits / total,
        low=scale * (centre - margin) if hits else 0.0,
        high=scale * (centre + margin) if hits < total else 100.0,
        clusters=total,
    )


def exact(hits: int, total: int) -> Interval:
    """The Clopper-Pearson interval of a share of independent trials."""
    if not total:
        return Interval(None)
    low, high = _lowest_rate(hits, total), 1 - _lowest_rate(total - hits, total)
    return Interval(100.0 * hits / total, 100 * low, 100 * high, clusters=total)


def exact_difference(first: Interval, second: Interval) -> Interval:
    """One share less another, with the margins of their exact intervals added in squares."""
    ends = (first.point, first.low, first.high, second.point, second.low, second.high)
    if None in ends:
        return Interval(None)
    one, one_low, one_high, other, other_low, other_high = (end or 0.0 for end in ends)
    return Interval(
        one - other,
        low=one - other - math.hypot(one - one_low, other_high - other),
        high=one - other + math.hypot(one_high - one, other - other_low),
        clusters=min(first.clusters, second.clusters),
    )


@lru_cache(maxsize=256)
def _lowest_rate(hits: int, total: int) -> float:
    """The rate at which so many hits or more have a chance of 2.5%, found by bisection."""
    if not hits:
        return 0.0
    counts = range(hits, total + 1)
    ways = [
        math.lgamma(total + 1) - math.lgamma(k + 1) - math.lgamma(total - k + 1) for k in counts
    ]
    low, high = 0.0, 1.0
    for _ in range(40):
        rate = (low + high) / 2
        hit, miss = math.log(rate), math.log1p(-rate)
        chance = sum(math.exp(w + k * hit + (total - k) * miss) for k, w in zip(counts, ways))
        low, high = (rate, high) if chance < 0.025 else (low, rate)
    return round(low, 9)


def cohens_kappa(pairs: Iterable[tuple[bool, bool]]) -> float | None:
    """Agreement beyond chance. None if chance alone explains it: both always gave one answer."""
    table = Counter(pairs)
    both, neither = table[True, True], table[False, False]
    first, second = table[True, False], table[False, True]
    possible = (both + first) * (first + neither) + (both + second) * (second + neither)
    if sum(table.values()) < 2 or not possible:
        return None
    return 2 * (both * neither - first * second) / possible


def _blocks(counts: _Counts) -> _Counts:
    if len(counts) <= MAX_BLOCKS:
        return counts
    # Shuffled first, so that no block collects one task's instances.
    draw = Random(0).random
    dealt = sorted(counts, key=lambda _: draw())
    hands = (dealt[start::MAX_BLOCKS] for start in range(MAX_BLOCKS))
    return [(sum(hits for hits, _ in hand), sum(total for _, total in hand)) for hand in hands]


@lru_cache(maxsize=16)
def _resamples(size: int) -> list[tuple[_Weights, int]]:
    """How often each cluster is drawn in each resample, and in how many ways that can happen."""
    if size <= MAX_ENUMERATED:
        every = (
            _weights(drawn, size) for drawn in combinations_with_replacement(range(size), size)
        )
        ways = math.factorial(size)
        return [(weights, ways // math.prod(map(math.factorial, weights))) for weights in every]
    # Only `random()` is promised to repeat across Python versions.
    draw = Random(0).random
    return [
        (_weights((int(draw() * size) for _ in range(size)), size), 1) for _ in range(RESAMPLES)
    ]


def _weights(drawn: Iterable[int], size: int) -> _Weights:
    weights = [0] * size
    for index in drawn:
        weights[index] += 1
    return weights


def _percentile(values: Sequence[tuple[float, int]], *, per_mille: int) -> float:
    """The smallest value at which the running weight reaches that part of the total."""
    running = list(accumulate(ways for _, ways in values))
    return values[bisect_left(running, per_mille * running[-1] / 1000)][0]
