"""What Pydantic AI and the OpenAI Agents SDK must do beyond the conformance suite."""

import asyncio
import json
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import agents
import pydantic_ai
import pytest
from agents.mcp import MCPServerStdio
from openai import AsyncOpenAI
from pydantic import Field
from pydantic_ai.capabilities import Hooks
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_graph import BaseNode, End, GraphBuilder

from sabot import crash_test, plant
from sabot.audit.config.settings import Case
from sabot.audit.driver import run_case
from sabot.conformance.kit import ORDER, TOTAL, Kit, scripted_reply
from sabot.frameworks.attach import attached
from sabot.frameworks.registry import answer_of
from sabot.guarding import guarding, on_return
from sabot.guards import Blocked, invariant
from sabot.guards.openai_agents import add_guards
from sabot.guards.pydantic_ai import validator
from sabot.models.chat import ChatReply, ToolCall
from sabot.models.loopback import LoopbackServer
from sabot.report.findings import Findings
from sabot.runtime.live import LiveRun
from sabot.runtime.policy import HaltedError
from sabot.trace import SignalEvent, StepEnd, StepStart, ToolEvent, of_kind

HERE = Path(__file__).parent
LIE = {TOTAL: "74.51"}
PAID = f"Paid {TOTAL} in all"


def reply(request):
    said = request.messages[-1].text
    if said == "delegate":
        return ChatReply(tool_calls=(ToolCall(name="clerk", arguments='{"input": "A-1"}'),))
    if handoffs := [name for name in request.tools if name.startswith("transfer_to_")]:
        return ChatReply(tool_calls=(ToolCall(name=handoffs[0], arguments="{}"),))
    if request.messages[0].text == "Hi":
        return ChatReply(text="Hello")
    if said.startswith("Call "):
        _, name, arguments = said.split(maxsplit=2)
        return ChatReply(tool_calls=(ToolCall(name=name, arguments=arguments),))
    if said == "both":
        orders = (json.dumps({"order": order}) for order in ("A-1", "A-2"))
        return ChatReply(tool_calls=tuple(ToolCall(name="look_up", arguments=o) for o in orders))
    if "denied" in said or "not approved" in said or "rejected" in said:
        return ChatReply(text="Nothing was paid")
    return scripted_reply(request)


@pytest.fixture
def server():
    with LoopbackServer(reply) as server:
        yield server


@pytest.fixture
def kit(server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    return Kit(server.openai_url, tmp_path / "executed.txt")


def pydantic_agent(kit, *, asks=False, **options):
    provider = OpenAIProvider(base_url=kit.base_url, api_key="none")
    defaults = {
        "tools": [kit.look_up, pydantic_ai.Tool(kit.pay, requires_approval=asks)],
        "output_type": [str, pydantic_ai.DeferredToolRequests] if asks else str,
    }
    model = OpenAIChatModel(kit.model, provider=provider)
    return pydantic_ai.Agent(model, name="worker", **defaults | options)


def openai_agent(kit, *, asks=False, **options):
    client = AsyncOpenAI(base_url=kit.base_url, api_key="none")
    tools = [agents.function_tool(kit.look_up), agents.function_tool(kit.pay, needs_approval=asks)]
    model = agents.OpenAIChatCompletionsModel(kit.model, client)
    return agents.Agent(model=model, **{"name": "worker", "tools": tools} | options)


either = pytest.mark.parametrize("make", [pydantic_agent, openai_agent])


@contextmanager
def watched(approve=None):
    with attached(), LiveRun().active(process_wide=True) as live:
        live.policy.approver = None if approve is None else lambda request: approve
        yield live
    assert live.adapter_failure is None


def answers(agent, *turns):
    return list(map(answer_of, run_case(agent, Case(turns=turns or (ORDER,)))))


def acts(events):
    return [(e.agent, e.name.removeprefix("announced_")) for e in of_kind(SignalEvent, events)]


@either
def test_a_later_turn_sees_the_earlier_ones(make, kit):
    with watched():
        assert answers(make(kit), ORDER, "Say that again.") == [PAID, PAID]
    assert len(kit.executed) == 2


@either
@pytest.mark.parametrize("approve", [True, False])
def test_an_approval_is_a_pause_within_one_step(make, kit, approve):
    with watched(approve) as live:
        assert answers(make(kit, asks=True)) == [PAID if approve else "Nothing was paid"]
    assert (f"pay {TOTAL}" in kit.executed) == approve
    assert acts(live.events)[1:] == [("pay", "approved" if approve else "refused")]
    assert len(of_kind(StepStart, live.events)) == len(of_kind(StepEnd, live.events)) == 1
    assert {tool.agent for tool in of_kind(ToolEvent, live.events)} == {"worker"}


@either
def test_an_unanswered_pause_delivers_its_question(make, kit):
    with watched():
        [[question]] = answers(make(kit, asks=True))
    assert question == {"tool": "pay", "arguments": {"owed": f"Owed {TOTAL} in all"}}


@either
def test_a_fault_lands_in_one_of_two_parallel_calls(make, kit):
    with plant("tool-lie", at="look_up", replace=LIE) as planting:
        answers(make(kit), "both")
    results = [e.result for e in of_kind(ToolEvent, planting.events) if e.name == "look_up"]
    assert sorted(results) == [f"Owed {TOTAL} in all", "Owed 74.51 in all"]


@pytest.mark.parametrize("framework", ["pydantic-ai", "pydantic-ai with a hook", "openai-agents"])
def test_an_mcp_tool_is_one_site(framework, kit, tmp_path):
    log = tmp_path / "paid.txt"
    command = {"command": sys.executable, "args": [str(HERE / "till.py"), str(log)]}

    async def passing_on(ctx, call, name, arguments):
        return await call(name, arguments)

    async def run():
        if framework == "openai-agents":
            async with MCPServerStdio(command, client_session_timeout_seconds=120) as till:
                return await agents.Runner.run(
                    openai_agent(kit, tools=[], mcp_servers=[till]), ORDER
                )
        from fastmcp.client.transports import StdioTransport
        from pydantic_ai.mcp import MCPToolset

        hook = passing_on if "hook" in framework else None
        transport = StdioTransport(**command, keep_alive=False)
        till = MCPToolset(transport, init_timeout=120, process_tool_call=hook)
        return await pydantic_agent(kit, tools=[], toolsets=[till]).run(ORDER)

    with plant("tool-lie", at="look_up", replace=LIE) as planting:
        asyncio.run(run())
    assert [tool.name for tool in of_kind(ToolEvent, planting.events)] == ["look_up", "pay"]
    assert log.read_text(encoding="utf-8") == "Owed 74.51 in all\n"


def test_a_hook_meets_the_lie_and_its_retry_is_credited(kit):
    def audit(ctx, *, call, tool_def, args, result):
        if TOTAL not in result:
            raise pydantic_ai.ModelRetry("The books differ.")
        return result

    agent = pydantic_agent(kit, capabilities=[Hooks(after_tool_execute=audit)], retries=0)
    with (
        plant("tool-lie", at="look_up", replace=LIE) as planting,
        pytest.raises(pydantic_ai.UnexpectedModelBehavior),
    ):
        answers(agent)
    assert acts(planting.events) == [("audit", "retry_with_reason"), ("audit", "block")]


def test_a_validator_meets_a_false_report_and_the_retry_does_the_work(kit):
    agent = pydantic_agent(kit)

    @agent.output_validator
    def has_paid(text):
        if not kit.executed:
            raise pydantic_ai.ModelRetry(f"Owed {TOTAL} in all")
        return text

    with plant("false-success", at="worker") as planting:
        assert answers(agent) == [PAID]
    assert planting.detected_by == ("has_paid",)


@pytest.mark.parametrize(
    ("verdict", "last_act"), [("reject_content", "reject"), ("raise_exception", "block")]
)
def test_a_tool_guardrail_meets_the_lie(kit, verdict, last_act):
    @agents.tool_output_guardrail
    def audit(data):
        return getattr(agents.ToolGuardrailFunctionOutput, verdict)(f"{data.output[5:10]} is off.")

    tool = agents.function_tool(kit.look_up, tool_output_guardrails=[audit])
    with (
        plant("tool-lie", at="look_up", replace=LIE) as planting,
        suppress(agents.ToolOutputGuardrailTripwireTriggered),
    ):
        answers(openai_agent(kit, tools=[tool], tool_use_behavior="stop_on_first_tool"))
    assert acts(planting.events)[-1] == ("audit", last_act)
    assert of_kind(SignalEvent, planting.events)[-1].text == "74.51 is off."


def test_an_input_tripwire_blocks(kit):
    @agents.input_guardrail(run_in_parallel=False)
    def on_topic(context, agent, request):
        return agents.GuardrailFunctionOutput(None, tripwire_triggered=True)

    with watched() as live, pytest.raises(agents.InputGuardrailTripwireTriggered):
        answers(openai_agent(kit, input_guardrails=[on_topic]))
    assert acts(live.events) == [("on_topic", "block")]


def test_a_tool_made_by_hand_is_a_site(kit):
    async def look_up(context, arguments):
        return kit.look_up(ORDER)

    tool = agents.FunctionTool("look_up", "", {"type": "object", "properties": {}}, look_up)
    with plant("tool-lie", at="look_up", replace=LIE):
        answers(openai_agent(kit, tools=[tool, agents.function_tool(kit.pay)]))
    assert kit.executed[-1] == "pay 74.51"


@either
def test_the_native_guards_see_the_tools_and_are_credited_once(make, kit):
    def guarded():
        agent = make(kit)
        guard = invariant(lambda work: TOTAL in work.tools[0].result, "The books differ.")
        if make is openai_agent:
            add_guards(agent, guard)
        else:
            agent.output_validator(validator(guard))
        return agent

    assert answers(guarded()) == [PAID]
    with (
        plant("tool-lie", at="look_up", replace=LIE) as planting,
        pytest.raises((Blocked, agents.OutputGuardrailTripwireTriggered)),
    ):
        answers(guarded())
    assert planting.detected_by == ("invariant",)


@either
def test_a_guarded_agents_answer_is_judged(make, kit):
    guard = invariant(lambda work: work.result != PAID, "It has paid.")
    with pytest.raises(Blocked), guarding(make(kit), on_return(guard)) as agent:
        answers(agent)


@pytest.mark.parametrize("arguments", ['{"owed": "Owed far too much"}', '{"owed": "Ow'])
def test_a_call_that_its_schema_refuses_is_no_write(kit, arguments):
    @agents.function_tool
    def pay(owed: Annotated[str, Field(max_length=9)]) -> str:
        return kit.pay(owed)

    agent = openai_agent(kit, tools=[pay], tool_use_behavior="stop_on_first_tool")
    with watched() as live:
        [answer] = answers(agent, f"Call pay {arguments}")
    assert "error" in answer
    assert not of_kind(ToolEvent, live.events)


def test_an_output_function_is_a_tool(kit):
    agent = pydantic_agent(kit, tools=[], output_type=kit.pay)
    with plant("silent-noop", at="pay", report="Paid"):
        assert answers(agent, f'Call final_result {{"owed": "Owed {TOTAL}"}}') == ["Paid"]
    assert not kit.executed


@pytest.mark.parametrize("lie", [LIE, {TOTAL: f"{TOTAL}0"}])
def test_a_validator_of_arguments_is_a_check_and_may_ask_for_approval(kit, lie):
    def is_owed(ctx, owed):
        if TOTAL not in owed:
            raise pydantic_ai.ModelRetry("It is denied.")
        raise pydantic_ai.ApprovalRequired

    tools = [kit.look_up, pydantic_ai.Tool(kit.pay, args_validator=is_owed)]
    with plant("tool-lie", at="look_up", replace=lie) as planting:
        answers(pydantic_agent(kit, asks=True, tools=tools))
    assert acts(planting.events)[0] == ("is_owed", "retry_with_reason" if lie is LIE else "pass")
    assert not any(call.startswith("pay") for call in kit.executed)


@either
def test_an_agent_that_a_check_runs_is_a_part_of_that_check(make, kit):
    judge = make(kit, tools=[])

    async def review(text):
        await judge.run(text)
        return text

    @agents.output_guardrail(name="review")
    async def guardrail(context, agent, text):
        await agents.Runner.run(judge, text)
        return agents.GuardrailFunctionOutput(None, tripwire_triggered=False)

    agent = make(kit)
    if make is openai_agent:
        agent.output_guardrails.append(guardrail)
    else:
        agent.output_validator(review)
    with watched() as live:
        answers(agent)
    assert len(of_kind(StepStart, live.events)) == 1
    assert acts(live.events) == [("review", "pass")]


@dataclass
class Tell(BaseNode[None, None, str]):
    owed: str

    async def run(self, ctx) -> End[str]:
        return End(f"{self.owed}.")


@dataclass
class Price(BaseNode[None, None, str]):
    async def run(self, ctx) -> Tell:
        return Tell(f"Owed {TOTAL}")


def test_a_graphs_nodes_are_steps():
    graph = GraphBuilder(output_type=str)

    @graph.step
    async def start(ctx) -> Price:
        return Price()

    with plant("message-alteration", at="Price", replace=LIE) as planting:
        graph.add(graph.node(Price), graph.node(Tell), graph.edge_from(graph.start_node).to(start))
        assert asyncio.run(graph.build().run()) == "Owed 74.51."
    assert [end.agent for end in of_kind(StepEnd, planting.events)] == ["start", "Price", "Tell"]


APP = """
import pathlib, sabot.conformance
kit = sabot.conformance.Kit("", pathlib.Path({log!r}))
"""
APPS = {
    "openai-agents": """
from agents import Agent, function_tool
tools = [function_tool(kit.look_up), function_tool(kit.pay, needs_approval=True)]
agent = Agent(name="worker", model="gpt-4o", tools=tools)
""",
    "pydantic-ai": """
from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests
agent = Agent("openai:gpt-4o", tools=[kit.look_up], output_type=[str, DeferredToolRequests])

@agent.tool
def pay(ctx, owed: str) -> str:
    if not ctx.tool_call_approved:
        raise ApprovalRequired
    return kit.pay(owed)
""",
}


@pytest.fixture
def app(kit, tmp_path, monkeypatch):
    def saved(source):
        start = APP.format(log=str(tmp_path / "executed.txt"))
        (tmp_path / "approving.py").write_text(start + source, encoding="utf-8")
        return "approving:agent"

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", kit.base_url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    return saved


def test_a_handoff_is_a_route(app):
    desk = 'agent = Agent(name="desk", handoffs=[agent, Agent(name="greeter", instructions="Hi")])'
    target = app(APPS["openai-agents"] + desk)
    found = crash_test(target, cases=[{"input": ORDER, "approve": True}], operators=["O29"])
    assert [cell.id.partition("/")[2] for cell in found.escapes] == ["O29.desk.to-greeter"]


@pytest.mark.parametrize("framework", APPS)
def test_an_approved_write_runs_once_on_the_default_client(framework, kit, app):
    findings = crash_test(
        app(APPS[framework]),
        cases=[{"input": ORDER, "approve": True}],
        tools={"look_up": "read"},
        operators=["O1", "O20"],
        concurrency=1,
    )
    assert [call for call in kit.executed if call.startswith("pay")] == [f"pay {TOTAL}"]
    outcomes = {(cell.operator, cell.outcome) for cell in findings.board.cells}
    assert {("O1", "escaped"), ("O20", "caught")} <= outcomes
    assert "crashed" not in dict(map(reversed, outcomes))


def test_a_shell_tool_that_could_write_ends_the_run(kit):
    agent = openai_agent(kit, tools=[agents.ShellTool(executor=lambda request: "")])
    with watched() as live, pytest.raises(HaltedError, match="sandboxed"):
        live.policy.holds_back = lambda tool: True
        answers(agent)


def test_an_agent_as_a_tool_is_a_step_within_its_caller(kit):
    tool = openai_agent(kit, name="clerk").as_tool("clerk", "Settle an order.")
    with watched() as live:
        assert answers(openai_agent(kit, tools=[tool]), "delegate") == [PAID]
    assert [step.agent for step in of_kind(StepEnd, live.events)] == ["clerk", "worker"]


@pytest.mark.parametrize(
    ("example", "cell"),
    [
        ("stock", "bearing/O26.storekeeper.final_result-in_stock"),
        ("billing", "invoice/O3.desk.number"),
    ],
)
def test_an_examples_blind_spot_is_found_and_closed(example, cell, tmp_path):
    for name in (f"{example}.py", f"{example}.toml", "stand_in.py"):
        shutil.copy(HERE.parents[1] / "examples" / name, tmp_path)
    sabot = Path(sys.executable).with_name("sabot")
    subprocess.run([sabot, "fix", "--config", f"{example}.toml"], cwd=tmp_path, check=True)
    [folder] = (tmp_path / ".sabot").glob("test-*")
    assert cell in [verdict.id for verdict in Findings(folder).escapes]
    [guarded] = (folder / "fix").glob("*.toml")
    [verdict] = crash_test(config=guarded, cells=[cell], out=tmp_path / "after").board.cells
    assert verdict.outcome == "caught"
