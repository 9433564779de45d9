"""Guards in AutoGen AgentChat: an agent that wraps another and takes its place in the team."""

from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from typing import Any

from autogen_agentchat.agents import AssistantAgent, BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import (
    BaseAgentEvent,
    BaseChatMessage,
    TextMessage,
    ToolCallExecutionEvent,
    ToolCallRequestEvent,
    ToolCallSummaryMessage,
)
from autogen_core import CancellationToken

from sabot.errors import UsageError
from sabot.guards.guard import Guard, adecide, require_guards
from sabot.guards.shipped.seal import seal
from sabot.guards.shipped.served import ServedModels
from sabot.guards.work import ToolUse, Work, parse_arguments

__all__ = ["Guarded", "Sealing", "SealingAssistant", "tool_uses"]

Messages = Sequence[BaseChatMessage]
Stream = AsyncGenerator[BaseAgentEvent | BaseChatMessage | Response, None]


class Sealing(BaseChatAgent):
    """A mixin that seals each reply before it leaves the agent: `class Mine(Sealing, Base)`."""

    async def on_messages_stream(
        self, messages: Messages, cancellation_token: CancellationToken
    ) -> Stream:
        async for item in super().on_messages_stream(messages, cancellation_token):
            if isinstance(item, Response):
                item.chat_message.metadata["seal"] = seal(item.chat_message.to_text())
            yield item


class SealingAssistant(Sealing, AssistantAgent):
    """An `AssistantAgent` that seals its replies."""


class Guarded(BaseChatAgent):
    """Runs `agent`, and lets its reply out only if the guards pass it.

    Args:
        incoming: Guards for the message that the agent is about to act on. They cannot retry.
        models: For `served_model`, the hook that was given to the agent's HTTP client.
        name: `<agent>_guards` by default. Replies still bear the agent's own name.
    """

    def __init__(
        self,
        agent: BaseChatAgent,
        *guards: Guard,
        incoming: Sequence[Guard] = (),
        models: ServedModels | None = None,
        name: str | None = None,
    ) -> None:
        require_guards([*guards, *incoming])
        needs = {guard.needs for guard in guards}
        if "seal" in needs and not _seals(agent):
            raise UsageError(f"{agent.name} seals nothing. Make it a SealingAssistant.")
        if "served" in needs and models is None:
            raise UsageError(
                "AutoGen does not report which model served. Give `models=ServedModels()` here, "
                'and its `anote` to the client: httpx.AsyncClient(event_hooks={"response": [...]}).'
            )
        super().__init__(name or f"{agent.name}_guards", agent.description)
        self._agent: BaseChatAgent = agent
        self._guards = guards
        self._incoming = incoming
        self._models = models or ServedModels()
        self._context: list[object] = []

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return self._agent.produced_message_types

    async def on_messages(
        self, messages: Messages, cancellation_token: CancellationToken
    ) -> Response:
        items = [item async for item in self.on_messages_stream(messages, cancellation_token)]
        return next(item for item in items if isinstance(item, Response))

    async def on_messages_stream(
        self, messages: Messages, cancellation_token: CancellationToken
    ) -> Stream:
        self._context += [message.to_text() for message in messages if _is_source(message)]
        if self._incoming:
            received = self._work(messages[-1], []) if messages else Work(None)
            (await adecide(self._incoming, received, None)).enforce()
        events: list[BaseAgentEvent | BaseChatMessage] = []
        retried = 0
        while True:
            self._models.take()  # Whatever others asked of a shared client is not this attempt's.
            async for item in self._agent.on_messages_stream(messages, cancellation_token):
                if isinstance(item, Response):
                    reply = item.chat_message
                else:
                    events.append(item)
                    yield item
            work = self._work(reply, events)
            reason = (await adecide(self._guards, work, retried)).enforce()
            if reason is None:
                break
            messages, retried = [TextMessage(source=self.name, content=reason)], retried + 1
        self._context = list(work.sources)
        yield Response(chat_message=reply, inner_messages=events)

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        self._context = []
        await self._agent.on_reset(cancellation_token)

    async def on_pause(self, cancellation_token: CancellationToken) -> None:
        await self._agent.on_pause(cancellation_token)

    async def on_resume(self, cancellation_token: CancellationToken) -> None:
        await self._agent.on_resume(cancellation_token)

    async def save_state(self) -> Mapping[str, Any]:
        return {"agent": await self._agent.save_state(), "context": list(self._context)}

    async def load_state(self, state: Mapping[str, Any]) -> None:
        await self._agent.load_state(state["agent"])
        self._context = list(state["context"])

    async def close(self) -> None:
        await self._agent.close()

    def _work(self, message: BaseChatMessage, events: Sequence[object]) -> Work:
        return Work(
            message.to_text(),
            tools=list(tool_uses(events)),
            context=tuple(self._context),
            served=self._models.take(),
            seal=message.metadata.get("seal"),
            state={"message": message},
        )


def _seals(agent: BaseChatAgent) -> bool:
    return _seals(agent._agent) if isinstance(agent, Guarded) else isinstance(agent, Sealing)


def _is_source(message: BaseChatMessage) -> bool:
    """Whether it is the user's, or what another agent's tools returned."""
    return message.source == "user" or isinstance(message, ToolCallSummaryMessage)


def tool_uses(messages: Sequence[object]) -> Iterator[ToolUse]:
    """Read the tool calls among a `TaskResult`'s messages, to judge a whole team's work."""
    arguments: dict[str, str] = {}
    for message in messages:
        if isinstance(message, ToolCallRequestEvent):
            arguments |= {call.id: call.arguments for call in message.content}
        elif isinstance(message, ToolCallExecutionEvent):
            for result in message.content:
                given = parse_arguments(arguments.get(result.call_id))
                yield ToolUse(result.name, given, result.content, bool(result.is_error))
