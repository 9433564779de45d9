"""A tool loop that reads a ledger page by page. The model chooses how many, and how long."""

import json

from asking import ask

TOOLS = [{"type": "function", "function": {"name": "fetch_page", "parameters": {}}}]


def fetch_page(page, kilobytes):
    numbers = range(page * 10_000, page * 10_000 + kilobytes * 15)
    rows = (
        f"row {n} of the ledger was shipped to the depot and then paid in full." for n in numbers
    )
    return " ".join(["total 47.15.", *rows])


def run(task):
    messages = [{"role": "user", "content": task}]
    while (message := ask(messages, tools=TOOLS)).get("tool_calls"):
        [call] = message["tool_calls"]
        page = fetch_page(**json.loads(call["function"]["arguments"]))
        messages += [message, {"role": "tool", "tool_call_id": call["id"], "content": page}]
    return message["content"]
