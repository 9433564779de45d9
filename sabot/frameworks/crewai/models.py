"""CrewAI's models, for those that make no request."""

from collections.abc import Callable
from typing import Any

from sabot.runtime.live import LiveRun
from sabot.runtime.model_call import ObservedModel


def call(run: LiveRun, original: Callable[..., Any], llm: Any, *args: Any, **kwargs: Any) -> Any:
    observed = ObservedModel(run, llm)
    given = args[0] if args else kwargs.get("messages", ())
    messages = (
        [("user", given)]
        if isinstance(given, str)
        else [(message["role"], message.get("content")) for message in given]
    )
    reply = original(llm, *args, **kwargs)
    observed.answered(messages, reply)
    return reply
