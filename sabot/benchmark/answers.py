"""The right answer to a wave's task, for a report to show beside a baseline that got it wrong."""

from sabot.benchmark.tasks.definition import solve
from sabot.benchmark.tasks.instance import make_instance
from sabot.errors import UsageError


def right_answer(task: str, seed: int) -> str | None:
    """It is None for a task that this installation does not have."""
    try:
        # A seed has the same answer in both sizes.
        return solve(task, make_instance(task, seed, "small").facts)
    except UsageError:
        return None
