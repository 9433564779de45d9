"""The advised lines are pasted into a small pipeline, and must stop work that is wrong."""

from types import SimpleNamespace

import pytest

from sabot.faults.catalogue import find_operator
from sabot.guards import Blocked, ToolUse
from sabot.guards.advice import advise
from sabot.runtime.live import LiveRun
from sabot.trace import Site
from tests.guards.builders import MODEL, ORDER, REQUEST, SAVE, acts, in_turn

WRONG = "Done. By revision 11 it comes to 999."
OPERATORS = {
    "invariant": "O1",
    "claims": "O2",
    "sealed_handoff": "O3",
    "served_model": "O4",
    "freshness": "O5",
    "read_back": "O6",
    "grounding": "O14",
    "verdict_gate": "O19",
}


def fault_of(operator_id, agent="worker"):
    operator = find_operator(operator_id)
    site = Site(operator.site, agent, "save")
    return SimpleNamespace(site=site, action=operator.action, values=operator.defaults)


def paste(advice, **names):
    own = {"MODEL": MODEL, "read_record": {}.get}
    names |= own | dict.fromkeys(("holds", "shown", "review"), lambda work: False)
    exec(advice.code, names)
    return names


def langgraph(advice, shop):
    paste(advice, builder=(builder := shop.builder()))
    builder.compile().invoke({"messages": [("user", REQUEST)]})


def middleware(advice, shop):
    from langchain.agents import create_agent

    names = paste(advice, create_agent=create_agent, model=shop.chat_model(), tools=shop.functions)
    names["agent"].invoke({"messages": [("user", REQUEST)]})


def crewai(advice, shop):
    from crewai import LLM, Task

    own = {"agent": shop.crew_agent(), "description": REQUEST, "expected": "A line."}
    paste(advice, LLM=LLM, Task=Task, **own)["task"].execute_sync()


def autogen(advice, shop):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    client, options = shop.autogen_client(), shop.autogen_options
    names = paste(
        advice,
        AssistantAgent=AssistantAgent,
        OpenAIChatCompletionClient=OpenAIChatCompletionClient,
        agent=AssistantAgent("worker", client, **options),
        client=client,
        options=options,
    )
    shop.ask(names["guarded"], names["client"])


def plain(advice, shop):
    calls = [ToolUse("save", {"key": "k1"}, ORDER)]
    paste(advice, result=WRONG, calls=calls, sent="", reply=SimpleNamespace(model="little"))


@pytest.mark.filterwarnings("ignore:Resolved model mismatch")
@pytest.mark.parametrize("pipeline", [langgraph, middleware, crewai, autogen, plain])
@pytest.mark.parametrize("guard", OPERATORS)
def test_the_lines_run(guard, pipeline, server, shop, harness, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.openai_url)
    monkeypatch.setenv("OPENAI_API_BASE", server.openai_url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    server.respond, server.served_as = in_turn(SAVE, WRONG), {MODEL: "little"}
    framework, agent = (
        ("langgraph", "model") if pipeline is middleware else (pipeline.__name__, "worker")
    )
    advice = advise(fault_of(OPERATORS[guard], agent), framework)
    assert advice.guard == guard

    if guard == "sealed_handoff" and pipeline is not plain:
        site = Site("handoff", agent, "output", 2 if pipeline is middleware else 1)
        fault = find_operator("O3").at(site, {"replacements": [["999", "998"]]})
        with LiveRun(fault).active() as run:
            pipeline(advice, shop)
        assert (guard, "retry_with_reason") in acts(run)
    else:
        with LiveRun().active() as run, pytest.raises(Blocked):
            pipeline(advice, shop)
        assert acts(run)[-1] == (guard, "block")


def test_every_operator_has_advice_and_a_kept_name_gets_no_false_hope():
    advised = {n: advise(fault_of(f"O{n}"), "crewai") for n in range(1, 21)}
    assert {advice.guard for advice in advised.values()} == set(OPERATORS)
    assert advised[16].why.startswith("No guard can see")


def test_a_guard_that_caught_the_fault_is_not_advised_again():
    assert advise(fault_of("O2"), "crewai", caught_by=["reviewer"]).guard == "claims"
    advice = advise(fault_of("O2"), "crewai", caught_by=["claims"])
    assert advice.guard == "invariant"
    assert "Check the result itself" in advice.why
