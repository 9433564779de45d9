from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class S(TypedDict, total=False):
    topic: str
    text: str
    note: str


GOOD = "Revenue was 412.6 million and the margin was 14.2 percent. Source: the annual report."


def write(s):
    return {"text": GOOD}


def critic(s):
    return {"note": "" if "Source" in s["text"] else "Please add the source."}


def mend(s):
    return {"text": "Revenue was 412.6 million. Source: the annual report."}


b = StateGraph(S).add_node(write).add_node(critic).add_node(mend)
b.add_edge(START, "write").add_edge("write", "critic").add_edge("mend", "critic")
b.add_conditional_edges(
    "critic", lambda s: "redo" if s["note"] else "fine", {"redo": "mend", "fine": END}
)
graph = b.compile()
