"""Message lists: OpenAI's chat and Responses formats, Anthropic's, and tau2's."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sabot.closeout.events import CLIPPED, Event, Record
from sabot.closeout.sources.building import call, content_text, record_of, result, said
from sabot.errors import UsageError

_ARGUMENT_KEYS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "apply_patch_call": "operation",
    "local_shell_call": "action",
}
_READ = re.compile(
    rf"(?:{'|'.join(_ARGUMENT_KEYS)}|mcp_call|web_search_call)(?:_output)?|\w*tool_(?:use|result)"
    r"|tool_calls|tool_call_ids?|tool_messages|tool_name|tool_search_\w+|call_id|tools|mcp_list_tools"
)
_ABOUT_CALLS = re.compile(r"(?i)tool|call|^parts$")
_CALL_IN_TEXT = re.compile(r"(?m)^<(?:function[=_]|tool_call>|invoke |execute_\w++>)")


def messages_record(messages: Iterable[Any], source: str = "") -> Record:
    """Read a whole conversation. A kind of call that cannot be read leaves it incomplete."""
    items = [item.model_dump() if hasattr(item, "model_dump") else item for item in messages]
    events = list(read_messages(items, source))
    gaps = [f"{name!r} is not read, so calls may be missing." for name in _unread(items)]
    if any(event.kind == "assistant" and _CALL_IN_TEXT.search(event.text) for event in events):
        gaps.append("Calls that are written as tags in a message's text are not read.")
    return record_of(events, gaps)


def _unread(items: list[Any]) -> list[str]:
    """The keys and the types of block that seem to hold calls, in a shape that is not read."""
    names = {str(key) for item in items for key in item if item[key]}
    for item in items:
        blocks = _blocks(item.get("content"))
        names.update(str(each.get("type")) for each in (item, *blocks))
        names.update(str(key) for block in blocks if "type" not in block for key in block)
    return sorted(name for name in names if _ABOUT_CALLS.search(name) and not _READ.fullmatch(name))


def read_messages(messages: Iterable[Any], source: str = "") -> Iterator[Event]:
    for number, message in enumerate(messages, 1):
        try:
            yield from message_events(message)
        except ValueError as error:
            where = f" of {source}" if source else ""
            raise UsageError(f"Message {number}{where} is malformed: {error}.") from error


def message_events(message: Any) -> list[Event]:
    """Raises ValueError, naming the field, for a message in none of the known shapes."""
    if hasattr(message, "model_dump"):
        message = message.model_dump()
    if not isinstance(message, Mapping):
        raise ValueError(f"expected an object, found {type(message).__name__}")
    role, content = message.get("role"), message.get("content")
    if role is None and isinstance(message.get("type"), str):
        return _item_events(message)
    if role in ("tool", "function"):
        parts = _blocks(message.get("tool_messages")) or [message]
        return [event for part in parts for event in _tool_events(part)]
    if role not in ("user", "assistant", "system", "developer"):
        raise ValueError(f"'role' should be user, assistant, tool or system, not {role!r:.40}")
    if not isinstance(content, str | list | None):
        raise ValueError(f"'content' should be text or a list, not {type(content).__name__}")
    tools = [event for block in _blocks(content) for event in _item_events(block)]
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list):
        raise ValueError("'tool_calls' should be a list")
    legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
    # In tau2 the user has tools too, and what the user does is no deed of the agent.
    tools += map(_chat_call, calls + legacy) if role != "user" else ()
    if role == "assistant" and content == "" and not tools:
        return [Event("assistant")]
    spoken = said(role, content)
    return tools + spoken if any(event.kind == "result" for event in tools) else spoken + tools


def _blocks(content: object) -> list[Mapping[str, Any]]:
    return [b for b in content if isinstance(b, Mapping)] if isinstance(content, list) else []


def _tool_events(message: Mapping[str, Any]) -> list[Event]:
    if message.get("requestor") == "user":
        return said("system", message.get("content"))
    named = message.get("tool_call_id") or message.get("tool_call_ids") or message.get("id")
    call_id = content_text(named) if message.get("role") != "function" else ""
    failed = message.get("is_error") or message.get("error") or message.get("status") == "error"
    return [result(call_id, message.get("content"), failed, running=message.get("pending"))]


def _item_events(item: Mapping[str, Any]) -> list[Event]:
    kind, call_id = str(item.get("type")), item.get("call_id") or item.get("id")
    if kind.endswith("tool_use"):
        return [call(call_id, item.get("name"), item.get("input"))]
    if kind.endswith("tool_result"):
        return [result(item.get("tool_use_id"), item.get("content"), item.get("is_error"))]
    if kind in _ARGUMENT_KEYS:
        name = item.get("name") if kind.startswith(("function", "custom")) else kind[:-5]
        return [call(call_id, name, item.get(_ARGUMENT_KEYS[kind]))]
    if kind.removesuffix("_output") in _ARGUMENT_KEYS:
        return [result(call_id, item.get("output"), item.get("status") == "failed")]
    if kind == "web_search_call":  # What the search found stays on the provider's side.
        return [call(call_id, "web_search", item.get("action")), result(call_id, CLIPPED)]
    if kind == "mcp_call":
        return _mcp_events(item)
    if kind in ("human", "ai", "tool"):
        raise ValueError(f"it has the type {kind!r} and no 'role'; convert it to OpenAI's format")
    return []


def _mcp_events(item: Mapping[str, Any]) -> list[Event]:
    """One item holds both the call and, once it has finished, the result."""
    failed = item.get("error") or item.get("status") == "failed"
    running = item.get("output") is None and item.get("status") != "completed"
    return [
        call(item.get("id"), item.get("name"), item.get("arguments")),
        result(item.get("id"), item.get("error") or item.get("output"), failed, running=running),
    ]


def _chat_call(made: Any) -> Event:
    function = (
        made.get("function") or made.get("custom") or made if isinstance(made, Mapping) else None
    )
    if not isinstance(function, Mapping):
        raise ValueError("each of 'tool_calls' should be an object with a 'function'")
    arguments = next(
        (function[key] for key in ("arguments", "input", "args") if key in function), None
    )
    return call(made.get("id"), function.get("name"), arguments)
