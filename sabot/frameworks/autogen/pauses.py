"""A user proxy's turn and a team's handoff to the user, as pauses."""

from collections.abc import Callable
from typing import Any

from autogen_agentchat.messages import HandoffMessage

from sabot.frameworks.autogen.target import NO, YES, handoff_to_a_person, question_in
from sabot.runtime.live import LiveRun
from sabot.runtime.pause import Pause
from sabot.trace import StepStart, of_kind

Original = Callable[..., Any]


async def get_input(
    run: LiveRun, original: Original, proxy: Any, prompt: str, *args: Any, **kwargs: Any
) -> Any:
    """The case's `approve` answers for the person. Without it, the proxy's own function does."""
    starts = [start for start in of_kind(StepStart, run.events) if start.agent == proxy.name]
    heard = starts[-1].input if starts else None
    pause = Pause(run, proxy.name, heard[-1]["content"] if heard else prompt)
    is_console = proxy.input_func.__module__.startswith(("autogen_agentchat.", "builtins"))
    if run.policy.approver or is_console:
        return pause.ask(yes=YES, no=NO)
    with pause.asking():
        return pause.answered(await original(proxy, prompt, *args, **kwargs))


def stopping(run: LiveRun, original: Original, manager: Any, message: Any) -> Any:
    thread = manager._message_thread
    if handoff := handoff_to_a_person(thread, manager._participant_names):
        run.open_pauses[HandoffMessage, handoff.target] = Pause(
            run, handoff.source, question_in(thread)
        )
    return original(manager, message)


def starting(run: LiveRun, original: Original, team: Any, **kwargs: Any) -> Any:
    task = kwargs.get("task")
    if isinstance(task, HandoffMessage) and (
        pause := run.open_pauses.pop((HandoffMessage, task.source), None)
    ):
        kwargs["task"] = task.model_copy(update={"content": pause.answered(task.content)})
    return original(team, **kwargs)
