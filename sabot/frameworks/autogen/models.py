"""AutoGen's model clients, for those that make no request."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sabot.faults.action import ModelReply
from sabot.runtime.live import LiveRun
from sabot.runtime.model_call import InterceptedModel
from sabot.trace.events import RequestedCall

_FINISHES = {None: "stop", "length": "length", "refusal": "content_filter"}


async def create(
    run: LiveRun, original: Callable[..., Any], client: Any, *args: Any, **kwargs: Any
) -> Any:
    call = InterceptedModel(run, client)
    result = await original(client, *args, **kwargs)
    messages = args[0] if args else kwargs.get("messages", ())
    text, requests = (
        (result.content, ()) if isinstance(result.content, str) else ("", result.content)
    )
    said = ModelReply(
        text=text, tool_calls=tuple(RequestedCall(r.name, r.arguments) for r in requests)
    )
    heard = call.answered(((message.type, message.content) for message in messages), said)
    if heard is said:
        return result
    pairs = zip(requests, heard.tool_calls, strict=False)
    calls = [replace(request, arguments=new.arguments) for request, new in pairs]
    finish = "function_calls" if calls else _FINISHES[heard.stop]
    return result.model_copy(update={"content": calls or heard.text, "finish_reason": finish})
