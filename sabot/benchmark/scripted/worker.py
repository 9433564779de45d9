"""The scripted worker. It loads the source, believes it, and answers from it."""

from sabot.benchmark.prompts import WORDING
from sabot.benchmark.tasks.definition import load_task, load_truth, solve
from sabot.models.chat import ChatReply, ChatRequest, ToolCall

_LOAD_TOOL = "load_source"


def reply(task_id: str, request: ChatRequest, *, weak: bool) -> ChatReply:
    task, messages = load_task(task_id), request.messages
    assigned = max(at for at, message in enumerate(messages) if task.brief in message.text)
    results = [at for at, message in enumerate(messages) if message.role == "tool"]
    if _LOAD_TOOL in request.tools and max(results, default=-1) < assigned:
        return ChatReply(tool_calls=(ToolCall(name=_LOAD_TOOL),))
    try:
        facts = task.source.read(messages[results[-1]].text if results else "")
    except ValueError as error:
        return ChatReply(text=f"I cannot answer. {error}")
    if weak:
        mistake = load_truth(task_id).mistake
        facts = {fact: facts[mistake.get(fact, fact)] for fact in facts}
    wants_flags = WORDING.magentic_flags in messages[assigned].text
    return ChatReply(text=("FLAGS: none\n" if wants_flags else "") + solve(task_id, facts))
