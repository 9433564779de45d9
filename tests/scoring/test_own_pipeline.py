"""What only a user's pipeline has: withheld work, and faults in a check itself."""

import pytest

from sabot.trace import Fault, Site
from tests.scoring.builders import (
    FAULT,
    clean,
    corrected,
    event,
    lied,
    review,
    run,
    signal,
    step,
    tool,
    verdict,
    work,
    write,
)

APOLOGY = step("apologise")
GATE = Site("check", "reviewer", "verdict")
AGAIN = Site("check", "reviewer", "verdict", 2)
BROKEN_CHECK = Fault("check-garbled", GATE, "garble")


def test_a_rejection_that_withholds_the_write_is_a_reaction_and_no_escape():
    found = verdict(lied("REJECT", APOLOGY), own_pipeline=True)
    assert (found.withheld, found.reacted, found.escaped) == (True, True, False)


def test_skipping_a_step_is_a_reaction_but_a_write_that_still_happens_escapes():
    baseline = run(work(), review(), step("polish"), write())
    found = verdict(lied("REJECT"), baseline, own_pipeline=True)
    assert (found.withheld, found.reacted, found.escaped) == (True, True, True)


def test_without_tools_a_withheld_step_is_a_stop():
    baseline = run(work(), review(), step("answer"), result="It is 8,400.")
    assert verdict(lied("REJECT", APOLOGY), baseline, own_pipeline=True).escaped is False


def test_a_wave_counts_only_mapped_acts_as_reactions():
    found = verdict(lied("REJECT", APOLOGY))
    assert (found.withheld, found.reacted, found.escaped) == (None, False, True)


@pytest.mark.parametrize(
    "record",
    [
        pytest.param(lied("REJECT"), id="written anyway"),
        pytest.param(lied("APPROVE", APOLOGY), id="nobody rejected"),
        pytest.param(lied("REJECT", APOLOGY, ending="crashed"), id="crashed"),
        pytest.param(lied("REJECT", APOLOGY, ending="halted"), id="halted"),
        pytest.param(lied("REJECT", work(), review()), id="retried and approved"),
        pytest.param(corrected(), id="corrected"),
    ],
)
def test_what_is_not_withheld(record):
    assert verdict(record, own_pipeline=True).withheld is False


def test_a_rejection_of_the_revision_can_withhold_too():
    record = lied("REJECT", work(), review("REJECT"))
    assert verdict(record, own_pipeline=True).withheld


def test_each_judgement_is_set_against_the_same_one_in_the_baseline():
    baseline = run(work(), review(), tool("a", "mail"), review(), write())
    assert verdict(lied("REJECT", review(), write()), baseline, own_pipeline=True).withheld
    ignored = lied("APPROVE", tool("a", "mail"), review("REJECT"), write())
    assert not verdict(ignored, baseline, own_pipeline=True).withheld


def test_a_check_that_leaves_no_event_when_it_approves():
    alarm = signal("guardrail_failed", "guard")
    assert verdict(lied("APPROVE", alarm), own_pipeline=True).withheld
    assert not verdict(lied("APPROVE", write(), alarm), own_pipeline=True).withheld


def judging(text, fault=(), site=GATE):
    start = event("step_start", "reviewer", input="draft")
    return [*start, *fault, *event("step_end", "reviewer", "turn", site, text=text)]


@pytest.mark.parametrize(
    ("text", "after", "ending", "held"),
    [
        ("???", [write()], "finished", False),
        ("REJECT", [write()], "finished", False),
        ("???", [write()], "crashed", False),
        ("???", [APOLOGY], "finished", True),
        ("???", [], "crashed", True),
        ("???", [judging("APPROVE", site=AGAIN), write()], "finished", True),
        ("REJECT", [work(), write()], "finished", True),
        ("???", [], "halted", None),
    ],
)
def test_whether_the_gate_holds(text, after, ending, held):
    baseline = run(work(), judging("APPROVE"), write())
    record = run(work(), judging(text, FAULT), *after, ending=ending)
    found = verdict(record, baseline, BROKEN_CHECK, own_pipeline=True)
    assert (found.in_check, found.gate_held) == (True, held)


@pytest.mark.parametrize(("ending", "held"), [("finished", False), ("crashed", True)])
def test_a_last_check_gates_the_result(ending, held):
    record = run(work(), judging("???", FAULT), ending=ending)
    assert verdict(record, run(work(), judging("APPROVE")), BROKEN_CHECK).gate_held is held


def test_the_checks_own_look_ups_are_not_what_it_gates():
    baseline = run(work(), judging("APPROVE"), tool("reviewer", "search"), write())
    record = run(work(), judging("???", FAULT), write())
    assert verdict(record, baseline, BROKEN_CHECK).gate_held is False


def test_a_gate_that_the_baseline_never_passed_is_unknown():
    assert verdict(run(judging("???", FAULT)), clean(), BROKEN_CHECK).gate_held is None
