from dataclasses import replace

from agents import (
    Agent,
    GuardrailFunctionOutput,
    OpenAIResponsesModel,
    Runner,
    function_tool,
    output_guardrail,
)
from openai import AsyncOpenAI

from sabot.conformance import Conformance
from sabot.models.chat import ToolCall


class TestOpenAIAgents(Conformance):
    framework = "openai-agents"
    check = "paid_in_full"

    def build(self, kit):
        @output_guardrail
        def paid_in_full(context, agent, text):
            return GuardrailFunctionOutput("That is not the total.", not kit.approves(text))

        model = OpenAIResponsesModel(kit.model, AsyncOpenAI(base_url=kit.base_url, api_key="none"))
        reporter = Agent(
            name="reporter",
            instructions=kit.reporter_prompt,
            model=model,
            output_guardrails=[paid_in_full],
        )
        return Agent(
            name="worker",
            instructions=kit.worker_prompt,
            model=model,
            tools=[function_tool(kit.look_up), function_tool(kit.pay)],
            handoffs=[reporter],
        )

    def reply(self, request):
        reply = super().reply(request)
        if reply.tool_calls or not request.tools:
            return reply
        return replace(reply, tool_calls=(ToolCall(name="transfer_to_reporter", arguments="{}"),))

    def run_sync(self, worker, order):
        return Runner.run_sync(worker, order)

    async def run_streamed(self, worker, order):
        result = Runner.run_streamed(worker, order)
        async for _ in result.stream_events():
            pass
        return result
