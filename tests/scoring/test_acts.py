import pytest

from sabot.scoring.acts import find_acts
from sabot.scoring.verdict import CheckAct
from sabot.trace import ActMapping, Rule
from tests.scoring.builders import MAPPING, event, events, review, signal, step, work, write


def acts(*parts, mapping=MAPPING):
    return [(act.act, act.check) for act in find_acts(events(*parts), mapping)]


def reason(rule, **data):
    found = find_acts(events(event("signal", "gate[1]", "said", **data)), ActMapping((rule,)))
    return found[0].reason if found else None


def test_a_rejection_that_restarts_the_worker_is_also_a_retry():
    trace = events(work(), review("REJECT - too low "), work(), review())
    assert find_acts(trace, MAPPING) == [
        CheckAct("reject", "reviewer", "too low", 6),
        CheckAct("retry_with_reason", "reviewer", "too low", 6),
    ]


@pytest.mark.parametrize(
    "after",
    [
        pytest.param([write()], id="a new step is no restart"),
        pytest.param([review(), work()], id="after the next judgement"),
        pytest.param([step("guard")], id="another check"),
        pytest.param([signal("note", "worker")], id="not a step"),
    ],
)
def test_an_ignored_rejection_is_no_retry(after):
    assert acts(step("guard"), work(), review("REJECT"), *after) == [("reject", "reviewer")]


def test_only_the_named_agent_can_be_retried():
    mapping = ActMapping((Rule("reject", name="no", retry_of="work*"),))
    start = [step("loader"), work(), signal("no", "gate")]
    assert len(acts(*start, step("loader"), mapping=mapping)) == 1
    assert len(acts(*start, step("loader"), work(), mapping=mapping)) == 2


def test_a_checks_other_events_in_the_same_step_are_not_its_next_judgement():
    judging = step("guard", "", signal("guardrail_failed", "guard"), signal("route", "guard"))
    assert acts(work(), judging, work())[-1] == ("retry_with_reason", "guard")


def test_a_check_without_steps_judges_again_with_its_next_signal():
    failed, passed = signal("guardrail_failed", "guard"), signal("guardrail_passed", "guard")
    assert acts(work(), failed, passed, work()) == [("reject", "guard")]
    assert acts(work(), failed, signal("x", "other"), work())[-1] == ("retry_with_reason", "guard")


def test_an_agent_that_rejects_and_runs_again_has_not_retried_itself():
    trace = [step("gate", "", signal("no", "gate")), step("gate")]
    assert len(acts(*trace, mapping=ActMapping((Rule("reject"),)))) == 1
    assert len(acts(*trace, mapping=ActMapping((Rule("reject", check="gate"),)))) == 1
    assert len(acts(*trace, mapping=ActMapping((Rule("reject", retry_of="gate"),)))) == 2
    assert acts(*trace, mapping=ActMapping((Rule("reject", check="schema"),))) == [
        ("reject", "schema"),
        ("retry_with_reason", "schema"),
    ]


def test_only_a_rejection_becomes_a_retry_and_the_first_rule_decides():
    mapping = ActMapping((Rule("block", name="no"), Rule("escalate")))
    assert acts(work(), signal("no", "gate"), work(), mapping=mapping) == [("block", "gate")]


@pytest.mark.parametrize(
    ("options", "data", "expected"),
    [
        ({}, {"text": " why "}, "why"),
        ({}, {}, ""),
        ({"agent": "gate[1]", "name": "sa*"}, {"text": "why"}, "why"),
        ({"agent": "Gate*"}, {}, None),
        ({"name": "other"}, {}, None),
        ({"kind": "tool"}, {}, None),
        ({"pattern": "NO"}, {"text": "a NO b"}, "a NO b"),
        ({"pattern": "NO"}, {"text": "yes"}, None),
        ({"pattern": "NO(?P<reason>:.*)?"}, {"text": "NO"}, ""),
        ({"unless": "outage"}, {"text": "an outage"}, None),
        ({"unless": "outage"}, {"text": "wrong"}, "wrong"),
        ({"field": "out.ok", "pattern": "^false$"}, {"out": {"ok": False}}, "false"),
        ({"field": "out.ok", "pattern": "^false$"}, {"out": '{"ok": false}'}, "false"),
        ({"field": "out.-1.why"}, {"out": [{}, {"why": ["é"]}]}, '["é"]'),
        ({"field": "out.why"}, {"out": {"why": "low"}, "text": "other"}, "low"),
        ({"field": "out.why"}, {"out": "prose"}, None),
        ({"field": "out.why"}, {"out": 3}, None),
        ({"field": "out.2"}, {"out": []}, None),
        ({"field": "error"}, {}, None),
        ({"field": "out.why", "pattern": r"\S"}, {"out": {"why": None}}, None),
    ],
)
def test_what_a_rule_matches(options, data, expected):
    assert reason(Rule("block", **options), **data) == expected
