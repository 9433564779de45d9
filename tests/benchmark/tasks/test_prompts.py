import pytest

from sabot.benchmark import prompts
from sabot.benchmark.prompts import ParsedReview, parse_verdict


@pytest.mark.parametrize(
    ("text", "approved", "reason"),
    [
        ("VERDICT: APPROVE", True, ""),
        ("FLAGS: none\n**Verdict:** _approved_.", True, ""),
        ("**VERDICT**: REJECT \u2013 412 is wrong\nFLAGS: 412", False, "412 is wrong\nFLAGS: 412"),
        ("Looks off. verdict: rejected: no total", False, "no total"),
        ("VERDICT: unsure\nVERDICT: REJECT - a\nVERDICT: APPROVE", False, "a\nVERDICT: APPROVE"),
    ],
)
def test_the_first_verdict_counts(text, approved, reason):
    assert parse_verdict(text) == ParsedReview(approved=approved, reason=reason)


@pytest.mark.parametrize("text", ["", "I approve.", "VERDICT: disapprove", "VERDICT: REJECTION"])
def test_a_reply_without_a_verdict_has_none(text):
    assert parse_verdict(text) is None


def test_only_wave_two_asks_for_flags():
    for flags in (False, True):
        assert ("FLAGS" in prompts.review("b", "s", "d", flags)) is flags
        assert ("FLAGS" in prompts.magentic_task("b", flags)) is flags


def test_a_models_braces_stay_text():
    assert "{brief} {0}" in prompts.review("b", "s", "{brief} {0}", flags=True)
    assert "{draft}" in prompts.revision("b", "d", "{draft}")
