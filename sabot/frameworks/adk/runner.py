"""What passes through a runner: questions to a person, their answers, and a guarded reply."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from sabot.frameworks.adk.events import (
    CONFIRMATION,
    answer_in,
    questions_in,
    request_of,
    said_in,
    text_of,
)
from sabot.frameworks.adk.tools import asked_inside
from sabot.runtime.live import LiveRun
from sabot.runtime.pause import Pause
from sabot.runtime.seams import Seams
from sabot.values import to_plain

Original = Callable[..., Any]


def install(seams: Seams) -> None:
    runner = "google.adk.runners:Runner"
    seams.intercept(f"{runner}.__init__", _make, takes=("app", "agent", "node"))
    seams.intercept(f"{runner}.run_async", _run, takes=("new_message",))


def _make(run: LiveRun, original: Original, runner: Any, **kwargs: Any) -> None:
    """No method of an agent starts it, so a guarded one's proxy sees no request or answer."""
    for key in ("app", "agent", "node"):
        while hasattr(type(kwargs.get(key)), "__wrapped__"):
            kwargs[key] = kwargs[key].__wrapped__
            runner._sabot_is_guarded = True
    original(runner, **kwargs)


async def _run(
    run: LiveRun, original: Original, runner: Any, *, new_message: Any = None, **kwargs: Any
) -> AsyncIterator[Any]:
    is_guarded = hasattr(runner, "_sabot_is_guarded")
    if is_guarded and text_of(new_message):
        run.watcher.asked(text_of(new_message))
    held: list[Any] = []  # The latest reply, which is the answer unless another follows.
    stream = original(runner, new_message=_answered(run, new_message), **kwargs)
    async with aclosing(stream):
        async for event in stream:
            _report_questions(run, event)
            is_reply = said_in(event) is not None
            if is_reply or questions_in(event):
                while held:
                    yield held.pop(0)
            if is_guarded and (held or is_reply):
                held.append(event)
            else:
                yield event
    if held:
        run.watcher.returning(to_plain(answer_in(held)))
    for event in held:
        yield event


def _report_questions(run: LiveRun, event: Any) -> None:
    for question in questions_in(event):
        if (key := (__name__, question.id)) in run.open_pauses:
            continue
        request = request_of(question)
        if question.name == CONFIRMATION:
            inside = asked_inside(run, question.args["originalFunctionCall"].get("id"))
            run.open_pauses[key] = Pause(run, request["tool"], request, inside=inside)
        else:
            run.open_pauses[key] = Pause(run, event.node_info.name or event.author, request)


def _answered(run: LiveRun, message: Any) -> Any:
    """Return a message as the pipeline is to get it."""
    for at, part in enumerate((message and message.parts) or ()):
        answer = part.function_response
        if answer and (pause := run.open_pauses.pop((__name__, answer.id), None)):
            message = message.model_copy(deep=True)
            message.parts[at].function_response.response = pause.answered(answer.response)
    return message
