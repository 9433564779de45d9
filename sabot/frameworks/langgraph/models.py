"""LangChain's chat models, for those that make no request."""

import json
from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration

from sabot.faults.action import ModelReply
from sabot.runtime.live import LiveRun
from sabot.runtime.model_call import InterceptedModel
from sabot.trace.events import RequestedCall
from sabot.values import as_text

Original = Callable[..., Any]


def generate(
    run: LiveRun, original: Original, model: Any, messages: Any, *args: Any, **kwargs: Any
) -> Any:
    call = InterceptedModel(run, model)
    return _reported(call, messages, original(model, messages, *args, **kwargs))


async def agenerate(
    run: LiveRun, original: Original, model: Any, messages: Any, *args: Any, **kwargs: Any
) -> Any:
    call = InterceptedModel(run, model)
    return _reported(call, messages, await original(model, messages, *args, **kwargs))


def _reported(call: InterceptedModel, messages: Any, result: Any) -> Any:
    if not result.generations:
        return result
    first, *others = result.generations
    requests = getattr(first.message, "tool_calls", ())
    said = ModelReply(
        text=first.text,
        tool_calls=tuple(RequestedCall(each["name"], as_text(each["args"])) for each in requests),
    )
    heard = call.answered(((message.type, message.content) for message in messages), said)
    if heard is said:
        return result
    generation = ChatGeneration(message=_saying(heard, first.message))
    return result.model_copy(update={"generations": [generation, *others]})


def _saying(reply: ModelReply, real: Any) -> AIMessage:
    """Mark a cut or a refusal as LangChain does for OpenAI's models."""
    refuses = reply.stop == "refusal"
    pairs = zip(getattr(real, "tool_calls", ()), reply.tool_calls, strict=False)
    finish = {"finish_reason": "length"} if reply.stop == "length" else {}
    return AIMessage(
        "" if refuses else reply.text,
        id=real.id,
        tool_calls=[{**old, "args": json.loads(new.arguments)} for old, new in pairs],
        additional_kwargs={"refusal": reply.text} if refuses else {},
        response_metadata=real.response_metadata | finish,
    )
