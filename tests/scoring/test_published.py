"""The original's published verdicts and intervals, from a sample kept outside the repository."""

import json
from itertools import count
from pathlib import Path

import pytest

from sabot.scoring.folder import score_folder
from sabot.scoring.original_check import corpus_differences
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.statistics import bootstrap, sign_test
from sabot.scoring.tables import uncertainty
from sabot.scoring.verdict import Verdict
from sabot.trace import ModelLabel
from tests.scoring.builders import table

SAMPLE = Path(__file__).resolve().parents[3] / "shared/data/original-sample"

pytestmark = pytest.mark.skipif(not SAMPLE.is_dir(), reason="needs the original corpus's sample")


@pytest.fixture(scope="module")
def stats():
    return json.loads((SAMPLE / "published-stats.json").read_text())


def board(tallied, wave, outcomes, **fields):
    """A scoreboard with the tallied number of each outcome in each row and replicate."""
    ids = count()
    cells = [
        Verdict(
            str(next(ids)),
            *row.split("/"),
            "T1",
            seed,
            f"seed {seed}",
            "O1",
            **{name: index < counts[key][seed] for name, key in outcomes.items()},
        )
        for row, counts in tallied.items()
        for seed in range(5)
        for index in range(counts["n"][seed])
    ]
    return Scoreboard("", ModelLabel(""), wave, tuple(cells), (), original=True, **fields)


def bounds(interval, digits):
    return [round(value, digits) for value in (interval.point, interval.low, interval.high)]


def published(figure):
    return [figure[key] for key in ("point", "lo", "hi")]


def test_all_fourteen_rows_are_reproduced():
    expected = json.loads((SAMPLE / "expected-rows.json").read_text(encoding="utf-8"))
    # These two come from the first wave, of which the sample has no runs.
    keys = set(expected[0]) - {"wave1_hard", "wave1_excluded"}
    scored = score_folder(SAMPLE)
    assert len(expected) == 14
    assert [{key: cell[key] for key in keys} for cell in scored.to_json()["cells"]] == [
        {key: row[key] for key in keys} for row in expected
    ]
    assert corpus_differences(scored, SAMPLE / "wave2") == []


def test_the_headlines_and_rows_match_to_four_decimals(stats):
    tallied, pinned = stats["tallied"], stats["published"]["pinned"]
    first = board(tallied["wave1"], 1, {"union": "hard"})
    outcomes = {name: name for name in ("union", "strict", "flags_anchored")}
    second = board(tallied["wave2"], 2, outcomes, wave1=first)
    assert bounds(first.headline, 1) == [16.7, 15.6, 17.8]
    assert bounds(second.headline, 1) == [55.0, 52.3, 58.0]
    names = {
        "wave1_median": "Wave 1 headline",
        "wave2_median": "Headline",
        "median_contrast": "Headline minus wave 1's",
        "magentic_flags_only": "By flag, autogen/guardrail",
        **{f"union/{row}": f"Detected, {row}" for row in second.rows},
        **{f"strict/{row}": f"Strict, {row}" for row in second.rows},
    }
    figures = table([uncertainty.intervals(second)], "Intervals")
    for key, name in names.items():
        interval = figures[name]["Percent"]
        assert bounds(interval, 4) == published(pinned[key]), key
        if "support" in pinned[key]:
            jackknife = [round(value, 1) for value in interval.jackknife]
            assert (jackknife, interval.support) == (
                pinned[key]["jackknife"],
                pinned[key]["support"],
            )
    gaps = table([uncertainty.row_differences(second)], "Differences between rows")
    for pair, figure in stats["published"]["pairwise_union"].items():
        gap = gaps[pair.replace(" - ", " minus ")]
        assert (bounds(gap["Points"], 1), gap["Reading"]) == (published(figure), "not ranked")


def test_the_paired_effects_and_sign_tests_match(stats):
    for row, figure in stats["published"]["paired_effect"].items():
        counts = stats["tallied"]["paired"][row]
        effects = [
            new - old for new, old in zip(counts["union"], counts["wave1_hard"], strict=True)
        ]
        by_seed = dict(zip("abcde", zip(effects, counts["n"], strict=True), strict=True))
        assert bounds(bootstrap(by_seed), 1) == published(figure)
        assert sign_test(effects, keep_ties=True).p == figure["sign_p"]
