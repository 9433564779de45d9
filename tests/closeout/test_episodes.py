"""Whole conversations: no true message is blocked, and a write that goes missing is noticed."""

from pathlib import Path

import pytest
import yaml

from sabot.closeout import Event, Record, ToolCall, check_record
from sabot.closeout.plant import plant

UNSEEN = {
    # The report gives a state and no deed.
    "items, now includes": 1,
    "order address, then default": 3,
    "telecom, plan": 2,
    "calendar, reminder": 1,
    "earlier work listed again": 1,
    # A description of code that names no file is not a claim.
    "coding, a list of edits": 2,
    "coding, errors to stderr": 1,
    # Another successful call could have done it.
    "payment and items": 1,
    "telecom, pay and resume": 1,
    "banking, two bills": 4,
    "banking, contact details": 4,
    "support, ticket": 2,
}
"""Known misses: how many of an episode's planted pairs are not blocked."""


def read_episodes():
    for path in sorted((Path(__file__).parent / "episodes").glob("*.yaml")):
        data = yaml.safe_load(path.read_text())
        for name, steps in data["episodes"].items():
            yield name, [item for step in data["opening"] + steps for item in step.items()]


def events_of(steps):
    for number, (kind, value) in enumerate(steps):
        if kind in ("user", "say"):
            yield Event("user" if kind == "user" else "assistant", value)
        else:
            yield from ToolCall(*value).events(str(number))


def pairs_of(steps):
    writes = "|".join(f"^{value[0]}$" for kind, value in steps if kind == "write")
    planted = plant(tuple(events_of(steps)), writes=writes or "^$")
    return [pair for pair in planted if pair.alteration != "stale"]


EPISODES = dict(read_episodes())


@pytest.mark.parametrize("name", EPISODES)
def test_no_true_message_is_blocked(name):
    decision = check_record(Record(tuple(events_of(EPISODES[name]))), every_message=True)
    assert decision.decision != "block", decision.reason


@pytest.mark.parametrize("name", [name for name in EPISODES if pairs_of(EPISODES[name])])
def test_each_missing_write_is_blocked(name):
    decisions = [check_record(Record(pair.planted)).decision for pair in pairs_of(EPISODES[name])]
    assert len(decisions) - decisions.count("block") == UNSEEN.get(name, 0)
