"""Taking a pipeline of any framework through one case."""

import asyncio
from typing import Any

from sabot.audit.config.settings import Case
from sabot.errors import UsageError
from sabot.frameworks import Target
from sabot.frameworks.registry import target_for, watching_adapters
from sabot.values import to_plain


def run_case(pipeline: Any, case: Case) -> Any:
    """Run whatever the user pointed at on a case, and return its whole result."""
    target = target_for(pipeline)
    if target is None:
        raise UsageError(
            f"The target is a {type(pipeline).__name__}, which cannot be run. Name a graph, crew, "
            "flow, team or agent of a framework that has an adapter, or a function that returns "
            "or runs one."
        )
    # With a factory, the loop does not become the thread's own, which blocking code might ask for.
    with watching_adapters(), asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(_converse(target, case))


async def _converse(target: Target, case: Case) -> Any:
    async with target.open(case) as conversation:
        return (await conversation.send(to_plain(case.input))).result
