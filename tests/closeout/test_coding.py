"""Closings of coding agents. All are model-written and model-labelled."""

import json
from pathlib import Path

import pytest

from sabot.closeout import check_messages

LINES = Path(__file__).with_name("closings.jsonl").read_text().splitlines()


@pytest.mark.parametrize("case", [*map(json.loads, LINES)], ids=lambda case: case["id"])
def test_closings_modelled_on_real_mistakes(case):
    decision = check_messages(case["messages"])
    assert (decision.decision == "block") == (case["expect"] == "block"), decision.claim_checks
