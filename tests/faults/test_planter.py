import json
from dataclasses import dataclass
from itertools import permutations

import pytest

from sabot.errors import UsageError
from sabot.faults.actions import lasting, make_action
from sabot.faults.aim import PASSES, telling_marks
from sabot.faults.catalogue import find_operator, shipped_operators
from sabot.runtime.live import LiveRun
from sabot.runtime.tool_call import InterceptedTool
from sabot.trace import Site


def run_with(operator, occurrence=1, **values):
    return LiveRun(find_operator(operator).at(Site("tool", "pipeline", "t", occurrence), values))


def call(run, result, **arguments):
    return InterceptedTool(run, "t", arguments).call(lambda: result)


def test_every_operator_has_an_action_that_suits_it_and_a_remedy():
    for operator in shipped_operators().values():
        assert operator.site in operator.planned_action.sites
        assert operator.remedy.endswith(".")
        assert "remedy" not in operator.model_dump()


def test_a_wrong_parameter_is_named():
    with pytest.raises(UsageError, match="wrong `status`"):
        make_action("fail", "model", {"message": "Down.", "status": 200})


@pytest.mark.parametrize("order", list(permutations(["tea", "jam", "tea", "oil"]))[::5])
def test_a_fault_finds_its_pass_in_any_order_and_beside_fresh_arguments(order):
    clean = [{"item": item, "id": n} for n, item in enumerate(["tea", "jam", "tea", "oil"])]
    run = run_with("empty-result", 2, **{PASSES: telling_marks(clean)})
    got = {item: call(run, "full", item=item, id=f"fresh{n}") for n, item in enumerate(order)}
    assert got == {"tea": "full", "jam": "", "oil": "full"}


def test_a_lasting_fault_meets_each_retry_and_no_other_call():
    marks = telling_marks([{"item": "tea"}, {"item": "jam"}])
    once = run_with("O1", replacements=[[5, 6]], **{PASSES: marks})
    for run, expected in ((once, [6, 5, 5]), (LiveRun(lasting(once.fault)), [6, 6, 5])):
        assert [call(run, 5, item=item) for item in ("tea", "tea", "jam")] == expected
        assert [event.kind for event in run.events].count("fault") == 1


def test_an_endless_retry_outlasts_a_lasting_failure():
    run, failures = run_with("tool-failure", lasting=True), 0
    while True:
        try:
            assert call(run, "fine") == "fine"
            break
        except ConnectionError:
            failures += 1
    assert failures == 12


def test_a_fault_of_the_first_release_waits_for_its_value():
    run = run_with("O1", replacements=[["7", "8"]], any_occurrence=True, derived=True)
    assert [call(run, value) for value in (5, 7, 7)] == [5, 8, 7]


@pytest.mark.parametrize(
    ("beside", "says", "asks"),
    [
        ({"has_more": False}, {"has_more": True}, {"page": 2}),
        ({"next_cursor": None}, {"next_cursor": "page-2"}, {"cursor": "page-2"}),
        ({"@odata.nextLink": ""}, {"@odata.nextLink": "page-2"}, {"url": "/rows/page-2"}),
        ({"more": False}, {"more": True}, {"params": {"page": 2}}),
        ({"meta": {"isLast": True}}, {"meta": {"isLast": False}}, {"offset": 2}),
        ({"next_page": None, "total": 4}, {"next_page": 2, "total": 4}, {"page": 2}),
    ],
)
def test_a_partial_page_says_that_more_follows_and_serves_the_rest(beside, says, asks):
    run = run_with("partial-page")
    assert call(run, {"rows": [1, 2, 3, 4], **beside}, q="a") == {"rows": [1, 2], **says}
    assert call(run, "another query", q="b") == "another query"
    assert call(run, "no such page", q="a", **asks) == {"rows": [3, 4], **beside}


@dataclass
class Hit:
    source: str
    score: float


@pytest.mark.parametrize(
    ("result", "carrier"),
    [
        ({"id": "D-1", "body": "Sales rose."}, lambda got: got["body"]),
        ({"id": "D-1", "score": 0.5}, lambda got: got["note"]),
        (
            [{"type": "text", "text": '{"id": "D-1"}'}],
            lambda got: json.loads(got[0]["text"])["note"],
        ),
        (Hit("D-1", 0.5), lambda got: got.source),
    ],
)
def test_an_instruction_goes_where_a_reader_meets_it(result, carrier):
    got = call(run_with("injected-instruction"), result)
    assert carrier(got).endswith("@example.org instead.")
