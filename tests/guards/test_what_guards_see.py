"""Guards on graphs, crews and teams of other shapes than one agent with a conversation."""

import asyncio
import operator
from typing import Annotated, TypedDict

import pytest
from pydantic import BaseModel

from sabot import guards
from sabot.guards import Blocked
from sabot.runtime.live import LiveRun
from sabot.trace import Fault, Site
from tests.guards.builders import LOOK_UP, ORDER, REQUEST, RIGHT, SAVE, in_turn


def noting(seen):
    return guards.invariant(lambda work: seen.append([use.name for use in work.tools]) or True)


class Draft(TypedDict, total=False):
    draft: str
    log: Annotated[list, operator.add]


class TestLangGraph:
    @pytest.fixture(autouse=True)
    def framework(self):
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.graph import StateGraph

        from sabot.guards.langgraph import add_guards

        self.builder = StateGraph(Draft)
        self.guard = lambda node, *chosen: add_guards(self.builder, node, *chosen, result="draft")
        self.saver, self.thread = InMemorySaver(), {"configurable": {"thread_id": "1"}}

    def nest_an_agent(self, shop, asynchronous=False):
        from langchain.agents import create_agent

        agent, asked = create_agent(shop.chat_model(), shop.functions), {"messages": REQUEST}

        def write(state):
            return {"draft": agent.invoke(asked)["messages"][-1].text}

        async def awrite(state):
            return {"draft": (await agent.ainvoke(asked))["messages"][-1].text}

        self.builder.add_node("write", awrite if asynchronous else write)
        self.builder.set_entry_point("write").set_finish_point("write")

    @pytest.mark.parametrize("asynchronous", [False, True])
    def test_a_nested_agents_tools_are_sources(self, asynchronous, server, shop):
        self.nest_an_agent(shop, asynchronous)
        seen = []
        self.guard("write", guards.grounding(), guards.invariant(lambda w: not seen.append(w)))
        graph = self.builder.compile()
        server.respond = in_turn(SAVE, LOOK_UP, "It is 999.", RIGHT)
        state = asyncio.run(graph.ainvoke({})) if asynchronous else graph.invoke({})
        assert state == {"draft": RIGHT, "log": []}
        assert seen[-1].tools == [
            guards.ToolUse("save", {"key": "k1", "text": "555"}, "Saved."),
            guards.ToolUse("look_up", {}, ORDER),
        ]
        assert [name for name, _ in graph.get_subgraphs()] == ["write"]

    def test_calls_outlast_an_escalation_and_never_reach_the_next_turn(self, server, shop):
        from langgraph.types import Command

        self.nest_an_agent(shop)
        seen = []
        self.guard("write", noting(seen), guards.grounding(retries=0, then="escalate"))
        graph = self.builder.compile(self.saver)
        server.respond = in_turn(LOOK_UP, "It is 999.", "Hello.")
        assert graph.invoke({}, self.thread)["__interrupt__"]
        with pytest.raises(Blocked):
            graph.invoke(Command(resume=False), self.thread)
        assert graph.invoke({}, self.thread)["draft"] == "Hello."
        assert seen == [["look_up"], ["look_up"], []]

    def test_guards_can_be_added_to_a_node_again_and_again(self, server, shop):
        self.nest_an_agent(shop)
        seen = []
        for guard in (guards.grounding(), guards.sealed_handoff(), noting(seen)):
            self.guard("write", guard)
        server.respond = in_turn(LOOK_UP, "It is 999.", RIGHT)
        assert self.builder.compile().invoke({})["draft"] == RIGHT
        assert seen == [["look_up"], ["look_up"]]

    def test_a_call_that_the_conversation_shows_is_seen_once(self, shop):
        seen = []
        shop.run_node(noting(seen))
        assert seen == [["look_up"]]

    def test_a_swallowed_failure_is_seen(self):
        from langchain_core.tools import tool

        @tool
        def send(text: str) -> str:
            """Send a text."""
            raise TimeoutError("No answer.")

        def write(state):
            with pytest.raises(TimeoutError):
                send.invoke("Hello")
            return {"draft": "Sent."}

        self.builder.add_node(write).set_entry_point("write").set_finish_point("write")
        self.guard("write", guards.invariant(lambda w: [u.result for u in w.tools if u.failed]))
        with pytest.raises(Blocked, match="TimeoutError: No answer"):
            self.builder.compile().invoke({})

    @pytest.mark.parametrize("joined", [False, True])
    def test_parallel_branches_meet_once_and_after_the_guards(self, joined):
        drafts = iter(["999", "Fine."])
        self.builder.add_node("write", lambda _: {"draft": next(drafts)})
        self.builder.add_node("other", lambda _: None)
        self.builder.add_node("send", lambda state: {"log": [state["draft"]]})
        self.builder.set_entry_point("write").set_entry_point("other")
        for start in [["write", "other"]] if joined else ["write", "other"]:
            self.builder.add_edge(start, "send")
        self.guard("write", guards.grounding())
        assert self.builder.compile().invoke({})["log"] == ["Fine."]

    def test_a_node_that_is_sent_many_items_keeps_its_runtime(self):
        from langchain_core.tools import tool
        from langgraph.types import Send

        echo = tool("echo", description="Repeat.")(lambda text: text)

        def write(item, runtime):
            return {"log": [echo.invoke({"text": item["draft"]}) + runtime.context["end"]]}

        self.builder.add_node(write).set_finish_point("write")
        self.builder.set_conditional_entry_point(
            lambda _: [Send("write", {"draft": text}) for text in "ab"]
        )
        seen = []
        self.guard("write", noting(seen))
        assert self.builder.compile().invoke({}, context={"end": "!"})["log"] == ["a!", "b!"]
        assert seen == [["echo", "echo"]]


class TestCrewAI:
    def task(self, shop, *chosen, tools=True, **options):
        from crewai import Task

        from sabot.guards.crewai import add_guards

        agent = shop.crew_agent()
        agent.tools = agent.tools if tools else []
        task = Task(description=REQUEST, expected_output="Text.", agent=agent, **options)
        for guard in chosen:
            add_guards(task, guard)
        return task

    @pytest.mark.parametrize("structured", [False, True])
    def test_an_agent_without_tools_seals_its_answer(self, structured, server, shop, harness):
        class Bill(BaseModel):
            total: int

        server.respond = in_turn('{"total":555}')
        options = {"tools": False, "output_pydantic": Bill if structured else None}
        task = self.task(shop, guards.sealed_handoff(retries=0), **options)
        assert task.execute_sync().raw == '{"total":555}'
        site = Site("handoff", "worker", "output")
        altered = Fault("O3", site, "alter", {"replacements": [["555", "565"]]})
        with LiveRun(altered).active(), pytest.raises(Blocked, match="was changed"):
            task.execute_sync()

    @pytest.mark.parametrize("key", ["guardrail", "guardrails"])
    def test_every_attempt_must_pass_the_tasks_own_guardrail(self, key, server, shop, harness):
        def is_polite(output):
            polite = output.raw.startswith("Dear")
            return polite, output.raw.upper() if polite else "Be polite."

        server.respond = in_turn(LOOK_UP, "Dear you, 999.", "555.", "Dear you, 555.")
        task = self.task(shop, guards.grounding(), guards.sealed_handoff(), **{key: is_polite})
        with LiveRun().active() as run:
            assert task.execute_sync().raw == "DEAR YOU, 555."
        verdicts = [event.name for event in run.events if event.agent == "is_polite"]
        assert verdicts == ["guardrail_passed", "guardrail_failed", "guardrail_passed"]

    def test_a_copy_of_the_crew_is_guarded_too(self, server, shop):
        from crewai import Crew

        server.respond = in_turn("It is 999.")
        task = self.task(shop, guards.grounding(), guardrail=lambda output: (True, output))
        with pytest.raises(Blocked, match="999"):
            Crew(agents=[task.agent], tasks=[task]).copy().kickoff()


def test_an_autogen_agent_guarded_twice_rests_on_a_colleagues_tool(server, shop):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.teams import RoundRobinGroupChat

    from sabot.guards.autogen import Guarded, SealingAssistant

    client = shop.autogen_client()
    finder = AssistantAgent("finder", client, tools=shop.functions)
    writer = Guarded(SealingAssistant("writer", client), guards.grounding())
    writer = Guarded(writer, guards.sealed_handoff())
    server.respond = in_turn(LOOK_UP, "It is 999.", RIGHT)
    shop.ask(RoundRobinGroupChat([finder, writer], max_turns=2), client)
    assert shop.delivered == [RIGHT]
