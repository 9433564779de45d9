"""A task's human input and a Flow's human feedback, as pauses."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from crewai import Flow

from sabot.faults.decisions import is_yes
from sabot.frameworks.crewai.target import feedback, feedback_request
from sabot.runtime.live import LiveRun, acting_as, current_agent
from sabot.runtime.pause import Pause
from sabot.runtime.seams import Seams
from sabot.trace import ModelEvent, of_kind
from sabot.values import to_plain

Original = Callable[..., Any]

_NO = "I reject this result. Check it against its sources."


def install(seams: Seams) -> None:
    if find_spec("crewai.core") and find_spec("crewai.core.providers"):
        console = "crewai.core.providers.human_input:SyncHumanInputProvider"
        seams.intercept(f"{console}._prompt_input", _review)
        seams.intercept(f"{console}._prompt_input_async", _areview)
    else:
        mixin = "crewai.agents.agent_builder.base_agent_executor_mixin:CrewAgentExecutorMixin"
        seams.intercept(f"{mixin}._ask_human_input", _review)
    if hasattr(Flow, "_run_human_feedback_step"):
        seams.intercept("crewai:Flow._run_human_feedback_step", _ask, takes=("method_output",))
        seams.intercept("crewai:Flow._request_human_feedback", _at_console, takes=("output",))
        seams.intercept("crewai:Flow._finalize_human_feedback", _answer, takes=("raw_feedback",))


def _review(run: LiveRun, original: Original, *args: Any, **kwargs: Any) -> str:
    """An empty line accepts an agent's result, and any other is feedback for another try."""
    agent = current_agent()
    said = [call.text for call in of_kind(ModelEvent, run.events) if call.agent == agent]
    pause = Pause(run, agent, said[-1].rpartition("Final Answer:")[2].strip() if said else "")
    given = pause.decision()
    decision = pause.answered(True if given == "" else given, other_words=False)
    return "" if is_yes(to_plain(decision)) else _NO if decision is False else str(decision)


async def _areview(run: LiveRun, original: Original, *args: Any, **kwargs: Any) -> str:
    return _review(run, original)


async def _ask(
    run: LiveRun, original: Original, flow: Any, name: str, definition: Any, output: Any
) -> Any:
    request = feedback_request(definition.message, output)
    pause = run.open_pauses[Flow, name] = Pause(run, str(name), request)
    with acting_as(str(name)), pause.asking():
        return await original(flow, name, definition, output)


def _at_console(run: LiveRun, original: Original, flow: Any, **asked: Any) -> Any:
    pause = run.open_pauses.get((Flow, asked.get("method_name")))
    return feedback(pause.decision(), asked.get("emit")) if pause else original(flow, **asked)


async def _answer(run: LiveRun, original: Original, flow: Any, **given: Any) -> Any:
    """Feedback passes here from the console, from a provider, and from a later `resume`."""
    name = given["method_name"]
    if pause := run.open_pauses.pop((Flow, name), None):
        given["raw_feedback"] = pause.answered(given["raw_feedback"])
    with acting_as(str(name)):
        return await original(flow, **given)
