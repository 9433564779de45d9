"""Approvals as pauses. The answer is caught as it enters the run's state, whoever gives it."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from sabot.frameworks.openai_agents.target import request_of
from sabot.runtime.live import LiveRun
from sabot.runtime.pause import Pause
from sabot.runtime.seams import Seams


def install(seams: Seams) -> None:
    for method, said in (("approve", True), ("reject", False)):
        hook = partial(_answer, said)
        seams.intercept(f"agents:RunState.{method}", hook, takes=("approval_item",))


def asked(run: LiveRun, items: Iterable[Any]) -> None:
    """An agent that is used as a tool passes its question on, so one may come here twice."""
    for item in items:
        if (key := (__name__, item.call_id)) not in run.open_pauses:
            run.open_pauses[key] = Pause(run, item.name, request_of(item))


def _answer(
    said: bool,
    run: LiveRun,
    original: Callable[..., Any],
    state: Any,
    approval_item: Any,
    *args: Any,
    **kwargs: Any,
) -> Any:
    pause = run.open_pauses.pop((__name__, approval_item.call_id), None)
    if pause is None or pause.answered(said) == said:
        return original(state, approval_item, *args, **kwargs)
    return (state.reject if said else state.approve)(approval_item)
