from google.adk.agents import LlmAgent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.integrations.openai import OpenAILlm
from google.adk.models import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.workflow import Workflow
from google.genai.types import Content, Part

from sabot.conformance import Conformance


class TestAdk(Conformance):
    framework = "adk"
    check = "paid_in_full"

    def build(self, kit):
        def paid_in_full(callback_context, llm_response):
            text = llm_response.content.parts[0].text
            if text and not llm_response.partial and not kit.approves(text):
                refusal = Part(text="That is not the total.")
                return LlmResponse(content=Content(role="model", parts=[refusal]))
            return None

        model = OpenAILlm(model=kit.model, base_url=kit.base_url, api_key="none")
        worker = LlmAgent(
            name="worker",
            model=model,
            instruction=kit.worker_prompt,
            tools=[kit.look_up, kit.pay],
            after_model_callback=paid_in_full,
        )
        reporter = LlmAgent(name="reporter", model=model, instruction=kit.reporter_prompt)
        return Workflow(name="settle", edges=[("START", worker, reporter)])

    def run_sync(self, workflow, order):
        runner, arguments = start(workflow, order)
        return list(runner.run(**arguments))

    async def run_streamed(self, workflow, order):
        runner, arguments = start(workflow, order)
        config = RunConfig(streaming_mode=StreamingMode.SSE)
        return [event async for event in runner.run_async(**arguments, run_config=config)]


def start(workflow, order):
    runner = InMemoryRunner(node=workflow)
    runner.auto_create_session = True
    message = Content(role="user", parts=[Part(text=order)])
    return runner, {"user_id": "user", "session_id": "one", "new_message": message}
