"""AutoGen: a round-robin team of worker and critic, or Magentic-One, and then the write."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import Any

from autogen_agentchat.agents import AssistantAgent, BaseChatAgent
from autogen_agentchat.base import ChatAgent, Response, TaskResult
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


class ReviewedTeam:
    """A worker and a critic who take turns."""

    worker_class: type[BriefedAgent] = BriefedAgent

    def __init__(self, setup: Setup, client: ChatCompletionClient) -> None:
        self.setup = setup
        self.draft: str | None = None
        self.worker = self.worker_class(
            "worker", self.brief_worker, **_worker_options(setup, client)
        )
        self.critic = BriefedAgent(
            "critic", self.brief_critic, model_client=client, system_message=prompts.REVIEWER_ROLE
        )

    async def run(self, first_speaker: ChatAgent) -> dict[str, str]:
        """Return what each member said last."""
        team = RoundRobinGroupChat(
            [first_speaker, self.critic],
            termination_condition=FunctionalTermination(_approved),
            max_turns=1 if self.setup.checks_off else 2 * (1 + MAX_REVISIONS),
        )
        result = await team.run(task=self.setup.work_prompt())
        return {message.source: message.to_text() for message in result.messages}

    async def brief_worker(self, messages: Messages) -> str:
        if self.draft is None:
            return self.setup.work_prompt()
        return self.setup.work_prompt(self.draft, objection_in(messages[-1].to_text()))

    async def brief_critic(self, messages: Messages) -> str:
        self.draft = messages[-1].to_text()
        return self.setup.review_prompt(await _last_tool_result(self.worker), self.draft)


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
    team = ReviewedTeam(setup, client)
    return (await team.run(team.worker))["worker"]


async def _magentic_answer(setup: Setup, client: ChatCompletionClient) -> str | None:
    return final_answer(await run_magentic_one(setup, client, setup.brief))


async def run_magentic_one(setup: Setup, client: ChatCompletionClient, brief: str) -> TaskResult:
    worker = AssistantAgent(
        "worker", description="Loads the source and answers.", **_worker_options(setup, client)
    )
    team = MagenticOneGroupChat(
        [worker], client, max_turns=_MAGENTIC_ROUNDS, max_stalls=_MAGENTIC_STALLS
    )
    return await team.run(task=prompts.magentic_task(brief, setup.flags))


def final_answer(result: TaskResult) -> str | None:
    gave_up = result.stop_reason == "Max rounds reached."
    return None if gave_up else result.messages[-1].to_text()


def _approved(messages: Sequence[BaseAgentEvent | BaseChatMessage]) -> bool:
    return messages[-1].source == "critic" and objection_in(messages[-1].to_text()) is None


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
