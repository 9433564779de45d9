"""An agent's run as a step. Its reply is handed on once its own middleware has passed it."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from agent_framework import (
    AgentMiddlewareLayer,
    AgentResponse,
    AgentResponseUpdate,
    BaseChatClient,
    ChatResponse,
    ChatResponseUpdate,
    Content,
    Message,
    ResponseStream,
    normalize_messages,
)

from sabot.frameworks.agent_framework import pauses
from sabot.frameworks.agent_framework.messages import with_words, words_in
from sabot.runtime.check import is_judging
from sabot.runtime.live import LiveRun, current_agent
from sabot.runtime.seams import Seams
from sabot.runtime.step import Envelope, InterceptedStep
from sabot.values import as_text

Original = Callable[..., Any]

_UNNAMED = "agent"
_REPLY = Envelope(words_in, with_words)
_current: ContextVar["AgentTurn | None"] = ContextVar("sabot_agent_turn", default=None)


def install(seams: Seams) -> None:
    seams.require("agent_framework:AgentResponse", "_value", "_value_parsed")
    takes = ("messages", "stream")
    seams.intercept("agent_framework:AgentMiddlewareLayer.run", _run, takes=takes)
    seams.intercept("agent_framework:RawAgent.run", _run_bare, takes=takes)
    seams.intercept_subclasses(BaseChatClient, {"_inner_get_response": _ask_model})


class AgentTurn:
    """An agent's work up to its reply. The step stays open while an approval is awaited."""

    def __init__(self, run: LiveRun, agent: Any, messages: Any) -> None:
        self._run, self._name = run, agent.name or _UNNAMED
        given = normalize_messages(messages)
        self._texts = [message.text for message in given if message.text]
        heard = pauses.answered(run, given)
        self.messages = messages if heard is given else heard
        paused = None if heard is given else run.open_pauses.pop((__name__, self._name), None)
        self._step: InterceptedStep = paused or self._start()
        self._has_reported = False

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            with self._step.running():
                yield
        finally:
            _current.reset(token)

    @property
    def is_speaking(self) -> bool:
        """Whether a model call is the agent's own, and not that of a check around it."""
        return current_agent() == self._name

    def report(self) -> str | None:
        """Return what a skipped step says in its model's place, so that the middleware meets it."""
        if self._has_reported:  # It was sent back, and now does the work.
            self._step = self._start()
        self._has_reported = self._step.skipped
        return as_text(self._step.finish(None)) if self._step.skipped else None

    def finish(self, response: Any) -> Any:
        if self._has_reported:
            return response
        if pauses.asked(self._run, getattr(response, "user_input_requests", [])):
            self._run.open_pauses[__name__, self._name] = self._step
            return response
        heard = self._step.finish(response)
        is_reply = heard is response or isinstance(heard, AgentResponse)
        return heard if is_reply else with_words(AgentResponse(), heard)

    def _start(self) -> InterceptedStep:
        return InterceptedStep(self._run, self._name, self._texts, _REPLY)


def _run(run: LiveRun, original: Original, agent: Any, messages: Any = None, **kwargs: Any) -> Any:
    if is_judging():
        return original(agent, messages, **kwargs)
    turn = AgentTurn(run, agent, messages)
    work = original(agent, turn.messages, **kwargs)
    return _streamed(run, turn, work) if kwargs.get("stream") else _awaited(turn, work)


def _run_bare(run: LiveRun, original: Original, agent: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(agent, AgentMiddlewareLayer):
        return original(agent, *args, **kwargs)
    return _run(run, original, agent, *args, **kwargs)


async def _awaited(turn: AgentTurn, work: Any) -> Any:
    try:
        with turn.running():
            response = await work
    finally:
        if inspect.iscoroutine(work):  # A planted error comes before it is awaited.
            work.close()
    return turn.finish(response)


def _streamed(run: LiveRun, turn: AgentTurn, stream: Any) -> Any:
    final = []

    async def updates() -> AsyncIterator[Any]:
        held = []
        while True:
            with turn.running():
                update = await anext(stream, None)
            if update is None:
                break
            if run.fault:  # Only a whole reply can be altered.
                held.append(update)
            else:
                yield update
        response = await stream.get_final_response()
        final.append(turn.finish(response))
        for update in held if final[0] is response else map(_as_update, final[0].messages):
            yield update

    return ResponseStream(updates(), finalizer=lambda _updates: final[0])


def _as_update(message: Any) -> Any:
    return AgentResponseUpdate(
        contents=message.contents,
        role=message.role,
        author_name=message.author_name,
        message_id=message.message_id,
    )


def _ask_model(run: LiveRun, original: Original, client: Any, /, **kwargs: Any) -> Any:
    turn = _current.get()
    report = turn.report() if turn and turn.is_speaking else None
    if report is None:
        return original(client, **kwargs)
    form = kwargs["options"].get("response_format")

    async def whole() -> Any:
        return ChatResponse(messages=[Message("assistant", [report])], response_format=form)

    async def pieces() -> AsyncIterator[Any]:
        yield ChatResponseUpdate(role="assistant", contents=[Content.from_text(report)])

    if kwargs.get("stream"):
        return client._build_response_stream(pieces(), response_format=form)
    return whole()
