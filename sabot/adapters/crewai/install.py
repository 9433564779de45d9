"""The seams of CrewAI.

Its hooks miss a tool that code calls and cannot stand in for an agent, so methods are patched.
"""

from sabot.adapters.crewai import guardrails, steps, tools
from sabot.adapters.seams import Seams


def install(seams: Seams) -> None:
    for tool in ("BaseTool", "Tool"):
        seams.intercept(f"crewai.tools.base_tool:{tool}.run", tools.run_tool)
        seams.intercept(f"crewai.tools.base_tool:{tool}.arun", tools.arun_tool)
    structured = "crewai.tools.structured_tool:CrewStructuredTool"
    seams.intercept(f"{structured}.invoke", tools.invoke_tool, takes=("input",))
    seams.intercept(f"{structured}.ainvoke", tools.ainvoke_tool, takes=("input",))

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
