"""LangChain's chat models, for those that make no request."""

from collections.abc import Callable
from typing import Any

from sabot.runtime.live import LiveRun
from sabot.runtime.model_call import ObservedModel

Original = Callable[..., Any]


def generate(
    run: LiveRun, original: Original, model: Any, messages: Any, *args: Any, **kwargs: Any
) -> Any:
    call = ObservedModel(run, model)
    return _reported(call, messages, original(model, messages, *args, **kwargs))


async def agenerate(
    run: LiveRun, original: Original, model: Any, messages: Any, *args: Any, **kwargs: Any
) -> Any:
    call = ObservedModel(run, model)
    return _reported(call, messages, await original(model, messages, *args, **kwargs))


def _reported(call: ObservedModel, messages: Any, result: Any) -> Any:
    for generation in result.generations[:1]:
        requests = getattr(generation.message, "tool_calls", ())
        call.answered(
            ((message.type, message.content) for message in messages),
            generation.text,
            ((request["name"], request["args"]) for request in requests),
        )
    return result
