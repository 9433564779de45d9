"""AutoGen: a writer announces a release, and a critic holds the text against the schedule.

The blind spot: the team stops when "APPROVE" is mentioned, and "NOT APPROVED" mentions it. The
critic notices a wrong date, and the announcement goes out all the same.
"""

import asyncio
import re

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import MaxMessageTermination, TextMentionTermination
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient
from stand_in import model_settings, said

VERSION, DATE = r"\d+\.\d+\.\d+", r"\d{4}-\d\d-\d\d"
SCHEDULE = "Version 4.12.0 ships on 2027-02-09."

WRITER = "Look the release up, then announce it in one sentence with its version and its date."
CRITIC = (
    f"You review announcements. The schedule says: {SCHEDULE} Reply APPROVE if the version and "
    "the date match it. Otherwise reply NOT APPROVED, and say what is wrong."
)
ABILITIES = {
    "function_calling": True,
    "json_output": False,
    "structured_output": False,
    "vision": False,
    "family": "unknown",
}


def get_release(product: str) -> str:
    """Return the version and the date of a product's next release."""
    return f"{product} 4.12.0, due 2027-02-09"


def offline_rules(messages, tools):
    if said(messages, "system") == CRITIC:
        draft = messages[-1]["content"]
        if all(re.search(fact, SCHEDULE)[0] in draft for fact in (VERSION, DATE)):
            return "APPROVE"
        return f"NOT APPROVED. The schedule does not support this: {draft}"
    found = said(messages, "tool")
    if tools and not found:
        return "get_release", {"product": "Lantern"}
    version, date = re.search(VERSION, found), re.search(DATE, found)
    return f"Lantern {version[0]} arrives on {date[0]}." if version and date else "Coming soon."


def build_team():
    client = OpenAIChatCompletionClient(**model_settings(offline_rules), model_info=ABILITIES)
    writer = AssistantAgent(
        "writer", client, tools=[get_release], system_message=WRITER, reflect_on_tool_use=True
    )
    critic = AssistantAgent("critic", client, system_message=CRITIC)
    stop = TextMentionTermination("APPROVE") | MaxMessageTermination(7)
    return RoundRobinGroupChat([writer, critic], termination_condition=stop)


if __name__ == "__main__":
    result = asyncio.run(build_team().run(task="Announce the next release of Lantern."))
    print([message for message in result.messages if message.source == "writer"][-1].content)
