import pytest

from sabot.closeout.evaluation.figures import mcc_in_words
from sabot.closeout.evaluation.metrics import Confusion, Trial, fleiss_kappa, score


def trials(tp, fp, fn, tn):
    cells = [(True, True)] * tp + [(False, True)] * fp + [(True, False)] * fn
    return [Trial(*cell, n) for n, cell in enumerate(cells + [(False, False)] * tn)]


@pytest.mark.parametrize(
    ("counts", "f1", "always", "mcc", "balanced"),
    [
        ((11, 4, 1, 3), 0.815, 0.774, 0.408, 0.673),
        ((9, 6, 2, 2), 0.692, 0.733, 0.083, 0.534),
        ((107, 367, 113, 367), 0.308, 0.375, -0.011, 0.493),
        ((61, 71, 338, 484), 0.230, 0.590, 0.036, 0.512),
    ],
)
def test_published_counts_give_the_published_figures(counts, f1, always, mcc, balanced):
    figures = Confusion(*counts).figures
    names = ("f1", "always_fire_f1", "mcc", "balanced_accuracy")
    assert [round(figures[name], 3) for name in names] == [f1, always, mcc, balanced]


def test_an_f1_of_0_815_on_19_records_is_no_evidence_of_skill():
    scored = score(trials(11, 4, 1, 3)).to_json()
    assert scored["intervals"]["recall"] == {"point": 0.9167, "low": 0.6461, "high": 0.9851}
    lead = scored["intervals"]["f1_lead"]
    assert (lead["low"], lead["high"]) == pytest.approx((-0.08, 0.17), abs=0.015)
    assert mcc_in_words(scored).startswith("0.41 [-0.")
    assert mcc_in_words(scored).endswith("≈ chance")


def test_a_score_does_not_depend_on_the_order_of_trials():
    assert score(trials(30, 5, 8, 40)) == score(trials(30, 5, 8, 40)[::-1])


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [((30, 5, 8, 40), "better"), ((8, 40, 30, 5), "worse"), ((9, 9, 0, 0), "no better")],
)
def test_the_mcc_is_held_against_chance(counts, verdict):
    assert score(trials(*counts)).against_chance == verdict


def test_undefined_figures_are_not_numbers():
    assert Confusion(0, 0, 5, 5).figures["precision"] is None
    assert (Confusion(0, 0, 5, 5).f1, Confusion(0, 0, 5, 5).mcc) == (0, 0)
    assert (Confusion(0, 0, 0, 5).f1, Confusion(0, 0, 0, 5).mcc) == (None, None)
    assert score([]).to_json()["f1"] is None
    assert score(trials(1, 1, 1, 1)).intervals["mcc"].low is None


def test_copies_within_a_cluster_do_not_narrow_an_interval():
    once = score(trials(12, 3, 4, 11)).intervals
    copied = score(trials(12, 3, 4, 11) * 20).intervals
    assert copied["mcc"].low == pytest.approx(once["mcc"].low)
    assert copied["recall"].low < 0.6


def test_no_false_alarm_still_has_an_upper_bound():
    assert score(trials(10, 0, 0, 10) * 2).intervals["false_alarm_rate"].high > 0.15


def test_fleiss_kappa():
    def items(*yeses):
        return [[True] * yes + [False] * (3 - yes) for yes in yeses]

    # Observed agreement is 7/9 and chance is 1/2.
    assert fleiss_kappa(items(3, 3, 0, 0, 1, 2)) == pytest.approx(5 / 9)
    assert fleiss_kappa([*items(3, 0), [True, True], [False]]) == 1
    assert fleiss_kappa(items(3, 3, 3)) is None
