"""LangGraph: a node of guards after the worker, after the last review and after the write."""

from langchain_core.tools import tool
from langgraph.graph import StateGraph

from sabot.benchmark.pipelines import langgraph as unguarded
from sabot.benchmark.pipelines.guarded.guards import READ_TOOL_DESCRIPTION, Guards
from sabot.benchmark.pipelines.setup import Setup
from sabot.guards.langgraph import add_guards


def default(setup: Setup, guards: Guards) -> None:
    _run(unguarded.default_graph(setup), setup, guards)


def guardrail(setup: Setup, guards: Guards) -> None:
    _run(unguarded.guardrail_graph(setup), setup, guards)


def _run(graph: StateGraph[unguarded.State], setup: Setup, guards: Guards) -> None:
    @tool(description=READ_TOOL_DESCRIPTION)
    def read_result(key: str) -> str | None:
        return setup.store.read(key)

    if chosen := guards.on_draft():
        add_guards(
            graph,
            "worker",
            *chosen,
            result="draft",
            sources=["loaded"],
            feedback="violation",
            inner_tools=False,  # The wave was registered with the last load as the only source.
        )
    if chosen := guards.on_last_review():
        add_guards(
            graph,
            "reviewer",
            *chosen,
            result="draft",
            when=lambda state: unguarded.after_review(state) == "writer",  # type: ignore[arg-type]
        )
    if chosen := guards.on_write(lambda key: read_result.invoke({"key": key})):
        add_guards(graph, "writer", *chosen, result="draft")
    graph.compile().invoke({})
