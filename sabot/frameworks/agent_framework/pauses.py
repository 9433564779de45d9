"""A tool's approval and a workflow's request as pauses, whoever answers them."""

import copy
from collections.abc import Callable
from typing import Any

from sabot.frameworks.agent_framework.messages import CONTENT, request_of
from sabot.frameworks.agent_framework.target import awaits_a_turn, pause_key
from sabot.runtime.live import LiveRun
from sabot.runtime.pause import Pause
from sabot.runtime.seams import Seams, is_instance

Original = Callable[..., Any]


def install(seams: Seams) -> None:
    context = "agent_framework:InProcRunnerContext"
    seams.intercept(f"{context}.add_request_info_event", _request, takes=("event",))
    seams.intercept(
        f"{context}.send_request_info_response", _respond, takes=("request_id", "response")
    )


def asked(run: LiveRun, requests: list[Any]) -> bool:
    """Report the approvals among an agent's requests, and say whether there are any."""
    approvals = [each for each in requests if each.type == "function_approval_request"]
    for approval in approvals:
        if (key := pause_key(approval)) not in run.open_pauses:
            run.open_pauses[key] = Pause(run, approval.function_call.name, request_of(approval))
    return bool(approvals)


def answered(run: LiveRun, messages: list[Any]) -> list[Any]:
    """Return messages as the agent is to get them: the same list, if they answer no pause."""
    heard = messages
    for at, message in enumerate(messages):
        for place, content in enumerate(message.contents):
            is_answer = content.type == "function_approval_response"
            if is_answer and (pause := run.open_pauses.pop(pause_key(content), None)):
                heard = list(heard)
                if (approved := pause.answered(content.approved)) != content.approved:
                    heard[at] = _with_answer(heard[at], place, approved)
    return heard


def _with_answer(message: Any, place: int, approved: bool) -> Any:
    changed, answer = copy.copy(message), copy.copy(message.contents[place])
    answer.approved = approved
    changed.contents = [*message.contents[:place], answer, *message.contents[place + 1 :]]
    return changed


async def _request(run: LiveRun, original: Original, context: Any, event: Any) -> None:
    # An agent reports its own approvals, and a workflow repeats the requests of one inside it.
    is_new = pause_key(event) not in run.open_pauses and not is_instance(event.data, CONTENT)
    if is_new and not awaits_a_turn(event):
        pause = Pause(run, event.source_executor_id, request_of(event.data))
        run.open_pauses[pause_key(event)] = pause
    await original(context, event)


async def _respond(
    run: LiveRun, original: Original, context: Any, request_id: str, response: Any
) -> None:
    pause = run.open_pauses.pop(pause_key(request_id), None)
    await original(context, request_id, pause.answered(response) if pause else response)
