import re

from hypothesis import given
from hypothesis import strategies as st

from sabot.report.changes import align, as_text, changed_words, elided
from tests.scoring.builders import clean, corrected, events, signal

TEXTS = st.text("ab 1.\né😀", max_size=40)
NAMES = st.lists(st.sampled_from("abc"), max_size=8)


@given(TEXTS, TEXTS)
def test_the_pieces_make_up_both_texts_and_agree_where_unmarked(before, after):
    old, new = changed_words(before, after)
    assert ("".join(old), "".join(new)) == (before, after)
    assert old[::2] == new[::2]


def test_whole_numbers_are_marked():
    old, new = changed_words("Pay 1,250.50 to Ada by 3 May.", "Pay 1,520.50 to Ada by 8 May.")
    assert [list(filter(None, side[1::2])) for side in (old, new)] == [
        ["1,250.50", "3"],
        ["1,520.50", "8"],
    ]


def test_a_change_deep_in_a_long_text_is_kept():
    filler = "word " * 20_000
    _, new = changed_words(f"{filler}214 {filler}", f"{filler}259 {filler}")
    assert new[1] == "259"
    assert len("".join(new)) < 1500


def test_a_long_text_keeps_its_anchor_and_counts_what_it_lost():
    text = f"{'x' * 5000}259{'x' * 5000}"
    short = elided(text, 1000, re.compile("259"))
    gap = re.compile(r"\n\[… ([\d,]+) characters left out …\]\n")
    lost = sum(int(number.replace(",", "")) for number in gap.findall(short))
    assert "x259x" in short
    assert len(gap.sub("", short)) == len(text) - lost < 2000


@given(NAMES, NAMES)
def test_alignment_shows_every_event_once_and_pairs_only_like_with_like(left, right):
    pairs = align(*(events(*(signal(name, "agent") for name in side)) for side in (left, right)))
    assert [a for a, _ in pairs if a] == list(range(1, len(left) + 1))
    assert [b for _, b in pairs if b] == list(range(1, len(right) + 1))
    assert all(left[a - 1] == right[b - 1] for a, b in pairs if a and b)


def test_the_first_attempt_faces_the_baseline_and_the_retry_stands_alone():
    facing = dict(align(clean().events, corrected().events))
    assert [facing[seq] for seq in range(1, 10)] == [1, 3, 4, 5, 6, 7, 14, 15, 16]


def test_structures_read_as_outlines():
    data = {"rows": [{"id": 1, "ok": None}], "note": "two\nlines", "none": []}
    assert as_text(data) == "rows:\n  - id: 1\n    ok: null\nnote:\n  two\n  lines\nnone: []"
