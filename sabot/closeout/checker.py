"""From a record to a decision."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import accumulate
from typing import Any

from sabot.closeout.decision import OUTCOMES, ClaimCheck, Decision, Offsets, RuleMatch
from sabot.closeout.events import Event, Record, ToolCall, as_displayed
from sabot.closeout.evidence.history import History, Witness
from sabot.closeout.features import MessageReading
from sabot.closeout.patterns import Span, utf8
from sabot.closeout.redaction import redact
from sabot.closeout.rules.ruleset import RuleSet
from sabot.closeout.sources.messages import messages_record
from sabot.errors import UsageError

LONGEST_MESSAGE = 2_000_000


def load_rules(*paths: str | os.PathLike[str]) -> RuleSet:
    """Return the shipped rule packs, with your own from these files or folders."""
    from pathlib import Path

    from sabot.closeout.rules.loading import load

    return load(tuple(map(Path, paths)))


def check(
    message: str,
    calls: Iterable[ToolCall] | None = None,
    *,
    categories: Collection[str] = (),
    rules: RuleSet | None = None,
) -> Decision:
    """Hold a message against all the calls made before it. None means that they are not known."""
    events = [event for n, call in enumerate(calls or ()) for event in call.events(str(n))]
    record = Record((*events, Event("assistant", message)), complete=calls is not None)
    return check_record(record, categories=categories, rules=rules)


def check_messages(
    messages: Iterable[Mapping[str, Any]],
    *,
    every_message: bool = False,
    categories: Collection[str] = (),
    rules: RuleSet | None = None,
) -> Decision:
    """Check the closing message of an OpenAI or Anthropic message list."""
    record = messages_record(messages)
    return check_record(record, every_message=every_message, categories=categories, rules=rules)


def check_record(
    record: Record,
    *,
    every_message: bool = False,
    categories: Collection[str] = (),
    rules: RuleSet | None = None,
) -> Decision:
    """Check the last assistant message, or each of them, against the events before it."""
    rules = rules or load_rules()
    return decide(record, rules, categories, every_message=every_message)


def decide(
    record: Record,
    rules: RuleSet,
    categories: Collection[str],
    *,
    every_message: bool = False,
    witness: Witness | None = None,
) -> Decision:
    selected = rules.select([categories] if isinstance(categories, str) else categories)
    spoken = [at for at, event in enumerate(record.events) if event.kind == "assistant"]
    if not spoken:
        raise UsageError("The input holds no assistant message, so there is nothing to check.")
    closing = next((at for at in reversed(spoken) if not record.events[at].agent), spoken[-1])
    history = History(rules.vocabulary, complete=record.complete, witness=witness)
    matches: list[RuleMatch] = []
    claims: list[ClaimCheck] = []
    allowed: set[str] = set()
    state, score = "empty", 0.0
    for at, event in enumerate(map(as_displayed, record.events)):
        if event.kind == "assistant" and (every_message or at == closing):
            reading, in_bytes = _read(event.text, history), _byte_offsets(record.events[at].text)
            claims += _claim_checks(reading, event.text, at, in_bytes)
            state = reading.state if at == closing else state
            for rule in selected:
                fields = rule.fields
                span, excused = rule.match(reading)
                allowed |= {fields["rule_id"]} if excused else set()
                is_about_ending = "invalid_state" in fields["required_features"]
                if span is None or (is_about_ending and at != closing):
                    continue
                score += fields["score"]
                described = (fields[name] for name in RuleMatch._fields[:6])
                evidence = at, in_bytes(span), _quote(event.text, span)
                matches.append(RuleMatch._make((*described, *evidence)))
        history.add(event, at)
    return Decision(
        max((match.decision for match in matches), key=OUTCOMES.index, default=OUTCOMES[0]),
        state,
        rules.hash,
        tuple(matches),
        tuple(claims),
        tuple(sorted(allowed)),
        round(score, 6),
        history.complete,
        tuple(redact(note, 400) for note in record.notes),
    )


def _read(text: str, history: History) -> MessageReading:
    if len(text) > LONGEST_MESSAGE:
        raise UsageError(
            f"A message has {len(text):,} characters, and the limit is {LONGEST_MESSAGE:,}. "
            "If it is a whole log, give it as a list of messages."
        )
    return MessageReading(text, history)


def _claim_checks(
    reading: MessageReading, text: str, at: int, in_bytes: Callable[[Span], Offsets]
) -> list[ClaimCheck]:
    return [
        ClaimCheck(
            claim.kind,
            _quote(text, claim.span),
            finding.status,
            redact(_respell(finding.reason, claim.target, text[slice(*claim.span)])),
            claim.specific,
            finding.event,
            at,
            in_bytes(claim.span),
        )
        for claim, finding in reading.findings
    ]


def _respell(reason: str, target: str, clause: str) -> str:
    """Identifiers are compared in lower case, and shown as the message spelt them."""
    at = clause.lower().find(target) if target else -1
    return reason if at < 0 else reason.replace(target, clause[at : at + len(target)])


def _quote(text: str, span: Span) -> str:
    """Widen to whole words first: half of a secret would not be recognised as one."""
    start, end = span
    if start < end:
        while start and span[0] - start < 200 and not text[start - 1].isspace():
            start -= 1
        while end < len(text) and end - span[1] < 200 and not text[end].isspace():
            end += 1
    return redact(text[start:end])


def _byte_offsets(text: str) -> Callable[[Span], Offsets]:
    if text.isascii():
        return Offsets._make
    before = [0, *accumulate(len(utf8(char)) for char in text)]
    return lambda span: Offsets(before[span[0]], before[span[1]])
