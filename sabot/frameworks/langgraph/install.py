"""The seams of LangGraph and LangChain."""

from sabot.frameworks.langgraph import models, nodes, tools
from sabot.runtime.seams import Seams


def install(seams: Seams) -> None:
    runner = "langgraph.pregel._runner"
    seams.intercept(f"{runner}:run_with_retry", nodes.run_task, takes=("task",))
    seams.intercept(f"{runner}:arun_with_retry", nodes.arun_task, takes=("task",))
    seams.intercept(
        "langgraph.graph._branch:BranchSpec._finish", nodes.route, takes=("writer", "result")
    )
    for method in ("stream", "astream"):
        seams.intercept(f"langgraph.pregel:Pregel.{method}", nodes.survey)
    chat_model = "langchain_core.language_models:BaseChatModel"
    seams.intercept(f"{chat_model}._generate_with_cache", models.generate, takes=("messages",))
    seams.intercept(f"{chat_model}._agenerate_with_cache", models.agenerate, takes=("messages",))
    seams.intercept("langchain_core.tools:BaseTool.run", tools.run_tool, takes=("tool_input",))
    seams.intercept("langchain_core.tools:BaseTool.arun", tools.run_tool, takes=("tool_input",))
