"""Google ADK: a help desk transfers questions about leave to a specialist.

The blind spot: the desk's callback withholds a reply whose figures are not in the register, and
never sees the reply that matters. A sub-agent does not inherit its parent's callbacks.
"""

import asyncio
import re

from google.adk.agents import LlmAgent
from google.adk.integrations.openai import OpenAILlm
from google.adk.models import LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import ModelContent
from stand_in import model_settings, said

REGISTER = {"EMP-4471": 136, "EMP-9028": 72}


def hours_left(employee: str) -> dict:
    """Return the hours of leave that an employee has left."""
    return {"hours": REGISTER[employee]}


def matches_the_register(callback_context, llm_response):
    parts = llm_response.content.parts if llm_response.content else []
    hours = re.findall(r"(\d+) hours", "".join(part.text or "" for part in parts))
    if all(int(each) in REGISTER.values() for each in hours):
        return None
    return LlmResponse(content=ModelContent("I cannot confirm your balance."))


def offline_rules(messages, tools):
    if "hours_left" not in tools:
        return "transfer_to_agent", {"agent_name": "specialist"}
    if not said(messages, "tool"):
        return "hours_left", {"employee": re.search(r"EMP-\d+", said(messages, "user"))[0]}
    hours = re.search(r'"hours": (\d+)', said(messages, "tool"))
    return f"You have {hours[1]} hours left." if hours else "I could not look that up."


model = OpenAILlm(**model_settings(offline_rules))
specialist = LlmAgent(
    name="specialist",
    description="Answers questions about leave.",
    instruction="Look the employee's leave up with your tool, and state it.",
    model=model,
    tools=[hours_left],
)
root_agent = LlmAgent(
    name="desk",
    instruction="Transfer questions about leave to the specialist.",
    model=model,
    sub_agents=[specialist],
    after_model_callback=matches_the_register,
)

if __name__ == "__main__":
    asyncio.run(InMemoryRunner(root_agent).run_debug("How much leave has EMP-4471 left?"))
