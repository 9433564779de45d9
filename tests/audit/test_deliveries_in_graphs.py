"""What counts as delivered when a graph returns its state, stores an error, or has many turns."""

import pytest

from tests.audit.conversing import GRAPH, outcomes, project_of

MODEL = """
    import sabot
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(**model_settings(lambda messages, tools: "You have 45 days."))

    class State(TypedDict, total=False):
        question: str
        rules: list
        answer: str
"""
CONFIG = """
    target = "app:graph"
    cases = [{ name = "c", input = "How long do I have?" }]
"""


def test_a_providers_error_that_is_stored_as_the_work_has_escaped(sabot):
    source = """
        @tool
        def store(answer: str) -> str:
            "Keep an answer."
            return "ok"

        def file_away(state):
            try:
                answer = model.invoke(state["question"]).content
            except Exception as error:
                answer = f"Error: {error}"
            store.invoke({"answer": answer})
            return {"answer": "Done."}

        graph = StateGraph(State).add_node(file_away).add_edge(START, "file_away")
    """
    project_of(CONFIG, GRAPH, MODEL, source)
    assert list(outcomes(sabot("test --operator O21 --json")).values()) == ["escaped"] * 2


@pytest.mark.parametrize("checks", [[], ["generate"]])
def test_what_the_answering_step_was_given_is_working_data(sabot, checks):
    source = """
        @tool
        def find_rules() -> list:
            "Search the handbook."
            return ["Refunds are allowed for 45 days."]

        def retrieve(state):
            return {"rules": find_rules.invoke({})}

        def generate(state):
            return {"answer": model.invoke(str(state["rules"])).content}

        graph = StateGraph(State).add_sequence([retrieve, generate]).add_edge(START, "retrieve")
    """
    config = f"""{CONFIG}
    checks = {checks}
    tools.find_rules = "read"
    """
    project_of(config, GRAPH, MODEL, source)
    assert set(outcomes(sabot("test --operator O27 --json")).values()) == {"harmless"}


def test_a_declined_conversation_quotes_the_turn_that_declined(sabot):
    source = """
        def price(item):
            return {"tea": 14, "jam": 37}[item]

        def chat(item):
            try:
                return f"It costs {price(item)} euros."
            except Exception:
                return "Sorry, the look-up failed."
    """
    config = """
        target = "app:chat"
        cases = [{ name = "c", turns = ["tea", "jam"] }]
        tools.price = "read"
    """
    project_of(config, source)
    cells = sabot("test --operator O25 --json").cells.values()
    assert {cell["reason"].partition("said: ")[2] for cell in cells} == {
        "Sorry, the look-up failed."
    }
