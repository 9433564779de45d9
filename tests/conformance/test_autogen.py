import pytest

from sabot.conformance import Conformance

pytestmark = pytest.mark.filterwarnings("ignore:Resolved model mismatch")


class TestAutoGen(Conformance):
    framework = "autogen"

    def build(self, kit):
        from autogen_agentchat.agents import AssistantAgent
        from autogen_agentchat.base import Response
        from autogen_agentchat.messages import TextMessage
        from autogen_agentchat.teams import RoundRobinGroupChat
        from autogen_ext.models.openai import OpenAIChatCompletionClient

        client = OpenAIChatCompletionClient(
            model=kit.model,
            base_url=kit.base_url,
            api_key="none",
            default_headers={"connection": "close"},
        )

        class Worker(AssistantAgent):
            """Goes on until it has answered in words, which early releases cannot be told to do."""

            async def on_messages_stream(self, messages, cancellation_token):
                while True:
                    async for item in super().on_messages_stream(messages, cancellation_token):
                        if not isinstance(item, Response):
                            yield item
                        elif isinstance(item.chat_message, TextMessage):
                            yield item
                            return
                    messages = []

        tools = [kit.look_up, kit.pay]
        worker = Worker("worker", client, system_message=kit.worker_prompt, tools=tools)
        reporter = AssistantAgent("reporter", client, system_message=kit.reporter_prompt)
        return RoundRobinGroupChat([worker, reporter], max_turns=2)

    async def run_async(self, team, order):
        return await team.run(task=order)

    async def run_streamed(self, team, order):
        return [item async for item in team.run_stream(task=order)][-1]
