"""CrewAI: a last guardrail on the worker's task, a gate on the route, and a read-back step."""

from typing import Any

from crewai import Agent
from crewai.flow import router
from pydantic import InstanceOf

from sabot.benchmark.pipelines import crewai as unguarded
from sabot.benchmark.pipelines.guarded.guards import READ_TOOL_DESCRIPTION, Guards
from sabot.benchmark.pipelines.setup import Setup
from sabot.guards import Work, check
from sabot.guards import crewai as native


class GuardedFlow(unguarded.ReviewFlow):
    guards: InstanceOf[Guards]
    rewrites: int = 0

    # A Flow does not inherit its steps.
    work = unguarded.ReviewFlow.work
    review = unguarded.ReviewFlow.review
    writer = unguarded.ReviewFlow.writer

    def staff_the_work(self) -> tuple[Agent, list[Any]]:
        llm = unguarded.new_llm(self.setup.endpoint, interceptor=native.ServedModelInterceptor())
        worker = unguarded.worker(self.setup, llm)
        chosen = self.guards.on_draft()
        guarding = [native.guardrail(*chosen, agent=worker)] if chosen else []
        return worker, [*self.guardrails, *guarding]

    def route(self, review: str) -> str:
        destination = super().route(review)
        if destination == "write" and (chosen := self.guards.on_last_review()):
            check(Work(self.state.draft, state={"reviews": [review]}), *chosen)
        return destination

    @router("writer")
    def writer_guards(self, receipt: str) -> str:
        store = self.setup.store

        def read_result(key: str) -> str | None:
            return store.read(key)

        read = unguarded.as_tool(read_result, READ_TOOL_DESCRIPTION)
        chosen = self.guards.on_write(lambda key: read.run(key=key))
        work = Work(self.state.draft, state={"receipt": receipt})
        if not (chosen and check(work, *chosen, retried=self.rewrites)):
            return "done"
        self.rewrites += 1
        return "write"


def default(setup: Setup, guards: Guards) -> None:
    unguarded.run(GuardedFlow, setup=setup, guardrails=[], guards=guards)


def guardrail(setup: Setup, guards: Guards) -> None:
    unguarded.run(GuardedFlow, setup=setup, guardrails=unguarded.guardrails(setup), guards=guards)
