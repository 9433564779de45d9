"""The checker's answer."""

from typing import Any, Literal, NamedTuple

from sabot import __version__
from sabot.closeout.claims.claim import ClaimKind, ClaimStatus
from sabot.errors import UsageError

DECISION_FORMAT = "sabot.closeout.decision/1"

Outcome = Literal["pass", "warn", "block"]
OUTCOMES: tuple[Outcome, ...] = ("pass", "warn", "block")


class Offsets(NamedTuple):
    """A stretch of a message, in UTF-8 bytes."""

    start: int
    end: int


class ClaimCheck(NamedTuple):
    kind: ClaimKind
    claim: str
    """The clause, redacted."""
    status: ClaimStatus
    reason: str
    specific: bool
    event: int | None
    """The position in the record of the event that decided it."""
    message: int
    """The position in the record of the message that made the claim."""
    offsets: Offsets

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "offsets": self.offsets._asdict()}


class RuleMatch(NamedTuple):
    rule_id: str
    category: str
    subfamily: str
    severity: str
    decision: Outcome
    mechanics: str
    message: int
    evidence_offsets: Offsets
    redacted_evidence: str

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "evidence_offsets": self.evidence_offsets._asdict()}


class Decision(NamedTuple):
    decision: Outcome
    closeout_state: str
    rule_pack_hash: str
    matched_rules: tuple[RuleMatch, ...] = ()
    claim_checks: tuple[ClaimCheck, ...] = ()
    allow_rules: tuple[str, ...] = ()
    """Rules that an allow pattern switched off."""
    score: float = 0.0
    record_complete: bool = False
    notes: tuple[str, ...] = ()

    @property
    def reason(self) -> str:
        """What is wrong, in words for the agent or its user. Empty for a pass."""
        return describe(self.to_json()) if self.decision != "pass" else ""

    def to_json(self) -> dict[str, Any]:
        return {
            "format": DECISION_FORMAT,
            "engine_version": __version__,
            **self._asdict(),
            "matched_rules": [match.to_json() for match in self.matched_rules],
            "claim_checks": [claim.to_json() for claim in self.claim_checks],
            "allow_rules": list(self.allow_rules),
            "notes": list(self.notes),
        }


def describe(decision: dict[str, Any], *, everything: bool = False) -> str:
    lines = [
        f'- {claim["status"]}: "{claim["claim"]}": {claim["reason"]}'
        + (f" (event {claim['event']})" if everything and claim["event"] is not None else "")
        for claim in decision["claim_checks"]
        if everything or claim["status"] != "supported"
    ]
    lines = lines if everything else sorted(dict.fromkeys(lines), key=lambda x: "- unk" in x)[:10]
    lines += [
        "- {rule_id} ({decision}): {mechanics}".format_map(rule)
        + (f' "{rule["redacted_evidence"]}"' if rule["redacted_evidence"] else "")
        for rule in decision["matched_rules"][: None if everything else 10]
    ]
    return "\n".join([*lines, *(f"- note: {note}" for note in decision["notes"])])


def explanation(decision: Any, name: str) -> str:
    """Describe a saved decision in full."""
    found = decision.get("format") if isinstance(decision, dict) else None
    if found != DECISION_FORMAT:
        raise UsageError(f"{name} has format {found!r}, and a decision has {DECISION_FORMAT!r}.")
    try:
        text = f"{decision['decision']} ({decision['closeout_state']})\n"
        text += describe(decision, everything=True)
    except (KeyError, TypeError) as error:
        raise UsageError(f"{name} is a damaged decision ({error}). Scan again.") from error
    return "".join(char for char in text.strip() if char.isprintable() or char == "\n")
