"""Guards on which tools were called, how often, and how that ended."""

from typing import Unpack

from sabot.guards.guard import Finding, Guard, GuardOptions
from sabot.guards.work import Work, as_text, last_attempts


def called(tool: str, *, if_claimed: bool = False, **options: Unpack[GuardOptions]) -> Guard:
    """`tool` must have been called, and must have answered.

    With `if_claimed`, that holds only if the result reports a success, such as "sent" or "done".
    """

    # Imported here, so that a program that uses only other guards does not load the scorer.
    from sabot.scoring.outcomes.facts import words_in
    from sabot.scoring.outcomes.wording import claims_success

    def examine(work: Work) -> Finding:
        answered = any(use.name == tool and not use.failed for use in work.tools)
        is_due = not if_claimed or claims_success(words_in(work.result))
        problems = [f"No call of {tool} succeeded."] if is_due and not answered else []
        return Finding(seen=work.text, problems=problems)

    return Guard(**(GuardOptions(name="called") | options), examine=examine)


def succeeded(tool: str, **options: Unpack[GuardOptions]) -> Guard:
    """No call of `tool` may have failed, unless the same call then succeeded."""

    def examine(work: Work) -> Finding:
        failed = [use for use in last_attempts(work.tools) if use.name == tool and use.failed]
        return Finding(seen=None, problems=[f"{tool} failed: {use.result}" for use in failed[:1]])

    return Guard(**(GuardOptions(name="succeeded") | options), examine=examine)


def once(**options: Unpack[GuardOptions]) -> Guard:
    """Before a write: the same call must not have begun already, since it may have taken effect.

    It knows only this conversation's calls. Across processes, use an idempotency key.
    """

    def examine(work: Work) -> Finding:
        earlier = [as_text(dict(use.arguments)) for use in work.tools if use.name == work.place]
        repeated = work.text in earlier
        problems = [f"{work.place} was called with these arguments before."] if repeated else []
        return Finding(seen=work.text, problems=problems)

    return Guard(**(GuardOptions(name="once") | options), examine=examine)
