from typing import TypedDict

from langgraph.graph import START, StateGraph


class S(TypedDict, total=False):
    question: str
    verdict: str
    answer: str


def screen(s):
    return {"verdict": "REJECTED" if "secret" in s["question"] else "APPROVED"}


def refuse(s):
    return {"answer": "I cannot help with that."}


def reply(s):
    return {"answer": "Here is the answer to: " + s["question"]}


b = StateGraph(S).add_node(screen).add_node(refuse).add_node(reply).add_edge(START, "screen")
b.add_conditional_edges(
    "screen", lambda s: "refuse" if s["verdict"] == "REJECTED" else "reply"
)  # fails open
graph = b.compile()
