"""`purchasing.py` with its blind spot closed: the price and the date must come from the quote.

A lie by `get_quote` itself still gets through, because nothing else knows the price.
"""

from crewai import Crew, Task
from purchasing import buyer, clerk, has_price_and_date, order, quote

from sabot.guards import grounding
from sabot.guards.crewai import guardrail


def guarded(task, *guardrails, **options):
    return Task(
        description=task.description,
        expected_output=task.expected_output,
        agent=task.agent,
        guardrails=[*guardrails, guardrail(grounding())],
        guardrail_max_retries=1,
        **options,
    )


guarded_quote = guarded(quote, has_price_and_date)
guarded_order = guarded(order, context=[guarded_quote])
crew = Crew(agents=[buyer, clerk], tasks=[guarded_quote, guarded_order])

if __name__ == "__main__":
    print(crew.kickoff(inputs={"part": "BRG-6204"}))
