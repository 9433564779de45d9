"""Guards as middleware for LangChain's `create_agent`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, hook_config

from sabot.guards.guard import Guard, Ruling, adecide, decide, require_guards
from sabot.guards.langgraph import messages as conversation
from sabot.guards.shipped.seal import seal
from sabot.guards.work import Work

Update = dict[str, Any] | None


class GuardMiddleware(AgentMiddleware):
    """Judges the agent's final answer in a node of its own, and can send it back to the model."""

    def __init__(self, *guards: Guard) -> None:
        require_guards(guards)
        self._guards = guards

    def wrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]
    ) -> ModelResponse:
        return self._marked(handler(request))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return self._marked(await handler(request))

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: Any, runtime: Any) -> Update:
        return _carry_out(decide(self._guards, *_attempt(state)))

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: Any, runtime: Any) -> Update:
        return _carry_out(await adecide(self._guards, *_attempt(state)))

    def _marked(self, response: ModelResponse) -> ModelResponse:
        marks = response.result[-1].response_metadata
        if response.structured_response is not None:
            marks[conversation.STRUCTURED] = True
        if any(guard.needs == "seal" for guard in self._guards):
            marks["seal"] = seal(conversation.read_messages(response.result).result)
        return response


def _attempt(state: Any) -> tuple[Work, int]:
    messages = state["messages"]
    sent = messages[-1].response_metadata.get("seal")
    work = replace(conversation.read_messages(messages), seal=sent, state=state)
    return work, len(conversation.objections_in(conversation.this_turn(messages)))


def _carry_out(ruling: Ruling) -> Update:
    reason = conversation.enforce(ruling)
    return {"messages": [conversation.objection(reason)], "jump_to": "model"} if reason else None
