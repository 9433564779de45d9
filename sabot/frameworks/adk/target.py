"""Agents, workflows, apps and runners as targets."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sabot.faults.decisions import is_yes
from sabot.frameworks.adk.events import CONFIRMATION, questions_in, request_of, saying
from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    Target,
    as_prompt,
    built,
)
from sabot.runtime.pause import in_words
from sabot.runtime.seams import is_instance
from sabot.values import to_plain

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case

_RUNNER = "google.adk.runners:Runner"
_APP = "google.adk.apps.app:App"
_AGENT = "google.adk.agents.base_agent:BaseAgent"
_WORKFLOW = "google.adk.workflow._workflow:Workflow"


def target_for(obj: Any) -> Target | None:
    return RunnerTarget(obj) if is_instance(obj, _RUNNER, _APP, _AGENT, _WORKFLOW) else None


@dataclass(frozen=True)
class RunnerTarget:
    """A case's `context` is the new session's state, and its `config` makes the `RunConfig`."""

    pipeline: Any

    @asynccontextmanager
    async def open(self, case: "Case") -> AsyncIterator[Conversation]:
        from google.adk.agents.run_config import RunConfig

        runner = self._runner()
        try:
            session = await runner.session_service.create_session(
                app_name=runner.app_name, user_id="user", state=dict(case.context or {})
            )
            yield SessionConversation(runner, session, built(RunConfig, case.config or {}))
        finally:
            await runner.close()

    def _runner(self) -> Any:
        from google.adk.runners import InMemoryRunner

        if is_instance(self.pipeline, _RUNNER):
            return self.pipeline
        if is_instance(self.pipeline, _APP):
            return InMemoryRunner(app=self.pipeline)
        kind = "agent" if is_instance(self.pipeline, _AGENT) else "node"
        return InMemoryRunner(**{kind: self.pipeline})


class SessionConversation(Conversation):
    """Questions come in batches, and are put to the approver one at a time."""

    def __init__(self, runner: Any, session: Any, config: Any) -> None:
        self._runner, self._session, self._config = runner, session, config
        self._events: list[Any] = []
        self._waiting: list[Any] = []
        self._answers: list[Any] = []

    async def send(self, turn: Any) -> Finished | Paused:
        return await self._run(saying(as_prompt(turn), "user"))

    async def resume(self, decision: Any) -> Finished | Paused:
        from google.genai.types import Content, FunctionResponse, Part

        question = self._waiting.pop(0)
        response = _response(question, to_plain(decision))
        answer = FunctionResponse(id=question.id, name=question.name, response=response)
        self._answers.append(Part(function_response=answer))
        if self._waiting:
            return self._reached()
        return await self._run(Content(role="user", parts=self._answers))

    async def _run(self, message: Any) -> Finished | Paused:
        ids = {"user_id": self._session.user_id, "session_id": self._session.id}
        stream = self._runner.run_async(**ids, new_message=message, run_config=self._config)
        async with aclosing(stream):
            self._events = [event async for event in stream]
        self._waiting = [call for event in self._events for call in questions_in(event)]
        self._answers = []
        return self._reached()

    def _reached(self) -> Finished | Paused:
        if not self._waiting:
            return Finished(self._events or "")
        return Paused(request_of(self._waiting[0]), self._events, is_reported=True)


def _response(question: Any, decision: Any) -> Any:
    if isinstance(decision, dict):
        return decision
    schema = question.args.get("response_schema") or {}
    if question.name == CONFIRMATION or "confirmed" in schema.get("properties", ()):
        return {"confirmed": bool(is_yes(decision))}
    if schema.get("type") == "boolean":
        return {"result": bool(is_yes(decision))}
    is_flag = isinstance(decision, bool)
    return {"result": in_words(decision, yes="yes", no="no") if is_flag else decision}
