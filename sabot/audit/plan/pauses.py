"""What lies untested behind a pause that nobody answers."""

from collections import Counter
from collections.abc import Sequence

from sabot.scoring.acts import ANSWERS, PAUSE
from sabot.trace import RunRecord, SignalEvent, of_kind


def unanswered_pauses(records: Sequence[RunRecord]) -> dict[str, list[str]]:
    """By the step or tool that asks: the cases whose clean run ends while it waits."""
    cases: dict[str, list[str]] = {}
    for record in records:
        signals = of_kind(SignalEvent, record.events)
        asked = Counter(signal.agent for signal in signals if signal.name == PAUSE)
        answered = Counter(signal.agent for signal in signals if signal.name in ANSWERS.values())
        for agent in asked - answered:
            cases.setdefault(agent, []).append(record.id.rpartition("/")[0])
    return cases


def describe_untested(cases: Sequence[str], parts: Sequence[str]) -> str:
    more = f" and {len(cases) - 1} more" if cases[1:] else ""
    behind = f"these never ran: {', '.join(parts)}" if parts else "all that follows is untested"
    return (
        f"the case {cases[0]}{more} stops there, with any later turns unsent, and {behind}. Give "
        "the case `approve`, or resume the pause in the target function"
    )
