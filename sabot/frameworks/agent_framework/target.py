"""Agents and workflows as targets."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sabot.errors import UsageError
from sabot.faults.decisions import is_yes
from sabot.frameworks.agent_framework.messages import CONTENT, request_of
from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    SimpleTarget,
    Target,
    as_prompt,
    built,
    refuse_unused,
)
from sabot.runtime.live import current_run
from sabot.runtime.pause import in_words
from sabot.runtime.seams import is_instance
from sabot.values import to_plain

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case

_FUNCTIONAL = "agent_framework._workflows._functional:FunctionalWorkflow"


def target_for(obj: Any) -> Target | None:
    if is_instance(obj, "agent_framework._agents:BaseAgent"):
        return AgentTarget(obj)
    if is_instance(obj, "agent_framework._workflows._workflow:Workflow", _FUNCTIONAL):
        return SimpleTarget(lambda case: WorkflowExchange(obj, case))
    if is_instance(obj, f"{_FUNCTIONAL}Definition"):
        return SimpleTarget(lambda case: WorkflowExchange(obj.build(), case))
    return None


def pause_key(asked: Any) -> tuple[str, str, str]:
    """Identify a pause by an approval, its answer, a workflow's event or that event's id."""
    asked = asked.data if is_instance(getattr(asked, "data", None), CONTENT) else asked
    if is_instance(asked, CONTENT):
        return __name__, "approval", asked.id
    return __name__, "request", getattr(asked, "request_id", asked)


def awaits_a_turn(event: Any) -> bool:
    """Whether a workflow's request only says that it is the user's turn to speak."""
    return is_instance(event.data, "agent_framework_orchestrations:HandoffAgentUserRequest")


@dataclass(frozen=True)
class AgentTarget:
    agent: Any

    @asynccontextmanager
    async def open(self, case: "Case") -> AsyncIterator[Conversation]:
        async with AsyncExitStack() as stack:
            # An agent connects to its MCP servers as it runs, and disconnects only on this exit.
            agent = self.agent
            if getattr(agent, "mcp_tools", None) and isinstance(agent, AbstractAsyncContextManager):
                await stack.enter_async_context(agent)
            yield AgentExchange(agent, case)


class Exchange(Conversation):
    """Requests come in batches, and are put to the approver one at a time."""

    def __init__(self, case: "Case") -> None:
        refuse_unused(case, "config", by="Agent Framework")
        self._options = {"function_invocation_kwargs": case.context} if case.context else {}
        self._result: Any = None
        self._waiting: list[Any] = []
        self._answers: list[tuple[Any, Any]] = []

    async def resume(self, decision: Any) -> Finished | Paused:
        asked = self._waiting.pop(0)
        self._answers.append((asked, _response(asked, decision)))
        if not self._waiting:
            answers, self._answers = self._answers, []
            await self._answer(answers)
        return self._reached()

    async def _answer(self, answers: list[tuple[Any, Any]]) -> None:
        raise NotImplementedError

    def _reached(self) -> Finished | Paused:
        if not self._waiting:
            return Finished(self._result)
        asked, run = self._waiting[0], current_run()
        request = request_of(asked if is_instance(asked, CONTENT) else asked.data)
        agent = request["tool"] if is_instance(asked, CONTENT) else asked.source_executor_id
        is_reported = run is not None and pause_key(asked) in run.open_pauses
        return Paused(request, self._result, agent=agent, is_reported=is_reported)


class AgentExchange(Exchange):
    def __init__(self, agent: Any, case: "Case") -> None:
        super().__init__(case)
        self._agent = agent
        self._session = agent.create_session()

    async def send(self, turn: Any) -> Finished | Paused:
        await self._run(as_prompt(turn))
        return self._reached()

    async def _answer(self, answers: list[tuple[Any, Any]]) -> None:
        from agent_framework import Message

        await self._run(Message("user", [response for _, response in answers]))

    async def _run(self, message: Any) -> None:
        self._result = await self._agent.run(message, session=self._session, **self._options)
        self._waiting = list(self._result.user_input_requests)


class WorkflowExchange(Exchange):
    def __init__(self, workflow: Any, case: "Case") -> None:
        super().__init__(case)
        self._workflow = workflow
        self._listening: list[Any] = []

    async def send(self, turn: Any) -> Finished | Paused:
        if self._listening:
            said = [(e, e.data.create_response(as_prompt(turn))) for e in self._listening]
            await self._answer(said)
        else:
            await self._run(self._input(turn))
        return self._reached()

    def _input(self, turn: Any) -> Any:
        kinds = getattr(self._workflow, "input_types", [object])
        is_table = any(getattr(kind, "__origin__", kind) is dict for kind in kinds)
        if turn is None or (str in kinds and not is_table):
            return as_prompt(turn)
        return turn if is_table else built(kinds[0], turn)

    async def _answer(self, answers: list[tuple[Any, Any]]) -> None:
        await self._run(responses={event.request_id: response for event, response in answers})

    async def _run(self, *message: Any, **responses: Any) -> None:
        self._result = await self._workflow.run(*message, **responses, **self._options)
        events = self._result.get_request_info_events()
        self._listening = [event for event in events if awaits_a_turn(event)]
        self._waiting = [event for event in events if not awaits_a_turn(event)]


def _response(asked: Any, decision: Any) -> Any:
    """Put a decision in the form that an approval or a workflow's request expects."""
    request = asked if is_instance(asked, CONTENT) else asked.data
    approved = bool(is_yes(to_plain(decision)))
    if is_instance(request, CONTENT):
        if request.type == "function_approval_request":
            return request.to_function_approval_response(approved)
        raise UsageError(
            f"The agent waits for your code to run {request.name}, which is only declared. "
            "Name a function as the target that runs the agent and answers it."
        )
    kind = asked.response_type
    if kind is bool:
        return approved
    words = in_words(decision, yes="yes", no="no")
    if kind is str:
        return words
    if isinstance(decision, bool | str):  # The reviews that the orchestrations ask for.
        if hasattr(request, "revise"):
            return request.approve() if approved else request.revise(words)
        if hasattr(kind, "from_strings"):
            return kind.approve() if approved else kind.from_strings([words])
    return built(kind, decision)
