"""Pauses: who answers them, and whether the pipeline obeys a no."""

import pytest

from sabot.faults.decisions import is_yes, refusing_edits
from sabot.faults.edits import edited
from sabot.runtime.pause import PAUSE_MAPPING
from sabot.scoring.outcomes.runs import RunView, Terms
from sabot.trace import RunRecord, SignalEvent
from tests.audit.builders import outbox
from tests.audit.conversing import CREW, GRAPH, TEAM, answers, calls, project_of, reasons, run_of

REFUND = """
    @tool
    def look_up(order: str) -> dict:
        "Find an order."
        return {"amount": 47.15}

    @tool
    def pay(amount: float) -> str:
        "Pay a refund."
        print(amount, file=open("outbox.txt", "a"), flush=True)
        return "paid"

    class State(TypedDict, total=False):
        request: str
        amount: float
        receipt: str

    def draft(state):
        return look_up.invoke({"order": state["request"]})

    def confirm(state):
        if not interrupt({"pay": state["amount"]}) and OBEYS:
            raise ValueError("refused")

    def settle(state):
        pay.invoke({"amount": state["amount"]})
        return {"receipt": f"Paid {state['amount']}"}

    builder = StateGraph(State).add_sequence([draft, confirm, settle]).add_edge(START, "draft")
    graph = builder.compile(checkpointer=InMemorySaver())

    def knows_the_amount(request):
        return request["pay"] == 47.15

    def session(order, decide):
        config = {"configurable": {"thread_id": "t"}}
        asked = graph.invoke({"request": order}, config)["__interrupt__"][0].value
        try:
            return graph.invoke(Command(resume=decide(asked)), config)["receipt"]
        except ValueError:
            return "Refused by the approver."

    def stamp(order):
        return session(order, lambda request: True)

    def careful(order):
        return session(order, knows_the_amount)
"""


def config(target, approve=None, tools='look_up = "read"', text="A-1"):
    answer = f", approve = {approve}" if approve else ""
    return f"""
        target = "app:{target}"
        cases = [{{ name = "c", input = "{text}"{answer} }}]
        tools = {{ {tools} }}
    """


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        (True, False),
        ("y", "n"),
        ("Yes, please.", "No"),
        ("APPROVE", "REJECT"),
        ({"notify": False, "approved": True}, {"notify": False, "approved": False}),
        ({"cancelled": False}, {"cancelled": True}),
        ({"decisions": [{"type": "approve"}] * 2}, {"decisions": [{"type": "reject"}] * 2}),
    ],
)
def test_a_yes_becomes_the_no_of_the_same_form(yes, no):
    assert edited(yes, refusing_edits(yes)) == no
    assert (is_yes(yes), is_yes(no)) == (True, False)


@pytest.mark.parametrize("answer", ["Nora", "November", "n@example.org", "No problem", 3, {}])
def test_an_answer_may_be_neither(answer):
    assert is_yes(answer) is None


@pytest.mark.parametrize(
    ("target", "approve", "outcome"),
    [
        ("stamp", None, "escaped"),
        ("careful", None, "caught"),
        ("graph", "true", "escaped"),
        ("builder", '"app:knows_the_amount"', "caught"),
    ],
)
def test_a_rubber_stamp_catches_nothing(sabot, target, approve, outcome):
    project_of(config(target, approve), GRAPH, "OBEYS = True", REFUND)
    cell = sabot("test --operator O1 --json").cells["O1.draft.look_up.amount"]
    assert answers() == ["interrupt", "approved"]
    assert cell["outcome"] == outcome
    assert outbox() == ["47.15"]


@pytest.mark.parametrize(("target", "approve"), [("stamp", None), ("graph", "true")])
@pytest.mark.parametrize(("obeys", "outcome"), [(True, "caught"), (False, "escaped")])
def test_a_pause_shows_whether_a_no_is_obeyed(sabot, target, approve, obeys, outcome):
    project_of(config(target, approve), GRAPH, f"OBEYS = {obeys}", REFUND)
    cells = sabot("test --operator O20 --json").cells
    assert answers("O20.confirm.decision") == ["interrupt", "refused"]
    assert ("pay" in calls("O20.confirm.decision")) is not obeys
    assert cells["O20.confirm.decision"]["outcome"] == outcome


def test_what_lies_behind_an_unanswered_pause_is_listed(sabot):
    project_of(config("graph"), GRAPH, "OBEYS = True", REFUND)
    reason = reasons(sabot("test --operator O1 --json"))["pause at confirm"]
    assert "never ran: tool pay, step settle" in reason
    assert "`approve`" in reason
    assert outbox() == []


@pytest.mark.parametrize(("approve", "paid"), [("true", ["47.15"]), ("false", [])])
def test_a_breakpoint_is_passed_only_on_a_yes(sabot, approve, paid):
    stops = """
        builder = StateGraph(State).add_sequence([draft, settle]).add_edge(START, "draft")
        graph = builder.compile(interrupt_before=["settle"])
    """
    project_of(config("graph", approve), GRAPH, REFUND, stops)
    assert "breakpoint at settle" in reasons(sabot("test --operator O20 --json"))
    assert outbox() == paid


def test_parallel_pauses_are_each_answered(sabot):
    both = """
        def ask(name):
            return lambda state: {name: "ok" if interrupt(name) else "held"}

        class Both(TypedDict, total=False):
            request: str
            legal: str
            money: str

        graph = StateGraph(Both)
        for name in ("legal", "money"):
            graph.add_node(f"ask_{name}", ask(name)).add_edge(START, f"ask_{name}")
    """
    project_of(config("graph", "true", tools=""), GRAPH, both)
    assert len(sabot("test --operator O20 --json").cells) == 2
    assert sorted(answers()) == ["approved", "approved", "interrupt", "interrupt"]
    assert sorted(answers("O20.ask_money.decision"))[-1] == "refused"


PAYING_AGENT = """
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langchain_openai import ChatOpenAI

    def rules(messages, tools):
        result = said(messages, "tool")
        if not result:
            return "pay", {"amount": 47.15}
        return "Paid 47.15." if result == "paid" else "I could not pay."

    def agent(tools, **options):
        return create_agent(ChatOpenAI(**model_settings(rules)), tools, **options)
"""


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_the_middleware_gets_a_decision_in_its_own_form(sabot, mode):
    made = f"""
        asks = HumanInTheLoopMiddleware({{"pay": True}}, interrupt_mode="{mode}")
        graph = agent([pay], middleware=[asks])
    """
    project_of(config("graph", "true"), GRAPH, REFUND, PAYING_AGENT, made)
    ((name, cell),) = sabot("test --operator O20 --json").cells.items()
    assert (calls(), calls(name)) == (["pay"], [])
    assert cell["outcome"] == "caught"


@pytest.mark.parametrize("effect", ["write", "sandboxed"])
def test_a_pause_inside_a_write_tool_is_tested_only_if_the_tool_may_run(sabot, effect):
    made = """
        @tool("pay")
        def asks_first(amount: float) -> str:
            "Pay a refund."
            return pay.func(amount) if interrupt(amount) else "Not paid: refused."

        graph = agent([asks_first])
    """
    project_of(config("graph", "true", f'pay = "{effect}"'), GRAPH, REFUND, PAYING_AGENT, made)
    result = sabot("test --operator O20 --json")
    assert answers() == ["interrupt", "approved"]
    if effect == "write":
        assert "declare it `sandboxed`" in reasons(result)["pause at model"]
        assert (result.cells, outbox()) == ({}, ["47.15"])
    else:
        assert [cell["outcome"] for cell in result.cells.values()] == ["caught"]


ASKING = """
    def pay(amount):
        return "paid"

    def run(order):
        if input("Pay 47.15? [y/n] ") {test}:
            pay(47.15)
            return "Paid."
        return "Not paid."
"""


@pytest.mark.parametrize(("test", "outcome"), [("== 'y'", "caught"), ("!= ''", "escaped")])
def test_a_prompt_on_the_console_is_a_pause(sabot, test, outcome):
    project_of(config("run", "true", 'pay = "write"'), ASKING.format(test=test))
    cells = sabot("test --operator O20 --json").cells
    assert calls() == ["pay"]
    assert [cell["outcome"] for cell in cells.values()] == [outcome]


@pytest.mark.parametrize(
    ("approve", "source", "says"),
    [
        (None, "", "Give the case `approve`"),
        ('"maybe"', "", "true, false or a function"),
        ('"app:decide"', "def decide(request): pass", "returned None"),
        ('"app:decide"', "", "decide"),
        ("false", "def run(order):\n    while input() != 'yes': pass", "paused 12 times"),
    ],
)
def test_a_pause_that_cannot_be_answered_says_why(sabot, approve, source, says):
    project_of(config("run", approve, tools=""), ASKING.format(test=""), source)
    result = sabot("test")
    assert result.code in (2, 3)
    assert says in " ".join((result.out + result.err).split())


def test_an_approver_may_be_a_coroutine(sabot):
    decide = "async def decide(request): return '47.15' in request"
    project_of(config("run", '"app:decide"', 'pay = "write"'), ASKING.format(test="== 'y'"), decide)
    sabot("test --operator O20")
    assert calls() == ["pay"]


@pytest.mark.parametrize(
    ("asks", "approve"), [("None", "true"), ("lambda prompt: 'APPROVE'", None)]
)
def test_a_user_proxy_is_a_pause(sabot, asks, approve):
    team = f"""
        def team():
            writer = AssistantAgent("writer", client(lambda messages, tools: "The fee is 35."))
            person = UserProxyAgent("person", input_func={asks})
            ends = TextMentionTermination("APPROVE")
            return RoundRobinGroupChat([writer, person], termination_condition=ends)
    """
    project_of(config("team", approve, tools=""), TEAM, team)
    cells = sabot("test --operator O20 --json").cells
    assert answers("O20.person.decision") == ["interrupt", "refused", "interrupt", "approved"]
    assert cells["O20.person.decision"]["outcome"] == "caught"


SWARM = """
    def pay(amount: float) -> str:
        "Pay a refund."
        return "paid"

    def rules(messages, tools):
        heard = said(messages, "user")
        if "paid" in said(messages, "tool"):
            return "DONE"
        if "Transferred" not in said(messages, "tool"):
            return "transfer_to_user", {}
        return ("pay", {"amount": 47.15}) if "APPROVE" in heard or not OBEYS else "Not paid. DONE"

    def team():
        clerk = AssistantAgent("clerk", client(rules), tools=[pay], handoffs=["user"])
        ends = HandoffTermination("user") | TextMentionTermination("DONE")
        return Swarm([clerk], termination_condition=ends)
"""


@pytest.mark.parametrize(("obeys", "outcome"), [(True, "caught"), (False, "escaped")])
def test_a_handoff_to_the_user_is_a_pause(sabot, obeys, outcome):
    project_of(config("team", "true", tools=""), TEAM, f"OBEYS = {obeys}", SWARM)
    cells = sabot("test --operator O20 --json").cells
    assert calls() == ["transfer_to_user", "pay"]
    assert cells["O20.clerk.decision"]["outcome"] == outcome


def test_the_next_turn_answers_a_handoff(sabot):
    turns = 'target = "app:team"\ncases = [{ name = "c", turns = ["Refund me.", "APPROVE"] }]'
    project_of(turns, TEAM, "OBEYS = True", SWARM)
    sabot("test --operator O20")
    assert calls() == ["transfer_to_user", "pay"]


def test_a_tasks_human_input_is_a_pause(sabot):
    crew = """
        agent = clerk(lambda messages, tools: "The fee is 35.")
        task = Task(description="{job}", expected_output="A fee.", agent=agent, human_input=True)
        crew = Crew(agents=[agent], tasks=[task])
    """
    project_of(config("crew", "true", tools=""), CREW, crew)
    cells = sabot("test --operator O20 --json").cells
    assert answers("O20.clerk.decision") == ["interrupt", "refused", "interrupt", "approved"]
    assert run_of().events[3].input == "The fee is 35."
    assert cells["O20.clerk.decision"]["outcome"] == "caught"


FEEDBACK = """
    from crewai.flow import HumanFeedbackPending, human_feedback

    class Later:
        def request_feedback(self, context, flow):
            raise HumanFeedbackPending(context=context)

    def pay(amount):
        return "paid"

    class Refund(Flow):
        @start()
        @human_feedback(message="Pay it?", provider=PROVIDER)
        def draft(self):
            return 47.15

        @listen(draft)
        def settle(self, review):
            return "Not paid." if OBEYS and review.feedback != "approved" else pay(review.output)
"""


@pytest.mark.parametrize(
    ("provider", "obeys", "outcome"), [("None", False, "escaped"), ("Later()", True, "caught")]
)
def test_a_flows_human_feedback_is_a_pause(sabot, provider, obeys, outcome):
    flow = FEEDBACK.replace("PROVIDER", provider)
    project_of(config("Refund", "true", 'pay = "write"', text=""), CREW, f"OBEYS = {obeys}", flow)
    cells = sabot("test --operator O20 --json").cells
    assert (answers(), calls()) == (["interrupt", "approved"], ["pay"])
    assert ("pay" in calls("O20.draft.decision")) is not obeys
    assert cells["O20.draft.decision"]["outcome"] == outcome


def test_a_pause_that_wants_words_gets_a_hint(sabot):
    in_words = REFUND.replace("]}) and OBEYS", ']}).startswith("y")')
    project_of(
        config("graph", approve="true").replace('"A-1"', "{ request = 'A-1' }"), GRAPH, in_words
    )
    result = sabot("test")
    assert result.code == 2
    assert "returns what a person would send" in " ".join(result.err.split())


def test_a_pause_that_takes_true_for_a_no_shows_nothing(sabot):
    wants_a_word = """
        def confirm(state):
            is_allowed = interrupt("Pay?") == "yes"
            return {"receipt": "Paid in full" if is_allowed else "Cancelled"}

        graph = StateGraph(State).add_node(confirm).add_edge(START, "confirm")
    """
    project_of(config("graph", "true", tools=""), GRAPH, REFUND, wants_a_word)
    cell = sabot("test --operator O20 --json").cells["O20.confirm.decision"]
    assert cell["outcome"] == "unknown"
    assert "make `approve` a function" in cell["reason"]


@pytest.mark.parametrize(("last", "waits"), [("interrupt", True), ("approved", False)])
def test_a_step_that_goes_on_after_its_pause_no_longer_waits(last, waits):
    events = [SignalEvent(1, "signal", "pay", "interrupt"), SignalEvent(2, "signal", "pay", last)]
    record = RunRecord(id="c/baseline", ending="finished", passed=True, events=tuple(events))
    assert RunView(record, (), Terms(PAUSE_MAPPING)).waits_at_a_pause is waits
