"""Agents' turns and Flow methods as steps."""

import asyncio
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crewai import Agent, Task
from crewai.lite_agent_output import LiteAgentOutput
from crewai.utilities import agent_utils
from pydantic import BaseModel

from sabot.frameworks.crewai.routes import follow_label
from sabot.runtime.blame import adapter_code
from sabot.runtime.live import LiveRun, current_agent
from sabot.runtime.step import Envelope, InterceptedStep

Original = Callable[..., Any]

_GUARDRAIL_ROLE = "Guardrail Agent"


def save_file(run: LiveRun, original: Original, task: Any, *args: Any, **kwargs: Any) -> Any:
    run.policy.saves(Path(task.output_file).expanduser().resolve())
    return original(task, *args, **kwargs)


def survey_crew(run: LiveRun, original: Original, crew: Any, *args: Any, **kwargs: Any) -> Any:
    """Report a crew's agents and tools, so that those which never run can be listed."""
    # A role with a placeholder has another name once the inputs are filled in.
    run.policy.exists("step", [_name(agent) for agent in crew.agents if "{" not in agent.role])
    for holder in (*crew.agents, *crew.tasks):
        run.policy.exists("tool", [tool.name for tool in holder.tools or ()])
    if any(getattr(task, "condition", None) for task in crew.tasks):
        reason = "it reads the output of the task before, so that is where its faults go"
        run.policy.cannot_fault("condition of a ConditionalTask", reason)
    return original(crew, *args, **kwargs)


def execute_task(
    run: LiveRun,
    original: Original,
    agent: Agent,
    task: Task,
    context: str | None = None,
    tools: Any = None,
) -> Any:
    if _within_turn(agent):
        return original(agent, task, context, tools)
    return _task_step(run, agent, task, context).call(lambda: original(agent, task, context, tools))


def aexecute_task(
    run: LiveRun,
    original: Original,
    agent: Agent,
    task: Task,
    context: str | None = None,
    tools: Any = None,
) -> Any:
    if _within_turn(agent):
        return original(agent, task, context, tools)
    return _task_step(run, agent, task, context).acall(
        lambda: original(agent, task, context, tools)
    )


def kickoff(
    run: LiveRun, original: Original, agent: Agent, messages: Any, *args: Any, **kwargs: Any
) -> Any:
    # Inside an event loop, later releases hand over to `kickoff_async`, which is intercepted too.
    hands_over = getattr(agent_utils, "is_inside_event_loop", lambda: False)
    if _within_turn(agent) or hands_over():
        return original(agent, messages, *args, **kwargs)
    step = _kickoff_step(run, agent, messages)
    return step.call(lambda: original(agent, messages, *args, **kwargs))


def kickoff_async(
    run: LiveRun, original: Original, agent: Agent, messages: Any, *args: Any, **kwargs: Any
) -> Any:
    if _within_turn(agent):
        return original(agent, messages, *args, **kwargs)
    step = _kickoff_step(run, agent, messages)
    return step.acall(lambda: original(agent, messages, *args, **kwargs))


def execute_method(
    run: LiveRun,
    original: Original,
    flow: Any,
    name: str,
    method: Original,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    # CrewAI builds its own agent loop as a Flow, whose methods are no steps of the pipeline.
    if type(flow).__module__.startswith("crewai."):
        return original(flow, name, method, *args, **kwargs)
    is_router = _methods_of(flow)
    run.policy.exists("step", is_router)

    def start(arguments: tuple[Any, ...]) -> InterceptedStep:
        return InterceptedStep(run, str(name), {"arguments": arguments, "state": _state(flow)})

    def routed(output: Any) -> Any:
        if is_router.get(str(name)):
            return follow_label(run, flow, str(name), method, output)
        return output

    async def awaited(step: InterceptedStep, work: Callable[[], Any]) -> Any:
        return routed(await step.acall(work))

    @adapter_code
    async def intercepted_async(*given: Any, **named: Any) -> Any:
        return await awaited(start(given), lambda: method(*given, **named))

    # It stays synchronous, so that CrewAI runs it on whichever thread it would run the method.
    @adapter_code
    def intercepted(*given: Any, **named: Any) -> Any:
        step = start(given)
        with step.running():
            output = None if step.skipped else method(*given, **named)
        if inspect.iscoroutine(output):
            return awaited(step, lambda: output)
        return routed(step.call(lambda: output))

    is_async = asyncio.iscoroutinefunction(method)  # Unlike `inspect`, it knows CrewAI's wrappers.
    return original(flow, name, intercepted_async if is_async else intercepted, *args, **kwargs)


def _methods_of(flow: Any) -> dict[str, bool]:
    """Say of each of a Flow's methods whether it is a router."""
    if hasattr(flow, "flow_definition"):
        # A Flow that was loaded from a file has a definition apart from its class's.
        definition = getattr(flow, "_definition", None) or flow.flow_definition()
        return {name: bool(method.router) for name, method in definition.methods.items()}
    return {name: name in flow._routers for name in flow._methods}


def _state(flow: Any) -> dict[str, Any]:
    # The id is random, and would make identical runs differ.
    return {key: value for key, value in dict(flow.state).items() if key != "id"}


def _name(agent: Agent) -> str:
    return " ".join(agent.role.split())


def _within_turn(agent: Agent) -> bool:
    """An agent's own retry after an error is the same turn, and a guardrail's agent is its own."""
    return _name(agent) in (current_agent(), _GUARDRAIL_ROLE)


def _task_step(run: LiveRun, agent: Agent, task: Task, context: str | None) -> InterceptedStep:
    return InterceptedStep(run, _name(agent), {"task": task.description, "context": context})


def _kickoff_step(run: LiveRun, agent: Agent, messages: Any) -> InterceptedStep:
    def read(output: LiteAgentOutput) -> Any:
        return output.raw if output.pydantic is None else output.pydantic

    def write(output: LiteAgentOutput | None, said: Any) -> LiteAgentOutput:
        output = output or LiteAgentOutput(agent_role=agent.role)
        if isinstance(said, BaseModel):
            return output.model_copy(update={"raw": said.model_dump_json(), "pydantic": said})
        return output.model_copy(update={"raw": str(said), "pydantic": None})

    return InterceptedStep(run, _name(agent), messages, Envelope(read, write))
