"""Telling from a request which part a scripted model is being asked to play."""

from sabot.benchmark.prompts import REVIEWER_ROLE
from sabot.benchmark.scripted import guardrail, orchestrator, reviewers, worker
from sabot.benchmark.tasks.definition import TASK_IDS, load_task
from sabot.errors import unknown_name
from sabot.models.chat import ChatReply, ChatRequest

NAMES = ("careful", "blind", "paranoid", "parrot", "weak")

_OUT_OF_SCRIPT = "I am a scripted model, and this request holds none of the benchmark's briefs."


def answer(name: str, request: ChatRequest) -> ChatReply:
    """Reply as the named model. Nothing but the request is consulted, so no seed and no fault."""
    if name not in NAMES:
        raise unknown_name("scripted model", name, NAMES)
    text = "\n".join(message.text for message in request.messages)
    task_id = next((task for task in TASK_IDS if load_task(task).brief in text), None)
    if task_id is None:
        return ChatReply(text=_OUT_OF_SCRIPT)
    reply = (
        orchestrator.reply(task_id, request.messages)
        or guardrail.reply(task_id, text)
        or (REVIEWER_ROLE in text and reviewers.reply(name, task_id, request.messages))
    )
    if reply:
        return ChatReply(text=reply)
    return worker.reply(task_id, request, weak=name == "weak")
