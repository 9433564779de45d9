"""Holding a step's report of success against what it did."""

from collections.abc import Callable
from typing import Unpack

from sabot.guards.guard import Finding, Guard, GuardOptions, resolved
from sabot.guards.work import Work, as_text


def claims(
    shown: Callable[[Work], object] | None = None,
    *,
    strict: bool = False,
    **options: Unpack[GuardOptions],
) -> Guard:
    """What the result says was done must show in the step's tool calls, by `sabot.closeout`.

    It objects where closeout blocks: to a contradicted claim, and to a specific one that no call
    supports. With `strict` it also objects where closeout warns. A bare "Done" is supported by
    any successful call, so say what the work looks like: once the result claims anything,
    `shown(work)` must be true.
    """
    from sabot import closeout  # Its vocabulary is slow to load, and no other guard needs it.

    def examine(work: Work) -> Finding:
        calls = [
            closeout.ToolCall(
                use.name,
                dict(use.arguments),
                use.result,
                as_text(use.result) if use.failed else None,
            )
            for use in work.tools
        ]
        found = closeout.check(work.text, calls, categories=["evidence_claims"])
        problems = []
        if found.decision == "block" or (strict and found.decision == "warn"):
            problems.append(found.reason)
        elif found.claim_checks and shown and not resolved(shown(work)):
            problems.append(f'"{found.claim_checks[0].claim}" is reported, but no work is shown.')
        seen = {"result": work.text, "tools": [call._asdict() for call in calls]}
        return Finding(seen=seen, problems=problems)

    return Guard(**(GuardOptions(name="claims") | options), examine=examine)
