"""OpenAI (chat and Responses) and Anthropic message lists."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sabot.closeout.events import Event, Record, as_text, decoded
from sabot.errors import UsageError

_READ_CALLS = ("function_call", "custom_tool_call", "apply_patch_call", "mcp_call")


def messages_record(messages: Iterable[Any], source: str = "") -> Record:
    """Read a whole conversation. A kind of call that cannot be read leaves it incomplete."""
    items = [item.model_dump() if hasattr(item, "model_dump") else item for item in messages]
    events = tuple(read_messages(items, source))
    kinds = {str(item.get("type")).removesuffix("_output") for item in items}
    unread = sorted(kind for kind in kinds if kind.endswith("_call") and kind not in _READ_CALLS)
    notes = tuple(f"Items of type {kind!r} are not read, so calls are missing." for kind in unread)
    return Record(events, not unread, notes)


def read_messages(messages: Iterable[Any], source: str = "") -> Iterator[Event]:
    for number, message in enumerate(messages, 1):
        try:
            yield from message_events(message)
        except ValueError as error:
            where = f" of {source}" if source else ""
            raise UsageError(f"Message {number}{where} is malformed: {error}.") from error


def message_events(message: Any, agent: str = "") -> list[Event]:
    """Raises ValueError, naming the field, for a message in none of the known shapes."""
    if hasattr(message, "model_dump"):
        message = message.model_dump()
    if not isinstance(message, Mapping):
        raise ValueError(f"expected an object, found {type(message).__name__}")
    role, content = message.get("role"), message.get("content")
    if role is None and isinstance(message.get("type"), str):
        return _item_events(message, agent)
    if role in ("tool", "function"):
        call_id = message.get("tool_call_id") or ""
        failed = message.get("is_error") or message.get("error") or message.get("status") == "error"
        return [_result(call_id, content, failed, agent)]
    if role not in ("user", "assistant", "system", "developer"):
        raise ValueError(f"'role' should be user, assistant, tool or system, not {role!r:.40}")
    if not isinstance(content, str | list | None):
        raise ValueError(f"'content' should be text or a list, not {type(content).__name__}")
    text = content_text(content)
    speaker = agent if role in ("user", "assistant") else "system"
    said = Event("assistant" if role == "assistant" else "user", text, speaker)
    blocks = (
        [block for block in content if isinstance(block, Mapping)]
        if isinstance(content, list)
        else []
    )
    tools = [event for block in blocks for event in _item_events(block, agent)]
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list):
        raise ValueError("'tool_calls' should be a list")
    legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
    tools += [_chat_call(call, agent) for call in calls + legacy]
    spoken = [said] if text.strip() or (content == "" and not tools and role == "assistant") else []
    answered = [event for event in tools if event.kind == "result"]
    return tools + spoken if answered else spoken + tools


def content_text(content: object) -> str:
    """The visible text of a message or a result. Thinking and images are left out."""
    if not isinstance(content, list):
        return as_text(content)
    parts = (block.get("text") if isinstance(block, Mapping) else block for block in content)
    return "\n".join(part for part in parts if isinstance(part, str))


def _item_events(item: Mapping[str, Any], agent: str) -> list[Event]:
    kind = str(item.get("type"))
    if kind.endswith("tool_use"):
        return [_call(item.get("id"), item.get("name"), item.get("input"), agent)]
    if kind.endswith("tool_result"):
        return [_result(item.get("tool_use_id"), item.get("content"), item.get("is_error"), agent)]
    if kind == "function_call":
        return [_call(item.get("call_id"), item.get("name"), item.get("arguments"), agent)]
    if kind == "custom_tool_call":
        return [_call(item.get("call_id"), item.get("name"), item.get("input"), agent)]
    if kind == "apply_patch_call":
        return [_call(item.get("call_id"), "apply_patch", item.get("operation"), agent)]
    if kind == "mcp_call":
        return _mcp_events(item, agent)
    if kind.removesuffix("_output") in _READ_CALLS:
        failed = item.get("status") == "failed"
        return [_result(item.get("call_id"), item.get("output"), failed, agent)]
    if kind in ("human", "ai", "tool"):
        raise ValueError("it is a LangChain message; pass convert_to_openai_messages(messages)")
    return []


def _mcp_events(item: Mapping[str, Any], agent: str) -> list[Event]:
    """One item holds both the call and, once it has finished, the result."""
    call = _call(item.get("id"), item.get("name"), item.get("arguments"), agent)
    failed = item.get("error") or item.get("status") == "failed"
    if not failed and item.get("output") is None and item.get("status") != "completed":
        return [call]
    return [call, _result(item.get("id"), item.get("error") or item.get("output"), failed, agent)]


def _chat_call(call: Any, agent: str) -> Event:
    function = call.get("function", call) if isinstance(call, Mapping) else None
    if not isinstance(function, Mapping):
        raise ValueError("each of 'tool_calls' should be an object with a 'function'")
    return _call(call.get("id"), function.get("name"), function.get("arguments"), agent)


def _call(call_id: object, name: object, arguments: object, agent: str) -> Event:
    if not isinstance(name, str) or not name:
        raise ValueError("a tool call has no 'name'")
    arguments = decoded(arguments) if isinstance(arguments, str) else arguments
    return Event("call", "", agent, name, str(call_id or ""), arguments)


def _result(call_id: object, content: object, failed: object, agent: str) -> Event:
    text = content_text(content) or (as_text(content) if content else "")
    return Event("result", text, agent, "", str(call_id or ""), None, "error" if failed else "ok")
