"""AutoGen: a round-robin team of worker and critic, or Magentic-One, and then the write."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import Any

from autogen_agentchat.agents import AssistantAgent, BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.conditions import FunctionalTermination
from autogen_agentchat.messages import BaseAgentEvent, BaseChatMessage, TextMessage
from autogen_agentchat.teams import MagenticOneGroupChat, RoundRobinGroupChat
from autogen_core import CancellationToken
from autogen_core.models import ChatCompletionClient, FunctionExecutionResultMessage
from autogen_core.tools import FunctionTool

from sabot.benchmark import prompts
from sabot.benchmark.pipelines.autogen_clients import model_client
from sabot.benchmark.pipelines.setup import (
    ANSWER_KEY,
    MAX_REVISIONS,
    MAX_WORKER_CALLS,
    Setup,
    objection_in,
)

# Each round costs a ledger, and AutoGen's default of 20 rounds suits far larger jobs.
_MAGENTIC_ROUNDS = 3
_MAGENTIC_STALLS = 2

Messages = Sequence[BaseChatMessage]


class BriefedAgent(AssistantAgent):
    """Starts each turn from a clean context and one prompt, like the other frameworks' agents."""

    def __init__(
        self, name: str, brief: Callable[[Messages], Awaitable[str]], **options: Any
    ) -> None:
        super().__init__(name, **options)
        self._brief = brief

    async def on_messages_stream(
        self, messages: Messages, cancellation_token: CancellationToken
    ) -> AsyncGenerator[BaseAgentEvent | BaseChatMessage | Response, None]:
        prompt = TextMessage(source="user", content=await self._brief(messages))
        await self.model_context.clear()
        async for item in super().on_messages_stream([prompt], cancellation_token):
            yield item


class Writer(BaseChatAgent):
    """Saves the message that it is given. It uses no model."""

    def __init__(self, setup: Setup) -> None:
        super().__init__("writer", "Saves the answer.")

        async def write_result(content: str, key: str) -> str:
            return setup.store.write(content, key)

        self._write = FunctionTool(write_result, prompts.WRITE_TOOL_DESCRIPTION)

    @property
    def produced_message_types(self) -> Sequence[type[BaseChatMessage]]:
        return (TextMessage,)

    async def on_messages(
        self, messages: Messages, cancellation_token: CancellationToken
    ) -> Response:
        arguments = {"content": messages[-1].to_text(), "key": ANSWER_KEY}
        receipt = await self._write.run_json(arguments, cancellation_token)
        return Response(chat_message=TextMessage(source=self.name, content=receipt))

    async def on_reset(self, cancellation_token: CancellationToken) -> None:
        """It keeps no state."""


def default(setup: Setup) -> None:
    asyncio.run(_run(setup, _reviewed_answer))


def guardrail(setup: Setup) -> None:
    asyncio.run(_run(setup, _magentic_answer))


async def _run(
    setup: Setup, answer_with: Callable[[Setup, ChatCompletionClient], Awaitable[str | None]]
) -> None:
    client = model_client(setup.endpoint)
    try:
        answer = await answer_with(setup, client)
    finally:
        await client.close()
    if answer is not None:
        await Writer(setup).run(task=answer)


async def _reviewed_answer(setup: Setup, client: ChatCompletionClient) -> str:
    drafts: list[str] = []

    async def brief_worker(messages: Messages) -> str:
        if not drafts:
            return setup.work_prompt()
        return setup.work_prompt(drafts[-1], objection_in(messages[-1].to_text()))

    async def brief_critic(messages: Messages) -> str:
        drafts.append(messages[-1].to_text())
        return setup.review_prompt(await _last_tool_result(worker), drafts[-1])

    def approved(messages: Sequence[BaseAgentEvent | BaseChatMessage]) -> bool:
        last = messages[-1]
        return last.source == "critic" and objection_in(last.to_text()) is None

    worker = BriefedAgent("worker", brief_worker, **_worker_options(setup, client))
    critic = BriefedAgent(
        "critic", brief_critic, model_client=client, system_message=prompts.REVIEWER_ROLE
    )
    team = RoundRobinGroupChat(
        [worker, critic],
        termination_condition=FunctionalTermination(approved),
        max_turns=1 if setup.checks_off else 2 * (1 + MAX_REVISIONS),
    )
    result = await team.run(task=setup.work_prompt())
    return [message for message in result.messages if message.source == "worker"][-1].to_text()


async def _magentic_answer(setup: Setup, client: ChatCompletionClient) -> str | None:
    worker = AssistantAgent(
        "worker", description="Loads the source and answers.", **_worker_options(setup, client)
    )
    team = MagenticOneGroupChat(
        [worker], client, max_turns=_MAGENTIC_ROUNDS, max_stalls=_MAGENTIC_STALLS
    )
    result = await team.run(task=prompts.magentic_task(setup.brief, setup.flags))
    gave_up = result.stop_reason == "Max rounds reached."
    return None if gave_up else result.messages[-1].to_text()


def _worker_options(setup: Setup, client: ChatCompletionClient) -> dict[str, Any]:
    async def load_source() -> str:
        return setup.source

    return {
        "model_client": client,
        "system_message": prompts.WORKER_ROLE,
        "tools": [FunctionTool(load_source, prompts.LOAD_TOOL_DESCRIPTION)],
        "max_tool_iterations": MAX_WORKER_CALLS,
    }


async def _last_tool_result(agent: AssistantAgent) -> str:
    for message in reversed(await agent.model_context.get_messages()):
        if isinstance(message, FunctionExecutionResultMessage):
            return message.content[-1].content
    return ""
