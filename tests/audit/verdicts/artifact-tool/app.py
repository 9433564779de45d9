import re

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode


@tool(response_format="content_and_artifact")  # as retriever and search tools are declared
def search(query: str):
    "Search."
    hits = [{"text": "Revenue was 412.6 million."}, {"text": "It has 1840 staff."}]
    return " ".join(h["text"] for h in hits), hits


def ask(s):
    return {
        "messages": AIMessage(
            "", tool_calls=[{"id": "1", "name": "search", "args": {"query": "x"}}]
        )
    }


def answer(s):
    revenue, staff = map(float, re.findall(r"\d+(?:\.\d+)?", s["messages"][-1].content))
    return {"messages": AIMessage(f"Revenue per head: {revenue * 1e6 / staff:.0f}")}


graph = (
    StateGraph(MessagesState)
    .add_sequence([ask, ("tools", ToolNode([search])), answer])
    .add_edge(START, "ask")
    .compile()
)
