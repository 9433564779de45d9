from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sabot.scoring.statistics import (
    Interval,
    SignTest,
    bootstrap,
    cohens_kappa,
    difference,
    sign_test,
    tally,
    wilson,
)


def clusters(*counts):
    return {f"c{index:04}": each for index, each in enumerate(counts)}


def counts(low, high):
    pair = st.integers(1, 9).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
    return st.lists(pair, min_size=low, max_size=high)


def test_a_tally_leaves_out_the_unknown():
    assert tally([("a", True), ("a", -1), ("a", 1), ("b", None), ("c", False)]) == {
        "a": (1, 3),
        "c": (0, 1),
    }


def test_nothing_observed_is_not_a_number():
    assert bootstrap() == bootstrap({}) == bootstrap(clusters((1, 2)), {}) == Interval(None)


def test_too_few_clusters_give_a_point_and_no_interval():
    four = clusters((1, 2), (0, 2), (2, 2), (0, 2))
    assert bootstrap(four) == Interval(37.5, clusters=4)
    five = clusters(*[(1, 1)] * 5)
    assert bootstrap(five, four, combine=difference) == Interval(62.5, clusters=4)


@pytest.mark.parametrize(
    "data", [[(1, 6), (3, 5), (0, 4), (6, 6), (2, 7)], [(0, 1)] * 4 + [(1, 3)]]
)
def test_enumeration_equals_trying_every_draw(data):
    draws = product(data, repeat=5)
    rates = sorted(100.0 * sum(h for h, _ in draw) / sum(n for _, n in draw) for draw in draws)
    found = bootstrap(clusters(*data))
    assert (found.low, found.high, found.support) == (rates[78], rates[3046], len(set(rates)))


def test_seven_clusters_are_enumerated_and_eight_are_sampled():
    data = [(10**power, 10**8) for power in range(8)]
    assert bootstrap(clusters(*data[:7])).support == 1716
    sampled = bootstrap(clusters(*data))
    assert (sampled.support, sampled.clusters) == (1481, 8)
    # Published tables are compared byte for byte, so the sampling may never change.
    assert sampled.to_json() == {"point": 1.3889, "low": 0.0039, "high": 3.8889}


@given(counts(5, 9))
def test_an_interval_lies_within_the_data_and_holds_its_point(data):
    found, rates = bootstrap(clusters(*data)), [100.0 * hits / total for hits, total in data]
    assert min(rates) <= found.low <= found.point <= found.high <= max(rates)
    assert found.jackknife[0] <= found.point <= found.jackknife[1]
    assert found.degenerate == (len(set(rates)) == 1)


@given(counts(5, 6))
def test_order_does_not_matter_and_a_rate_equals_itself(data):
    rate = clusters(*data)
    assert bootstrap(rate) == bootstrap(clusters(*reversed(data)))
    gap = bootstrap(rate, rate, combine=difference)
    assert (gap.point, gap.low, gap.high, gap.sign) == (0, 0, 0, 0)


def test_a_resample_that_empties_one_side_is_left_out():
    always = clusters(*[(1, 1)] * 12)
    gap = bootstrap(always, clusters(*[(1, 4)] * 5), combine=difference)
    assert gap == Interval(75.0, 75.0, 75.0, 12, (75.0, 75.0), 1)


def test_very_many_clusters_give_the_textbook_width():
    draw = Random(1).random
    data = [(int(draw() < 0.3), 1) for _ in range(3001)]
    found, textbook = bootstrap(clusters(*data)), wilson(sum(hits for hits, _ in data), 3001)
    assert (found.point, found.clusters) == (textbook.point, 3001)
    assert (found.low, found.high) == pytest.approx((textbook.low, textbook.high), abs=0.2)
    assert found.to_json() == {"point": 29.7234, "low": 28.02, "high": 31.3973}


@pytest.mark.parametrize(
    ("low", "high", "sign"), [(0.5, 2, 1), (0, 2, 0), (-2, 0, 0), (-2, -0.5, -1), (None, None, 0)]
)
def test_an_interval_has_a_sign_only_if_it_excludes_zero(low, high, sign):
    assert Interval(1.0, low, high).sign == sign


@pytest.mark.parametrize(
    ("effects", "expected"),
    [
        ([1, 2, 3, 4, 0.5], SignTest(5, 5, 0.0625)),
        ([-1] * 8 + [1] * 2, SignTest(2, 10, 0.109375)),
        ([1, -1], SignTest(1, 2, 1.0)),
        ([0] * 9, SignTest(0, 0, 1.0)),
        ([1] * 2000, SignTest(2000, 2000, 0.0)),
    ],
)
def test_sign_test(effects, expected):
    assert sign_test(effects) == expected


def test_the_originals_sign_test_keeps_ties():
    assert sign_test([1, 1, 1, 1, 0], keep_ties=True) == SignTest(4, 5, 0.375)


def test_wilson_matches_published_values():
    # Newcombe (1998), the worked examples.
    for hits, total, low, high in [
        (81, 263, 25.53, 36.62),
        (0, 20, 0, 16.11),
        (1, 29, 0.61, 17.18),
    ]:
        found = wilson(hits, total)
        assert (round(found.low, 2), round(found.high, 2), found.clusters) == (low, high, total)
    assert (wilson(7, 7).high, wilson(0, 0)) == (100, Interval(None))
    for hits in (-1, 3):
        with pytest.raises(ValueError, match="cannot come from 2 trials"):
            wilson(hits, 2)


def test_kappa():
    pairs = [(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15
    assert cohens_kappa(pairs) == pytest.approx(0.4)
    assert cohens_kappa([(True, False), (False, True)]) == -1
    assert cohens_kappa([(True, True)] * 9) is None
    assert cohens_kappa([(True, False)]) is None


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2))
def test_kappa_is_agreement_beyond_chance(pairs):
    a, b = (sum(pair[side] for pair in pairs) / len(pairs) for side in (0, 1))
    agreed, chance = sum(x == y for x, y in pairs) / len(pairs), a * b + (1 - a) * (1 - b)
    expected = None if chance == 1 else pytest.approx((agreed - chance) / (1 - chance))
    assert cohens_kappa(pairs) == expected
