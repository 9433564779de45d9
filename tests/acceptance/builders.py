"""A shell as a new user has it, and the smallest pipeline of each kind."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {
    page.stem: page.read_text(encoding="utf-8")
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))
}

PLAIN = """
def look_up_order(request):
    return {"total": 47.15}

TOOLS = [look_up_order]

def graph(request):
    return f"Refunded {TOOLS[0](request)['total']}."
"""

LANGGRAPH = """
from typing import TypedDict

from langchain_core.tools import tool
from langgraph.graph import START, StateGraph

class State(TypedDict):
    request: str
    reply: str
    verdict: str

@tool
def look_up_order(request: str) -> dict:
    "Find an order."
    return {"total": 47.15}

def clerk(state):
    return {"reply": f"Refunded {look_up_order.invoke(state['request']).get('total')}."}

def reviewer(state):
    return {"verdict": "APPROVED" if state["reply"] == "Refunded 47.15." else "REJECTED"}

graph = StateGraph(State).add_sequence([clerk, reviewer]).add_edge(START, "clerk").compile()
"""

CREWAI = """
from crewai.flow import Flow, start
from crewai.tools import tool
from pydantic import BaseModel

class State(BaseModel):
    request: str = ""

@tool
def look_up_order(request: str) -> dict:
    "Find an order."
    return {"total": 47.15}

class graph(Flow[State]):
    @start()
    def clerk(self):
        return f"Refunded {look_up_order.run(request=self.state.request)['total']}."
"""

AUTOGEN = """
from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import TextMessage
from autogen_core.tools import FunctionTool

def find(request: str) -> dict:
    return {"total": 47.15}

look_up_order = FunctionTool(find, "Find an order.", name="look_up_order")

class Clerk(BaseChatAgent):
    produced_message_types = (TextMessage,)

    async def on_messages(self, messages, token):
        order = await look_up_order.run_json({"request": messages[-1].content}, token)
        said = TextMessage(content=f"Refunded {order['total']}.", source=self.name)
        return Response(chat_message=said)

    async def on_reset(self, token):
        pass

graph = Clerk("clerk", "Pays refunds.")
"""


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGES[page])


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]


def exit_code_of(command):
    stated = re.search(r"#.* exits (\d)", command)
    return int(stated[1]) if stated else 0


def shell(command, cwd, *, code=0, programs=Path(sys.executable).parent):
    """Run a command with no key, no cached model and no way to download one."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("OPENAI_", "ANTHROPIC_", "SABOT_", "PYTHONPATH"))
    }
    environment = kept | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(cwd / "no-downloads"),
        "SABOT_CACHE": str(cwd / "no-models"),
    }
    done = subprocess.run(
        command, shell=True, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == code, f"{command}\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
    return done
