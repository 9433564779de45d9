"""A selector's choice of the next speaker, as a route."""

from collections.abc import Callable
from typing import Any

from sabot.runtime.live import LiveRun
from sabot.runtime.route import routed

_OUT_OF_REACH = {
    "MagenticOneGroupChat": "it is made in the orchestrator's ledger, which counts as a check",
    "GraphFlow": "it follows from the graph's conditions, so alter the message that they read",
}


async def select_speaker(
    run: LiveRun, original: Callable[..., Any], manager: Any, *args: Any, **kwargs: Any
) -> Any:
    chosen = await original(manager, *args, **kwargs)
    if run.policy.tests_routes:
        speaker = chosen if isinstance(chosen, str) else chosen[0]
        options = {name: name for name in manager._participant_names}
        routed(run, manager._name, speaker, options, can_force=False)
    return chosen


def survey(run: LiveRun, original: Callable[..., Any], team: Any, **kwargs: Any) -> Any:
    if reason := _OUT_OF_REACH.get(kind := type(team).__name__):
        run.policy.cannot_fault(f"choice of speaker in {kind}", reason)
    return original(team, **kwargs)
