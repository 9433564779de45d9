from agent_framework import (
    Agent,
    AgentResponse,
    MiddlewareFailure,
    WorkflowBuilder,
    agent_middleware,
)
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient

from sabot.conformance import Conformance


class TestAgentFramework(Conformance):
    framework = "agent-framework"
    check = "paid_in_full"
    client = OpenAIChatCompletionClient

    def build(self, kit):
        @agent_middleware
        async def paid_in_full(context, call_next):
            def judge(response):
                if not kit.approves(response.text):
                    raise MiddlewareFailure("That is not the total.")

            await call_next()
            if isinstance(context.result, AgentResponse):
                judge(context.result)
            else:
                context.stream_result_hooks.append(judge)

        client = self.client(model=kit.model, base_url=kit.base_url, api_key="none")
        tools = [kit.look_up, kit.pay]
        worker = Agent(
            client, kit.worker_prompt, name="worker", tools=tools, middleware=[paid_in_full]
        )
        reporter = Agent(client, kit.reporter_prompt, name="reporter")
        builder = WorkflowBuilder(start_executor=worker, output_from=[reporter])
        return builder.add_edge(worker, reporter).build()

    async def run_streamed(self, workflow, order):
        return await workflow.run(order, stream=True).get_final_response()


class TestOnResponses(TestAgentFramework):
    client = OpenAIChatClient

    def pytest_generate_tests(self, metafunc):
        if "way" in metafunc.fixturenames:
            metafunc.parametrize("way", ["target"])
