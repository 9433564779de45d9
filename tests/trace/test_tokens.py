import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sabot.trace.tokens import quotes, token_pattern


@pytest.mark.parametrize(
    ("text", "token"),
    [
        ("it says 47.1.", "47.1"),
        ("47.10 mm", "47.1"),
        ("47.1 mm", "47.10"),
        ("131 psi", "131.0"),
        ("$4800, not more", "4,800"),
        ("1,234,567.50", "1234567.5"),
        ("4\u202f800 units", "4800"),
        ("**4,800**", "4800"),
        ("_4800_", "4800"),
        ("__Brenneke__", "brenneke"),
        (r"kessler\_freight", "kessler_freight"),
        ("70km", "70 km"),
        ("70 km", "70km"),
        ("4.50kg", "4.5"),
        ("BRENNEKE's", "Brenneke"),
        ("P\u20113117", "P-3117"),
        ("all\n  tests pass", "All tests pass"),
        (r'{"text": "total\n4800"}', "4800"),
        ("\uff14\uff18\uff10\uff10", "4800"),
        ("O\u2019Neil", "O'Neil"),
        ("12, 480", "480"),
        ("due 2029-03-14T10:00", "2029-03-14"),
        ("rev B.10", "B.10"),
    ],
)
def test_a_token_is_quoted_however_it_is_spelt(text, token):
    assert quotes(text, token)


@pytest.mark.parametrize(
    ("text", "token"),
    [
        ("147.1", "47.1"),
        ("47.15", "47.1"),
        ("47.105", "47.1"),
        ("4.800", "800"),
        ("4.800", "4800"),
        ("14,800", "4,800"),
        ("4,800", "800"),
        ("4,800,000", "4,800"),
        ("4800", "480"),
        ("480", "4800"),
        ("4800.5", "4800"),
        ("v1.10", "v1.1"),
        ("1.10.2", "1.1.2"),
        ("Brennekes", "Brenneke"),
        ("freight_cost_total", "freight_cost"),
        ("freight__cost", "freight_cost"),
        ("a4800", "4800"),
        ("id 4800abcdef", "4800"),
        ("anything", ""),
        ("any thing", " "),
    ],
)
def test_part_of_another_token_is_not_a_quote(text, token):
    assert not quotes(text, token)


@given(st.integers(0, 10**9), st.integers(0, 10**9))
def test_a_number_quotes_only_itself(written, wanted):
    assert quotes(f"about {written:,}.00, then", str(written))
    assert quotes(f"about {written:,}.00, then", str(wanted)) == (written == wanted)


@given(st.text("abcXYZ0123456789.,-_$ ", min_size=1, max_size=12))
def test_a_token_between_spaces_is_always_found(token):
    assert quotes(f"see {token} here", token) or not token.strip("_ ")


def test_the_pattern_keeps_spelling_for_those_who_replace():
    assert re.sub(token_pattern("40"), "70", "40km, 140, 40.5, 1,040, 40.") == (
        "70km, 140, 40.5, 1,040, 70."
    )
