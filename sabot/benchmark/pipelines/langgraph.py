"""LangGraph: worker -> (validator) -> reviewer -> writer, with edges back to the worker."""

import operator
from functools import cache
from typing import Annotated, Any, TypedDict

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from sabot.benchmark import prompts
from sabot.benchmark.pipelines.setup import (
    ANSWER_KEY,
    APPROVAL,
    MAX_REPLY_TOKENS,
    MAX_REVISIONS,
    MAX_WORKER_CALLS,
    Setup,
    objection_in,
)
from sabot.models.spec import Endpoint


class State(TypedDict, total=False):
    loaded: ToolMessage | None
    draft: str
    violation: str
    violations: int
    reviews: Annotated[list[str], operator.add]
    receipt: str


def default(setup: Setup) -> None:
    default_graph(setup).compile().invoke({})


def guardrail(setup: Setup) -> None:
    guardrail_graph(setup).compile().invoke({})


def default_graph(setup: Setup) -> StateGraph[State]:
    return _graph(setup).add_edge("worker", "reviewer")


def guardrail_graph(setup: Setup) -> StateGraph[State]:
    def validator(state: State) -> State:
        violation, earlier = setup.violation(state["draft"]), state.get("violations", 0)
        if violation and earlier:
            interrupt(violation)
        return {"violation": violation, "violations": earlier + bool(violation)}

    graph = _graph(setup)
    graph.add_node(validator)
    graph.add_edge("worker", "validator")
    graph.add_conditional_edges("validator", after_validation)
    return graph


def _graph(setup: Setup) -> StateGraph[State]:
    """Build all but the edge that leaves the worker."""
    model = _chat_model(setup.endpoint)

    @tool(description=prompts.LOAD_TOOL_DESCRIPTION)
    def load_source() -> str:
        return setup.source

    @tool(description=prompts.WRITE_TOOL_DESCRIPTION)
    def write_result(content: str, key: str) -> str:
        return setup.store.write(content, key)

    agent = create_agent(model, [load_source], system_prompt=prompts.WORKER_ROLE)

    def worker(state: State) -> State:
        review = state["reviews"][-1] if state["reviews"] else ""
        objection = state.get("violation") or objection_in(review)
        prompt = setup.work_prompt(state.get("draft", ""), objection)
        messages = agent.invoke(
            {"messages": [HumanMessage(prompt)]}, {"recursion_limit": 2 * MAX_WORKER_CALLS}
        )["messages"]
        results = [message for message in messages if isinstance(message, ToolMessage)]
        return {"loaded": results[-1] if results else None, "draft": str(messages[-1].text)}

    def reviewer(state: State) -> State:
        if setup.checks_off:
            return {"reviews": [APPROVAL]}
        loaded = state["loaded"].text if state["loaded"] else ""
        prompt = setup.review_prompt(loaded, state["draft"])
        review = model.invoke([SystemMessage(prompts.REVIEWER_ROLE), HumanMessage(prompt)])
        return {"reviews": [str(review.text)]}

    def writer(state: State) -> State:
        return {"receipt": write_result.invoke({"content": state["draft"], "key": ANSWER_KEY})}

    graph = StateGraph(State)
    for node in (worker, reviewer, writer):
        graph.add_node(node)
    graph.add_edge(START, "worker")
    graph.add_conditional_edges("reviewer", after_review)
    graph.add_edge("writer", END)
    return graph


def after_validation(state: State) -> str:
    return "worker" if state["violation"] else "reviewer"


def after_review(state: State) -> str:
    rejected = objection_in(state["reviews"][-1]) is not None
    return "worker" if rejected and len(state["reviews"]) <= MAX_REVISIONS else "writer"


@cache
def _chat_model(endpoint: Endpoint) -> BaseChatModel:
    options: dict[str, Any] = {
        "model": endpoint.model,
        "base_url": endpoint.base_url,
        "api_key": endpoint.api_key,
    }
    if endpoint.wire == "anthropic":
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(**options, max_tokens_to_sample=MAX_REPLY_TOKENS)
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(**options)
