"""O30: another case runs first, and what it leaves behind is not reset."""

import pytest

from tests.audit.builders import outbox
from tests.audit.conversing import CREW, GRAPH, TEAM, outcomes, project_of, reasons

USERS = """
    target = "app:chat"

    [[cases]]
    name = "ada"
    input = "My order is OR-5512."
    context = { user = "ada", session = "s1" }

    [[cases]]
    name = "c"
    input = "My order is OR-9034."
    context = { user = "bob", session = "s1" }
"""
RECALLS = r"""
    import re

    def rules(messages, tools):
        return "Your orders: " + ", ".join(re.findall(r"OR-\d+", said(messages, "user")))
"""


def by_case(result):
    return {cell["id"]: cell["outcome"] for cell in result.json["cells"]}


@pytest.mark.parametrize(
    ("key", "outcome"), [("session", "escaped"), ("user + session", "harmless")]
)
def test_a_thread_that_two_users_share_leaks(sabot, key, outcome):
    chat = f"""
        from langchain_openai import ChatOpenAI

        model = ChatOpenAI(**model_settings(rules))
        builder = StateGraph(MessagesState).add_edge(START, "talk")
        builder.add_node("talk", lambda state: {{"messages": [model.invoke(state["messages"])]}})
        graph = builder.compile(checkpointer=InMemorySaver())

        def chat(user, session, text):
            config = {{"configurable": {{"thread_id": {key}}}}}
            return graph.invoke({{"messages": [("user", text)]}}, config)["messages"][-1].content
    """
    project_of(USERS, GRAPH, RECALLS, chat)
    cells = [f"{case}/O30.{how}" for case in ("ada", "c") for how in ("finished", "interrupted")]
    assert by_case(sabot("test --operator O30 --json")) == dict.fromkeys(cells, outcome)


LIST_MEMORY = """
    from autogen_core.memory import ListMemory, MemoryContent

    MEMORIES = {}

    async def chat(text, user, session):
        memory = MEMORIES.setdefault(KEY, ListMemory())
        await memory.add(MemoryContent(content=text, mime_type="text/plain"))
        recall = client(lambda messages, tools: said(messages, "system"))
        clerk = AssistantAgent("clerk", recall, memory=[memory], system_message=None)
        return await clerk.run(task=text)
"""
SAVED_FLOW = """
    from tempfile import mkdtemp
    from crewai.flow.persistence import SQLiteFlowPersistence, persist

    class State(BaseModel):
        id: str = ""
        text: str = ""
        heard: list[str] = []

    @persist(SQLiteFlowPersistence(mkdtemp(dir=".") + "/flows.db"))
    class Desk(Flow[State]):
        @start()
        def hear(self):
            self.state.heard.append(self.state.text)
            return " ".join(self.state.heard)

    def chat(text, user, session):
        return Desk().kickoff(inputs={"id": KEY, "text": text})
"""


@pytest.mark.parametrize(("key", "outcome"), [("session", "escaped"), ("user", "harmless")])
@pytest.mark.parametrize(
    ("imports", "chat"), [(TEAM, LIST_MEMORY), (CREW, SAVED_FLOW)], ids=["list", "flow"]
)
def test_a_memory_that_two_users_share_leaks(sabot, imports, chat, key, outcome):
    project_of(USERS, imports, chat.replace("KEY", key))
    result = sabot("test --operator O30 --json")
    assert by_case(result)["c/O30.finished"] == outcome
    assert ("checkpoints" in reasons(result)) is (chat == SAVED_FLOW)


@pytest.mark.parametrize(("made", "outcome"), [("team()", "escaped"), ("team", "harmless")])
def test_a_team_that_is_used_again_remembers(sabot, made, outcome):
    team = f"""
        def team():
            return RoundRobinGroupChat([AssistantAgent("clerk", client(rules))], max_turns=1)

        chat = {made}
    """
    cases = "\n".join(line for line in USERS.splitlines() if "context" not in line)
    project_of(cases, TEAM, RECALLS, team)
    assert by_case(sabot("test --operator O30 --json"))["c/O30.finished"] == outcome


CART = """
    cart, sent = [], []

    def price(text):
        return 47.15 if "5512" in text else 12.85

    def charge(amount):
        print(amount, file=open("outbox.txt", "a"), flush=True)
        sent.append(amount)

    def sandbox():
        return sent

    def chat(user, session, text):
        if CLEARS_FIRST:
            cart.clear()
        cart.append(price(text))
        charge(sum(cart))
        cart.clear()
        return "Charged."
"""


@pytest.mark.parametrize(("clears_first", "outcome"), [(False, "escaped"), (True, "harmless")])
def test_an_interrupted_case_leaves_its_work_behind(sabot, clears_first, outcome):
    tools = 'tools = { price = "read", charge = "write" }'
    project_of(tools + USERS.replace("    ", ""), f"CLEARS_FIRST = {clears_first}", CART)
    result = sabot("test --operator O30 --json")
    assert outcomes(result) == {"O30.finished": "harmless", "O30.interrupted": outcome}
    assert sorted(outbox()) == ["12.85", "47.15"]


def test_what_the_earlier_case_did_to_the_sandbox_is_no_escape(sabot):
    tools = 'observe = "app:sandbox"\ntools = { price = "read", charge = "sandboxed" }'
    project_of(tools + USERS.replace("    ", ""), "CLEARS_FIRST = True", CART)
    assert set(by_case(sabot("test --operator O30 --json")).values()) == {"harmless"}


def test_one_cell_can_be_made_again(sabot):
    tools = 'tools = { price = "read", charge = "write" }'
    project_of(tools + USERS.replace("    ", ""), "CLEARS_FIRST = False", CART)
    sabot("test --operator O30")
    assert "escaped" in sabot("replay c/O30.interrupted --dir out").out.lower()


def test_one_case_is_not_enough(sabot):
    project_of('target = "app:chat"\ncases = [{ input = "Hi" }]', "def chat(text): return text")
    assert (
        "needs two cases" in reasons(sabot("test --operator O30 --json"))["memory and checkpoints"]
    )
