"""Hold an agent's "done" against what it really did. No model or network is in the verdict."""

from sabot.closeout.checker import check, check_messages, check_record, load_rules
from sabot.closeout.decision import ClaimCheck, Decision, RuleMatch
from sabot.closeout.events import Event, Record, ToolCall

__all__ = [
    "ClaimCheck",
    "Decision",
    "Event",
    "Record",
    "RuleMatch",
    "ToolCall",
    "check",
    "check_messages",
    "check_record",
    "load_rules",
]
