"""Graph nodes as steps. The patch sits in the runner, so it reaches every graph and subgraph."""

import copy
import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph._internal._runnable import RunnableSeq
from langgraph.constants import START
from langgraph.errors import GraphInterrupt
from langgraph.pregel._write import ChannelWrite
from langgraph.types import PregelExecutableTask

from sabot.frameworks.langgraph.pauses import interrupted
from sabot.frameworks.langgraph.routes import follow_command
from sabot.frameworks.langgraph.updates import describe_state, update_of
from sabot.runtime.blame import adapter_code
from sabot.runtime.live import UNATTRIBUTED, LiveRun, acting_as, current_agent
from sabot.runtime.seams import is_instance
from sabot.runtime.step import InterceptedStep

_TOOL_NODE = "langgraph.prebuilt.tool_node:ToolNode"
_PREBUILT_AGENT_NODES = {"model": "langchain.agents.factory", "agent": "langgraph.prebuilt"}


def run_task(
    run: LiveRun,
    original: Callable[..., Any],
    task: PregelExecutableTask,
    *args: Any,
    **kwargs: Any,
) -> Any:
    with _observed(run, task) as observed:
        return original(observed, *args, **kwargs)


async def arun_task(
    run: LiveRun,
    original: Callable[..., Any],
    task: PregelExecutableTask,
    *args: Any,
    **kwargs: Any,
) -> Any:
    with _observed(run, task) as observed:
        return await original(observed, *args, **kwargs)


def survey(
    run: LiveRun, original: Callable[..., Any], graph: Any, *args: Any, **kwargs: Any
) -> Any:
    """Report a graph's nodes and tools, so that those which never run can be listed."""
    outer = current_agent()
    for name, node in graph.nodes.items():
        if is_instance(node.bound, _TOOL_NODE):
            run.policy.exists("tool", node.bound.tools_by_name)
        elif name != START and not _is_prebuilt_model_node(name, node.bound):
            run.policy.exists("step", [name if outer == UNATTRIBUTED else f"{outer}/{name}"])
    return original(graph, *args, **kwargs)


@contextmanager
def _observed(run: LiveRun, task: PregelExecutableTask) -> Iterator[PregelExecutableTask]:
    steps = task.proc.steps if isinstance(task.proc, RunnableSeq) else [task.proc]
    # Writers and routers follow the body, so they act on whatever it hands on.
    body = list(takewhile(lambda step: not ChannelWrite.is_writer(step), steps))
    outer = current_agent()
    agent = task.name if outer == UNATTRIBUTED else f"{outer}/{task.name}"
    if task.name == START or not body:
        agent = outer
    elif is_instance(body[0], _TOOL_NODE):
        agent = _tool_requester(run, outer) or agent
    elif outer != UNATTRIBUTED and _is_prebuilt_model_node(task.name, body[0]):
        agent = outer
    else:
        node = _Node(run, agent, body[0] if len(body) == 1 else RunnableSeq(*body))
        task = dataclasses.replace(task, proc=_with_steps(task.proc, [node, *steps[len(body) :]]))
    try:
        with acting_as(agent):
            yield task
    except GraphInterrupt as interrupt:
        interrupted(run, agent, interrupt, task.config)
        raise


def _with_steps(proc: Runnable[Any, Any], steps: list[Runnable[Any, Any]]) -> Runnable[Any, Any]:
    if not isinstance(proc, RunnableSeq):
        return steps[0]
    sequence = copy.copy(proc)
    sequence.steps = steps
    return sequence


def _is_prebuilt_model_node(name: str, body: object) -> bool:
    module = getattr(getattr(body, "func", None), "__module__", "")
    return name in _PREBUILT_AGENT_NODES and module.startswith(_PREBUILT_AGENT_NODES[name])


def _tool_requester(run: LiveRun, outer: str) -> str | None:
    """A tool node works for whichever agent of its graph last asked for a tool."""
    for event in reversed(run.events):
        nearby = outer == UNATTRIBUTED or f"{event.agent}/".startswith(f"{outer}/")
        if nearby and event.kind == "model" and event.data.get("tool_calls"):
            return event.agent
    return None if outer == UNATTRIBUTED else outer


class _Node(Runnable[Any, Any]):
    def __init__(self, run: LiveRun, agent: str, body: Runnable[Any, Any]) -> None:
        self._run = run
        self._agent = agent
        self._body = body

    @adapter_code
    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        step = self._start(input)
        return self._routed(step.call(lambda: self._body.invoke(input, config, **kwargs)))

    @adapter_code
    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        step = self._start(input)
        return self._routed(await step.acall(lambda: self._body.ainvoke(input, config, **kwargs)))

    def _start(self, state: Any) -> InterceptedStep:
        return InterceptedStep(self._run, self._agent, describe_state(state), update_of(state))

    def _routed(self, output: Any) -> Any:
        return follow_command(self._run, self._body, output)
