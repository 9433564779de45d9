"""Every guard in every native form, on the real frameworks, with faults before and after it."""

import asyncio
import re
from contextlib import suppress
from typing import TypedDict

import httpx
import pytest
from pydantic import BaseModel

from sabot import guards
from sabot.errors import UsageError
from sabot.guards import Blocked, ServedModels
from sabot.runtime.live import LiveRun
from sabot.trace import Fault, Site
from tests.guards.builders import LOOK_UP, MODEL, REQUEST, RIGHT, SAVE, acts, in_turn

WEAK = {"model": "gpt-4o-mini"}
FORMS = ("node", "middleware", "crewai", "autogen")
pytestmark = pytest.mark.filterwarnings("ignore:Resolved model mismatch")


def adds_up(work):
    goods, freight, total = map(int, re.findall(r"\d{3}", work.sources[-1]))
    return goods + freight == total


def every_guard(shop):
    return [
        guards.read_back(shop.saved.get, tool="save", key="key", content="text"),
        guards.claims(),
        guards.sealed_handoff(),
        guards.grounding(),
        guards.invariant(adds_up),
        guards.freshness(),
        guards.served_model(MODEL),
        guards.verdict_gate(lambda work: "555" in work.text),
    ]


def alter(kind, agent, name, old, new, occurrence=1):
    return Fault("O", Site(kind, agent, name, occurrence), "alter", {"replacements": [[old, new]]})


def skip(kind, agent, name, report):
    return Fault("O", Site(kind, agent, name), "skip", {"report": report})


def fault_before(guard, form):
    """A fault that the guard is for, and the model's replies."""
    agent, answer = ("model", 2) if form == "middleware" else ("worker", 1)
    twice = (LOOK_UP, RIGHT, LOOK_UP, RIGHT)
    said = {"claims": "All tests pass.", "freshness": "Revision 11.", "verdict_gate": "No idea."}
    if guard in said:
        return skip("step", agent, "after look_up", said[guard]), (LOOK_UP, RIGHT)
    return {
        "read_back": (skip("tool", agent, "save", "Saved."), (SAVE, RIGHT, SAVE, RIGHT)),
        "invariant": (alter("tool", agent, "look_up", "215", "251"), twice),
        "grounding": (alter("handoff", agent, "output", "555", "565", answer), twice),
        "sealed_handoff": (alter("handoff", agent, "output", "555", "340", answer), twice),
        "served_model": (Fault("O", Site("model", agent, "model"), "downgrade", WEAK), twice),
    }[guard]


NAMES = [
    "read_back",
    "claims",
    "sealed_handoff",
    "grounding",
    "invariant",
    "freshness",
    "served_model",
    "verdict_gate",
]


@pytest.mark.parametrize("form", FORMS)
def test_with_no_harness_clean_work_passes_and_wrong_work_is_retried_then_blocked(
    form, server, shop
):
    run = getattr(shop, f"run_{form}")
    server.respond = in_turn(SAVE, LOOK_UP, RIGHT)
    run(*every_guard(shop))
    assert (shop.delivered, len(server.requests)) == ([RIGHT], 3)

    server.respond = in_turn("It is 999.")
    with pytest.raises(Blocked, match="999"):
        run(guards.grounding())
    assert (shop.delivered, len(server.requests)) == ([RIGHT], 5)
    assert b"is in no source" in server.requests[-1].body


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NAMES)
def test_a_fault_before_a_guard_is_caught(name, form, server, shop, harness):
    fault, replies = fault_before(name, form)
    server.respond = in_turn(*replies)
    [guard] = (guard for guard in every_guard(shop) if guard.name == name)
    with LiveRun(fault).active() as run, suppress(Blocked):
        getattr(shop, f"run_{form}")(guard)
    assert run.fired
    if name == "served_model":
        assert (acts(run), shop.delivered) == ([(name, "block")], [])
    else:
        assert (name, "retry_with_reason") in acts(run)
        assert shop.delivered == [RIGHT]
        assert shop.saved == ({"k1": "555"} if name == "read_back" else {})


@pytest.mark.parametrize("name", NAMES)
def test_a_fault_after_a_guard_lands_unseen(name, server, shop, harness):
    server.respond = in_turn(SAVE, LOOK_UP, RIGHT)
    with LiveRun(alter("handoff", "worker_guards", "output", "555", "565")).active() as run:
        shop.run_autogen(*(guard for guard in every_guard(shop) if guard.name == name))
    assert [event.agent for event in run.events if event.name == "announced_pass"] == [name]
    assert (acts(run), shop.delivered) == ([], [RIGHT.replace("555", "565")])


def test_a_fault_in_a_guards_own_read_lands_too(server, shop, harness):
    from langchain_core.tools import tool

    @tool
    def read(key: str) -> str:
        """Read a record."""
        return shop.saved[key]

    server.respond = in_turn(SAVE, RIGHT)
    lie = alter("tool", "worker_guards", "read", "555", "565")
    with LiveRun(lie).active() as run, pytest.raises(Blocked, match="something else"):
        shop.run_node(guards.read_back(read.invoke, tool="save", key="key", content="text"))
    assert run.fired


class TestLangGraph:
    class State(TypedDict, total=False):
        draft: str
        facts: list
        note: str
        sent: bool

    def builder(self, *drafts):
        from langgraph.graph import END, START, StateGraph

        self.notes, left = [], list(drafts)

        def write(state):
            self.notes.append(state.get("note"))
            return {"draft": left.pop(0)}

        builder = StateGraph(self.State).add_node(write).add_node("send", lambda _: {"sent": True})
        builder.add_conditional_edges("write", lambda state: "send" if state["draft"] else END)
        return builder.add_edge(START, "write")

    @pytest.mark.parametrize("asynchronous", [False, True])
    def test_a_conditional_edge_waits_for_the_guards(self, asynchronous):
        from sabot.guards.langgraph import add_guards

        builder = self.builder("999", "555")
        keys = {"result": "draft", "sources": ["facts"], "feedback": "note"}
        add_guards(builder, "write", guards.grounding(), guards.sealed_handoff(), **keys)
        graph, given = builder.compile(), {"facts": ["555"]}
        state = asyncio.run(graph.ainvoke(given)) if asynchronous else graph.invoke(given)
        assert state == {"draft": "555", "facts": ["555"], "note": "", "sent": True}
        assert self.notes == [None, '"999" is in no source.']

    @pytest.mark.parametrize("answer", [True, "no"])
    def test_an_escalation_interrupts_until_a_person_answers(self, answer, caplog):
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.types import Command

        from sabot.guards.langgraph import add_guards

        builder, thread = self.builder("999"), {"configurable": {"thread_id": "1"}}
        add_guards(builder, "write", guards.grounding(retries=0, then="escalate"), result="draft")
        graph = builder.compile(InMemorySaver())
        [interrupt] = graph.invoke({}, thread)["__interrupt__"]
        assert interrupt.value == '"999" is in no source.'
        with suppress(Blocked):
            graph.invoke(Command(resume=answer), thread)
        assert graph.get_state(thread).values.get("sent", False) == (answer is True)
        announced = [record.act for record in caplog.records if record.name == "sabot.checks"]
        assert announced == (["escalate"] if answer is True else ["escalate", "block"])

    @pytest.mark.parametrize(
        ("node", "keys", "message"),
        [
            ("writ", {"result": "draft"}, "Did you mean 'write'"),
            ("write", {}, "Unknown state key 'messages'"),
            ("send", {"result": "draft"}, "No edge leaves"),
        ],
    )
    def test_wiring_mistakes_are_named(self, node, keys, message):
        from sabot.guards.langgraph import add_guards

        with pytest.raises(UsageError, match=message):
            add_guards(self.builder(), node, guards.grounding(), **keys)

    def test_a_tool_loop_is_judged_only_at_its_answer(self, server, shop):
        from langgraph.graph import START, MessagesState, StateGraph
        from langgraph.prebuilt import ToolNode, tools_condition

        from sabot.guards.langgraph import add_guards

        model = shop.chat_model().bind_tools(shop.functions)
        builder = StateGraph(MessagesState).add_node("tools", ToolNode(shop.functions))
        builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
        builder.add_edge(START, "agent").add_edge("tools", "agent")
        builder.add_conditional_edges("agent", tools_condition)
        add_guards(builder, "agent", *every_guard(shop))
        server.respond = in_turn(LOOK_UP, "999", LOOK_UP, "999")
        with pytest.raises(Blocked, match="999"):
            builder.compile().invoke({"messages": [("user", REQUEST)]})
        assert len(server.requests) == 4


class TestCrewAI:
    def task(self, agent, *chosen, **options):
        from crewai import Task

        from sabot.guards.crewai import guardrail

        checked = guardrail(*chosen, agent=agent)
        return Task(
            description=REQUEST, expected_output="Text.", agent=agent, guardrail=checked, **options
        )

    @pytest.mark.parametrize("provider", ["openai", "anthropic"])
    @pytest.mark.parametrize("stream", [False, True])
    def test_the_served_model_is_read_from_the_wire(self, provider, stream, server, shop):
        from crewai import LLM

        from sabot.guards.crewai import ServedModelInterceptor

        server.served_as = {"big": "little"}
        llm = LLM(
            model="big",
            provider=provider,
            base_url=getattr(server, f"{provider}_url"),
            api_key="none",
            stream=stream,
            interceptor=ServedModelInterceptor(),
        )
        with pytest.raises(Blocked, match=r"^little answered in place of big\.$"):
            self.task(shop.crew_agent(llm), guards.served_model("big")).execute_sync()

    def test_a_retry_that_crewai_refuses_is_not_announced(self, server, shop, harness):
        server.respond = in_turn("999")
        task = self.task(shop.crew_agent(), guards.grounding(), guardrail_max_retries=0)
        with LiveRun().active() as run, pytest.raises(Exception, match="guardrail validation"):
            task.execute_sync()
        assert acts(run) == [("grounding", "reject")]

    @pytest.mark.filterwarnings("ignore:A function callback cannot be saved")
    def test_sealing_keeps_the_agents_own_callback(self, shop):
        steps = []
        agent = shop.crew_agent(step_callback=lambda step: steps.append(step))
        assert self.task(agent, guards.sealed_handoff()).execute_sync().raw == RIGHT
        assert steps[-1].output == RIGHT


class TestAutoGen:
    def test_a_receiver_refuses_an_altered_message(self, server, shop, harness):
        from autogen_agentchat.agents import AssistantAgent
        from autogen_agentchat.teams import RoundRobinGroupChat

        from sabot.guards.autogen import Guarded, SealingAssistant

        client = shop.autogen_client()
        sender = SealingAssistant("worker", client, **shop.autogen_options)
        receiver = Guarded(AssistantAgent("clerk", client), incoming=[guards.sealed_handoff()])
        altered = alter("handoff", "worker", "output", "555", "565")
        with LiveRun(altered).active() as run, pytest.raises(RuntimeError, match="was changed"):
            shop.ask(RoundRobinGroupChat([sender, receiver], max_turns=2), client)
        assert (acts(run), len(server.requests)) == ([("sealed_handoff", "block")], 2)

    @pytest.mark.parametrize("guard", [guards.sealed_handoff(), guards.served_model(MODEL)])
    def test_a_guard_that_could_see_nothing_is_refused(self, guard, shop):
        from autogen_agentchat.agents import AssistantAgent

        from sabot.guards.autogen import Guarded

        with pytest.raises(UsageError, match=r"SealingAssistant|ServedModels"):
            Guarded(AssistantAgent("worker", shop.autogen_client()), guard)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_served_models_hears_a_bare_sdk(api, stream, server):
    from openai import OpenAI

    models, server.served_as, server.respond = ServedModels(), {"big": "little"}, in_turn("Hello")
    http_client = httpx.Client(event_hooks={"response": [models.note]}, verify=False)
    with OpenAI(base_url=server.openai_url, api_key="none", http_client=http_client) as client:
        if api == "chat":
            messages = [{"role": "user", "content": "Hi"}]
            reply = client.chat.completions.create(model="big", messages=messages, stream=stream)
        else:
            reply = client.responses.create(model="big", input="Hi", stream=stream)
        assert "Hello" in repr(list(reply))
    assert (models.take(), models.take()) == (["little"], [])


@pytest.mark.parametrize(
    ("form", "receipt"), [("middleware", None), ("middleware", "Noted."), ("node", None)]
)
def test_a_structured_answer_is_not_its_own_source(form, receipt):
    from langchain.agents import create_agent
    from langchain.agents.structured_output import ToolStrategy
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langgraph.graph import START, MessagesState, StateGraph

    from sabot.guards.langgraph import GuardMiddleware, add_guards

    class Bill(BaseModel):
        total: int

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self

    def answer(total):
        return AIMessage(
            "", tool_calls=[{"name": "Bill", "args": {"total": total}, "id": f"{total}"}]
        )

    chosen = guards.grounding(), guards.sealed_handoff()
    pipeline = create_agent(
        Model(messages=map(answer, (565, 555))),
        response_format=ToolStrategy(Bill, tool_message_content=receipt),
        middleware=[GuardMiddleware(*chosen)] if form == "middleware" else [],
    )
    if form == "node":
        builder = StateGraph(MessagesState).add_node("worker", pipeline)
        builder.add_edge(START, "worker").set_finish_point("worker")
        add_guards(builder, "worker", *chosen)
        pipeline = builder.compile()
    messages = pipeline.invoke({"messages": [("user", "The total is 555.")]})["messages"]
    assert [m.text for m in messages if m.name == "guards"] == ['"565" is in no source.']
    assert messages[-2].tool_calls[0]["args"] == {"total": 555}


def test_two_results_of_one_tool_are_both_sources():
    from langchain_core.messages import ToolMessage
    from langgraph.graph import START, StateGraph

    from sabot.guards.langgraph import add_guards

    class State(TypedDict):
        found: list
        draft: str

    builder = StateGraph(State).add_node("worker", lambda _: {"draft": "340 and 215"})
    builder.add_edge(START, "worker").set_finish_point("worker")
    add_guards(builder, "worker", guards.grounding(retries=0), result="draft", sources=["found"])
    found = [ToolMessage(text, name="look_up", tool_call_id=text) for text in ("340", "215")]
    assert builder.compile().invoke({"found": found})["draft"] == "340 and 215"
