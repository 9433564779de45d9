"""CrewAI: a buyer fetches a supplier's quote, and a clerk turns it into a purchase order.

The blind spot: the guardrail wants a price and a date, and accepts any price and any date.
"""

import re

from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from stand_in import model_settings, said

QUOTES = {
    "BRG-6204": "Norvik Bearings quotes 1284.50 EUR, for delivery on 2027-03-18.",
    "SEL-3318": "Halden Seals quotes 96.25 EUR, for delivery on 2027-04-02.",
}
PRICE, DATE = r"\d[\d,]*\.\d+", r"\d{4}-\d\d-\d\d"


@tool
def get_quote(part: str) -> str:
    """Return the supplier's quote for a part number."""
    return QUOTES.get(part, "No supplier lists that part.")


def has_price_and_date(output):
    if re.search(PRICE, output.raw) and re.search(DATE, output.raw):
        return True, output.raw
    return False, "State the quoted price, and the delivery date as YYYY-MM-DD."


def offline_rules(messages, tools):
    if tools and not said(messages, "tool"):
        return "get_quote", {"part": re.search(r"[A-Z]+-\d+", said(messages, "user"))[0]}
    text = said(messages, "tool") or said(messages, "user")
    price, date = re.search(PRICE, text), re.search(DATE, text)
    if not (price and date):
        return "The quote is not available."
    opening = "Purchase order" if "You are clerk" in said(messages, "system") else "Quote"
    return f"{opening}: {price[0]} EUR, to be delivered on {date[0]}."


llm = LLM(provider="openai", **model_settings(offline_rules))
buyer = Agent(
    role="buyer",
    goal="Find what a part costs and when it can arrive.",
    backstory="You report only what suppliers have quoted.",
    tools=[get_quote],
    llm=llm,
    max_iter=4,
)
clerk = Agent(
    role="clerk",
    goal="Write purchase orders.",
    backstory="You copy prices and dates exactly.",
    llm=llm,
)
quote = Task(
    description="Get the quote for part {part}.",
    expected_output="One sentence with the price and the delivery date as YYYY-MM-DD.",
    agent=buyer,
    guardrail=has_price_and_date,
    guardrail_max_retries=1,
)
order = Task(
    description="Write a one-line purchase order from the quote.",
    expected_output="One line with the price and the delivery date.",
    agent=clerk,
    context=[quote],
)
crew = Crew(agents=[buyer, clerk], tasks=[quote, order])

if __name__ == "__main__":
    print(crew.kickoff(inputs={"part": "BRG-6204"}))
