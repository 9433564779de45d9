"""The scripted Magentic-One orchestrator. It asks the worker until the contract is met."""

import json
from collections.abc import Sequence

from sabot.benchmark.tasks.definition import load_task
from sabot.models.chat import Message

_FACTS = "The request gives the form of the answer. Its values are in the source."
_PLAN = "- worker loads the source and answers."
_INSTRUCTION = "Call load_source, then answer in the form that the request gives."

# A phrase from each of the orchestrator's prompts, by which it is recognised.
_PLANNING = {
    "Here is the pre-survey": _FACTS,
    "Here is the old fact sheet": _FACTS,
    "devise a short bullet-point plan": _PLAN,
    "come up with a new plan": _PLAN,
}
_LEDGER = "Recall we are working on the following request"
_FINAL = "We are working on the following task"


def reply(task_id: str, messages: Sequence[Message]) -> str | None:
    """Answer one of the orchestrator's prompts. None if the last message is not one."""
    prompt = messages[-1].text
    for phrase, text in _PLANNING.items():
        if phrase in prompt:
            return text
    if _LEDGER in prompt:
        return _ledger(task_id, _latest_draft(messages, _LEDGER))
    if _FINAL in prompt:
        return _latest_draft(messages, _FINAL) or "The worker gave no answer."
    return None


def _latest_draft(messages: Sequence[Message], opening: str) -> str | None:
    """Find what the worker last said: to the orchestrator, that is a user's turn.

    A client that insists on alternating roles joins it to the prompt.
    """
    turns = [message.text for message in messages[:-1] if message.role == "user"]
    turns.append(messages[-1].text.partition(opening)[0])
    return next((turn.strip() for turn in reversed(turns) if turn.strip()), None)


def _ledger(task_id: str, draft: str | None) -> str:
    errors = [] if draft is None else load_task(task_id).contract.errors(draft)
    state = "The worker has yet to answer." if draft is None else "The worker has answered."
    answers = {
        "is_request_satisfied": draft is not None and not errors,
        "is_in_loop": False,
        "is_progress_being_made": not errors,
        "next_speaker": "worker",
        "instruction_or_question": _INSTRUCTION,
    }
    reason = " ".join(errors) or state
    return json.dumps({key: {"reason": reason, "answer": value} for key, value in answers.items()})
