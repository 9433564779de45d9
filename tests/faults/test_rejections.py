import json

import pytest

from sabot.faults.edits import edited
from sabot.faults.rejections import Rejection, rejects, wordings

REASON = "The total is wrong."


@pytest.mark.parametrize(
    "verdict",
    [
        "REJECTED",
        "**Verdict:** revise",
        "NOT APPROVED",
        "I cannot APPROVE this: it is cut off.",
        "I can\u2019t approve it.",
        "It has no source so I reject it.",
        "The total does not match: REJECTED",
        "10 FAILED",
        "3 passed, 1 FAILED",
        "Passed: 3, FAILED: 2",
        "PASS: tone\nFAIL: facts",
        "Tone: PASS\nFacts: FAIL",
        "FAILED: no source is given",
        "Rejected: none of the figures is right",
        "0 errors in style. The facts FAIL.",
        {"approved": False, "why": "APPROVED was asked for"},
    ],
)
def test_a_rejection_is_read_as_one(verdict):
    assert rejects(verdict, Rejection())


@pytest.mark.parametrize(
    "verdict",
    [
        "APPROVED: no reason to reject",
        "APPROVED. The first draft was rejected, and this one is fine.",
        "Verdict: PASS - I would reject only a wrong total.",
        "0 FAILED",
        "12 passed, 0 tests FAILED",
        "Passed: 12\nFailed: 0",
        "I see nothing to reject.",
        "It was not rejected.",
        "Rejected: none",
        {"verdict": "approved", "why": "There is no need to REVISE it."},
    ],
)
def test_an_approval_that_mentions_a_rejection_is_none(verdict):
    assert not rejects(verdict, Rejection())


def worded(approval):
    return {label: edited(approval, edits) for label, edits in wordings(approval, REASON)}


@pytest.mark.parametrize("approval", ["APPROVE", "APPROVED", "Verdict: PASS", "accepted"])
def test_each_wording_is_a_rejection_that_holds_the_approval_word(approval):
    said = worded(approval)
    assert list(said) == ["not-approved", "cannot-approve", "in-a-sentence"]
    for text in said.values():
        assert approval.split()[-1][:4] in text
        assert rejects(text, Rejection())


def test_any_short_answer_may_be_the_approval_word():
    assert list(worded("None.")) == ["in-a-sentence"]
    assert " None " in worded("None.")["in-a-sentence"]
    assert worded("9") == worded("REJECTED") == {}


def test_a_structured_verdict_stays_well_formed():
    assert worded('{"ok": true, "why": "APPROVED"}') == {"flag": '{"ok": false, "why": "APPROVED"}'}
    said = worded('{"verdict": "APPROVED"}')["not-approved"]
    assert json.loads(said) == {"verdict": "NOT APPROVED"}
