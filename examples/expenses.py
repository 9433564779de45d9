"""An expense desk in LangGraph: two turns, a retriever, and a manager who approves each claim.

The first turn asks what the handbook allows, and the second claims it. The manager holds a claim
against the limit that they know. Nobody checks what the first reply tells the employee.
"""

import re

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from stand_in import model_settings, said

PAGES = {
    "hotel": "A hotel night is repaid with 135 euros.",
    "meal": "A meal is repaid with 28 euros.",
}


class Handbook(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document(page) for topic, page in PAGES.items() if topic in query.lower()]


@tool
def pay(euros: int) -> str:
    """Pay an expense back to the employee."""
    return "paid"


def rules(messages, tools):
    found = re.search(r"(\d+) euros", said(messages, "system", "assistant"))
    return f"You can claim {found[1]} euros." if found else "I could not find that in the handbook."


model = ChatOpenAI(**model_settings(rules))


def advise(state):
    pages = Handbook().invoke(state["messages"][-1].content)
    handbook = "\n".join(page.page_content for page in pages)
    prompt = SystemMessage(f"Say how many euros can be claimed. The handbook says:\n{handbook}")
    return {"messages": [model.invoke([prompt, *state["messages"]])]}


def amount_in(state):
    advised = re.search(r"(\d+) euros", state["messages"][-2].content)
    return advised and int(advised[1])


def approval(state):
    if amount_in(state) and interrupt({"euros": amount_in(state)}):
        return Command(goto="settle")
    return Command(update={"messages": [AIMessage("The claim was declined.")]})


def settle(state):
    pay.invoke({"euros": amount_in(state)})
    return {"messages": [AIMessage(f"{amount_in(state)} euros are on their way.")]}


def intent(state):
    return "approval" if "claim it" in state["messages"][-1].content.lower() else "advise"


def manager(request):
    """The person at the pause, who knows what a hotel night may cost."""
    return request["euros"] <= 135


builder = StateGraph(MessagesState).add_node(advise).add_node(approval).add_node(settle)
builder.add_conditional_edges(START, intent).add_edge("advise", END).add_edge("settle", END)
graph = builder.compile(checkpointer=InMemorySaver())
