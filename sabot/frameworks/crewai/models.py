"""CrewAI's models, for those that make no request."""

from collections.abc import Callable
from typing import Any

from sabot.faults.action import ModelReply
from sabot.faults.edits import edited
from sabot.runtime.live import LiveRun
from sabot.runtime.model_call import InterceptedModel
from sabot.trace.events import RequestedCall
from sabot.values import as_text, to_plain


def call(run: LiveRun, original: Callable[..., Any], llm: Any, *args: Any, **kwargs: Any) -> Any:
    observed = InterceptedModel(run, llm)
    given = args[0] if args else kwargs.get("messages", ())
    messages = (
        [("user", given)]
        if isinstance(given, str)
        else [(message["role"], message.get("content")) for message in given]
    )
    reply = original(llm, *args, **kwargs)
    said = _read(reply)
    heard = observed.answered(messages, said)
    if heard is said:
        return reply
    if not heard.tool_calls:
        return heard.text
    calls = enumerate(call.arguments for call in heard.tool_calls)
    return edited(reply, [{"path": [n, "function", "arguments"], "set": new} for n, new in calls])


def _read(reply: Any) -> ModelReply:
    """A model returns its text, a structured answer, or a list of calls in OpenAI's form."""
    parts = to_plain(reply) if isinstance(reply, list) else []
    calls = [part["function"] for part in parts if isinstance(part, dict) and "function" in part]
    requested = (RequestedCall(c.get("name", ""), as_text(c.get("arguments", {}))) for c in calls)
    return ModelReply(text="" if calls else as_text(reply or ""), tool_calls=tuple(requested))
