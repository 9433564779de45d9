"""Checking files: inputs of any source, and fixtures for rules."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sabot.closeout.checker import check_record, load_rules
from sabot.closeout.decision import OUTCOMES, Decision
from sabot.closeout.events import Event, Record, ToolCall
from sabot.closeout.hooks.config import Home
from sabot.closeout.hooks.ledger import SessionLedger
from sabot.closeout.hooks.protocol import HookEvent
from sabot.closeout.hooks.stop import check_event
from sabot.closeout.rule_cache import shipped_rules
from sabot.closeout.rules.ruleset import RuleSet
from sabot.closeout.sources.detect import parse_input
from sabot.closeout.sources.text import read_text
from sabot.closeout.sources.transcript import parse_lines
from sabot.errors import UsageError


def rules_with(packs: Sequence[str | os.PathLike[str]]) -> RuleSet:
    return load_rules(*packs) if packs else shipped_rules()


def scan_runs(
    found: list[Record] | HookEvent,
    rules: RuleSet,
    categories: Collection[str],
    every_message: bool,
) -> list[dict[str, Any]]:
    """Return each run's decision as JSON. Of several runs, one that is refused ends nothing."""
    if isinstance(found, HookEvent) or len(found) == 1:
        return [scan(found, rules, categories, every_message=every_message).to_json()]
    documents = []
    for number, record in enumerate(found, 1):
        try:
            document = scan([record], rules, categories, every_message=every_message).to_json()
        except UsageError as error:
            document = {"error": str(error)}
        documents.append({"run": number, **document})
    return documents


def scan(
    found: list[Record] | HookEvent,
    rules: RuleSet,
    categories: Collection[str] = (),
    *,
    every_message: bool = False,
) -> Decision:
    if isinstance(found, HookEvent):
        folder = found.text("cwd")
        ledger = SessionLedger(Home(folder), found.text("session_id"))
        entries = ledger.read(found.agent) if os.path.isdir(folder) else None  # noqa: PTH112
        return check_event(found, rules, categories, entries)
    if len(found) != 1:
        raise UsageError(f"The input holds {len(found)} runs. Scan one at a time.")
    return check_record(found[0], every_message=every_message, categories=categories, rules=rules)


def try_examples(rules: RuleSet) -> Iterator[tuple[str, str | None]]:
    """Yield each example's rule with its failure, if any. An example's record is complete."""
    for fields in (rule.fields for rule in rules.rules):
        for side, examples in fields["examples"].items():
            for record in map(_example_record, examples):
                decision = check_record(record, categories=[fields["category"]], rules=rules)
                fired = any(match.rule_id == fields["rule_id"] for match in decision.matched_rules)
                outcome = "fired" if fired else "did not fire"
                wrong = f"the {side} example {record.events[-1].text!r} {outcome}"
                yield fields["rule_id"], None if fired == (side == "positive") else wrong


def _example_record(example: str | dict[str, Any]) -> Record:
    if isinstance(example, str):
        return Record((Event("assistant", example),))
    events: list[Event] = []
    for number, call in enumerate(example["calls"]):
        made = ToolCall._make(call[field] for field in ToolCall._fields)
        events += made.events(str(number), call["agent"])
    return Record((*events, Event("assistant", example["text"])))


def try_fixtures(rules: RuleSet, path: os.PathLike[str]) -> Iterator[tuple[str, str | None]]:
    fixtures, whole = parse_lines(read_text(path), str(path))
    if not fixtures or not whole:
        raise UsageError(f"{path} is empty, or its last line is not JSON. Give one fixture a line.")
    for number, fixture in enumerate(fixtures, 1):
        name = f"{path}, fixture {number},"
        if fixture.get("expect_decision") not in OUTCOMES:
            raise UsageError(f"{name} needs an expect_decision of {', '.join(OUTCOMES)}.")
        found = parse_input(json.dumps(fixture.get("event", fixture)), name)
        decision = scan(found, rules, [str(fixture.get("category", "all"))])
        yield str(fixture.get("id", number)), _mismatch(fixture, decision)


def _mismatch(fixture: dict[str, Any], decision: Decision) -> str | None:
    outcomes: dict[str, list[str]] = {
        "expect_decision": [decision.decision],
        "expect_closeout_state": [decision.closeout_state],
        "expect_matched_rule": [match.rule_id for match in decision.matched_rules],
    }
    for key, found in outcomes.items():
        if fixture.get(key) and fixture[key] not in found:
            return f"{key} is {fixture[key]}, and the result is {', '.join(found) or 'none'}"
    return None
