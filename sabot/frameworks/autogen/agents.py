"""Agents' turns as steps, in a team or alone."""

from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import BaseChatMessage, TextMessage

from sabot.runtime.live import LiveRun, current_agent
from sabot.runtime.seams import Hook, Seams
from sabot.runtime.step import Envelope, InterceptedStep

Original = Callable[..., Any]


def intercept_every_agent_class(seams: Seams) -> None:
    """Each subclass has its own `on_messages`, and some are defined only after this call."""
    hooks: dict[str, Hook] = {"on_messages": _turn, "on_messages_stream": _streamed_turn}
    seams.intercept_subclasses(BaseChatAgent, hooks)


def _turn(
    run: LiveRun,
    original: Original,
    agent: BaseChatAgent,
    messages: Sequence[BaseChatMessage],
    *args: Any,
    **kwargs: Any,
) -> Any:
    if _within_turn(agent):
        return original(agent, messages, *args, **kwargs)
    return _start(run, agent, messages).acall(lambda: original(agent, messages, *args, **kwargs))


def _streamed_turn(
    run: LiveRun,
    original: Original,
    agent: BaseChatAgent,
    messages: Sequence[BaseChatMessage],
    *args: Any,
    **kwargs: Any,
) -> Any:
    stream = original(agent, messages, *args, **kwargs)
    return stream if _within_turn(agent) else _relay(_start(run, agent, messages), stream)


async def _relay(step: InterceptedStep, stream: AsyncIterator[Any]) -> AsyncIterator[Any]:
    if step.skipped:
        yield step.finish(None)
        return
    while True:
        # Per item, because the consumer runs between items and is not this agent.
        with step.running():
            item = await anext(stream, None)
        if item is None:
            return
        yield step.finish(item) if isinstance(item, Response) else item


def _within_turn(agent: BaseChatAgent) -> bool:
    """The two methods call each other and their parents', all within one turn."""
    return current_agent() == agent.name


def _start(
    run: LiveRun, agent: BaseChatAgent, messages: Sequence[BaseChatMessage]
) -> InterceptedStep:
    def read(response: Response) -> Any:
        message = response.chat_message
        return getattr(message, "content", None) or message.to_text()

    def write(response: Response | None, said: Any) -> Response:
        if response is None:
            return Response(chat_message=TextMessage(source=agent.name, content=str(said)))
        message = response.chat_message.model_copy(update={"content": said})
        return Response(chat_message=message, inner_messages=response.inner_messages)

    given = [{"source": message.source, "content": message.to_text()} for message in messages]
    return InterceptedStep(run, agent.name, given, Envelope(read, write))
