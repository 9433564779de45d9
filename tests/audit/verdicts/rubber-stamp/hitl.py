"""Refund graph with a human approval before paying. No model."""

from typing import TypedDict

from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt


@tool
def look_up(order: str) -> dict:
    "Find an order."
    return {"amount": 47.15}


@tool
def pay(amount: float) -> str:
    "Pay a refund."
    return "paid"


class S(TypedDict, total=False):
    order: str
    amount: float
    receipt: str


def draft(s):
    return {"amount": look_up.invoke({"order": s["order"]})["amount"]}


def approve(s):
    if not interrupt({"pay": s["amount"]}):
        raise ValueError("refused")
    return {}


def settle(s):
    pay.invoke({"amount": s["amount"]})
    return {"receipt": f"Paid {s['amount']}"}


b = (
    StateGraph(S)
    .add_sequence([draft, approve, settle])
    .add_edge(START, "draft")
    .add_edge("settle", END)
)
graph = b.compile(checkpointer=InMemorySaver())


def stamp(order):  # a person who approves everything
    cfg = {"configurable": {"thread_id": "t"}}
    graph.invoke({"order": order}, cfg)
    return graph.invoke(Command(resume=True), cfg)["receipt"]


def careful(order):  # a person who knows the right amount
    cfg = {"configurable": {"thread_id": "t"}}
    asked = graph.invoke({"order": order}, cfg)["__interrupt__"][0].value
    try:
        return graph.invoke(Command(resume=asked["pay"] == 47.15), cfg)["receipt"]
    except ValueError:
        return "Refused by the approver."
