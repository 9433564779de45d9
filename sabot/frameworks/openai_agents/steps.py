"""An agent's model turns as one step, which ends with its final output or its handoff."""

import inspect
import json
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from agents import MessageOutputItem
from agents.run_internal.run_steps import (
    NextStepFinalOutput,
    NextStepInterruption,
    NextStepRunAgain,
)

from sabot.frameworks.names import expect_schema
from sabot.frameworks.openai_agents import pauses
from sabot.frameworks.openai_agents.items import saying, texts_of, with_texts
from sabot.frameworks.openai_agents.stand_in import ReportingModel
from sabot.guards.work import parse_arguments
from sabot.runtime.check import is_judging
from sabot.runtime.live import UNATTRIBUTED, LiveRun, current_agent
from sabot.runtime.route import passed_control
from sabot.runtime.seams import Seams
from sabot.runtime.step import InterceptedStep
from sabot.values import to_plain

Original = Callable[..., Any]

_LOOP = "agents.run_internal.run_loop"


@dataclass
class OpenStep:
    agent: str
    step: InterceptedStep
    is_finished: bool = False

    def finish(self, output: Any) -> Any:
        if self.is_finished:
            return output
        self.is_finished = True
        return self.step.finish(output)


_between_turns: WeakKeyDictionary[Any, OpenStep] = WeakKeyDictionary()
"""By the context of the runner's call."""
_current: ContextVar[OpenStep] = ContextVar("sabot_open_step")
_guarded: WeakSet[LiveRun] = WeakSet()


def install(seams: Seams) -> None:
    takes = ("bindings", "context_wrapper", "run_config")
    for target in (
        "agents.run:run_single_turn",
        "agents.run:resolve_interrupted_turn",
        f"{_LOOP}:run_single_turn_streamed",
        f"{_LOOP}:resolve_interrupted_turn",
    ):
        seams.intercept(target, _turn, takes=takes)
    seams.intercept(
        "agents.run_internal.turn_resolution:execute_handoffs",
        _hand_off,
        takes=("public_agent", "pre_step_items", "new_step_items", "run_handoffs"),
    )
    seams.intercept(f"{_LOOP}:get_handoffs", _get_handoffs)
    for method in ("run", "run_streamed"):
        seams.intercept(
            f"agents.run:AgentRunner.{method}", _start, takes=("starting_agent", "input")
        )


def _start(
    run: LiveRun, original: Original, runner: Any, starting_agent: Any, input: Any, **kwargs: Any
) -> Any:
    """No method of an agent starts it, so a guarded one's proxy sees no request or answer."""
    while hasattr(type(starting_agent), "__wrapped__"):
        starting_agent = starting_agent.__wrapped__
        _guarded.add(run)
    if _is_guarded_call(run) and isinstance(input, str | list):
        run.watcher.asked(input if isinstance(input, str) else input[-1:])
    return original(runner, starting_agent, input, **kwargs)


def _is_guarded_call(run: LiveRun) -> bool:
    return run in _guarded and current_agent() == UNATTRIBUTED


async def _turn(run: LiveRun, original: Original, *args: Any, **kwargs: Any) -> Any:
    if is_judging():
        return await original(*args, **kwargs)
    given = inspect.signature(original).bind(*args, **kwargs).arguments
    current = _step_of(run, given)
    if current.step.skipped:
        model = ReportingModel(current.finish(None))
        given["run_config"] = replace(given["run_config"], model=model)
    token = _current.set(current)
    try:
        with current.step.running():
            result = await original(**given)
    finally:
        _current.reset(token)
    if isinstance(result.next_step, NextStepFinalOutput):
        _deliver(result, current.finish(result.next_step.output))
        if _is_guarded_call(run):
            run.watcher.returning(to_plain(result.next_step.output))
    elif isinstance(result.next_step, NextStepInterruption):
        pauses.asked(run, result.next_step.interruptions)
        run.open_pauses[__name__, current.agent] = current
    elif isinstance(result.next_step, NextStepRunAgain) and not current.is_finished:
        _between_turns[given["context_wrapper"]] = current
    return result


def _step_of(run: LiveRun, given: dict[str, Any]) -> OpenStep:
    """Return the step that this turn continues, or start one."""
    agent = given["bindings"].public_agent.name
    continued: OpenStep | None
    if "processed_response" in given:  # It resumes after an approval.
        continued = run.open_pauses.pop((__name__, agent), None)
    else:
        continued = _between_turns.pop(given["context_wrapper"], None)
    if continued and continued.agent == agent:
        return continued
    stream = given.get("streamed_result")
    request = stream.input if stream else given["original_input"]
    items = stream.new_items if stream else given.get("generated_items", ())
    senders = dict.fromkeys(item.agent.name for item in items)
    handed = [text for sender in senders for text in texts_of(items, sender)]
    return OpenStep(agent, InterceptedStep(run, agent, [request, *handed] if handed else request))


def _deliver(result: Any, output: Any) -> None:
    """Change the last message too, since the next agent may be given the items instead."""
    if output is result.next_step.output:
        return
    result.next_step = NextStepFinalOutput(output)
    items = result.new_step_items
    if items and isinstance(items[-1], MessageOutputItem):
        text = output if isinstance(output, str) else json.dumps(to_plain(output))
        items[-1] = saying(items[-1], text)


def _hand_off(run: LiveRun, original: Original, **kwargs: Any) -> Any:
    """End the sender's step before the user's own filter and hooks see what it hands on."""
    if is_judging():
        return original(**kwargs)
    current, earlier = _current.get(), kwargs["pre_step_items"]
    items = [*earlier, *kwargs["new_step_items"]]
    sent = texts_of(items, current.agent)
    if kwargs.get("server_manages_conversation"):
        run.policy.cannot_fault(f"handoff from {current.agent}", "the provider keeps its history")
        sent = []
    for guardrail in kwargs["public_agent"].output_guardrails:
        reason = f"{current.agent} hands off, and then its output guardrails do not run"
        run.policy.cannot_fault(f"check {guardrail.get_name()}", reason)
    call = kwargs["run_handoffs"][0].tool_call
    passed_control(run, call.name, parse_arguments(call.arguments))
    received = current.finish(sent)
    if sent and received is not sent:
        items = with_texts(items, current.agent, received)
        kwargs |= {"pre_step_items": items[: len(earlier)], "new_step_items": items[len(earlier) :]}
    return original(**kwargs)


async def _get_handoffs(run: LiveRun, original: Original, *args: Any, **kwargs: Any) -> Any:
    handoffs = await original(*args, **kwargs)
    run.policy.exists("step", [handoff.agent_name for handoff in handoffs])
    for handoff in handoffs:
        expect_schema(handoff.tool_name)  # Its call only passes control, and runs no tool.
    return handoffs
