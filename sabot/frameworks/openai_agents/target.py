"""An agent, with all that it can hand off to, as a target."""

from typing import TYPE_CHECKING, Any, get_args

from sabot.faults.decisions import is_yes
from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    as_prompt,
    built,
    refuse_unused,
)
from sabot.guards.work import parse_arguments
from sabot.values import to_plain

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case


def request_of(item: Any) -> dict[str, Any]:
    """Return what a person is asked to approve."""
    return {"tool": item.name, "arguments": parse_arguments(item.arguments)}


class RunnerDialogue(Conversation):
    """Each turn goes to the agent that answered the last. Approvals are asked for one at a time."""

    def __init__(self, agent: Any, case: "Case") -> None:
        refuse_unused(case, "config", by="the OpenAI Agents SDK")
        self._agent = agent
        self._context = built(_context_type(agent), case.context) if case.context else None
        self._result: Any = None
        self._state: Any = None
        self._waiting: list[Any] = []

    async def send(self, turn: Any) -> Finished | Paused:
        prompt = as_prompt(turn)
        if self._result is None:
            return await self._run(self._agent, prompt, context=self._context)
        history = [*self._result.to_input_list(), {"role": "user", "content": prompt}]
        self._agent = self._result.last_agent
        return await self._run(self._agent, history, context=self._context)

    async def resume(self, decision: Any) -> Finished | Paused:
        answer = self._state.approve if is_yes(to_plain(decision)) else self._state.reject
        answer(self._waiting.pop(0))
        return self._reached() if self._waiting else await self._run(self._agent, self._state)

    async def _run(self, agent: Any, given: Any, **options: Any) -> Finished | Paused:
        from agents import Runner

        self._result = await Runner.run(agent, given, **options)
        self._waiting = list(self._result.interruptions)
        self._state = self._result.to_state() if self._waiting else None
        return self._reached()

    def _reached(self) -> Finished | Paused:
        if not self._waiting:
            return Finished(self._result)
        item = self._waiting[0]
        return Paused(request_of(item), self._result, agent=item.name, is_reported=True)


def _context_type(agent: Any) -> Any:
    """Read it from `Agent[Context](...)`. Without that, the context stays a dict."""
    return next(iter(get_args(getattr(agent, "__orig_class__", None))), None)
