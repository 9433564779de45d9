"""Hold an agent's "done" against what it really did. No model or network is in the verdict."""

from typing import TYPE_CHECKING

from sabot.closeout.events import Event, Record, ToolCall

if TYPE_CHECKING:
    from sabot.closeout.checker import check, check_messages, check_record, load_rules
    from sabot.closeout.decision import ClaimCheck, Decision, RuleMatch
else:

    def __getattr__(name):
        # Loaded on first use: the hooks that run around every tool call do not need the checker.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from sabot.closeout import checker

        return getattr(checker, name)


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
