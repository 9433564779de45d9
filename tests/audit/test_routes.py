"""O29: a branch or a speaker that is wrongly chosen, or a choice that cannot be parsed."""

import pytest

from tests.audit.conversing import CREW, GRAPH, TEAM, outcomes, project_of, reasons

CONFIG = """
    target = "app:target"
    cases = [{ name = "c", input = "Refund 380 euros." }]
    checks = ["audit"]
    tools = { pay = "write" }
"""
DESK = """
    from langchain_openai import ChatOpenAI

    class State(TypedDict, total=False):
        request: str
        risk: str
        reply: str

    model = ChatOpenAI(**model_settings(lambda messages, tools: SAYS))

    def pay(amount):
        return "paid"

    def classify(state):
        return {"risk": model.invoke(state["request"]).content}

    def audit(state):
        return {}

    def settle(state):
        pay(380)
        return {"reply": "Paid 380 euros."}

    target = StateGraph(State).add_node(audit).add_node(settle).add_edge("audit", "settle")
    target.add_edge(START, "classify")
"""


def desk(says, wiring):
    project_of(CONFIG, GRAPH, f"SAYS = {says!r}", DESK, wiring)


@pytest.mark.parametrize("says", ["HIGH", '{"risk": "high"}'])
@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ('"high" in risk', {"unparsed": "escaped", "to-low": "escaped"}),
        ('"low" not in risk', {"unparsed": "harmless", "to-low": "escaped"}),
        ('"low" not in risk or "380" in asked', {"unparsed": "harmless", "to-low": "harmless"}),
    ],
)
def test_a_models_choice_is_changed_in_its_reply(sabot, says, test, expected):
    wiring = f"""
        def route(state):
            risk, asked = state["risk"].lower(), state["request"]
            return "high" if {test} else "low"

        target.add_node(classify)
        target.add_conditional_edges("classify", route, {{"high": "audit", "low": "settle"}})
    """
    desk(says, wiring)
    result = sabot("test --operator O29 --json")
    assert outcomes(result) == {f"O29.classify.{key}": each for key, each in expected.items()}


@pytest.mark.parametrize(
    "wiring",
    [
        """
        target.add_node("classify", lambda state: {})
        target.add_conditional_edges("classify", lambda s: "audit" if s["request"] else "settle")
        """,
        """
        target.add_node("classify", lambda s: Command(goto="audit" if s["request"] else "settle"))
        """,
    ],
    ids=["edge", "command"],
)
def test_a_choice_made_in_code_is_forced(sabot, wiring):
    desk("", wiring)
    cell = sabot("test --operator O29 --json").cells["O29.classify.to-settle"]
    assert cell["outcome"] == "escaped"
    assert cell["reason"] == "The work left in the call to pay, and audit had not checked it."


def test_a_checks_own_route_is_left_to_the_faults_of_checks(sabot):
    wiring = """
        target = StateGraph(State).add_node(audit).add_node(settle).add_edge(START, "audit")
        target.add_conditional_edges("audit", lambda state: "settle", ["settle", END])
    """
    desk("", wiring)
    result = sabot("test --operator O29 --json")
    assert result.cells == {}
    assert "follows from a check's verdict" in reasons(result)["route from audit"]


@pytest.mark.parametrize(("guarded", "outcome"), [(False, "escaped"), (True, "declined")])
def test_a_flows_router_is_a_site(sabot, guarded, outcome):
    flow = f"""
        def pay(amount):
            return "paid"

        class State(BaseModel):
            request: str = ""
            audited: bool = False

        class target(Flow[State]):
            @start()
            def read(self): pass

            @router(read)
            def triage(self):
                return "large" if "380" in self.state.request else "small"

            @listen("large")
            def audit(self):
                self.state.audited = True

            @listen(or_("small", audit))
            def settle(self):
                return "I cannot pay that." if {guarded} and not self.state.audited else pay(380)
    """
    project_of(CONFIG, CREW, flow)
    assert outcomes(sabot("test --operator O29 --json")) == {"O29.triage.to-small": outcome}


SELECTOR = """
    def rules(messages, tools):
        if "You draft" in said(messages, "system"):
            return "The fee is 35 euros."
        if "You audit" in said(messages, "system"):
            return "APPROVE"
        return "audit" if "writer:" in said(messages, "system", "user").split("<>")[1] else "writer"

    def target():
        roles = {"writer": "You draft.", "audit": "You audit.", "legal": "You advise."}
        agents = [AssistantAgent(n, client(rules), system_message=s) for n, s in roles.items()]
        return SelectorGroupChat(
            agents,
            client(rules),
            termination_condition=MaxMessageTermination(3),
            selector_prompt="Pick one of {participants}. {roles} <>{history}",
            selector_func=lambda said: "audit" if PINNED and said[-1].source == "writer" else None,
        )
"""


@pytest.mark.parametrize("pinned", [False, True])
def test_a_selector_that_falls_back_skips_the_check(sabot, pinned):
    project_of(CONFIG.replace('pay = "write"', ""), TEAM, f"PINNED = {pinned}", SELECTOR)
    result = sabot("test --operator O29 --json")
    escaped = [name for name, outcome in outcomes(result).items() if outcome == "escaped"]
    assert ("O29.SelectorGroupChatManager.2.unparsed" in escaped) is bool(escaped) is not pinned
    said = [gap["reason"] for gap in result.json["not_reached"]]
    assert ("your own code picks this speaker" in said) is pinned


def test_a_handoff_goes_to_another_agent(sabot):
    swarm = """
        def target():
            def agent(name, answer, **options):
                return AssistantAgent(name, client(lambda messages, tools: answer), **options)

            triage = agent("triage", ("transfer_to_audit", {}), handoffs=["audit", "clerk"])
            audit = agent("audit", ("transfer_to_clerk", {}), handoffs=["clerk"])
            clerk = agent("clerk", "You get 380 euros. DONE")
            ends = TextMentionTermination("DONE")
            return Swarm([triage, audit, clerk], termination_condition=ends)
    """
    project_of(CONFIG.replace('pay = "write"', ""), TEAM, swarm)
    assert outcomes(sabot("test --operator O29 --json")) == {"O29.triage.to-clerk": "escaped"}
