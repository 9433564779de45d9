"""`purchasing.py` with its blind spot closed: the price and the date must be the supplier's."""

import re

from crewai import Crew, Task
from purchasing import DATE, PRICE, QUOTES, buyer, clerk, has_price_and_date, order, quote

from sabot.guards import grounding, invariant
from sabot.guards.crewai import guardrail


def matches_a_second_look(work):
    """Only a second source can show that the tool itself was wrong."""
    part = re.search(r"part ([A-Z]+-\d+)", work.state["output"].description)[1]
    return all(re.search(fact, QUOTES[part])[0] in work.text for fact in (PRICE, DATE))


def guarded(task, *guardrails, **options):
    return Task(
        description=task.description,
        expected_output=task.expected_output,
        agent=task.agent,
        guardrails=list(guardrails),
        guardrail_max_retries=1,
        **options,
    )


as_quoted = invariant(matches_a_second_look, "That is not what the supplier quotes. Ask again.")
guarded_quote = guarded(quote, has_price_and_date, guardrail(as_quoted))
guarded_order = guarded(order, guardrail(grounding()), context=[guarded_quote])
crew = Crew(agents=[buyer, clerk], tasks=[guarded_quote, guarded_order])

if __name__ == "__main__":
    print(crew.kickoff(inputs={"part": "BRG-6204"}))
