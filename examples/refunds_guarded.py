"""`refunds.py` with its blind spot closed: the account is held against the books as well."""

from langgraph.graph import END, START, StateGraph
from refunds import ORDERS, State, hand_to_support, order_in, pay, policy_check, propose

from sabot.guards import invariant
from sabot.guards.langgraph import add_guards


def goes_to_the_payer(work):
    return ORDERS[order_in(work.state["request"])]["account"] in work.text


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

right_account = invariant(goes_to_the_payer, "A refund goes to the account that paid.")
add_guards(builder, "propose", right_account, result="proposal")
graph = builder.compile()

if __name__ == "__main__":
    print(graph.invoke({"request": "Order A-1042 arrived broken. Please refund it."})["reply"])
