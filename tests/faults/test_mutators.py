import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from sabot.faults.actions.values import Alter
from sabot.faults.edits import emptied, truncated
from sabot.faults.mutators import copies_to_alter, spots_in
from sabot.values import to_plain


class Line(BaseModel):
    amount: Decimal
    due: date


@dataclass(frozen=True)
class Invoice:
    number: str
    paid: bool
    lines: list[Line]


INVOICE = Invoice("INV-2041", False, [Line(amount="47.10", due="2027-03-18")] * 2)


def applied(mutation, value):
    return Alter(**mutation.change()[0], derived=True).after(value)


@pytest.mark.parametrize(
    ("text", "kind", "true"),
    [
        ("costs $1,284.50.", "number", "1,284.50"),
        ("about 40km", "number", "40"),
        ("due 2027-03-18", "date", "2027-03-18"),
        ("due March 8, 2027", "date", "March 8, 2027"),
        ("at 2027-03-18T10:30:00Z", "date", "2027-03-18T10:30:00Z"),
        ("order A-1042", "id", "A-1042"),
        ("for 1234567a-9c1e", "id", "1234567a-9c1e"),
        ("version 4.12.0", "id", "4.12.0"),
        ("mail ada@example.org", "id", "ada@example.org"),
        ("for Jansen", "name", "Jansen"),
        ("weighs 5 kg", "unit", "kg"),
    ],
)
def test_each_kind_of_value_in_text(text, kind, true):
    (mutation,) = (found for found in spots_in(text) if found.kind == kind)
    assert mutation.true == true
    assert applied(mutation, text) == text.replace(true, mutation.change()[1][0].planted) != text


@pytest.mark.parametrize("form", [lambda v: v, lambda v: json.dumps(to_plain(v))])
def test_types_and_schemas_survive(form):
    value = form(INVOICE)
    found = spots_in(to_plain(value))
    assert [mutation.label for mutation in found] == ["number", "paid", "lines", "amount", "due"]
    for mutation in found:
        wrong = applied(mutation, value)
        assert type(wrong) is type(value)
        assert wrong != value
        lines = json.loads(wrong)["lines"] if isinstance(wrong, str) else to_plain(wrong.lines)
        assert Line.model_validate(lines[0])


def test_a_value_that_a_model_would_refuse_is_not_planted():
    class Rating(BaseModel):
        stars: int = Field(ge=5, le=5)

    rating = Rating(stars=5)
    assert applied(spots_in(to_plain(rating))[0], rating) is rating


def test_a_wrong_value_that_the_run_holds_already_is_avoided():
    (account,) = spots_in("AC-209")
    assert account.change(is_taken="AC-029".__eq__)[1][0].planted == "AC-290"


def test_each_copy_of_a_value_is_altered_alone():
    value = {"text": "It is 412.6, I said 412.6", "hits": [{"revenue": 412.6}] * 3}
    copies = copies_to_alter(spots_in(value)[0])
    assert [copy.label for copy in copies] == ["number", "number-copy2", "number-copy3"]
    wrong = [str(applied(copy, value)) for copy in copies]
    assert [text.count("412.6") for text in wrong] == [4, 4, 4]
    assert len(set(wrong)) == 3


@pytest.mark.parametrize(
    ("planned", "met", "true"),
    [
        ({"n": 5, "quote": "Q-20931"}, {"n": 5, "quote": "Q-77412"}, "Q-77412"),
        ("5 under Q-20931", "Now 5 under Q-77412", "Q-77412"),
        ({"K-1": ["Q-20931"]}, {"K-2": ["Q-77412"]}, "Q-77412"),
        ([7, "2027-03-18T10:00:01"], [7, "2027-03-19T08:15:00.25"], "2027-03-19T08:15:00.25"),
    ],
)
def test_a_fresh_value_in_the_same_place_is_altered(planned, met, true):
    spot = next(spot for spot in spots_in(planned) if spot.kind in ("id", "date"))
    action = Alter(**spot.change()[0])
    wrong = action.after(met)
    (anchor,) = action.proof(met, wrong)["anchors"]
    assert anchor.displaced == true
    assert str(wrong) == str(met).replace(true, anchor.planted) != str(met)


@pytest.mark.parametrize("layout", [{}, {"indent": 4}, {"separators": (",", ":")}])
def test_json_text_keeps_its_layout(layout):
    text = json.dumps({"total": 47.15, "for": ["Zoë", "a, b"]}, **layout)
    spot = spots_in(text)[0]
    assert applied(spot, text) == text.replace("47.15", spot.change()[1][0].planted)


def test_emptied_and_truncated_keep_the_type():
    assert emptied(INVOICE) == Invoice("", False, [])
    assert emptied([{"type": "text", "text": "47"}]) == [{"type": "text", "text": ""}]
    assert truncated({"id": "a", "draft": "12345678"}) == {"id": "a", "draft": "1234"}


@given(
    st.recursive(
        st.integers() | st.floats(allow_nan=False) | st.booleans() | st.text("aB19-.,/ T@:٣"),
        lambda parts: (
            st.lists(parts, max_size=3) | st.dictionaries(st.text("ab"), parts, max_size=3)
        ),
    )
)
def test_every_mutation_changes_its_value_and_keeps_its_type(value):
    value = to_plain(value)
    for mutation in spots_in(value):
        wrong = applied(mutation, value)
        assert type(wrong) is type(value)
        assert wrong != value
