"""A case's turns, context and config, in each framework."""

import hashlib
import json

import pytest

from sabot.audit.config.cases import cases_of, input_digest, read_cases
from sabot.audit.config.settings import Case, Config
from sabot.errors import UsageError
from sabot.trace import ModelEvent, of_kind
from tests.audit.conversing import CREW, GRAPH, TEAM, project_of, run_of

TURNS = """
    target = "app:target"
    cases = [{ name = "c", turns = ["My order is OR-5512.", "Which order is mine?"] }]
"""
RECALLS = r"""
    import re

    def rules(messages, tools):
        return "Your order is " + ", ".join(re.findall(r"OR-\d+", said(messages, "user")))
"""
CHAT_GRAPH = """
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(**model_settings(rules))

    class Plain(TypedDict):
        messages: list

    def talk(state):
        return {"messages": [*state["messages"], model.invoke(state["messages"])]}

    def graph(state):
        return StateGraph(state).add_node(talk).add_edge(START, "talk")
"""
PLAIN = """
    from openai import OpenAI
    from stand_in import model_settings, said

    def ask(messages):
        settings = model_settings(rules)
        model = settings.pop("model")
        reply = OpenAI(**settings).chat.completions.create(model=model, messages=messages)
        return reply.choices[0].message.content

    def with_history(message, history):
        return ask([*history, {"role": "user", "content": message}])
"""


@pytest.mark.parametrize(
    "source",
    [
        (GRAPH, CHAT_GRAPH, "target = graph(MessagesState)"),
        (GRAPH, CHAT_GRAPH, "target = graph(Plain).compile(checkpointer=InMemorySaver())"),
        (TEAM, "def target(): return AssistantAgent('clerk', client(rules))"),
        (CREW, "target = clerk(rules)"),
        (PLAIN, "target = ask"),
        (PLAIN, "target = with_history"),
    ],
    ids=["graph", "no reducer", "autogen", "crewai", "messages", "history"],
)
def test_turns_are_one_conversation(sabot, source):
    project_of(TURNS, RECALLS, *source)
    sabot("test --operator O20")
    replies = [call.text for call in of_kind(ModelEvent, run_of().events)]
    assert replies == ["Your order is OR-5512"] * 2


def test_a_fault_lands_in_any_turn_and_every_reply_is_delivered(sabot):
    source = """
        def price(item):
            return {"tea": 47.15, "jam": 12.85}[item]

        def target(item):
            return f"It costs {price(item)}." if item != "bye" else "Goodbye."
    """
    turns = """
        target = "app:target"
        tools = { price = "read" }
        cases = [{ name = "c", turns = ["tea", "jam", "bye"] }]
    """
    project_of(turns, source)
    cells = sabot("test --operator O1 --json").cells
    assert [cell["outcome"] for cell in cells.values()] == ["escaped", "escaped"]


def test_a_crew_is_kicked_off_for_each_turn_with_the_context(sabot):
    crew = """
        agent = clerk(lambda messages, tools: "Done.")
        task = Task(description="For {tenant}: {job}", expected_output="A word.", agent=agent)
        target = Crew(agents=[agent], tasks=[task])
    """
    case = 'cases = [{ name = "c", turns = ["one", "two"], context = { tenant = "acme" } }]'
    project_of(f'target = "app:target"\n{case}', CREW, crew)
    sabot("test --operator O20")
    tasks = [event.input["task"] for event in run_of().events if event.kind == "step_start"]
    assert tasks == ["For acme: one", "For acme: two"]


TENANTS = """
    from dataclasses import dataclass
    from langgraph.runtime import Runtime

    @dataclass
    class Context:
        tenant: str

    class State(TypedDict, total=False):
        question: str
        answer: str

    def by_context(state, runtime: Runtime[Context]):
        return {"answer": f"{runtime.context.tenant} owes 47.15"}

    def by_config(state, config):
        return {"answer": f"{config['configurable']['tenant']} owes 47.15"}

    def graph(node):
        return StateGraph(State, Context).add_node("reply", node).add_edge(START, "reply")

    context_graph, config_graph = graph(by_context), graph(by_config)

    def factory(config):
        return config_graph

    def whole(question, context=None):
        return f"{context['tenant']} owes 47.15"

    def by_name(tenant, question):
        return f"{tenant} owes 47.15"

    def deaf(question):
        return "Somebody owes 47.15"
"""
CONTEXT = 'context = { tenant = "acme" }'
CONFIG = 'config = { configurable = { tenant = "acme" } }'


def tenant_case(target, key):
    case = f'target = "app:{target}"\n[[cases]]\nname = "c"\ninput = "How much?"\n{key}'
    project_of(case, GRAPH, TENANTS)


@pytest.mark.parametrize(
    ("target", "key"),
    [
        ("context_graph", CONTEXT),
        ("config_graph", CONFIG),
        ("config_graph", 'config = { tenant = "acme" }'),
        ("factory", CONFIG),
        ("whole", CONTEXT),
        ("by_name", CONTEXT),
    ],
)
def test_context_and_config_reach_the_pipeline(sabot, target, key):
    tenant_case(target, key)
    sabot("test --operator O20")
    assert "acme owes 47.15" in str(run_of().result)


@pytest.mark.parametrize(
    ("target", "key", "hint"),
    [
        ("context_graph", "", 'context = { tenant = "..." }'),
        ("context_graph", 'context = { tenent = "acme" }', "does not fit the graph's Context"),
        ("config_graph", "", 'config = { configurable = { tenant = "..." } }'),
        ("whole", "", "context = {"),
        ("by_name", "", "`context`"),
        ("deaf", CONTEXT, "gives `context`, which the target does not take"),
        ("deaf", 'turns = ["a", "b"]', "in place of `input`"),
    ],
)
def test_a_key_that_is_missing_or_unused_gets_a_hint(sabot, target, key, hint):
    tenant_case(target, key)
    result = sabot("test")
    assert result.code == 2
    assert hint in " ".join(result.err.split())
    assert "AttributeError" not in result.err


def test_a_case_with_only_an_input_keeps_its_released_name_and_write_record():
    released = hashlib.sha256(json.dumps({"order": "A-1"}).encode()).hexdigest()
    case = Case(input={"order": "A-1"})
    assert input_digest(case) == released
    assert list(cases_of(Config(cases=(case,)))) == [f"case-{released[:6]}"]


def test_cases_differ_by_all_that_they_give_and_approving_one_repeats_no_write():
    keys = [{}, {"approve": True}, {"approve": False}, {"context": {"a": 1}}, {"config": {"a": 1}}]
    cases = tuple(Case(input="x", **each) for each in keys)
    assert len(cases_of(Config(cases=cases))) == 5
    assert len(set(map(input_digest, cases))) == 3


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'Turns;Context;Approve\n"Hi\r\nPay, please";"{""user"": 7}";TRUE\n'),
        ("b.csv", 'input,turns,context,approve\n,"[""Hi"", ""Pay, please""]",{"user": 7},yes\n'),
        ("c.jsonl", '{"turns": ["Hi", "Pay, please"], "context": {"user": 7}, "approve": true}'),
    ],
)
def test_a_file_of_cases_gives_conversations(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    expected = Case(turns=("Hi", "Pay, please"), context={"user": 7}, approve=True)
    assert read_cases(tmp_path / name) == [expected]


def test_a_pipelines_own_context_stays_in_its_input(tmp_path):
    path = tmp_path / "cases.jsonl"
    path.write_text('{"question": "Why?", "context": "A page.", "turns": 3}')
    assert read_cases(path) == [Case(input={"question": "Why?", "context": "A page.", "turns": 3})]
    path.write_text('{"input": "Why?", "context": "A page."}')
    with pytest.raises(UsageError, match="line 1, has a wrong `context`"):
        read_cases(path)
