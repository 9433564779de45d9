"""The seams of LangGraph and LangChain."""

from sabot.adapters.langgraph import nodes, tools
from sabot.adapters.seams import Seams


def install(seams: Seams) -> None:
    runner = "langgraph.pregel._runner"
    seams.intercept(f"{runner}:run_with_retry", nodes.run_task, takes=("task",))
    seams.intercept(f"{runner}:arun_with_retry", nodes.arun_task, takes=("task",))
    seams.intercept(
        "langgraph.graph._branch:BranchSpec._finish", nodes.route, takes=("writer", "result")
    )
    seams.intercept("langchain_core.tools:BaseTool.run", tools.run_tool, takes=("tool_input",))
    seams.intercept("langchain_core.tools:BaseTool.arun", tools.run_tool, takes=("tool_input",))
