import threading

import pytest

import sabot
from sabot.conformance import Conformance
from sabot.models.chat import ChatReply


class TestCrewAI(Conformance):
    framework = "crewai"
    check = "review"

    def agent(self, kit, role, goal, **options):
        from crewai import LLM, Agent

        llm = LLM(model=kit.model, provider="openai", base_url=kit.base_url, api_key="none")
        return Agent(role=role, goal=goal, backstory="None.", llm=llm, max_retry_limit=0, **options)

    def build(self, kit):
        from crewai import Crew, Task
        from crewai.tools import tool

        def review(output):
            return (True, output.raw) if kit.approves(output.raw) else (False, "Wrong total.")

        worker = self.agent(
            kit, "worker", kit.worker_prompt, tools=[tool(kit.look_up), tool(kit.pay)]
        )
        reporter = self.agent(kit, "reporter", kit.reporter_prompt)
        checked = {"guardrail": review, "guardrail_max_retries": 0}
        tasks = [
            Task(description="Settle {order}.", expected_output="A line.", agent=worker, **checked),
            Task(description="Report.", expected_output="A line.", agent=reporter),
        ]
        return Crew(agents=[worker, reporter], tasks=tasks)

    def reply(self, request):
        """Early releases have the model call tools in text."""
        reply = super().reply(request)
        if "Final Answer:" not in request.messages[0].text:
            return reply
        calls = [
            f"Action: {call.name}\nAction Input: {call.arguments}" for call in reply.tool_calls
        ]
        return ChatReply(text=f"Thought: Next.\n{''.join(calls) or f'Final Answer: {reply.text}'}")

    def run_sync(self, crew, order):
        return crew.kickoff(inputs={"order": order})

    async def run_async(self, crew, order):
        return await getattr(crew, "akickoff", crew.kickoff_async)(inputs={"order": order})

    def run_streamed(self, crew, order):
        crew.stream = True
        stream = crew.kickoff(inputs={"order": order})
        list(stream)
        return stream.result

    def test_a_flows_methods_are_steps_and_its_router_is_seen(self, kit):
        from crewai.flow import Flow, listen, router, start

        class Settling(Flow):
            @start()
            def fetch(self):
                return kit.look_up("A-1042")

            @router(fetch)
            def choose(self, owed):
                return "usual" if "47.15" in owed else "odd"

            @listen("odd")
            async def query(self):
                return "queried"

        with sabot.plant("message-alteration", at="fetch", replace={47.15: 9.5}) as planting:
            assert Settling().kickoff() == "queried"
        assert [(e.agent, e.text) for e in planting.events if e.name == "route"] == [
            ("choose", "odd")
        ]

    def test_a_flows_method_keeps_its_thread(self, kit):
        from crewai.flow import Flow, start

        class Asking(Flow):
            @start()
            def ask(self):
                return f"1.5 {threading.current_thread() is threading.main_thread()}"

        alone = Asking().kickoff()
        with sabot.plant("message-alteration", at="ask", replace={1.5: 2.5}):
            assert Asking().kickoff() == alone.replace("1.5", "2.5")

    def test_a_lone_agents_guardrail_is_credited(self, kit):
        from crewai.tools import tool

        def review(output):
            return "47.15" in output.raw, output.raw

        options = {"guardrail": review, "guardrail_max_retries": 0}
        tools = [tool(kit.look_up), tool(kit.pay)]
        agent = self.agent(kit, "worker", kit.worker_prompt, tools=tools, **options)
        with (
            sabot.plant("tool-lie", at="look_up", replace={47.15: 9.5}) as planting,
            pytest.raises(Exception, match="guardrail failed"),
        ):
            agent.kickoff("A-1042")
        signals = [event.name for event in planting.events if event.agent == "review"]
        assert signals == ["guardrail_failed", "guardrail_exhausted"]

    def test_a_first_run_does_not_ask_about_traces(self, kit):
        from crewai.events.listeners.tracing import utils

        assert not utils.should_auto_collect_first_time_traces()
