"""The seams of CrewAI.

Its hooks miss a tool that code calls and cannot stand in for an agent, so methods are patched.
"""

from crewai import BaseLLM
from crewai.tools import BaseTool

from sabot.frameworks.crewai import guardrails, models, steps, tools
from sabot.runtime.seams import Seams


def install(seams: Seams) -> None:
    seams.intercept_subclasses(BaseTool, {"run": tools.run_tool, "arun": tools.arun_tool})
    seams.intercept_subclasses(BaseLLM, {"call": models.call})
    structured = "crewai.tools.structured_tool:CrewStructuredTool"
    seams.intercept(f"{structured}.invoke", tools.invoke_tool, takes=("input",))
    seams.intercept(f"{structured}.ainvoke", tools.ainvoke_tool, takes=("input",))

    for method in ("kickoff", "akickoff"):
        seams.intercept(f"crewai:Crew.{method}", steps.survey_crew)
    seams.intercept("crewai:Task._save_file", steps.save_file)
    seams.intercept("crewai:Agent.execute_task", steps.execute_task, takes=("task", "context"))
    seams.intercept("crewai:Agent.aexecute_task", steps.aexecute_task, takes=("task", "context"))
    seams.intercept("crewai:Agent.kickoff", steps.kickoff, takes=("messages",))
    seams.intercept("crewai:Agent.kickoff_async", steps.kickoff_async, takes=("messages",))
    seams.intercept(
        "crewai:Flow._execute_method", steps.execute_method, takes=("method_name", "method")
    )

    for module in ("crewai.task", "crewai.agent.core"):
        seams.intercept(
            f"{module}:process_guardrail", guardrails.judge, takes=("output", "guardrail")
        )
    seams.intercept("crewai:Task._invoke_guardrail_function", guardrails.enforce)
    seams.intercept("crewai:Task._ainvoke_guardrail_function", guardrails.aenforce)
    seams.intercept("crewai:Agent._process_kickoff_guardrail", guardrails.enforce)
