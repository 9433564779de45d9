"""OpenAI Agents SDK: the front desk looks an invoice up, and hands the customer to billing.

The blind spot: the desk's output guardrail compares the amount with the books, and never runs.
Only the agent that ends a run has its output guardrails run, and the desk hands off.
"""

import re

from agents import (
    Agent,
    GuardrailFunctionOutput,
    OpenAIChatCompletionsModel,
    Runner,
    function_tool,
    output_guardrail,
    set_tracing_disabled,
)
from openai import AsyncOpenAI
from stand_in import model_settings, said

BOOKS = {"INV-2291": "318.40", "INV-7305": "92.75"}
AMOUNT = r"\d+\.\d\d"


@function_tool
def find_invoice(number: str) -> str:
    """Return what is due on an invoice."""
    return f"{BOOKS[number]} EUR is due." if number in BOOKS else "There is no such invoice."


@output_guardrail
def matches_the_books(context, agent, reply):
    unknown = set(re.findall(AMOUNT, reply)) - set(BOOKS.values())
    return GuardrailFunctionOutput("The books hold no such amount.", bool(unknown))


def offline_rules(messages, tools):
    if "find_invoice" in tools and not said(messages, "tool"):
        return "find_invoice", {"number": re.search(r"INV-\d+", said(messages, "user"))[0]}
    if "transfer_to_billing" in tools:
        return "transfer_to_billing", {}
    amount = re.search(AMOUNT, said(messages, "tool"))
    return f"You owe {amount[0]} EUR." if amount else "I could not find that invoice."


set_tracing_disabled(True)
settings = model_settings(offline_rules)
model = OpenAIChatCompletionsModel(settings.pop("model"), AsyncOpenAI(**settings))
billing = Agent(name="billing", instructions="Tell the customer what is due.", model=model)
desk = Agent(
    name="desk",
    instructions="Find the customer's invoice, and then hand over to billing.",
    model=model,
    tools=[find_invoice],
    handoffs=[billing],
    output_guardrails=[matches_the_books],
)

if __name__ == "__main__":
    print(Runner.run_sync(desk, "What do I owe on INV-2291?").final_output)
