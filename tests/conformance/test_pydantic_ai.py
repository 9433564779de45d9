from pydantic_ai import Agent, ModelRetry
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_graph import GraphBuilder

from sabot.conformance import Conformance


class TestPydanticAI(Conformance):
    framework = "pydantic-ai"
    check = "paid_in_full"

    def build(self, kit):
        provider = OpenAIProvider(base_url=kit.base_url, api_key="none")
        model = OpenAIChatModel(kit.model, provider=provider)
        tools = [kit.look_up, kit.pay]
        self.worker = Agent(model, name="worker", instructions=kit.worker_prompt, tools=tools)
        self.reporter = Agent(model, name="reporter", instructions=kit.reporter_prompt)

        @self.worker.output_validator
        def paid_in_full(text: str) -> str:
            if not kit.approves(text):
                raise ModelRetry("That is not the total.")
            return text

        graph = GraphBuilder(input_type=str, output_type=str)

        @graph.step
        async def settle(ctx):
            paid = await self.worker.run(ctx.inputs)
            return (await self.reporter.run(message_history=paid.all_messages())).output

        graph.add(
            graph.edge_from(graph.start_node).to(settle), graph.edge_from(settle).to(graph.end_node)
        )
        return graph.build()

    def run_sync(self, _graph, order):
        return self.reporter.run_sync(self.worker.run_sync(order).output)

    async def run_streamed(self, _graph, order):
        async with self.worker.run_stream(order) as stream:
            *_, paid = [text async for text in stream.stream_output(debounce_by=None)]
        async with self.reporter.run_stream(paid) as stream:
            return await stream.get_output()
