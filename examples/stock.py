"""Pydantic AI: a storekeeper says how many of a part are in stock.

The blind spot: the output type and its validator prove that the answer is well formed. Nothing
holds the answer against what the tools returned.
"""

import re

from pydantic import BaseModel
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from stand_in import model_settings, said

SHELVES = {"BRG-6204": 137, "SEL-3318": 58}


class Count(BaseModel):
    part: str
    in_stock: int


def offline_rules(messages, tools):
    part = re.search(r"[A-Z]+-\d+", said(messages, "user"))[0]
    if "count_stock" in tools and not said(messages, "tool"):
        return "count_stock", {"part": part}
    counted = re.search(r"(\d+) on the shelf", said(messages, "tool"))
    return "final_result", {"part": part, "in_stock": int(counted[1]) if counted else 0}


settings = model_settings(offline_rules)
model = OpenAIChatModel(settings.pop("model"), provider=OpenAIProvider(**settings))
agent = Agent(
    model,
    name="storekeeper",
    instructions="Count the part with your tool, and report the count.",
    output_type=Count,
)


@agent.tool_plain
def count_stock(part: str) -> str:
    """Return how many of a part are on the shelf."""
    return f"{SHELVES.get(part, 0)} on the shelf"


@agent.output_validator
def is_plausible(count: Count) -> Count:
    if not 0 <= count.in_stock <= 10_000:
        raise ModelRetry("No shelf holds that many. Count again.")
    return count


if __name__ == "__main__":
    print(agent.run_sync("How many BRG-6204 do we have?").output)
