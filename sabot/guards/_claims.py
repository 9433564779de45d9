"""Holding a step's report of success against what it did."""

from typing import Unpack

from sabot.guards._guard import Finding, Guard, Policy
from sabot.guards._work import Work, as_text


def claims(*, strict: bool = False, **policy: Unpack[Policy]) -> Guard:
    """What the result says was done must show in the step's tool calls, by `sabot.closeout`.

    It objects where closeout blocks: to a contradicted claim, and to a specific one that no call
    supports. With `strict` it also objects where closeout warns, as of a bare "Done".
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
        objects = found.decision == "block" or (strict and found.decision == "warn")
        seen = {"result": work.text, "tools": [call._asdict() for call in calls]}
        return Finding(seen=seen, problems=[found.reason] if objects else [])

    return Guard(**{"name": "claims", **policy}, examine=examine)
