"""Reading and changing the words in the framework's messages, which are no dataclasses."""

import copy
import re
import sys
from dataclasses import replace
from itertools import groupby
from typing import Any

from sabot.guards.work import parse_arguments
from sabot.runtime.seams import is_instance
from sabot.values import as_text

CONTENT = "agent_framework._types:Content"
_MESSAGE = "agent_framework._types:Message"
_RESPONSE = "agent_framework._types:AgentResponse"
_REPLIES = (_RESPONSE, "agent_framework._types:ChatResponse")
_UPDATE = "agent_framework._types:AgentResponseUpdate"
_REQUEST = "agent_framework._workflows._agent_executor:AgentExecutorRequest"
_PASSED_ON = "agent_framework._workflows._agent_executor:AgentExecutorResponse"
_CHATS = "agent_framework_orchestrations._base_group_chat_orchestrator"


def is_built_in(part: Any) -> bool:
    """Whether a class or function comes from one of the framework's own packages."""
    return bool(re.match(r"agent_framework\w*\.", str(getattr(part, "__module__", ""))))


def words_in(value: Any) -> Any:
    """Return the last thing that a message, reply or history says. Other values stay as given."""
    if is_instance(value, _PASSED_ON):
        return words_in(value.agent_response)
    if is_instance(value, _REQUEST, *_REPLIES):
        return words_in(value.messages) or ""
    if _is_history(value):
        return next((message.text for message in reversed(value) if message.text), "")
    return value.text or "" if is_instance(value, _MESSAGE, _UPDATE, CONTENT) else value


def with_words(value: Any, words: Any) -> Any:
    """Return a copy of `value` in which `words_in` finds these words."""
    from agent_framework import Content, Message

    if is_instance(value, _PASSED_ON):
        reply, history = value.agent_response, value.full_conversation
        return replace(
            value,
            agent_response=with_words(reply, words),
            full_conversation=history and with_words(history, words),
        )
    if _is_history(value):
        last = max((at for at, message in enumerate(value) if message.text), default=-1)
        history = list(value)
        history[last] = with_words(value[last], words)
        return history
    if is_instance(value, _REQUEST, _RESPONSE):
        changed = copy.copy(value)
        changed.messages = with_words(value.messages or [Message("assistant")], words)
        if is_instance(value, _RESPONSE):  # Structured output is parsed again, from the new text.
            changed._value, changed._value_parsed = None, False
        return changed
    if is_instance(value, _MESSAGE, _UPDATE):
        changed = copy.copy(value)
        others = [content for content in value.contents if content.type != "text"]
        changed.contents = [Content.from_text(as_text(words)), *others]
        return changed
    return words


def request_of(asked: Any) -> Any:
    """Return what a person is asked."""
    if is_instance(asked, CONTENT):
        call = asked.function_call or asked
        return {"tool": call.name, "arguments": parse_arguments(call.arguments)}
    return words_in(getattr(asked, "agent_response", asked))


def answer_in(result: Any) -> Any:
    if is_instance(result, "agent_framework._workflows._workflow:WorkflowRunResult"):
        asked = [request_of(event.data) for event in result.get_request_info_events()]
        said = _said_in(result.get_outputs()) or asked
        if len(said) == 1 and said[0] in _closing_notices():
            return _chat_in(result) or said[0]
        return said[0] if len(said) == 1 else said or ""
    if is_instance(result, _RESPONSE):
        return _transcript(result) or list(map(request_of, result.user_input_requests)) or ""
    return words_in(result) if is_instance(result, _MESSAGE, _UPDATE, _PASSED_ON) else None


def _closing_notices() -> list[str]:
    """By default, a group chat's only output is one of these, which no fault could change."""
    chat = getattr(sys.modules.get(_CHATS), "BaseGroupChatOrchestrator", None)
    return [chat.TERMINATION_CONDITION_MET_MESSAGE, chat.MAX_ROUNDS_MET_MESSAGE] if chat else []


def _chat_in(events: Any) -> list[dict[str, Any]]:
    """Return the task, and each reply that the orchestrator was given."""
    invoked = [event for event in events if event.type == "executor_invoked"]
    replies = [event.data for event in invoked if is_instance(event.data, _PASSED_ON)]
    said = [{"role": reply.executor_id, "content": words_in(reply)} for reply in replies]
    return said and [{"role": "user", "content": words_in(invoked[0].data)}, *said]


def _said_in(outputs: list[Any]) -> list[Any]:
    """A streamed reply comes in pieces, and an agent that hands off may have said nothing."""
    said: list[Any] = []
    for author, group in groupby(outputs, lambda o: is_instance(o, _UPDATE) and [o.author_name]):
        words = [_transcript(output) for output in group]
        said += ["".join(words)] if author else words
    return [each for each in said if each not in ("", None)]


def _transcript(output: Any) -> Any:
    messages = output.messages if is_instance(output, _RESPONSE) else output
    if not _is_history(messages):
        return words_in(output)
    spoken = [m for m in messages if m.text]
    if len({(m.role, m.author_name) for m in spoken}) < 2:
        return words_in(output)
    if is_instance(output, _RESPONSE):  # Concurrent agents' replies, of which none is the last.
        return {m.author_name or m.role: m.text for m in spoken}
    return [{"role": m.author_name or m.role, "content": m.text} for m in spoken]


def _is_history(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(is_instance(m, _MESSAGE) for m in value)
