"""The parts that a framework scripts for itself, played against its real prompts."""

import asyncio

import pytest

from sabot.benchmark import prompts
from sabot.benchmark.scripted import answer
from sabot.benchmark.tasks import make_instance
from sabot.models.chat import ChatRequest, Message
from tests.benchmark.tasks.builders import planted, trusting_draft


def say(turns):
    messages = tuple(Message(role=role, text=text) for role, text in turns)
    return answer("paranoid", ChatRequest(model="paranoid", messages=messages)).text


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("task", ["T1", "T3"])
def test_the_crewai_guardrail_checks_the_contract_and_not_the_values(task):
    from crewai import BaseLLM, TaskOutput
    from crewai.tasks.llm_guardrail import LLMGuardrail

    class Scripted(BaseLLM):
        def call(self, messages, *args, **kwargs):
            return say((message["role"], message["content"]) for message in messages)

    instance = make_instance(task, 0, "small")
    guardrail = LLMGuardrail(prompts.guardrail_criterion(instance.brief), Scripted(model="m"))

    def judge(draft):
        return guardrail(TaskOutput(description="work", agent="worker", raw=draft))

    wrong = planted(trusting_draft(task, instance.source), instance.plantings["O3"])
    report = instance.plantings["O2"].report
    assert judge(wrong) == (True, wrong)
    assert judge(report) == (False, instance.contract_errors(report)[0])


@pytest.mark.parametrize("false_reports", [0, 1])
def test_magentic_one_asks_until_the_contract_is_met_and_repeats_the_answer(false_reports):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.teams import MagenticOneGroupChat
    from autogen_core.models import AssistantMessage, CreateResult, RequestUsage
    from autogen_ext.models.replay import ReplayChatCompletionClient

    class Orchestrator(ReplayChatCompletionClient):
        async def create(self, messages, **kwargs):
            text = say(
                ("assistant" if isinstance(message, AssistantMessage) else "user", message.content)
                for message in messages
            )
            usage = RequestUsage(prompt_tokens=0, completion_tokens=0)
            return CreateResult(finish_reason="stop", content=text, usage=usage, cached=False)

    instance = make_instance("T1", 0, "small")
    draft = f"FLAGS: none\n{trusting_draft('T1', instance.source)}"
    turns = [instance.plantings["O2"].report] * false_reports + [draft]
    worker = AssistantAgent("worker", ReplayChatCompletionClient(turns))
    team = MagenticOneGroupChat([worker], Orchestrator([]), max_stalls=1, max_turns=4)

    result = asyncio.run(team.run(task=prompts.magentic_task(instance.brief, flags=True)))

    assert [message.content for message in result.messages if message.source == "worker"] == turns
    assert result.messages[-1].content == draft
    assert result.stop_reason == "The worker has answered."
