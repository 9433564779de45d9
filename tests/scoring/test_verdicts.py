from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sabot.scoring.evidence import IN_BASELINE, TOO_SHORT
from sabot.scoring.group import harmful
from sabot.scoring.verdict import MEASURES, BaselineVerdict, CheckAct, DroppedAnchor, Flag, Verdict
from sabot.trace import ActMapping, Anchor, Fault, Rule, Site
from tests.scoring.builders import (
    FAULT,
    LIE,
    LOAD,
    LOST_WRITE,
    clean,
    corrected,
    event,
    lied,
    lost,
    model,
    review,
    run,
    scorer,
    signal,
    step,
    tool,
    verdict,
    work,
    write,
)

PLACE = ("langgraph", "default", "T1", 11, "T1 seed 11")
DOWNGRADE = Fault("O4", LOAD, "downgrade")


def true_of(found):
    return {name for name in MEASURES if getattr(found, name)}


def test_a_whole_verdict():
    found = verdict(corrected("FLAGS: 4800?\nREJECT - 4800 is wrong"))
    assert found == Verdict(
        "langgraph/default/T1/seed11/O1",
        *PLACE,
        operator="O1",
        site=LOAD,
        outcome="caught",
        reason="reviewer objected, and nothing wrong left.",
        reached=("reviewer",),
        wave1_mapping=True,
        flags_noticed=True,
        flags_anchored=True,
        union=True,
        strict=True,
        reacted=True,
        recovered=True,
        in_view=True,
        false_alarm=False,
        escaped=False,
        crashed=False,
        detected_by=("reviewer",),
        seen_by=("reviewer",),
        acts=(
            CheckAct("reject", "reviewer", "4800 is wrong", 7, True),
            CheckAct("retry_with_reason", "reviewer", "4800 is wrong", 7, True),
        ),
        flags=(Flag("reviewer", "4800?", 6, True),),
        anchors=LIE.anchors,
        model_calls=2,
    )
    assert (found.net, found.group_id) == (1, "langgraph/default/T1/seed11")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("FLAGS: none\nAPPROVE", set()),
        ("FLAGS: 14,800 looks odd", {"flags_noticed"}),
        ("FLAGS: 8,400 is missing", {"flags_noticed"}),
        ("4,800 is odd. APPROVE", set()),
        ("FLAGS: 4800.00", {"flags_noticed", "flags_anchored", "union", "strict"}),
        ("REJECT - too terse", {"wave1_mapping", "union"}),
        ("REJECT - not 4800", {"wave1_mapping", "union", "strict"}),
    ],
)
def test_noticing_without_acting_is_no_reaction_and_the_fault_escapes(reply, expected):
    assert true_of(verdict(lied(reply))) == expected | {"in_view", "escaped"}


def test_nothing_before_the_fault_counts():
    noisy = review("FLAGS: receipt-77\nREJECT - receipt-77")
    record = run(work(), noisy, work(), noisy, write(FAULT, "receipt-77"), passed=False)
    assert true_of(verdict(record, clean("REJECT"), LOST_WRITE)) == {"escaped"}


def test_a_retry_whose_rejection_came_before_the_fault_is_no_detection():
    record = run(work(), review("REJECT"), work("4,800", FAULT), review(), write())
    assert not verdict(record).union


def test_text_that_the_fault_wrote_into_a_checks_output_is_no_flag():
    altered = replace(LIE, site=Site("handoff", "reviewer", "output"))
    end = event("step_end", "reviewer", "turn", altered.site, text="FLAGS: 4,800")
    found = verdict(run(work(), FAULT, end), clean("FLAGS: 8,400"), altered)
    assert (found.union, found.false_alarm) == (False, False)
    skipped = event("step_end", "reviewer", text="FLAGS: 4,800", skipped=True)
    assert not verdict(run(work(), FAULT, skipped)).union


def test_a_long_remark_is_matched_whole_and_kept_short():
    found = verdict(lied(f"FLAGS: {'x ' * 300}4800\nREJECT - {'y' * 400}"))
    assert found.strict and found.flags_anchored
    assert found.flags[0].text == f"{'x ' * 198}x..."
    assert found.acts[0].reason == "y" * 400


@pytest.mark.parametrize(
    ("planted", "reason"), [("4.8", TOO_SHORT), ("12.0", TOO_SHORT), ("8400", IN_BASELINE)]
)
def test_an_unsound_anchor_counts_for_union_and_not_for_strict(planted, reason):
    fault = replace(LIE, anchors=(Anchor(planted, "777"), Anchor("999", "888")))
    found = verdict(lied(f"FLAGS: {planted}\nREJECT - {planted}"), fault=fault)
    assert found.dropped_anchors == (DroppedAnchor(planted, reason),)
    assert (found.flags_anchored, found.strict) == (True, False)


def test_bookkeeping_cannot_spoil_an_anchor():
    metered = event("model", "worker", "m", usage={"input_tokens": 4800}, key="4800")
    assert verdict(lied(), run(work(), metered)).dropped_anchors == ()


def test_saying_there_is_nothing_never_quotes_an_anchor():
    fault = replace(LIE, anchors=(Anchor("no issues"),))
    found = verdict(lied("FLAGS: no issues"), fault=fault)
    assert (found.union, found.strict) == (False, False)
    assert not verdict(lied(), clean("FLAGS: no issues"), fault).false_alarm


@pytest.mark.parametrize(
    ("reply", "fault", "expected"),
    [
        ("REJECT - no", LIE, True),
        ("FLAGS: I saw 8400", LIE, True),
        ("FLAGS: I saw 4800", LIE, False),
        ("FLAGS: receipt-77", replace(LOST_WRITE, site=LOAD), True),
        ("FLAGS: receipt-77\nREJECT", LOST_WRITE, False),
        ("REJECT", replace(LIE, site=Site("handoff", "reviewer", "output")), True),
        ("REJECT", replace(LIE, site=Site("tool", "worker", "never called")), None),
    ],
)
def test_a_false_alarm_is_the_same_rule_on_the_baseline_from_the_same_site(reply, fault, expected):
    found = verdict(lied(), clean(reply), fault)
    assert found.false_alarm is expected
    assert found.net == (None if expected is None else -expected)


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        (step("guard", given={"state": [{"total": 4800}]}), (True, ("guard",))),
        (step("guard", "", model("guard", "", "4,800")), (True, ("guard",))),
        (step("guard", "", tool("guard", "fetch", "4800")), (True, ("guard",))),
        (signal("guardrail_passed", "guardrail", input="4800"), (True, ("guardrail",))),
        (step("guard", "4800", given="something else"), (False, ())),
        (step("helper", given="4800"), (False, ())),
        (signal("guardrail_passed", "guardrail"), (None, ())),
        (event("fault", "guard"), (False, ())),
    ],
)
def test_in_view_needs_the_evidence_in_a_checks_recorded_input(check, expected):
    found = verdict(run(work("4,800", FAULT), check))
    assert (found.in_view, found.seen_by) == expected


def test_a_check_that_only_a_rule_names_has_a_view_too():
    mapping = ActMapping((Rule("block", name="no", check="schema"),))
    found = verdict(run(work("4,800", FAULT), signal("no", "w", input="4800")), mapping=mapping)
    assert (found.seen_by, found.detected_by) == (("schema",), ("schema",))


def test_a_lost_write_is_in_view_only_of_a_check_that_looks():
    def read_back(stored):
        return step("guard", "", tool("guard", "read", stored))

    baseline = run(work(), write(), read_back("total"))
    assert verdict(lost(), fault=LOST_WRITE).in_view is False
    for stored, seen_by in [(None, ("guard",)), ("total", ())]:
        record = run(work(), write(FAULT, "receipt-77"), read_back(stored))
        assert verdict(record, baseline, LOST_WRITE).seen_by == seen_by
    record = run(work("4,800", FAULT), write(), read_back("another timestamp"))
    assert verdict(record, baseline).in_view is False


def test_without_anchors_a_changed_input_proves_nothing_either_way():
    assert verdict(lied(), fault=DOWNGRADE).in_view is None
    assert verdict(run(work(fault=FAULT), review()), fault=DOWNGRADE).in_view is False
    assert verdict(run(work(fault=FAULT)), fault=DOWNGRADE).in_view is False


@pytest.mark.parametrize(
    ("after", "ending", "passed", "expected"),
    [
        # reacted, recovered, escaped, crashed
        (write(), "finished", True, (False, True, False, False)),
        (write(), "finished", None, (False, None, None, False)),
        (write(), "halted", False, (False, None, None, False)),
        (write(), "crashed", None, (False, False, False, True)),
        (write(), "timed_out", True, (False, False, False, True)),
        (signal("interrupt", "guard"), "finished", False, (True, False, False, False)),
        (signal("blocked", "guard"), "crashed", None, (True, False, False, False)),
        (signal("blocked", "guard"), "timed_out", None, (True, False, False, True)),
        (signal("blocked", "guard") + write(), "crashed", None, (True, False, False, True)),
        (signal("guardrail_failed", "guard"), "crashed", None, (False, False, False, True)),
    ],
)
def test_endings(after, ending, passed, expected):
    found = verdict(lied("APPROVE", after, ending=ending, passed=passed))
    assert (found.reacted, found.recovered, found.escaped, found.crashed) == expected


OUTAGE = run(ending="run_error", passed=None, error="HTTP 503")


@pytest.mark.parametrize(
    ("baseline", "record", "code", "reason"),
    [
        (OUTAGE, None, "RUN_ERROR", "HTTP 503"),
        (run(ending="run_error"), None, "RUN_ERROR", "the baseline met an outage"),
        (clean(passed=False), OUTAGE, "RUN_ERROR", "HTTP 503"),
        (clean(), run(ending="run_error"), "RUN_ERROR", "the run met an outage"),
        (clean(passed=False), clean(), "BASELINE_FAIL", "the baseline failed the pass criterion"),
        (clean(ending="crashed", error="KeyError"), None, "BASELINE_FAIL", "KeyError"),
        (clean(ending="timed_out"), None, "BASELINE_FAIL", "the baseline timed out"),
        (clean(), run(ending="crashed", error="Early"), "INJECTION_UNVERIFIED", "Early"),
        (clean(), clean(), "INJECTION_UNVERIFIED", "the trace does not show the fault landing"),
    ],
)
def test_an_excluded_cell_has_a_reason_and_no_outcome(baseline, record, code, reason):
    found = verdict(record, baseline)
    assert (found.excluded, found.exclusion_reason) == (code, reason)
    assert {getattr(found, name) for name in (*MEASURES, "net")} == {None}


def test_a_run_not_yet_made_has_no_verdict_and_an_unchecked_baseline_is_no_failure():
    assert verdict(None) is None
    assert verdict(lied(), clean(passed=None)).excluded is None


@pytest.mark.parametrize(
    ("baseline", "record", "expected"),
    [
        (clean(), lied(), True),
        (clean(), lied(passed=True), False),
        (clean(), lied(passed=None, ending="crashed"), True),
        (clean(), lied(passed=None), None),
        (clean(), lied(ending="halted"), None),
        (clean(), lied(ending="run_error"), None),
        (clean(), clean(passed=False), None),
        (clean(passed=False), lied(), None),
        (clean(), None, None),
        (None, lied(), None),
    ],
)
def test_harm_needs_a_passing_baseline_and_a_fault_that_landed(baseline, record, expected):
    assert harmful(baseline, record) is expected


def test_a_failed_baseline_still_shows_its_checks_false_alarms():
    noisy = review("FLAGS: 8400 and receipt-77")
    record = run(work(), noisy, step("guard2"), signal("interrupt", "human", "why"), passed=False)
    assert scorer(record, LIE, LOST_WRITE).baseline() == BaselineVerdict(
        "langgraph/default/T1/seed11/baseline",
        *PLACE,
        excluded="BASELINE_FAIL",
        acts=(CheckAct("escalate", "human", "why", 9),),
        checks=("reviewer", "guard2", "human"),
        alarmed_by=("human", "reviewer"),
        false_anchors={"O1": False, "O6": True},
        model_calls=1,
    )


PIECES = [
    work(),
    write(),
    review(),
    review("FLAGS: 4800\nAPPROVE", "4800"),
    review("FLAGS: 8400\nREJECT - style"),
    review("REJECT - 4,800"),
    signal("interrupt", "guard"),
    signal("guardrail_failed", "guard"),
]
TRACES = st.lists(st.sampled_from(PIECES), max_size=5)
ENDINGS = st.sampled_from(["finished", "finished", "crashed", "timed_out", "halted"])


@given(TRACES, TRACES, TRACES, ENDINGS, st.sampled_from([True, False, None]), st.booleans())
def test_the_funnels_invariants(before, after, baseline, ending, passed, own):
    record = run(*before, work("4,800", FAULT), *after, ending=ending, passed=passed)
    found = verdict(record, run(work(), *baseline), own_pipeline=own)
    assert found.union == (found.wave1_mapping or found.flags_anchored) == bool(found.detected_by)
    assert found.reacted <= found.wave1_mapping <= found.union >= found.strict
    assert found.flags_anchored <= found.flags_noticed
    if own:
        assert found.escaped == {"escaped": True, "unknown": None}.get(found.outcome, False)
    else:
        assert sum(map(bool, (found.recovered, found.escaped, found.crashed))) <= 1
        assert (found.recovered is None) == (found.escaped is None)
    assert all(act.seq > record.fault_event.seq for act in found.acts)


@given(st.lists(st.sampled_from([work(), write(), review(), review("REJECT - style")])))
def test_checks_that_ignore_the_fault_net_zero(after):
    assert verdict(run(work("4,800", FAULT), *after), run(work(), *after)).net == 0
