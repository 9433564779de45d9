"""Approvals as pauses, whether they end a run or a handler answers them within it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic_ai import DeferredToolRequests, DeferredToolResults, ToolApproved

from sabot.frameworks.pydantic_ai.target import request_of
from sabot.runtime.live import LiveRun
from sabot.runtime.pause import Pause
from sabot.runtime.seams import Seams


def install(seams: Seams) -> None:
    seams.intercept(
        "pydantic_ai.tool_manager:ToolManager.resolve_deferred_tool_calls",
        _resolve,
        takes=("requests",),
    )


def asked(run: LiveRun, requests: DeferredToolRequests) -> None:
    for call in requests.approvals:
        if (key := (__name__, call.tool_call_id)) not in run.open_pauses:
            run.open_pauses[key] = Pause(run, call.tool_name, request_of(call))


def answered(run: LiveRun, results: DeferredToolResults) -> DeferredToolResults:
    """Return the answers as the agent is to get them."""
    approvals = dict(results.approvals)
    for call_id, answer in results.approvals.items():
        if pause := run.open_pauses.pop((__name__, call_id), None):
            said = answer is True or isinstance(answer, ToolApproved)
            if pause.answered(said) != said:
                approvals[call_id] = not said
    return replace(results, approvals=approvals)


async def _resolve(
    run: LiveRun, original: Callable[..., Any], manager: Any, requests: Any, **kwargs: Any
) -> Any:
    asked(run, requests)
    results = await original(manager, requests, **kwargs)
    return results and answered(run, results)
