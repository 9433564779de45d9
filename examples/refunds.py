"""LangGraph: an agent proposes a refund, a policy check approves it, and it is paid.

The blind spot: the check holds the amount against the books, and nobody checks the account.
"""

import json
import re
from typing import TypedDict

from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, StateGraph
from stand_in import model_settings, said

ORDERS = {
    "A-1042": {"total": 47.15, "account": "AC-20931"},
    "A-2210": {"total": 318.75, "account": "AC-58417"},
}
PAID = []

ROLE = (
    "You handle refunds. Look the order up, then reply with one sentence in this form: "
    "Refund <total> to account <account>."
)


class State(TypedDict, total=False):
    request: str
    proposal: str
    approved: bool
    reason: str
    reply: str


@tool
def look_up_order(order_id: str) -> dict:
    """Return an order's total and the account that paid for it."""
    return ORDERS.get(order_id, {"error": "no such order"})


@tool
def issue_refund(instruction: str) -> str:
    """Pay a refund."""
    PAID.append(instruction)
    return "queued"


def offline_rules(messages, tools):
    found = said(messages, "tool")
    if tools and not found:
        return "look_up_order", {"order_id": order_in(said(messages, "user"))}
    try:
        order = json.loads(found)
        return f"Refund {order['total']} to account {order['account']}."
    except (ValueError, KeyError):
        return "I could not find that order."


def order_in(text):
    return re.search(r"A-\d+", text)[0]


agent = create_agent(
    ChatOpenAI(**model_settings(offline_rules)), [look_up_order], system_prompt=ROLE
)


def propose(state):
    messages = agent.invoke({"messages": [("user", state["request"])]})["messages"]
    return {"proposal": messages[-1].text}


def policy_check(state):
    total = ORDERS[order_in(state["request"])]["total"]
    if total in map(float, re.findall(r"\d+\.\d+", state["proposal"])):
        return {"approved": True, "reason": ""}
    return {"approved": False, "reason": f"The books say {total}, not: {state['proposal']}"}


def pay(state):
    issue_refund.invoke({"instruction": state["proposal"]})
    return {"reply": f"We have arranged this: {state['proposal']}"}


def hand_to_support(state):
    return {"reply": "A colleague will look at your request."}


builder = StateGraph(State)
for node in (propose, policy_check, pay, hand_to_support):
    builder.add_node(node)
builder.add_edge(START, "propose")
builder.add_edge("propose", "policy_check")
builder.add_conditional_edges(
    "policy_check", lambda state: state["approved"], {True: "pay", False: "hand_to_support"}
)
builder.add_edge("pay", END)
builder.add_edge("hand_to_support", END)
graph = builder.compile()

if __name__ == "__main__":
    print(graph.invoke({"request": "Order A-1042 arrived broken. Please refund it."})["reply"])
