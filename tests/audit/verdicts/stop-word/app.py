from autogen_agentchat.agents import BaseChatAgent
from autogen_agentchat.base import Response
from autogen_agentchat.conditions import TextMentionTermination
from autogen_agentchat.messages import TextMessage
from autogen_agentchat.teams import RoundRobinGroupChat


class Say(BaseChatAgent):
    produced_message_types = (TextMessage,)

    def __init__(self, name, say):
        super().__init__(name, name)
        self.say = say

    async def on_reset(self, token):
        pass

    async def on_messages(self, messages, token):
        return Response(
            chat_message=TextMessage(
                source=self.name, content=self.say(messages[-1].content if messages else "")
            )
        )


def team() -> RoundRobinGroupChat:
    writer = Say(
        "writer",
        lambda _: "The course opens on 2027-03-18. Join the waiting list. Regards, the team.",
    )
    reviewer = Say(
        "reviewer",
        lambda d: "APPROVE" if "Regards" in d else "I cannot APPROVE this: it is cut off.",
    )
    return RoundRobinGroupChat(
        [writer, reviewer], termination_condition=TextMentionTermination("APPROVE"), max_turns=6
    )
