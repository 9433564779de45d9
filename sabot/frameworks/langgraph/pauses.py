"""Interrupts as pauses. The answer is caught as it enters the graph, whoever sends it."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

from langgraph.errors import GraphInterrupt
from langgraph.types import Command

from sabot.runtime.live import LiveRun
from sabot.runtime.lookup import saw_checkpoints
from sabot.runtime.pause import Pause
from sabot.trace import ToolEvent, of_kind
from sabot.values import describe_error


class _Interrupt(NamedTuple):
    thread: Any
    id: str


def interrupted(run: LiveRun, agent: str, interrupt: GraphInterrupt, config: Any) -> None:
    """An interrupt passes through each enclosing graph. It belongs to the first node, its own."""
    waiting = run.open_pauses
    calls = of_kind(ToolEvent, run.events)
    tool = next((call.name for call in calls[::-1] if call.error == describe_error(interrupt)), "")
    for item in interrupt.args[0]:
        if (key := _Interrupt(_thread(config), item.id)) not in waiting:
            waiting[key] = Pause(run, agent, item.value, inside=tool)


def stream(
    run: LiveRun,
    original: Callable[..., Any],
    graph: Any,
    input: Any,
    config: Any = None,
    **kwargs: Any,
) -> Any:
    for node in (*graph.interrupt_before_nodes, *graph.interrupt_after_nodes):
        run.policy.cannot_fault(
            f"breakpoint at {node}",
            "it takes no answer, so whoever calls the graph decides whether to go on",
        )
    if graph.checkpointer:
        saw_checkpoints(run)
    if isinstance(input, Command) and input.resume is not None:
        thread = _thread(config) or _thread(graph.config)
        input = dataclasses.replace(input, resume=_answered(run, thread, input.resume))
    return original(graph, input, config, **kwargs)


def _answered(run: LiveRun, thread: Any, resume: Any) -> Any:
    waiting = run.open_pauses
    own = {k.id: k for k in waiting if isinstance(k, _Interrupt) and k.thread == thread}
    if not own:
        return resume
    if isinstance(resume, dict) and resume and resume.keys() <= own.keys():
        return {id: waiting.pop(own[id]).answered(decision) for id, decision in resume.items()}
    return waiting.pop(list(own.values())[-1]).answered(resume)


def _thread(config: Any) -> str | None:
    given = (config or {}).get("configurable", {}).get("thread_id", (config or {}).get("thread_id"))
    return None if given is None else str(given)
