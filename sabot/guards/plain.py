"""The plain form of every guard, for code with no framework."""

from collections.abc import Awaitable, Callable

from sabot.guards.guard import Guard, adecide, decide, require_guards
from sabot.guards.work import Work


def check(work: Work, *guards: Guard, retried: int | None = None) -> str | None:
    """Judge finished work, and raise `Blocked` or `Escalated` if a guard objects.

    If your own loop can do the step again, say how often it has been `retried`. While the guards
    allow another try, their reason is then returned instead. A pass returns None.
    """
    require_guards(guards)
    return decide(guards, work, retried).enforce(retrying=False)


def run_guarded(step: Callable[[str | None], Work], *guards: Guard) -> Work:
    """Run `step(None)`, and then `step(reason)` for each retry, until it passes or is stopped."""
    require_guards(guards)
    work, retried = step(None), 0
    while reason := decide(guards, work, retried).enforce():
        work, retried = step(reason), retried + 1
    return work


async def arun_guarded(step: Callable[[str | None], Awaitable[Work]], *guards: Guard) -> Work:
    """`run_guarded` for a coroutine function."""
    require_guards(guards)
    work, retried = await step(None), 0
    while reason := (await adecide(guards, work, retried)).enforce():
        work, retried = await step(reason), retried + 1
    return work
