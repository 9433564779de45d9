"""The seams of CrewAI.

Its hooks miss a tool that code calls and cannot stand in for an agent, so methods are patched.
"""

from crewai import Agent, BaseLLM, Crew, Flow
from crewai.agent import core
from crewai.tools import BaseTool

from sabot.frameworks.crewai import guardrails, lookups, models, pauses, steps, tools
from sabot.runtime.seams import Seams

_JUDGED = ("output", "guardrail")


def install(seams: Seams) -> None:
    seams.intercept_subclasses(BaseTool, {"run": tools.run_tool})
    seams.intercept_subclasses(BaseLLM, {"call": models.call})
    structured = "crewai.tools.structured_tool:CrewStructuredTool"
    seams.intercept(f"{structured}.invoke", tools.invoke_tool, takes=("input",))
    seams.intercept(f"{structured}.ainvoke", tools.ainvoke_tool, takes=("input",))

    seams.intercept("crewai:Crew.kickoff", steps.survey_crew)
    seams.intercept("crewai:Task._save_file", steps.save_file)
    seams.intercept("crewai:Agent.execute_task", steps.execute_task, takes=("task", "context"))
    seams.intercept("crewai:Agent.kickoff", steps.kickoff, takes=("messages",))
    seams.intercept("crewai:Agent.kickoff_async", steps.kickoff_async, takes=("messages",))
    seams.intercept("crewai.task:process_guardrail", guardrails.judge, takes=_JUDGED)
    seams.intercept("crewai:Task._invoke_guardrail_function", guardrails.enforce)
    _install_flows(seams)
    pauses.install(seams)
    lookups.install(seams)
    _install_guardrails_of_agents(seams)
    if hasattr(Crew, "akickoff") or hasattr(Agent, "aexecute_task"):  # Since 1.7.
        _install_async_crews(seams)


def _install_flows(seams: Seams) -> None:
    seams.intercept(
        "crewai:Flow._execute_method", steps.execute_method, takes=("method_name", "method")
    )
    if not hasattr(Flow, "flow_definition"):  # Early releases.
        seams.require("crewai:Flow", "_methods", "_routers")


def _install_guardrails_of_agents(seams: Seams) -> None:
    # In early releases, an agent that is kicked off alone hands its work to a LiteAgent.
    if hasattr(core, "LiteAgent"):
        seams.intercept("crewai.lite_agent:process_guardrail", guardrails.judge, takes=_JUDGED)
        seams.intercept("crewai.lite_agent:LiteAgent.kickoff", guardrails.enforce)
    else:
        seams.intercept("crewai.agent.core:process_guardrail", guardrails.judge, takes=_JUDGED)
        seams.intercept("crewai:Agent._process_kickoff_guardrail", guardrails.enforce)


def _install_async_crews(seams: Seams) -> None:
    seams.intercept_subclasses(BaseTool, {"arun": tools.arun_tool})
    seams.intercept("crewai:Crew.akickoff", steps.survey_crew)
    seams.intercept("crewai:Agent.aexecute_task", steps.aexecute_task, takes=("task", "context"))
    seams.intercept("crewai:Task._ainvoke_guardrail_function", guardrails.aenforce)
