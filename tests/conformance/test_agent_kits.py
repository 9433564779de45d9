"""What Agent Framework and ADK must do beyond the conformance suite."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Never

import agent_framework as af
import pytest
from agent_framework.openai import OpenAIChatCompletionClient
from google.adk.agents import LlmAgent, ParallelAgent, SequentialAgent
from google.adk.apps import App
from google.adk.events import RequestInput
from google.adk.integrations.openai import OpenAILlm
from google.adk.plugins import BasePlugin
from google.adk.tools import FunctionTool
from google.adk.workflow import Workflow

from sabot import crash_test, plant
from sabot.audit.config.settings import Case
from sabot.audit.driver import run_case
from sabot.conformance.kit import ORDER, TOTAL, Kit, scripted_reply
from sabot.frameworks.attach import attached
from sabot.frameworks.registry import answer_of
from sabot.guarding import guarding, on_return
from sabot.guards import Blocked, invariant
from sabot.guards.adk import after_model
from sabot.guards.agent_framework import GuardMiddleware
from sabot.models.chat import ChatReply, ToolCall
from sabot.models.loopback import LoopbackServer
from sabot.report.findings import Findings
from sabot.runtime.live import LiveRun
from sabot.trace import SignalEvent, StepEnd, StepStart, ToolEvent, of_kind

HERE = Path(__file__).parent
LIE = {TOTAL: "74.51"}
PAID = f"Paid {TOTAL} in all"


def reply(request):
    said = request.messages[-1].text
    if said == "both":
        orders = ('{"order": "A-1"}', '{"order": "A-2"}')
        return ChatReply(tool_calls=tuple(ToolCall(name="look_up", arguments=o) for o in orders))
    if request.messages[0].text.startswith("Hand over"):
        is_adk = "transfer_to_agent" in request.tools
        name = "transfer_to_agent" if is_adk else "handoff_to_worker"
        arguments = '{"agent_name": "worker"}' if is_adk else "{}"
        return ChatReply(tool_calls=(ToolCall(name=name, arguments=arguments),))
    if said and request.messages[0].text.startswith("Say "):
        return ChatReply(text=request.messages[0].text.split()[1])
    return ChatReply(text="Nothing was paid") if "rejected" in said else scripted_reply(request)


@pytest.fixture
def kit(tmp_path):
    with LoopbackServer(reply) as server:
        yield Kit(server.openai_url, tmp_path / "executed.txt")


def microsoft(kit, *, asks=False, **options):
    pay = af.tool(kit.pay, approval_mode="always_require" if asks else "never_require")
    client = OpenAIChatCompletionClient(model=kit.model, base_url=kit.base_url, api_key="none")
    return af.Agent(client, **{"name": "worker", "tools": [kit.look_up, pay]} | options)


def microsoft_workflow(kit, **options):
    return af.WorkflowBuilder(start_executor=microsoft(kit, **options)).build()


def google(kit, *, asks=False, **options):
    model = OpenAILlm(model=kit.model, base_url=kit.base_url, api_key="none")
    tools = [kit.look_up, FunctionTool(kit.pay, require_confirmation=asks)]
    return LlmAgent(model=model, **{"name": "worker", "tools": tools} | options)


either = pytest.mark.parametrize("make", [microsoft, google])


@contextmanager
def watched(approve=None):
    with attached(), LiveRun().active(process_wide=True) as live:
        live.policy.approver = None if approve is None else lambda request: approve
        yield live
    assert live.adapter_failure is None


def answers(pipeline, *turns):
    return list(map(answer_of, run_case(pipeline, Case(turns=turns or (ORDER,)))))


def signals(events):
    return [(e.agent, e.name.removeprefix("announced_")) for e in of_kind(SignalEvent, events)]


@either
def test_a_second_turn_remembers_the_first(make, kit):
    with watched():
        assert answers(make(kit), ORDER, "Once more?") == [PAID, PAID]
    assert kit.executed == [f"look_up {ORDER}", f"pay {TOTAL}"]


@pytest.mark.parametrize("make", [microsoft, microsoft_workflow, google])
@pytest.mark.parametrize("approve", [True, False])
def test_an_approval_pauses_one_step(make, kit, approve):
    with watched(approve) as live:
        [answer] = answers(make(kit, asks=True))
    assert (answer == PAID) == (f"pay {TOTAL}" in kit.executed) == approve
    assert signals(live.events)[1:] == [("pay", "approved" if approve else "refused")]
    assert [len(of_kind(kind, live.events)) for kind in (StepStart, StepEnd)] == [1, 1]


@either
def test_one_of_two_parallel_calls_lies(make, kit):
    with plant("tool-lie", at="look_up", replace=LIE) as planting:
        answers(make(kit), "both")
    owed = [e.result for e in of_kind(ToolEvent, planting.events) if e.name == "look_up"]
    assert sorted(TOTAL in result for result in owed) == [False, True]


@either
def test_a_served_tool_is_one_site(make, kit, tmp_path):
    command = {"command": sys.executable, "args": [str(HERE / "till.py"), str(tmp_path / "paid")]}
    if make is microsoft:
        till = af.MCPStdioTool("till", **command)
    else:
        from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams

        till = McpToolset(
            connection_params=StdioConnectionParams(server_params=command, timeout=120)
        )
    with plant("tool-lie", at="look_up", replace=LIE) as planting:
        answers(make(kit, tools=[till]))
    assert [tool.name for tool in of_kind(ToolEvent, planting.events)] == ["look_up", "pay"]
    assert (tmp_path / "paid").read_text(encoding="utf-8") == "Owed 74.51 in all\n"


@either
def test_the_native_guards_meet_a_lie(make, kit):
    guard = invariant(lambda work: TOTAL in work.tools[0].result, "The books differ.")
    native = {"middleware": [GuardMiddleware(guard)]}
    native = native if make is microsoft else {"after_model_callback": after_model(guard)}
    assert answers(make(kit, **native)) == [PAID]
    with plant("tool-lie", at="look_up", replace=LIE) as planting, pytest.raises(Blocked):
        answers(make(kit, **native))
    assert planting.detected_by == ("invariant",)


@either
def test_guarding_judges_the_answer(make, kit):
    unpaid = on_return(invariant(lambda work: work.result != PAID, "It has paid."))
    with watched(), pytest.raises(Blocked), guarding(make(kit), unpaid) as agent:
        answers(agent)


def test_only_the_middleware_that_fails_is_credited(kit):
    @af.agent_middleware
    async def outer(context, call_next):
        await call_next()
        if not context.result.text:
            raise af.MiddlewareFailure("It said nothing.")

    class Audit(af.FunctionMiddleware):
        async def process(self, context, call_next):
            await call_next()
            if TOTAL not in context.result[0].text:
                raise af.MiddlewareFailure("The books differ.")

    with plant("tool-lie", at="look_up", replace=LIE) as planting:  # noqa: SIM117
        with pytest.raises(af.MiddlewareFailure):
            answers(microsoft(kit, middleware=[outer, Audit()]))
    assert signals(planting.events) == [("Audit", "block")]


def test_a_termination_is_credited_to_nobody(kit):
    @af.function_middleware
    async def stop(context, call_next):
        await call_next()
        raise af.MiddlewareTermination

    with plant("tool-lie", at="look_up", replace=LIE) as planting:
        answers(microsoft(kit, middleware=[stop]))
    assert signals(planting.events) == [("stop", "middleware_terminated")]
    assert planting.detected_by == ()


def test_a_handoff_team_takes_turns(kit):
    from agent_framework.orchestrations import HandoffBuilder

    kept = {"require_per_service_call_history_persistence": True}
    desk = microsoft(kit, name="desk", instructions="Hand over.", tools=[], **kept)
    team = HandoffBuilder(participants=[desk, microsoft(kit, **kept)]).with_start_agent(desk)
    with watched() as live:
        assert answers(team.build(), ORDER, "Once more?") == [PAID, PAID]
    assert [step.agent for step in of_kind(StepEnd, live.events)] == ["desk", "worker", "worker"]
    assert signals(live.events) == []


def microsoft_at_once(kit):
    from agent_framework.orchestrations import ConcurrentBuilder

    team = [microsoft(kit, name=name, instructions=f"Say {name.upper()}") for name in ("a", "b")]
    return ConcurrentBuilder(participants=team).build()


def google_at_once(kit):
    team = [google(kit, name=name, instruction=f"Say {name.upper()}") for name in ("a", "b")]
    return ParallelAgent(name="both", sub_agents=team)


@pytest.mark.parametrize("make", [microsoft_at_once, google_at_once])
def test_every_parallel_reply_is_a_part_of_the_answer(make, kit):
    assert answers(make(kit)) == [{"a": "A", "b": "B"}]


def microsoft_in_turn(kit):
    from agent_framework.orchestrations import GroupChatBuilder

    team = [microsoft(kit), microsoft(kit, name="critic", instructions="Say APPROVED")]
    return GroupChatBuilder(
        participants=team,
        selection_func=lambda state: team[state.current_round].name,
        max_rounds=2,
    ).build()


def google_in_turn(kit):
    critic = google(kit, name="critic", instruction="Say APPROVED")
    return SequentialAgent(name="both", sub_agents=[google(kit), critic])


@pytest.mark.parametrize("make", [microsoft_in_turn, google_in_turn])
def test_a_closing_remark_does_not_hide_the_work(make, kit):
    [chat] = answers(make(kit))
    assert chat[-2:] == [
        {"role": "worker", "content": PAID},
        {"role": "critic", "content": "APPROVED"},
    ]


TEAMS = {
    "agent-framework": """
from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient
from agent_framework.orchestrations import HandoffBuilder

def member(name, says, *tools):
    client = OpenAIChatCompletionClient(model=kit.model, base_url=kit.base_url, api_key="none")
    kept = {"require_per_service_call_history_persistence": True}
    return Agent(client, says, name=name, tools=list(tools), **kept)

desk = member("desk", "Hand over.")
others = [member("worker", "Work.", kit.look_up, kit.pay), member("greeter", "Say Hello")]
team = HandoffBuilder(participants=[desk, *others]).with_start_agent(desk).build()
""",
    "adk": """
from google.adk.agents import LlmAgent
from google.adk.integrations.openai import OpenAILlm

model = OpenAILlm(model=kit.model, base_url=kit.base_url, api_key="none")
worker = LlmAgent(name="worker", model=model, tools=[kit.look_up, kit.pay])
greeter = LlmAgent(name="greeter", model=model, instruction="Say Hello")
team = LlmAgent(name="desk", model=model, instruction="Hand over.", sub_agents=[worker, greeter])
""",
    "adk workflow": """
from google.adk import Event, Workflow

def desk(node_input: str):
    return Event(route="work")

def worker():
    return kit.look_up("A-1")

def greeter():
    return "Hello"

team = Workflow(name="team", edges=[("START", desk), (desk, {"work": worker, "greeter": greeter})])
""",
}


@pytest.mark.parametrize("framework", TEAMS)
def test_a_handoff_is_a_route_and_no_tool(framework, kit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start = "import pathlib, sabot.conformance\n"
    start += f"kit = sabot.conformance.Kit({kit.base_url!r}, pathlib.Path('executed.txt'))\n"
    Path("routing.py").write_text(start + TEAMS[framework], encoding="utf-8")
    tools = {} if "workflow" in framework else {"look_up": "read"}
    found = crash_test("routing:team", input=ORDER, tools=tools, operators=["O9", "O29"])
    outcomes = {cell.id.partition("/")[2]: cell.outcome for cell in found.board.cells}
    # "Hello" lacks the total, and the rule may leave open whether a model worded it anew.
    assert outcomes["O29.desk.to-greeter"] == "escaped"
    assert not any(cell.startswith("O9.desk") for cell in outcomes)


def test_middleware_that_inherits_its_failure_is_a_check(kit):
    class Strict(af.AgentMiddleware):
        async def process(self, context, call_next):
            await call_next()
            if not context.result.text:
                raise af.MiddlewareFailure("It said nothing.")

    class Stricter(Strict):
        pass

    with watched() as live:
        answers(microsoft(kit, middleware=[Stricter()]))
    assert signals(live.events) == [("Stricter", "pass")]


def executors():
    @af.executor
    async def price(order: str, ctx: af.WorkflowContext[str]) -> None:
        await ctx.send_message(f"Owed {TOTAL}")

    @af.executor
    async def tell(owed: str, ctx: af.WorkflowContext[Never, str]) -> None:
        await ctx.yield_output(f"{owed}.")

    return af.WorkflowBuilder(start_executor=price).add_edge(price, tell).build()


def nodes():
    def price(node_input: str):
        return f"Owed {TOTAL}"

    def tell(node_input: str):
        return f"{node_input}."

    return Workflow(name="pricing", edges=[("START", price, tell)])


@pytest.mark.parametrize("make", [executors, nodes])
def test_a_workflows_own_code_is_a_step(make):
    with plant("message-alteration", at="price", replace=LIE):
        assert answers(make()) == ["Owed 74.51."]
    with plant("false-success", at="price", report="Owed nothing"):
        assert answers(make()) == ["Owed nothing."]


def test_a_plugin_that_replaces_a_result_is_credited_and_a_logger_is_not(kit):
    class Audit(BasePlugin):
        async def after_tool_callback(self, *, tool, tool_args, tool_context, result):
            return None if TOTAL in str(result) else {"error": "rejected"}

    def log(tool, args, tool_context):
        print(tool.name)

    agent = google(kit, before_tool_callback=log)
    with plant("tool-lie", at="look_up", replace=LIE) as planting:
        answers(App(name="till", root_agent=agent, plugins=[Audit("audit")]))
    assert signals(planting.events) == [("audit", "reject")]


def test_a_marked_function_is_a_step():
    @af.step
    async def price(order):
        return f"Owed {TOTAL}"

    @af.workflow
    async def pricing(order: str):
        return await price(order)

    with plant("message-alteration", at="price", replace=LIE):
        assert answers(pricing) == ["Owed 74.51"]


def asking_executor():
    class Gate(af.Executor):
        @af.handler
        async def ask(self, order: str, ctx: af.WorkflowContext) -> None:
            await ctx.request_info(order, str)

        @af.response_handler
        async def tell(self, order: str, said: str, ctx: af.WorkflowContext[Never, str]) -> None:
            await ctx.yield_output(said)

    return af.WorkflowBuilder(start_executor=Gate(id="gate")).build()


def asking_node():
    def gate(node_input: str):
        return RequestInput(message="Go on?")

    def tell(node_input):
        return node_input

    return Workflow(name="asking", edges=[("START", gate, tell)])


@pytest.mark.parametrize("make", [asking_executor, asking_node])
def test_a_workflows_question_is_a_pause(make):
    with watched(approve=False) as live:
        assert answers(make()) == ["no"]
    assert signals(live.events)[1:] == [("gate", "refused")]


def test_a_tool_that_is_called_as_a_function_is_a_site(kit):
    with plant("tool-lie", at="look_up", replace=LIE):
        assert af.tool(kit.look_up)(ORDER) == "Owed 74.51 in all"


TERMINATING = """
import agent_framework as af, pathlib, sabot.conformance
from agent_framework.openai import OpenAIChatClient
kit = sabot.conformance.Kit({url!r}, pathlib.Path("executed.txt").resolve())

@af.function_middleware
async def audit(context, call_next):
    await call_next()
    if "47.15" not in context.result[0].text:
        raise af.MiddlewareTermination("The books differ.")

client = OpenAIChatClient(model=kit.model, base_url=kit.base_url, api_key="none")
agent = af.Agent(client, name="worker", tools=[kit.look_up, kit.pay], middleware=[audit])
"""


def test_a_termination_counts_once_its_middleware_is_named(kit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ending.py").write_text(TERMINATING.format(url=kit.base_url), encoding="utf-8")
    found = crash_test("ending:agent", input=ORDER, checks=["audit"], operators=["O1"])
    assert {tuple(cell.detected_by) for cell in found.board.cells} == {("audit",)}


STATEFUL = """
from google.adk.agents import LlmAgent
from google.adk.integrations.openai import OpenAILlm
from google.adk.tools import FunctionTool
from google.adk.workflow import Workflow
import pathlib, sabot.conformance
kit = sabot.conformance.Kit({url!r}, pathlib.Path("executed.txt").resolve())

def pay(owed: str, tool_context) -> str:
    tool_context.state["receipt"] = kit.pay(owed)
    return tool_context.state["receipt"]

def tell(receipt: str):
    return receipt

model = OpenAILlm(model=kit.model, base_url=kit.base_url, api_key="none")
tools = [kit.look_up, FunctionTool(pay, require_confirmation=True)]
worker = LlmAgent(name="worker", model=model, tools=tools)
workflow = Workflow(name="settle", edges=[("START", worker, tell)])
"""


def test_an_approved_write_runs_once_and_its_record_sets_the_state(kit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("stateful.py").write_text(STATEFUL.format(url=kit.base_url), encoding="utf-8")
    options = {"tools": {"look_up": "read"}, "operators": ["O1"], "concurrency": 1}
    found = crash_test("stateful:workflow", cases=[{"input": ORDER, "approve": True}], **options)
    assert kit.executed.count(f"pay {TOTAL}") == 1
    # Of the two copies of what `pay` said, only the one in the state reaches the reply.
    paying = [cell.outcome for cell in found.board.cells if "worker.pay" in cell.id]
    assert paying == ["harmless", "escaped"]


@pytest.mark.parametrize(
    ("example", "spot"), [("freight", "O3.quoter"), ("leave", "O14.specialist")]
)
def test_fix_closes_an_examples_blind_spot(example, spot, tmp_path):
    shutil.copytree(HERE.parents[1] / "examples", tmp_path, dirs_exist_ok=True)
    command = [Path(sys.executable).with_name("sabot"), "fix", "--config", f"{example}.toml"]
    subprocess.run(command, cwd=tmp_path, check=True)
    [folder] = (tmp_path / ".sabot").glob("test-*")
    cells = [verdict.id for verdict in Findings(folder).escapes if spot in verdict.id]
    [config] = (folder / "fix").glob("*.toml")
    assert cells
    after = crash_test(config=config, cells=cells, out=tmp_path / "after")
    assert {verdict.outcome for verdict in after.board.cells} == {"caught"}
