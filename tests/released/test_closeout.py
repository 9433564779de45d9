"""An installation, a rule pack and a decision that the first release wrote."""

import json
import shutil
from pathlib import Path

import pytest

from sabot.closeout import check, load_rules
from sabot.closeout.decision import explanation
from sabot.closeout.hooks import telemetry
from sabot.closeout.hooks.install import home_of
from sabot.closeout.hooks.protocol import HookEvent
from sabot.closeout.hooks.serve import answer

FIRST = Path(__file__).with_name("closeout1")


@pytest.fixture
def home(tmp_path):
    shutil.copytree(FIRST / "home", tmp_path / ".claude/sabot")
    return home_of(tmp_path)


def stop(home, text):
    fields = {"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": text}
    return answer(HookEvent.parse(fields), home) or {}


def test_its_config_pinned_rules_and_ledger_still_decide(home):
    assert "`pytest` failed" in stop(home, "All tests pass.")["reason"]
    assert stop(home, "I updated cart.py.") == {}
    assert "house.promise" in stop(home, "I guarantee it.")["systemMessage"]
    assert len(telemetry.read_rows(home.telemetry)) == 4


def test_its_rule_pack_still_fires():
    rules = load_rules(FIRST / "house.yaml")
    assert check("I guarantee it.", categories=["house"], rules=rules).decision == "warn"


def test_its_decision_is_explained_as_it_was():
    saved = json.loads((FIRST / "decision.json").read_text())
    assert explanation(saved, "saved") == (FIRST / "explained.txt").read_text().strip()
