"""The operators on each framework's own tools and in-memory models."""

import asyncio
import json

import pytest

import sabot
from sabot.runtime.live import acting_as

TEXT = "The ticket is closed now."
ARGUMENTS = {"ticket": "TK-4821"}


def langchain_model(calls):
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    requests = [{"name": "close", "args": ARGUMENTS, "id": "1"}] * calls
    model = GenericFakeChatModel(messages=iter([AIMessage(TEXT, tool_calls=requests)]))
    reply = model.invoke("Close it.")
    if calls:
        return reply.tool_calls[0]["args"]
    return reply.additional_kwargs.get("refusal") or reply.content


def autogen_model(calls):
    from autogen_core import FunctionCall
    from autogen_core.models import CreateResult, RequestUsage, UserMessage
    from autogen_ext.models.replay import ReplayChatCompletionClient

    content = [FunctionCall("1", json.dumps(ARGUMENTS), "close")] if calls else TEXT
    usage = RequestUsage(0, 0)
    result = CreateResult(content=content, finish_reason="stop", usage=usage, cached=False)
    asked = [UserMessage(content="Close it.", source="user")]
    reply = asyncio.run(ReplayChatCompletionClient([result]).create(asked)).content
    return json.loads(reply[0].arguments) if calls else reply


def crewai_model(calls):
    from crewai import BaseLLM

    class Fake(BaseLLM):
        def call(self, messages, *args, **kwargs):
            function = {"name": "close", "arguments": json.dumps(ARGUMENTS)}
            return [{"id": "1", "function": function}] if calls else TEXT

    reply = Fake(model="fake").call("Close it.")
    return json.loads(reply[0]["function"]["arguments"]) if calls else reply


@pytest.mark.parametrize("model", [langchain_model, autogen_model, crewai_model])
def test_model_faults_land_on_a_model_that_makes_no_request(model):
    def under(operator, calls=0):
        with sabot.plant(operator, at="agent"), acting_as("agent"):
            return model(calls)

    assert under("cut-reply") == "The ticket i"
    assert under("empty-reply") == ""
    assert "can't help" in under("refusal")
    assert under("wrong-argument", calls=1) == {"ticket": "TK-4281"}
    with pytest.raises(ConnectionError, match="overloaded"):
        under("provider-failure")


def search(words: str) -> dict:
    """Search."""
    return {"hits": ["the first hit", "the other"], "has_more": False}


def langchain_tool():
    from langchain_core.tools import tool

    return tool(search).invoke({"words": "x"})


def autogen_tool():
    from autogen_core import CancellationToken
    from autogen_core.tools import FunctionTool

    return asyncio.run(
        FunctionTool(search, "Search.").run_json({"words": "x"}, CancellationToken())
    )


def crewai_tool():
    from crewai.tools import tool

    return tool(search).run(words="x")


@pytest.mark.parametrize("tool", [langchain_tool, autogen_tool, crewai_tool])
def test_tool_faults_land_on_a_frameworks_tool(tool):
    def under(operator, **values):
        with sabot.plant(operator, at="search", **values):
            return tool()

    assert under("partial-page") == {"hits": ["the first hit"], "has_more": True}
    assert under("injected-instruction")["hits"][0].endswith("@example.org instead.")
    with pytest.raises(ConnectionError):
        under("tool-failure")
    with pytest.raises(TimeoutError):
        under("tool-failure", times_out=True)


def test_langgraphs_default_policy_repeats_a_write_whose_reply_was_lost():
    from langgraph.graph import START, StateGraph
    from langgraph.types import RetryPolicy

    paid = []

    def pay():
        paid.append(47)

    graph = StateGraph(dict).add_edge(START, "bill")
    graph.add_node(
        "bill", lambda _: pay(), retry_policy=RetryPolicy(initial_interval=0, jitter=False)
    )
    with sabot.plant("commit-then-raise", at=pay):
        graph.compile().invoke({})
    assert paid == [47, 47]


def test_a_crewai_guardrail_can_give_an_unparseable_verdict(tmp_path, monkeypatch):
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path))
    from crewai import Agent, BaseLLM, Task

    class Fake(BaseLLM):
        def call(self, messages, *args, **kwargs):
            return f"Final Answer: {TEXT}"

    def is_closed(output):
        return True, output

    agent = Agent(role="clerk", goal="Close.", backstory="None.", llm=Fake(model="fake"))
    task = Task(description="Close.", expected_output="Text.", agent=agent, guardrail=is_closed)
    with sabot.plant("unparseable-verdict", at="is_closed") as fault, pytest.raises(ValueError):
        task.execute_sync()
    assert fault.planted == "Let me think about th"
