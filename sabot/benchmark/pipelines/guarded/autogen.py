"""AutoGen: the worker wrapped in its guards, or Magentic-One's answer judged; then the write."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import count

from autogen_core import CancellationToken
from autogen_core.models import ChatCompletionClient
from autogen_core.tools import FunctionTool

from sabot.benchmark import prompts
from sabot.benchmark.pipelines import autogen as unguarded
from sabot.benchmark.pipelines.autogen_clients import model_client
from sabot.benchmark.pipelines.guarded.guards import READ_TOOL_DESCRIPTION, Guards
from sabot.benchmark.pipelines.setup import Setup
from sabot.guards import ServedModels, Work, arun_guarded, check
from sabot.guards.autogen import Guarded, Sealing, tool_uses

Answerer = Callable[[Setup, Guards, ChatCompletionClient, ServedModels], Awaitable[str | None]]


class SealingWorker(Sealing, unguarded.BriefedAgent):
    pass


class GuardedTeam(unguarded.ReviewedTeam):
    worker_class = SealingWorker

    async def brief_worker(self, messages: unguarded.Messages) -> str:
        if messages[-1].source != "worker_guards":
            return await super().brief_worker(messages)
        *_, refused = await self.worker.model_context.get_messages()
        return self.setup.work_prompt(str(refused.content), messages[-1].to_text())


def default(setup: Setup, guards: Guards) -> None:
    asyncio.run(_run(setup, guards, _reviewed_answer))


def guardrail(setup: Setup, guards: Guards) -> None:
    asyncio.run(_run(setup, guards, _magentic_answer))


async def _run(setup: Setup, guards: Guards, answer_with: Answerer) -> None:
    models = ServedModels()
    client = model_client(setup.endpoint, on_response=[models.anote])
    try:
        answer = await answer_with(setup, guards, client, models)
    finally:
        await client.close()
    if answer is not None:
        await _write(setup, guards, answer)


async def _reviewed_answer(
    setup: Setup, guards: Guards, client: ChatCompletionClient, models: ServedModels
) -> str:
    team, chosen = GuardedTeam(setup, client), guards.on_draft()
    said = await team.run(Guarded(team.worker, *chosen, models=models) if chosen else team.worker)
    if chosen := guards.on_last_review():
        check(Work(said["worker"], state={"reviews": [said["critic"]]}), *chosen)
    return said["worker"]


async def _magentic_answer(
    setup: Setup, guards: Guards, client: ChatCompletionClient, models: ServedModels
) -> str | None:
    """The orchestrator words the answer itself, so that is what is judged, and the team retried."""
    chosen, brief = guards.on_draft(), setup.brief
    for retried in count():
        result = await unguarded.run_magentic_one(setup, client, brief)
        answer = unguarded.final_answer(result)
        if answer is None or not chosen:
            break
        work = Work(answer, tools=list(tool_uses(result.messages)), served=models.take())
        objection = check(work, *chosen, retried=retried)
        if objection is None:
            break
        brief = prompts.revision(setup.brief, answer, objection)
    return answer


async def _write(setup: Setup, guards: Guards, answer: str) -> None:
    async def write(_objection: str | None) -> Work:
        result = await unguarded.Writer(setup).run(task=answer)
        return Work(answer, state={"receipt": result.messages[-1].to_text()})

    async def read_result(key: str) -> str | None:
        return setup.store.read(key)

    read = FunctionTool(read_result, READ_TOOL_DESCRIPTION)
    chosen = guards.on_write(lambda key: read.run_json({"key": key}, CancellationToken()))
    await (arun_guarded(write, *chosen) if chosen else write(None))
