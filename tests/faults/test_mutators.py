import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from sabot.faults.actions import changed
from sabot.faults.edits import emptied, truncated
from sabot.faults.mutators import mutations
from sabot.runtime.live import LiveRun
from sabot.trace import Fault, Site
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
    fault = Fault("O1", Site("tool", "a", "t"), "alter", {**mutation.values, "derived": True})
    return changed(LiveRun(fault), fault, value)


@pytest.mark.parametrize(
    ("text", "kind", "true"),
    [
        ("costs $1,284.50.", "number", "1,284.50"),
        ("about 40km", "number", "40"),
        ("due 2027-03-18", "date", "2027-03-18"),
        ("due March 8, 2027", "date", "March 8, 2027"),
        ("at 2027-03-18T10:30:00Z", "date", "2027-03-18T10:30:00Z"),
        ("order A-1042", "id", "A-1042"),
        ("version 4.12.0", "id", "4.12.0"),
        ("mail ada@example.org", "id", "ada@example.org"),
        ("for Jansen", "name", "Jansen"),
        ("weighs 5 kg", "unit", "kg"),
    ],
)
def test_each_kind_of_value_in_text(text, kind, true):
    (mutation,) = (found for found in mutations(text) if found.kind == kind)
    assert mutation.anchor.displaced == true
    assert applied(mutation, text) == text.replace(true, mutation.anchor.planted) != text


@pytest.mark.parametrize("form", [lambda v: v, lambda v: json.dumps(to_plain(v))])
def test_types_and_schemas_survive(form):
    value = form(INVOICE)
    found = mutations(to_plain(value))
    assert [mutation.label for mutation in found] == ["amount", "due", "number", "paid", "lines"]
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
    assert applied(mutations(to_plain(rating))[0], rating) is rating


def test_values_that_reach_the_result_come_first_and_taken_ones_are_avoided():
    value = {"page": 12, "account": "AC-209"}
    first = mutations(value, result="paid into AC-209", taken="AC-029")[0]
    assert (first.label, first.anchor.planted) == ("account", "AC-290")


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
    for mutation in mutations(value):
        wrong = applied(mutation, value)
        assert type(wrong) is type(value)
        assert wrong != value
