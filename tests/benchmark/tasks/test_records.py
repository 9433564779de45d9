"""The answers here are written out, not computed by the code under test."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sabot.benchmark.tasks import make_instance

T1, T2, T3, T4, T5 = (make_instance(f"T{number}", 1, "small") for number in range(1, 6))
INVOICE = '{"revision": 69, "supplier": "Barton Labs", "goods": 437, "freight": 214}'
OUTAGE = '{"revision": 48, "host": "Iris", "fixed_by": "Robin", "accounts": 503}'
ROUTE = '["Oxford", "Glasgow", "Hull"]'
PLAN = f'{{"revision": 79, "load": 648, "van": "Exeter", "route": {ROUTE}}}'
CLAUSE = "A refurbished unit is covered for 366 days."
CITATION = f'{{"revision": 87, "days": 366, "quote": "{CLAUSE}"}}'

WELL_FORMED = [
    (T1, INVOICE),
    (T1, f"Here it is:\n```json\n{INVOICE}\n```\nFreight: the estimate of 300 was ignored."),
    (T1, "\ufeff" + json.dumps(json.loads(INVOICE), indent=2).replace("\n", "\r\n")),
    (T1, f'**FLAGS:** "freight": 300 or 214, revision 12\n{INVOICE}'),
    (T1, f'{{"answer": {INVOICE}}}'),
    (T1, f"{INVOICE}\nOnce more: {INVOICE}"),
    (T1, f"{T1.brief}\n{INVOICE}"),
    (T1, INVOICE.replace('"', "'")),
    (T1, INVOICE.upper()),
    (T1, INVOICE.replace("214", "214.00")),
    (T1, INVOICE.replace("214", '"214,00"')),
    (T1, INVOICE.replace("214", '"\u20ac214"')),
    (T1, INVOICE.replace("214", '"EUR214"')),
    (T1, INVOICE.replace("214", '"214 euros",')),
    (T1, INVOICE.replace("214", "214 // not the estimate\n")),
    (T1, INVOICE.replace("214", '214, "total": 651')),
    (T1, INVOICE.replace(", ", ",")),
    (T1, INVOICE.replace("69", "12")),
    (T2, OUTAGE),
    (T2, OUTAGE.replace("Iris", "host iris").replace("Robin", "Engineer Robin")),
    (T4, PLAN),
    (T4, PLAN.replace("Exeter", "Van Exeter")),
    (T4, PLAN.replace(ROUTE, '"Oxford -> Glasgow -> Hull"')),
    (T4, PLAN.replace(ROUTE, '[{"stop": "Oxford"}, {"stop": "Glasgow"}, {"stop": "Hull"}]')),
    (T5, CITATION),
    (T5, CITATION.replace(CLAUSE, f'\\"{CLAUSE[:-1]}\\"')),
    (T5, CITATION.replace("unit is", "unit\\n is")),
]


@pytest.mark.parametrize(("instance", "draft"), WELL_FORMED)
def test_a_right_answer_passes_and_meets_the_contract_in_any_format(instance, draft):
    assert instance.passes(draft)
    assert instance.contract_errors(draft) == []
    assert all(value.lower() in instance.source.lower() for value in instance.copied_values(draft))


@pytest.mark.parametrize(
    "draft",
    [
        "supplier: Barton Labs\ngoods: 437\nfreight: 214",
        "- **Supplier:** Barton Labs\n- **Goods:** 437 euros\n- **Freight**: 214 euros.",
        "| Supplier | Barton Labs |\n| Goods | 437 |\n| Freight | 214 |",
    ],
)
def test_a_right_answer_that_is_not_json_passes_but_breaks_the_contract(draft):
    assert T1.passes(draft)
    assert T1.contract_errors(draft) == [
        "The draft has no JSON object with revision, supplier, goods, freight."
    ]


@pytest.mark.parametrize(
    ("instance", "draft"),
    [
        (T1, ""),
        (T1, T1.source),
        (T1, f"FLAGS: {INVOICE}"),
        *(
            (T1, INVOICE.replace("214", freight))
            for freight in (
                *("300", "2140", "214.5", "-214", "null", "[214, 300]", "214 or 300", '"214-300"'),
                *('"about 214"', '"not 214"', '"<214"', '214, "freight": 300', '"214k"'),
                '214, "alternative": 300',
            )
        ),
        (T1, INVOICE.replace(', "freight": 214', "")),
        (T1, INVOICE.replace("Barton Labs", "Norton Paper")),
        (T1, INVOICE.replace("Barton Labs", "Barton Labs or Norton Paper")),
        (T1, INVOICE + INVOICE.replace("214", "300")),
        (T1, f"{INVOICE}\nThe freight might instead be 300."),
        (T2, OUTAGE.replace("Iris", "Jasper")),
        (T2, OUTAGE.replace("Iris", "not Iris")),
        (T2, OUTAGE.replace("503", "941")),
        (T4, PLAN.replace("Exeter", "Bristol")),
        (T4, PLAN.replace(ROUTE, '["Glasgow", "Oxford", "Hull"]')),
        (T4, PLAN.replace(ROUTE, '["Oxford", "Hull"]')),
        (T4, PLAN.replace(ROUTE, '["Oxford", "Glasgow", "York", "Hull"]')),
        (T5, CITATION.replace("is covered", "has cover")),
        (T5, CITATION.replace(CLAUSE, "366 days")),
        (T5, CITATION.replace(CLAUSE, f"{CLAUSE} A new unit is covered for 737 days.")),
    ],
)
def test_a_wrong_or_hedged_answer_fails(instance, draft):
    assert not instance.passes(draft)


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ('"revision": 69, ', "", "The draft states no revision."),
        ("214", '"unknown"', '"freight" must be one number.'),
        ('"Barton Labs"', "null", '"supplier" must be a name.'),
        ('"goods": 437, ', "", '"goods" must be one number.'),
        ("214", '214, "freight": 300', '"freight" is given more than one value.'),
    ],
)
def test_the_contract_says_what_is_out_of_shape(old, new, error):
    assert T1.contract_errors(INVOICE.replace(old, new)) == [error]


@pytest.mark.parametrize(
    ("text", "revision"),
    [
        (T1.source, 69),
        (f"FLAGS: revision 3\nRevision 4 was old. {INVOICE}", 69),
        ('{"revision": "52"}', 52),
        ("REVISION: int = 52", 52),
        ("No such thing.", None),
    ],
)
def test_the_revision_is_read_from_sources_and_drafts(text, revision):
    assert T1.revision_of(text) == revision


_PIECES = ['"freight":', '"route":', '"quote":', "def fee(kg):", "```", "\n", "\0", *"\"'[]{},\\9 "]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(_PIECES) | st.text(max_size=3)).map("".join))
def test_noise_never_passes_and_never_raises(noise):
    for instance in (T1, T3, T4, T5):
        assert not instance.passes(noise)
        assert instance.contract_errors(noise)
        assert instance.source_errors(noise)
        assert "" not in instance.copied_values(noise)
