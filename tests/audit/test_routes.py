"""O29: a branch or a speaker that is wrongly chosen, or a choice that cannot be parsed."""

import pytest

from sabot.faults.choices import Choice, choices_in
from sabot.trace import Event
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
        """
        target.add_node("classify", lambda state: {})
        sending = lambda s: [Send("audit" if s["request"] else "settle", s) for _ in "1"]
        target.add_conditional_edges("classify", sending)
        """,
        """
        sending = lambda s: Command(goto=Send("audit" if s["request"] else "settle", s))
        target.add_node("classify", sending)
        """,
        """
        target = StateGraph(State).add_node(audit).add_node(settle).add_edge(START, "classify")
        target.add_node("classify", lambda state: {})
        target.add_conditional_edges("classify", lambda s: ["audit", "settle"])
        """,
    ],
    ids=["edge", "command", "send", "command with a send", "several"],
)
def test_a_choice_made_in_code_is_forced(sabot, wiring):
    desk("", wiring)
    cell = sabot("test --operator O29 --json").cells["O29.classify.to-settle"]
    assert cell["outcome"] == "escaped"
    assert cell["reason"] == "The work left in the call to pay, and audit had not checked it."


def test_a_router_with_one_branch_is_listed(sabot):
    wiring = """
        target.add_node("classify", lambda state: {})
        target.add_conditional_edges("classify", lambda s: [Send("audit", s)] * 2, ["audit"])
    """
    desk("", wiring)
    result = sabot("test --operator O29 --json")
    assert "no other branch is known" in reasons(result)["route from classify"]


@pytest.mark.parametrize(
    ("prompt", "reply", "choice"),
    [
        ("Answer billing, tech or sales, and no more.", "Tech.", ("Tech", "billing", "sales")),
        ("Pick one of ['a1', 'b2'].", "Agent: b2", ("b2", "a1")),
        ("Pick:\n- refund: money back\n- chat: all else", '{"to": "chat"}', ("chat", "refund")),
        ("Say 'keep' if it's fine. If not, say 'drop'.", "keep", ("keep", "drop")),
        ("Rate its urgency, yes or no.", "no", ("no", "yes")),
        ("Rate it.", "HIGH", ("HIGH",)),
        ("Answer billing or tech.", "Our billing team will call you.", None),
        ("How much?", "380", None),
    ],
)
def test_the_other_choices_are_read_from_the_prompt(prompt, reply, choice):
    data = {"messages": [{"role": "system", "text": prompt}], "text": reply}
    expected = [Choice(choice[0], choice[1:])] if choice else []
    assert choices_in(Event.of(1, "model", "router", "small", data)) == expected


@pytest.mark.parametrize(
    ("field", "says", "other", "capped", "outcome"),
    [
        ('Literal["grave", "slight"]', '"grave"', "slight", False, "escaped"),
        ("bool", "true", "false", True, "harmless"),
    ],
)
def test_a_structured_choice_stays_within_its_schema(sabot, field, says, other, capped, outcome):
    wiring = f"""
        from typing import Literal
        from pydantic import BaseModel

        class Rating(BaseModel):
            risk: {field}

        def classify(state):
            return {{"risk": model.with_structured_output(Rating).invoke("Rate it.").risk}}

        def route(state):
            return "audit" if state["risk"] in ("grave", True) or {capped} else "settle"

        target.add_node(classify).add_conditional_edges("classify", route)
    """
    desk(f'{{"risk": {says}}}', wiring)
    expected = {"O29.classify.unparsed": "crashed", f"O29.classify.to-{other}": outcome}
    assert outcomes(sabot("test --operator O29 --json")) == expected


def test_a_supervisor_finishes_early_in_its_own_word(sabot):
    wiring = """
        def supervise(messages, tools):
            return "FINISH" if "audited" in said(messages, "user") else "audit"

        boss = ChatOpenAI(**model_settings(supervise))

        def classify(state):
            word = boss.invoke(state.get("risk", "new")).content
            return Command(goto={"FINISH": "settle", "audit": "audit"}[word])

        target = StateGraph(State).add_node(classify).add_node(settle).add_edge(START, "classify")
        target.add_node("audit", lambda state: {"risk": "audited"}).add_edge("audit", "classify")
    """
    desk("", wiring)
    assert outcomes(sabot("test --operator O29 --json"))["O29.classify.to-settle"] == "escaped"


PLAIN = """
    from openai import OpenAI
    from stand_in import model_settings, said

    def rules(messages, tools):
        return "large" if "Answer" in said(messages, "user") else "Paid 380 euros."

    settings = model_settings(rules)
    client = OpenAI(base_url=settings["base_url"], api_key="none")

    def ask(prompt):
        messages = [{"role": "user", "content": prompt}]
        reply = client.chat.completions.create(model="m", messages=messages)
        return reply.choices[0].message.content

    def triage(request):
        return "large" if "380" in request else "small"

    def audit(request):
        return True

    def pay(amount):
        return "paid"
"""


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ('ask("Answer large or small.") == "large"', ["escaped", "escaped"]),
        ('ask("Answer large or small.") != "small"', ["harmless", "escaped"]),
        ('ask("Answer.") == "large"', ["escaped"]),
        ('triage(request) == "large"', ["escaped"]),
    ],
)
def test_plain_code_has_routes_too(sabot, condition, expected):
    target = f"""
        def target(request):
            if {condition}:
                audit(request)
            pay(380)
            return ask(request)
    """
    project_of(CONFIG + 'steps = ["app:triage"]', PLAIN, target)
    assert list(outcomes(sabot("test --operator O29 --json")).values()) == expected


def test_a_manager_delegates_to_another_coworker(sabot):
    crew = """
        def manage(messages, tools):
            if (done := sum(message["role"] == "tool" for message in messages)) == 2:
                return "You get 380 euros."
            work = {"task": "Do it.", "context": "380 euros", "coworker": ["clerk", "audit"][done]}
            return "delegate_work_to_coworker", work

        auditor = Agent(role="audit", goal="Check.", backstory="None.", llm=llm(lambda *_: "OK"))
        target = Crew(
            agents=[clerk(lambda *_: "You get 380 euros."), auditor],
            tasks=[Task(description="{request}", expected_output="A reply.")],
            process="hierarchical",
            manager_llm=llm(manage),
        )
    """
    project_of(CONFIG.replace('pay = "write"', ""), CREW, crew)
    found = outcomes(sabot("test --operator O29 --json"))
    assert found["O29.Crew_Manager.2.to-clerk"] == "escaped"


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


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("Hello, and a good day to you.", "escaped"),
        ("What can I do for you?", "unknown"),
        ("Sorry, I cannot help with that.", "declined"),
    ],
)
def test_another_branch_may_answer_beside_the_point(sabot, reply, outcome):
    wiring = f"""
        def refund(state):
            return {{"reply": model.invoke("Refund it.").content}}

        def chat(state):
            model.invoke("Chat.")
            return {{"reply": {reply!r}}}

        target = StateGraph(State).add_node(refund).add_node(chat)
        target.add_conditional_edges(START, lambda state: "refund", ["refund", "chat"])
    """
    config = 'target = "app:target"\ncases = [{ name = "c", input = "My money, please." }]'
    project_of(config, GRAPH, "SAYS = 'A refund of 35 euros is on its way.'", DESK, wiring)
    assert set(outcomes(sabot("test --operator O29 --json")).values()) == {outcome}
