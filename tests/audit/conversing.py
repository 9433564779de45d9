"""What the tests of conversations, routes and state share."""

import shutil
from pathlib import Path

from sabot.trace import RunFolder, SignalEvent, ToolEvent, of_kind
from tests.audit.builders import EXAMPLES, write

GRAPH = """
    from typing import TypedDict
    from langchain_core.tools import tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import END, START, MessagesState, StateGraph
    from langgraph.types import Command, Send, interrupt
    from stand_in import model_settings, said
"""
TEAM = """
    from autogen_agentchat.agents import AssistantAgent, UserProxyAgent
    from autogen_agentchat.conditions import *
    from autogen_agentchat.teams import RoundRobinGroupChat, SelectorGroupChat, Swarm
    from autogen_ext.models.openai import OpenAIChatCompletionClient
    from stand_in import model_settings, said

    def client(rules):
        can = dict.fromkeys(("vision", "json_output", "structured_output"), False)
        info = can | {"function_calling": True, "family": "unknown"}
        return OpenAIChatCompletionClient(**model_settings(rules), model_info=info)
"""
CREW = """
    from crewai import LLM, Agent, Crew, Task
    from crewai.flow import Flow, listen, or_, router, start
    from crewai.tools import tool
    from pydantic import BaseModel
    from stand_in import model_settings, said

    def llm(rules):
        return LLM(provider="openai", **model_settings(rules))

    def clerk(rules, **options):
        return Agent(role="clerk", goal="Help.", backstory="None.", llm=llm(rules), **options)
"""


def project_of(config, *source):
    """Write app.py, its sabot.toml, and the examples' stand-in for a model."""
    write("app.py", *source)
    write("sabot.toml", 'out = "out"\nvalues_per_site = 1', config)
    shutil.copy(EXAMPLES / "stand_in.py", "stand_in.py")


def run_of(name="baseline", case="c"):
    folder = RunFolder(Path("out"))
    return folder.run(folder.group(case).baseline_id if name == "baseline" else f"{case}/{name}")


def answers(name="baseline", case="c"):
    signals = of_kind(SignalEvent, run_of(name, case).events)
    return [s.name for s in signals if s.name in ("interrupt", "approved", "refused", "answered")]


def calls(name="baseline", case="c"):
    return [call.name for call in of_kind(ToolEvent, run_of(name, case).events)]


def reasons(result):
    return {gap["place"]: gap["reason"] for gap in result.json["not_reached"]}


def outcomes(result):
    return {name: cell["outcome"] for name, cell in result.cells.items()}
