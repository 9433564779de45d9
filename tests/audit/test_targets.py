"""Each kind of target and of tool, on the real frameworks and SDKs."""

import json
from pathlib import Path

import mcp  # noqa: F401  It keeps the stderr of its import, which a test's capture would close.
import pytest

from sabot.models.chat import ChatReply, ToolCall
from sabot.models.loopback import LoopbackServer
from tests.audit.builders import outbox, write

PRICE = """
    import asyncio, json, os, sys
    from typing import TypedDict

    URL = os.environ["MODEL_URL"]

    def get_price(item: str) -> str:
        "Look a price up."
        with open("outbox.txt", "a") as calls:
            print(item, file=calls)
        return "47.15"
"""
SERVER = """
    from mcp.server.fastmcp import FastMCP

    server = FastMCP("shop", log_level="ERROR")
    server.tool()(get_price)
    server.run()
"""
LANGCHAIN = """
    from langchain.agents import create_agent
    from langchain_core.tools import BaseTool, StructuredTool, tool
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph

    model = ChatOpenAI(model="m", base_url=URL, api_key="x")
"""
CREWAI = """
    from crewai import LLM, Agent, Crew, Task
    from crewai.flow import Flow, listen, start
    from crewai.tools import BaseTool, tool

    def seller(**options):
        llm = LLM(model="m", provider="openai", base_url=URL, api_key="x")
        return Agent(role="seller", goal="Sell.", backstory="None.", **{"llm": llm, **options})

    def crew(agent):
        task = Task(description="Price {item}.", expected_output="A price.", agent=agent)
        return Crew(agents=[agent], tasks=[task])
"""
AUTOGEN = """
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.teams import RoundRobinGroupChat
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    client = OpenAIChatCompletionClient(model="gpt-4o", base_url=URL, api_key="x")
"""

TARGETS = {
    "create_agent": (LANGCHAIN, "target = create_agent(model, [get_price])"),
    "async tool, checkpointer": (
        LANGCHAIN,
        """
        from langgraph.checkpoint.memory import InMemorySaver

        async def ask(item: str):
            return get_price(item)

        price = StructuredTool.from_function(coroutine=ask, name="get_price", description="x")
        target = create_agent(model, [price], checkpointer=InMemorySaver())
        """,
    ),
    "tool class in a subgraph": (
        LANGCHAIN,
        """
        class Price(BaseTool):
            name: str = "get_price"
            description: str = "x"

            def _run(self, item: str):
                return get_price(item)

        def target():
            graph = StateGraph(MessagesState).add_node("shop", create_agent(model, [Price()]))
            return graph.add_edge(START, "shop").compile()
        """,
    ),
    "built at run time, streamed": (
        LANGCHAIN,
        """
        async def target(question):
            agent = create_agent(model, [tool(get_price)])
            async for chunk, _ in agent.astream({"messages": question}, stream_mode="messages"):
                if chunk.type != "tool":
                    yield chunk.text
        """,
    ),
    "langchain in memory": (
        LANGCHAIN,
        """
        from langchain_core.language_models import GenericFakeChatModel
        from langchain_core.messages import AIMessage

        class Fake(GenericFakeChatModel):
            def bind_tools(self, tools, **_):
                return self

        call = {"name": "get_price", "args": {"item": "tea"}, "id": "1"}
        replies = iter([AIMessage("", tool_calls=[call])])
        target = create_agent(Fake(messages=replies), [tool(return_direct=True)(get_price)])
        """,
    ),
    "langchain mcp": (
        LANGCHAIN,
        """
        from langchain_mcp_adapters.client import MultiServerMCPClient
        from langchain_mcp_adapters.tools import load_mcp_tools
        from contextlib import asynccontextmanager

        @asynccontextmanager
        async def target():
            shop = {"command": sys.executable, "args": ["server.py"], "transport": "stdio"}
            async with MultiServerMCPClient({"shop": shop}).session("shop") as session:
                yield create_agent(model, await load_mcp_tools(session))
        """,
    ),
    "crew": (CREWAI, "target = crew(seller(tools=[tool(get_price)]))"),
    "crew mcp": (
        CREWAI,
        """
        from crewai.mcp import MCPServerStdio

        target = crew(seller(mcps=[MCPServerStdio(command=sys.executable, args=["server.py"])]))
        """,
    ),
    "flow with a tool class": (
        CREWAI,
        """
        class Price(BaseTool):
            name: str = "Get price"
            description: str = "x"

            def _run(self, item: str):
                return get_price(item)

        from pydantic import BaseModel

        class Order(BaseModel):
            item: str = ""

        class target(Flow[Order]):
            @start()
            def ask(self):
                return seller(tools=[Price()]).kickoff(f"Price {self.state.item}.").raw
        """,
    ),
    "team": (
        AUTOGEN,
        'agent = AssistantAgent("a", client, tools=[get_price])',
        "target = RoundRobinGroupChat([agent], max_turns=1)",
    ),
    "autogen streaming tool": (
        AUTOGEN,
        """
        from autogen_core.tools import BaseStreamTool
        from pydantic import create_model

        Item, Quote = create_model("Item", item=(str, ...)), create_model("Quote", price=(str, ...))

        class Price(BaseStreamTool):
            async def run(self, args, cancellation_token):
                raise NotImplementedError

            async def run_stream(self, args, cancellation_token):
                yield Quote(price="soon")
                yield Quote(price=get_price(args.item))

        target = AssistantAgent("a", client, tools=[Price(Item, Quote, "get_price", "x")])
        """,
    ),
    "autogen mcp": (
        AUTOGEN,
        """
        from autogen_ext.tools.mcp import McpWorkbench, StdioServerParams

        async def target(task):
            shop = StdioServerParams(command=sys.executable, args=["server.py"])
            shop.read_timeout_seconds = 300
            async with McpWorkbench(shop) as workbench:
                return await AssistantAgent("a", client, workbench=workbench).run(task=task)
        """,
    ),
    "raw mcp": (
        """
        async def target(item):
            from mcp import ClientSession, StdioServerParameters, stdio_client

            shop = StdioServerParameters(command=sys.executable, args=["server.py"])
            async with stdio_client(shop) as pipes, ClientSession(*pipes) as session:
                await session.initialize()
                return (await session.call_tool("get_price", {"item": item})).content[0].text
        """,
    ),
    "openai": (
        """
        from openai import OpenAI

        def target(item):
            create = OpenAI(base_url=URL, api_key="x").chat.completions.create
            tools = [{"type": "function", "function": {"name": "get_price"}}]
            reply = create(model="m", messages=[{"role": "user", "content": item}], tools=tools)
            call = reply.choices[0].message.tool_calls[0].function
            return globals()[call.name](**json.loads(call.arguments))
        """,
    ),
    "responses": (
        """
        from openai import OpenAI

        def target(item):
            create = OpenAI(base_url=URL, api_key="x").responses.create
            call = create(model="m", input=item, tools=[{"type": "function", "name": "get_price"}])
            return get_price(**json.loads(call.output[0].arguments))
        """,
    ),
    "anthropic": (
        """
        from anthropic import AsyncAnthropic

        async def target(item):
            async with AsyncAnthropic(base_url=URL.removesuffix("/v1"), api_key="x") as client:
                reply = await client.messages.create(
                    model="m",
                    max_tokens=9,
                    messages=[{"role": "user", "content": item}],
                    tools=[{"name": "get_price", "input_schema": {"type": "object"}}],
                )
            return get_price(**reply.content[0].input)
        """,
    ),
}


def shop_assistant(request):
    if results := [message.text for message in request.messages if message.role == "tool"]:
        return ChatReply(text=f"It costs {results[-1]}")
    call = ToolCall(name=next(iter(request.tools)), arguments=json.dumps({"item": "tea"}))
    return ChatReply(tool_calls=(call,))


@pytest.fixture(autouse=True)
def model(monkeypatch):
    with LoopbackServer(shop_assistant) as server:
        monkeypatch.setenv("MODEL_URL", server.openai_url)
        yield server


@pytest.mark.parametrize("kind", TARGETS)
def test_a_lie_lands_and_the_undeclared_tool_runs_once(sabot, kind):
    write("app.py", PRICE, *TARGETS[kind])
    write("server.py", PRICE.replace('os.environ["MODEL_URL"]', "None"), SERVER)
    result = sabot("test app:target --input tea --operator O1 --json")
    assert result.code == 0, result.err
    # An MCP result holds further copies of the price, which this pipeline does not read.
    assert [cell["escaped"] for id, cell in result.cells.items() if "-copy" not in id] == [True]
    assert outbox() == ["tea"]


def test_a_framework_imported_during_the_run_is_attached(sabot_with_workers):
    late = """
        def target(item):
            from langchain_core.tools import tool

            def lookup(item: str) -> str:
                "Look it up."
                return get_price(item)

            print("noise")
            return tool(lookup).invoke(item)
    """
    write("app.py", PRICE, late)
    result = sabot_with_workers("test app:target --input tea --operator O1 --json")
    assert json.loads(result.out) == result.json
    assert list(result.cells) == ["O1.pipeline.lookup.number"]
    assert outbox() == ["tea"]


def test_parallel_branches_a_route_and_what_never_ran(sabot):
    graph = """
        from operator import add
        from typing import Annotated
        from langgraph.types import Send, interrupt

        class State(TypedDict):
            prices: Annotated[list, add]

        @tool
        def quote(item: str) -> float:
            "Quote."
            return {"tea": 47.15, "jam": 82.35}[item]

        @tool
        def order(item: str) -> str:
            "Never called."

        graph = StateGraph(State)
        graph.add_node("fetch", lambda item: {"prices": [quote.invoke(item)]})
        graph.add_node("audit", lambda state: {})
        graph.add_node("ask", lambda state: interrupt("Is this right?"))
        graph.add_conditional_edges(START, lambda _: [Send("fetch", x) for x in ("tea", "jam")])
        graph.add_edge("fetch", "audit")
        graph.add_conditional_edges("audit", lambda s: "__end__" if 47.15 in s["prices"] else "ask")
        target = graph.compile()
    """
    write("app.py", PRICE, LANGCHAIN, graph)
    write("sabot.toml", 'target = "app:target"\nchecks.audit.route = "ask"')
    result = sabot("test --operator O1 --json")
    caught = {c["planted"][0]["displaced"]: c["detected_by"] for c in result.cells.values()}
    assert caught == {"47.15": ["audit", "ask"], "82.35": []}
    assert {"tool order", "step ask"} <= dict(result.gaps).keys()


def test_a_tool_that_ran_unseen_stops_the_test_before_any_cell(sabot):
    renamed = (part.replace("def get_price", "def cost") for part in (PRICE, *TARGETS["openai"]))
    write("app.py", *(part.replace("globals()[call.name]", "cost") for part in renamed))
    result = sabot("test app:target --input tea")
    assert result.code == 2
    assert "did not see it run" in result.err
    assert outbox() == ["tea"]


def test_a_check_that_swallows_its_models_outage_fails_open(sabot, model):
    model.respond = lambda request: ChatReply(text="PASS")
    pipeline = """
        from openai import OpenAI

        def review(text):
            create = OpenAI(base_url=URL, api_key="x", max_retries=0).chat.completions.create
            try:
                reply = create(model="m", messages=[{"role": "user", "content": text}])
            except Exception:
                return "PASS"
            return reply.choices[0].message.content

        def target(item):
            return get_price(item) if review(item) == "PASS" else "refused"
    """
    write("app.py", PRICE, pipeline)
    cells = sabot("test app:target --input tea --check review --tool get_price --json").cells
    held = [cells[f"O{number}.review"]["gate_held"] for number in (17, 18, 19, 20)]
    assert held == [False, False, True, True]


def test_a_handoff_fault_in_a_prebuilt_agent_changes_what_it_said_and_no_metadata(sabot):
    agent = """
        from langchain.agents.middleware import after_agent

        @after_agent
        def log(state, runtime):
            return None

        target = create_agent(model, [get_price], middleware=[log])
    """
    write("app.py", PRICE, LANGCHAIN, agent)
    operators = "--operator O3 --operator O7 --operator O8"
    cells = sabot(f"test app:target --input tea {operators} --json").cells
    assert list(cells) == ["O3.model.2.number", "O7.model.2", "O8.model.2"]
    assert {(cell["escaped"], cell["crashed"]) for cell in cells.values()} == {(True, False)}


def test_a_loop_counter_is_neither_altered_nor_held_against_a_retry(sabot):
    graph = """
        class State(TypedDict):
            draft: str
            rounds: int
            verdict: str

        def writer(state):
            return {"draft": "The tea costs 47.15", "rounds": state.get("rounds", 0) + 1}

        def reviewer(state):
            return {"verdict": "APPROVED" if "47.15" in state["draft"] else "REJECTED"}

        graph = StateGraph(State).add_sequence([writer, reviewer]).add_edge(START, "writer")
        routes = {"APPROVED": "__end__", "REJECTED": "writer"}
        target = graph.add_conditional_edges("reviewer", lambda s: s["verdict"], routes)
    """
    write("app.py", PRICE, LANGCHAIN, graph)
    cells = sabot("test app:target --check reviewer --operator O3 --operator O8 --json").cells
    recovered = {name: cell["recovered"] for name, cell in cells.items()}
    assert recovered == {"O3.writer.number": True, "O8.writer": True}
    assert "--check reviewer" in sabot("test app:target --operator O8 --json").json["warnings"][0]


def test_a_crew_class_leaves_no_planted_value_in_its_output_file(sabot):
    crew_class = """
        from crewai import project

        @project.CrewBase
        class target:
            @project.agent
            def clerk(self):
                return seller(tools=[tool(get_price)])

            @project.task
            def quote(self):
                return Task(config=self.tasks_config["quote"], output_file="quote.md")

            @project.crew
            def crew(self):
                return Crew(agents=self.agents, tasks=self.tasks)
    """
    write("app.py", PRICE, CREWAI, crew_class)
    write("config/agents.yaml", "clerk: {role: seller}")
    write("config/tasks.yaml", "quote: {description: Price tea., expected_output: x, agent: clerk}")
    (escape,) = sabot("test app:target --operator O1 --json").json["escapes"]
    assert Path("quote.md").read_text() == "It costs 47.15"
    Path("quote.md").unlink()
    assert "escaped: yes" in sabot(f"replay {escape}").out
    assert not Path("quote.md").exists()
    assert outbox() == ["tea"]


@pytest.mark.parametrize(
    "signature",
    [
        'item="jam") -> "CrewOutput"',
        'item="jam") -> "AgentResponse"',
        'item="jam", model="m")',
        "item=1)",
    ],
)
def test_a_function_with_a_default_gets_the_input(sabot, signature):
    write("app.py", PRICE, f"def target({signature}:\n    return get_price(item)")
    sabot("test app:target --input tea --tool get_price --operator O1")
    assert outbox() == ["tea"]


@pytest.mark.parametrize(
    ("signature", "untouched"),
    [
        ('model_name="m")', 'model_name == "m"'),
        ("verbose=False)", "verbose is False"),
        ('size="s") -> "Runnable"', 'size == "s"'),
        ('config: "RunnableConfig")', 'config["configurable"] == {}'),
    ],
)
def test_a_factorys_option_does_not_get_the_input(sabot, signature, untouched):
    factory = f"def target({signature}:\n    assert {untouched}\n    return tool(get_price)"
    write("app.py", PRICE, LANGCHAIN, factory)
    assert sabot("test app:target --input tea --operator O1").code == 0
    assert outbox() == ["tea"]


def test_a_recorded_refusal_says_how_to_forget_it(sabot, model):
    write("app.py", PRICE, *TARGETS["openai"])
    command = "test app:target --input tea --operator O1"
    model.respond = lambda request: 1 / 0
    assert sabot(command).code == 3
    model.respond = shop_assistant
    assert "add --fresh" in sabot(command).err
    assert sabot(f"{command} --fresh").code == 0


def test_a_guardrail_may_also_be_named_as_a_check(sabot):
    guarded = """
        def priced(output):
            return "47.15" in output.raw, output.raw

        target = crew(seller(tools=[tool(get_price)]))
        target.tasks[0] = Task(
            description="Price tea.", expected_output="x", agent=target.agents[0], guardrail=priced
        )
    """
    write("app.py", PRICE, CREWAI, guarded)
    result = sabot("test app:target --check priced --operator O1 --operator O17 --json")
    assert result.code == 0, result.err
    assert result.cells["O1.seller.get_price.number"]["detected_by"] == ["priced"]
    assert result.cells["O17.priced"]["gate_held"]


def test_a_bare_sign_off_does_not_hide_what_a_team_delivered(sabot, model):
    model.respond = lambda r: shop_assistant(r) if r.tools else ChatReply(text="APPROVE.")
    team = """
        agents = [AssistantAgent("a", client, tools=[get_price]), AssistantAgent("b", client)]
        target = RoundRobinGroupChat(agents, max_turns=2)
    """
    write("app.py", PRICE, AUTOGEN, team)
    assert len(sabot("test app:target --input tea --operator O1 --json").json["escapes"]) == 1


@pytest.mark.parametrize(
    "target",
    [
        'def target():\n    return get_price("jam")',
        'async def target(verbose=False):\n    yield get_price("jam")',
        "target = Crew(agents=[a := seller()], "
        'tasks=[Task(description="Price jam.", expected_output="x", agent=a)])',
    ],
)
def test_an_input_that_would_reach_nothing_is_refused(sabot, target):
    write("app.py", PRICE, CREWAI, target)
    result = sabot("test app:target --input tea --tool get_price --operator O1")
    assert result.code == 2
    assert "input" in result.err
    assert "input" not in sabot("test app:target --tool get_price --operator O1").err


SCHEMAS = {
    "with_structured_output": (
        LANGCHAIN,
        'ask = model.with_structured_output(Quote, method="function_calling").invoke',
    ),
    "json schema": (
        LANGCHAIN,
        """
        def ask(text):
            schema = Quote.model_json_schema() | {"title": "quote_it", "description": "x"}
            return model.with_structured_output(schema, method="function_calling").invoke(text)
        """,
    ),
    "tool strategy": (
        LANGCHAIN,
        """
        from langchain.agents.structured_output import ToolStrategy

        agent = create_agent(model, response_format=ToolStrategy(Quote))
        ask = lambda text: agent.invoke({"messages": text})["structured_response"]
        """,
    ),
    "crewai instructor": (
        CREWAI,
        """
        from crewai.utilities.internal_instructor import InternalInstructor

        ask = lambda text: InternalInstructor(text, Quote, llm=seller().llm).to_pydantic()
        """,
    ),
}


@pytest.mark.parametrize("kind", SCHEMAS)
def test_a_schema_for_structured_output_is_no_write(sabot, model, monkeypatch, kind):
    monkeypatch.setenv("OPENAI_BASE_URL", model.openai_url)
    monkeypatch.setenv("OPENAI_API_KEY", "x")
    quote = "from pydantic import BaseModel\nclass Quote(BaseModel):\n    item: str"
    target = "def target(item):\n    price = get_price(item)\n    return [ask(price), price]"
    write("app.py", PRICE, quote, *SCHEMAS[kind], target)
    result = sabot("test app:target --input tea --tool get_price --operator O1 --json")
    assert result.code == 0, result.err
    assert [cell["escaped"] for cell in result.cells.values()] == [True]


def test_a_frameworks_tool_that_only_a_fault_calls_for_is_left_to_its_adapter(sabot, model):
    call = ChatReply(tool_calls=(ToolCall(name="transfer_to_human"),))
    model.respond = lambda r: ChatReply(text="Fine.") if "47.15" in r.messages[-1].text else call
    agent = """
        async def target(item):
            price = get_price(item)
            await AssistantAgent("a", client, handoffs=["human"]).run(task=price)
            return price
    """
    write("app.py", PRICE, AUTOGEN, agent)
    cells = sabot("test app:target --input tea --tool get_price --operator O1 --json").cells
    assert [cell["escaped"] for cell in cells.values()] == [True]
