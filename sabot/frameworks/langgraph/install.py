"""The seams of LangChain and LangGraph, each patched once its own module is imported."""

from sabot.frameworks.names import expect_tool, report_instances
from sabot.runtime.seams import Seams


def core(seams: Seams) -> None:
    from langsmith import utils

    from sabot.frameworks.langgraph import models, tools

    chat_model = "langchain_core.language_models:BaseChatModel"
    seams.intercept(f"{chat_model}._generate_with_cache", models.generate, takes=("messages",))
    seams.intercept(f"{chat_model}._agenerate_with_cache", models.agenerate, takes=("messages",))
    tool = "langchain_core.tools:BaseTool"
    seams.require(tool, "_run", "_arun")
    report_instances(seams, tool, lambda made: [made.name], expect_tool)
    seams.intercept(f"{tool}.run", tools.run_tool, takes=("tool_input",))
    seams.intercept(f"{tool}.arun", tools.run_tool, takes=("tool_input",))
    # LangSmith remembers the tracing variables, which differ before, during and after a test.
    if forget_variables := getattr(utils.get_env_var, "cache_clear", None):
        forget_variables()
        seams.callback(forget_variables)


def runner(seams: Seams) -> None:
    from sabot.frameworks.langgraph import nodes, pauses, routes

    seams.require("langgraph._internal._runnable:RunnableSeq", "steps")
    seams.require("langgraph.pregel._write:ChannelWrite", "is_writer")
    seams.require("langgraph.pregel._read:PregelNode", "bound", "subgraphs")
    seams.require("langgraph.types:PregelExecutableTask", "name", "proc", "config")
    seams.intercept("langgraph.pregel._runner:run_with_retry", nodes.run_task, takes=("task",))
    seams.intercept("langgraph.pregel._runner:arun_with_retry", nodes.arun_task, takes=("task",))
    for method in ("stream", "astream"):
        seams.intercept(f"langgraph.pregel:Pregel.{method}", nodes.survey)
        seams.intercept(f"langgraph.pregel:Pregel.{method}", routes.stream)
        seams.intercept(f"langgraph.pregel:Pregel.{method}", pauses.stream, takes=("input",))


def branches(seams: Seams) -> None:
    from sabot.frameworks.langgraph import routes

    branch = "langgraph.graph._branch:BranchSpec"
    seams.require(branch, "ends", "path")
    seams.intercept(f"{branch}._finish", routes.finish_branch, takes=("writer", "result"))
