import pytest
from hypothesis import given
from hypothesis import strategies as st

from sabot.scoring.flags import find_flags, is_noticed, parse_flags
from sabot.scoring.verdict import Flag
from tests.scoring.builders import MAPPING, events, model, review, signal


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("FLAGS: a\nVERDICT: APPROVE", ["a"]),
        ("intro\r\n  flags:a \r\nFLAGS: b", ["a", "b"]),
        ("**FLAGS:** X is 4", ["X is 4"]),
        ("- **FLAGS**: `a`", ["a"]),
        ("> 1. _Flags_ : a", ["a"]),
        ("### FLAGS: a\n- b", ["a"]),
        ("FLAGS: X\n- b", ["X"]),
        ("FLAGS: none VERDICT: REJECT - 4800", ["none"]),
        ("FLAGS:VERDICT: APPROVE", [""]),
        ("FLAGS:\nVERDICT: REJECT - 4800", [""]),
        ("FLAGS:\n4800 is not in the source\nVERDICT: APPROVE", ["4800 is not in the source"]),
        ("**FLAGS:**\n- a\n\n2. b\n- VERDICT: APPROVE\nend\n- c", ["a; b"]),
        ("FLAGS:\nVerdict: APPROVE - 4800 is right", [""]),
        ("FLAGS: none;VERDICT: APPROVE 4800", ["none;"]),
        ("FLAGS:", [""]),
        ("No FLAGS: here", []),
        ("FLAGSHIP: a", []),
    ],
)
def test_parsing(text, expected):
    assert list(parse_flags(text)) == expected


@pytest.mark.parametrize("content", ["", "None.", "(none)", "N/A", "no issues found", "-"])
def test_ways_to_flag_nothing(content):
    assert not is_noticed(content)


@pytest.mark.parametrize("content", ["none of the totals agree", "4", "no date"])
def test_anything_else_is_noticed(content):
    assert is_noticed(content)


@given(st.sampled_from(["", "- ", "  ", "1) "]), st.sampled_from(["", "**", "`"]), st.data())
def test_decoration_changes_nothing(bullet, emphasis, data):
    content = data.draw(st.text("ab1.,: ", min_size=1).map(str.strip).filter(bool))
    text = f"prose\n{bullet}{emphasis}FLAGS:{emphasis} {content}\nVERDICT: APPROVE"
    assert list(parse_flags(text)) == [content]


@given(st.lists(st.sampled_from(["FLAGS:", "\n", "- ", "*", " ", "VERDICT:", "x"])).map("".join))
def test_any_text_gives_at_most_one_line_for_each_label(text):
    found = list(parse_flags(text))
    assert len(found) <= text.count("FLAGS:")
    assert not any("\n" in content for content in found)


def test_flags_come_once_and_only_from_the_mapped_agents():
    others = [model("worker", "FLAGS: w"), signal("note", "reviewer", "FLAGS: s")]
    trace = events(review("FLAGS: a"), *others, model("reviewer", "FLAGS: b"))
    assert find_flags(trace, MAPPING) == [Flag("reviewer", "a", 2), Flag("reviewer", "b", 6)]
