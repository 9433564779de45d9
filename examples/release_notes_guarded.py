"""`release_notes.py` with its blind spot closed: only a clear approval lets the text out."""

import asyncio

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import MaxMessageTermination, TextMentionTermination
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient
from release_notes import ABILITIES, CRITIC, WRITER, get_release, offline_rules
from stand_in import model_settings

from sabot.guards import verdict_gate
from sabot.guards.autogen import Guarded


def build_team():
    client = OpenAIChatCompletionClient(**model_settings(offline_rules), model_info=ABILITIES)
    writer = AssistantAgent(
        "writer", client, tools=[get_release], system_message=WRITER, reflect_on_tool_use=True
    )
    # No retry: it would ask the critic again, and it is the writer who is wrong.
    critic = Guarded(
        AssistantAgent("critic", client, system_message=CRITIC), verdict_gate(retries=0)
    )
    stop = TextMentionTermination("APPROVE") | MaxMessageTermination(7)
    return RoundRobinGroupChat([writer, critic], termination_condition=stop)


if __name__ == "__main__":
    result = asyncio.run(build_team().run(task="Announce the next release of Lantern."))
    print([message for message in result.messages if message.source == "writer"][-1].content)
