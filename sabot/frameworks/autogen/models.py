"""AutoGen's model clients, for those that make no request."""

from collections.abc import Callable
from typing import Any

from sabot.runtime.live import LiveRun
from sabot.runtime.model_call import ObservedModel


async def create(
    run: LiveRun, original: Callable[..., Any], client: Any, *args: Any, **kwargs: Any
) -> Any:
    call = ObservedModel(run, client)
    result = await original(client, *args, **kwargs)
    messages = args[0] if args else kwargs.get("messages", ())
    text, requests = (
        (result.content, ()) if isinstance(result.content, str) else ("", result.content)
    )
    call.answered(
        ((message.type, message.content) for message in messages),
        text,
        ((request.name, request.arguments) for request in requests),
    )
    return result
