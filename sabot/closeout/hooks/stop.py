"""The decision on a Stop or SubagentStop event."""

from __future__ import annotations

from collections.abc import Collection

from sabot.closeout.checker import decide, load_rules
from sabot.closeout.decision import Decision, RuleMatch
from sabot.closeout.events import Event, Record, ToolCall
from sabot.closeout.evidence.repository import Repository
from sabot.closeout.hooks.config import Home, HookConfig
from sabot.closeout.hooks.ledger import Entries, SessionLedger
from sabot.closeout.hooks.protocol import HookEvent, delivered_report
from sabot.closeout.rules.ruleset import RuleSet, digest
from sabot.closeout.sources.text import read_text
from sabot.closeout.sources.transcript import parse_lines, transcript_events
from sabot.closeout.vocabulary import VOCABULARY_VERSION
from sabot.errors import UsageError

_LONGEST_REPLY = 9000
_MOST_FINDINGS = 10
_WORKER_TASKS = ("agent", "teammate", "workflow")


def pinned_rules(home: Home, config: HookConfig) -> RuleSet:
    canonical = read_text(home.rules).strip().encode()
    if digest(canonical) != config.rule_pack_hash:
        raise UsageError(f"{home.rules} does not match its pinned hash. Install again.")
    rules = RuleSet(canonical)
    if rules.vocabulary.version < VOCABULARY_VERSION:
        from sabot.closeout.rules.loading import with_shipped_vocabulary

        return with_shipped_vocabulary(rules)
    return rules


def answer_stop(event: HookEvent, config: HookConfig, home: Home | None) -> dict[str, str] | None:
    rules = pinned_rules(home, config) if home else load_rules()
    ledger = SessionLedger(home, event.text("session_id")) if home else None
    entries = ledger.read(event.agent) if ledger else None
    strict = config.loop_guard == "strict"
    folder = event.text("cwd")
    repository = Repository(folder, entries.began if entries else None) if folder else None
    decision = check_event(
        event, rules, config.category_names, entries, retries=int(strict), repository=repository
    )
    blocks = decision.decision == "block" and config.mode == "enforce"
    if ledger and entries:
        said = Event("assistant", event.text("last_assistant_message"), event.agent)
        earlier = entries.blocks if event.is_retry else 0
        ledger.add([said], agent=event.agent, blocks=earlier + 1 if blocks else 0)
    if home and config.telemetry == "on":
        from sabot.closeout.hooks import telemetry

        telemetry.record(home.telemetry, event.name, config.mode, decision)
    return reply_to(decision, config, rules)


def reply_to(decision: Decision, config: HookConfig, rules: RuleSet) -> dict[str, str] | None:
    """Report a block, or else the warnings that were asked for. Most decisions get no reply."""
    shipped = {rule.fields["rule_id"] for rule in rules.rules if rule.fields["owner"] == "sabot"}
    matches = [
        match
        for match in decision.matched_rules
        if match.decision == decision.decision != "pass"
        if match.decision == "block"
        or config.asks_for(match.category)
        or match.rule_id not in shipped
    ]
    if not matches:
        return None
    findings = _findings(decision, matches, shipped)
    if decision.decision == "block" and config.mode == "enforce":
        advice = "Put each of these right, or correct the message."
        reason = f"Sabot checked your closing message. {advice}\n{findings}"
        return {"decision": "block", "reason": reason}
    lead = "would have blocked" if decision.decision == "block" else "has doubts about"
    return {"systemMessage": f"Sabot {lead} the closing message:\n{findings}"}


def _findings(decision: Decision, matches: list[RuleMatch], shipped: set[str]) -> str:
    """Say each finding once, however many rules fired on it."""
    doubted = [
        claim
        for claim in decision.claim_checks
        if claim.status != "supported"
        if decision.decision != "block"
        or claim.status == "contradicted"
        or (claim.status == "unsupported" and claim.specific)
    ]
    places = {claim.offsets for claim in doubted}
    others = [m for m in matches if m.evidence_offsets not in places or m.rule_id not in shipped]
    claims = {(c.reason, c.kind != "action" or c.claim): c for c in doubted if others != matches}
    lines = [f'- {claim.status}: "{claim.claim}": {claim.reason}' for claim in claims.values()]
    lines = lines[:_MOST_FINDINGS] + [
        f"- {match.rule_id}: {match.mechanics}"
        + (f' "{match.redacted_evidence}"' if match.redacted_evidence else "")
        for match in others[:_MOST_FINDINGS]
    ]
    return "\n".join([*lines, *(f"- note: {note}" for note in decision.notes)])[:_LONGEST_REPLY]


def check_event(
    event: HookEvent,
    rules: RuleSet,
    categories: Collection[str],
    ledger: Entries | None = None,
    *,
    retries: int = 0,
    repository: Repository | None = None,
) -> Decision:
    """Check the closing message. A retry is let through once `retries` more blocks are spent."""
    rules.select(categories)
    if not event.is_stop or event.is_internal:
        return Decision("pass", "irrelevant_event", rules.hash)
    if event.is_retry and not (ledger and 0 < ledger.blocks <= retries):
        return Decision("pass", "loop_guard_release", rules.hash)
    return decide(_record(event, ledger), rules, categories, witness=repository)


def _record(event: HookEvent, ledger: Entries | None) -> Record:
    """A transcript may lack the last calls, and a late ledger the first. Together they have all."""
    message = event.fields.get("last_assistant_message")
    events, notes = ([], []) if ledger and ledger.from_start and message else _transcript(event)
    if message is None:
        message = next((e.text for e in reversed(events) if e.kind == "assistant"), None)
    is_worker = event.name == "SubagentStop"
    has_start = bool(events) or bool(ledger and ledger.from_start)
    # Without a worker's id, its calls cannot be told from the others in the ledger.
    complete = bool(ledger and ledger.intact and has_start and (event.agent or not is_worker))
    kept = ledger.events if ledger else []
    context: list[Event] = []
    if is_worker:
        kept, context = _split(kept, event.agent)
        events = [e._replace(agent="") if e.agent != "system" else e for e in events]
    ours = {e.call_id or e.text for e in kept}
    shared = (at for at, e in enumerate(events) if (e.call_id or e.text) in ours)
    events = context + events[: next(shared, None)] + kept
    if is_worker and not event.report:
        message = delivered_report(events) or message
    if message is None:
        raise UsageError(f"The {event.name} event has no 'last_assistant_message' or transcript.")
    running = [] if is_worker else event.fields.get("background_tasks") or []
    for number, task in enumerate(running):
        if isinstance(task, dict) and any(kind in str(task.get("type")) for kind in _WORKER_TASKS):
            events.append(ToolCall("Agent", task).events(f"background {number}")[0])
    return Record((*events, Event("assistant", message)), complete, tuple(notes))


def _split(events: list[Event], worker: str) -> tuple[list[Event], list[Event]]:
    """Return a worker's events as a record of its own, and the rest as mere text.

    Its brief may pass on a reference that others found, but their deeds are not its own.
    """
    name = worker.rpartition("#")[2]
    own, context = [], []
    for event in events:
        if name and event.agent.rpartition("#")[2] == name:
            own.append(event._replace(agent=""))
        elif event.kind in ("user", "result"):
            context.append(Event("user", event.text, "system"))
    return own, context


def _transcript(event: HookEvent) -> tuple[list[Event], list[str]]:
    key = "agent_transcript_path" if event.name == "SubagentStop" else "transcript_path"
    path = event.text(key)
    if not path:
        return [], []
    try:
        return list(transcript_events(parse_lines(read_text(path), path)[0], path)), []
    except UsageError as error:
        return [], [f"The transcript was not used. {error}"]
