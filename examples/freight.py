"""Agent Framework: a quoter prices a shipment, and a mailer tells the customer.

The blind spot: the quoter's middleware holds its reply against the tariff, but middleware ends with
its agent. Nothing checks what the workflow's edge delivers, or what the mailer makes of it.
"""

import asyncio
import re

from agent_framework import Agent, MiddlewareFailure, WorkflowBuilder, agent_middleware
from agent_framework.openai import OpenAIChatCompletionClient
from stand_in import model_settings, said

TARIFF = {"Gdansk": "412.60", "Porto": "587.35"}
PRICE = r"\d+\.\d\d"


def get_rate(city: str) -> str:
    """Return the price of one pallet to a city."""
    return f"{TARIFF[city]} EUR" if city in TARIFF else "We do not ship there."


@agent_middleware
async def matches_the_tariff(context, call_next):
    await call_next()
    prices = set(re.findall(PRICE, context.result.text))
    if not prices or prices - set(TARIFF.values()):
        raise MiddlewareFailure("The tariff holds no such price.")


def offline_rules(messages, tools):
    if "get_rate" in tools and not said(messages, "tool"):
        return "get_rate", {"city": re.search(r"to (\w+)", said(messages, "user"))[1]}
    prices = re.findall(PRICE, said(messages, "tool", "assistant"))
    if not prices:
        return "I could not find a price."
    return f"The rate is {prices[-1]} EUR." if tools else f"Your pallet costs {prices[-1]} EUR."


client = OpenAIChatCompletionClient(**model_settings(offline_rules))
quoter = Agent(
    client,
    "Look the rate up with your tool, and state it.",
    name="quoter",
    tools=[get_rate],
    middleware=[matches_the_tariff],
)
mailer = Agent(client, "Tell the customer the price in one sentence.", name="mailer")
builder = WorkflowBuilder(start_executor=quoter, output_from=[mailer])
workflow = builder.add_edge(quoter, mailer).build()

if __name__ == "__main__":
    print(*asyncio.run(workflow.run("What does a pallet to Gdansk cost?")).get_outputs())
