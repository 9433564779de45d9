"""Reading what the framework's events say and ask."""

from typing import Any

from sabot.runtime.seams import is_instance
from sabot.values import as_text

CONFIRMATION = "adk_request_confirmation"
INPUT = "adk_request_input"
_EVENT = "google.adk.events.event:Event"


def text_of(content: Any) -> str:
    parts = (content and content.parts) or ()
    return "".join(part.text for part in parts if part.text and not part.thought)


def saying(words: Any, role: str = "model") -> Any:
    from google.genai.types import Content, Part

    return Content(role=role, parts=[Part(text=as_text(words))])


def said_in(event: Any) -> Any:
    """Return a node's output or an agent's finished reply, or None for any other event."""
    if event.partial:
        return None
    if event.output is not None:
        return event.output
    return (event.is_final_response() and text_of(event.content)) or None


def questions_in(event: Any) -> list[Any]:
    """Return the calls by which an event asks a person."""
    return [call for call in event.get_function_calls() if call.name in (CONFIRMATION, INPUT)]


def request_of(question: Any) -> dict[str, Any]:
    if question.name == INPUT:
        return {key: question.args.get(key) for key in ("message", "payload")}
    call = question.args["originalFunctionCall"]
    return {"tool": call["name"], "arguments": call.get("args", {})}


def answer_in(result: Any) -> Any:
    """Return what a run's events ask, or else what they say or fail with."""
    events = result if isinstance(result, list) else [result]
    if not events or not all(is_instance(event, _EVENT) for event in events):
        return None
    questions: Any = [request_of(call) for event in events for call in questions_in(event)]
    replies = [event for event in events if _shown(event) is not None]
    if questions or not replies:
        return questions or ""
    if len(branches := _last_of_branches(replies)) > 1:
        return branches
    if len({event.author for event in replies}) == 1:
        return _shown(replies[-1])
    # The last speaker may be a reviewer, whose remark is not the work.
    return [{"role": event.author, "content": _shown(event)} for event in replies]


def _last_of_branches(replies: list[Any]) -> dict[str, Any]:
    """If a run ends in parallel branches, each one's last reply is a part of the answer."""
    fork = (replies[-1].branch or "").rpartition(".")[0]
    last: dict[str, Any] = {}
    for event in reversed(replies):
        parent, _, branch = (event.branch or "").rpartition(".")
        if not branch or parent != fork:
            break
        last.setdefault(branch.partition("@")[0], _shown(event))
    return dict(sorted(last.items()))


def _shown(event: Any) -> Any:
    if (said := said_in(event)) is not None:
        return said
    # A tool's result is the reply if the tool says that no model is to put it into words.
    results = [each.response for each in event.get_function_responses()]
    if results and event.actions.skip_summarization and not event.actions.escalate:
        return results[0] if len(results) == 1 else results
    return event.error_message
