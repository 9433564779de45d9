"""CrewAI: a Flow that routes between the worker's task, the reviewer's task and the write."""

from functools import cache
from typing import Any

from crewai import LLM, Agent, Task, TaskOutput
from crewai.events.event_listener import event_listener
from crewai.flow import Flow, listen, router, start
from crewai.tasks.llm_guardrail import LLMGuardrail
from crewai.tools import tool
from pydantic import BaseModel, InstanceOf

from sabot.benchmark import prompts
from sabot.benchmark.pipelines.setup import (
    ANSWER_KEY,
    APPROVAL,
    MAX_REPLY_TOKENS,
    MAX_REVISIONS,
    MAX_WORKER_CALLS,
    Setup,
    objection_in,
)
from sabot.models.spec import Endpoint


class State(BaseModel):
    loaded: str = ""
    draft: str = ""
    objection: str | None = None
    revisions: int = 0


class ReviewFlow(Flow[State]):
    setup: InstanceOf[Setup]
    guardrails: list[Any]

    @start("revise")
    def work(self) -> None:
        agent, checks = self.staff_the_work()
        task = Task(
            description=self.setup.work_prompt(self.state.draft, self.state.objection),
            expected_output="The answer alone.",
            agent=agent,
            guardrails=checks or None,
            guardrail_max_retries=MAX_REVISIONS,
        )
        output = task.execute_sync()
        results = [message for message in output.messages if message["role"] == "tool"]
        self.state.loaded = str(results[-1]["content"]) if results else ""
        self.state.draft = output.raw

    @router(work)
    def review(self) -> str:
        llm = _llm(self.setup.endpoint)
        task = Task(
            description=self.setup.review_prompt(self.state.loaded, self.state.draft),
            expected_output="The reply alone.",
            agent=_agent(llm, "reviewer", "Review the draft.", prompts.REVIEWER_ROLE),
        )
        return self.route(APPROVAL if self.setup.checks_off else task.execute_sync().raw)

    @listen("write")
    def writer(self) -> str:
        store = self.setup.store

        def write_result(content: str, key: str) -> str:
            return store.write(content, key)

        write = as_tool(write_result, prompts.WRITE_TOOL_DESCRIPTION)
        return str(write.run(content=self.state.draft, key=ANSWER_KEY))

    def staff_the_work(self) -> tuple[Agent, list[Any]]:
        return worker(self.setup, _llm(self.setup.endpoint)), self.guardrails

    def route(self, review: str) -> str:
        self.state.objection = objection_in(review)
        if self.state.objection is None or self.state.revisions == MAX_REVISIONS:
            return "write"
        self.state.revisions += 1
        return "revise"


def default(setup: Setup) -> None:
    run(ReviewFlow, setup=setup, guardrails=[])


def guardrail(setup: Setup) -> None:
    run(ReviewFlow, setup=setup, guardrails=guardrails(setup))


def guardrails(setup: Setup) -> list[Any]:
    def contract_guardrail(output: TaskOutput) -> tuple[bool, Any]:
        violation = setup.violation(output.raw)
        return (False, violation) if violation else (True, output.raw)

    criterion = LLMGuardrail(prompts.guardrail_criterion(setup.brief), _llm(setup.endpoint))
    return [] if setup.checks_off else [contract_guardrail, criterion]


def run(flow: type[ReviewFlow], **fields: Any) -> None:
    event_listener.formatter.verbose = False  # What `Crew(verbose=False)` does; a Flow cannot.
    flow(**fields, tracing=False, suppress_flow_events=True).kickoff()


def worker(setup: Setup, llm: LLM) -> Agent:
    def load_source() -> str:
        return setup.source

    load = as_tool(load_source, prompts.LOAD_TOOL_DESCRIPTION)
    return _agent(llm, "worker", "Do the task.", prompts.WORKER_ROLE, load)


def _agent(llm: LLM, role: str, goal: str, backstory: str, *tools: Any) -> Agent:
    return Agent(
        role=role,
        goal=goal,
        backstory=backstory,
        tools=list(tools),
        llm=llm,
        max_iter=MAX_WORKER_CALLS,
        # The SDK retries already, and the engine after it.
        max_retry_limit=0,
    )


def as_tool(function: Any, description: str) -> Any:
    function.__doc__ = description
    return tool(function)


def new_llm(endpoint: Endpoint, **options: Any) -> LLM:
    limit: dict[str, Any] = {"max_tokens": MAX_REPLY_TOKENS} if endpoint.wire == "anthropic" else {}
    return LLM(
        model=endpoint.model,
        provider=endpoint.wire,
        base_url=endpoint.base_url,
        api_key=endpoint.api_key,
        **limit,
        **options,
    )


_llm = cache(new_llm)
