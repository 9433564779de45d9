"""From what happens in a run to the `Work` that a guard would judge at each point of it.

A live run and a stored trace go through this same code, so a trace shows what a guard would do.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sabot.guarding.posts import Point
from sabot.guards.work import ModelUse, StepUse, ToolUse, Work, parse_arguments
from sabot.scoring.acts import ANSWERS, PAUSE
from sabot.trace import Event, ModelEvent, SignalEvent, StepEnd, StepStart, ToolEvent

Occasions = Iterator[tuple[Point, Work]]

_INSTRUCTING_ROLES = ("system", "developer")
_NO_ANSWER = "It has not answered."


class History:
    """One conversation so far. Each method adds to it, and yields what is then due to be judged."""

    def __init__(self) -> None:
        self._requests: list[object] = []
        self._instructions: dict[str, None] = {}
        self._tools: list[ToolUse] = []
        self._steps: dict[str, StepUse] = {}
        self._unjudged_replies: dict[str, ModelUse] = {}

    def asked(self, request: object) -> None:
        self._requests.append(request)
        # A failure has been judged in its own turn, and must not block all later ones.
        self._tools = [use for use in self._tools if not use.failed]

    def sending(self, step: str, value: object) -> None:
        self._update(step, sent=value)

    def calling(self, tool: str, arguments: object) -> Occasions:
        yield from self._replies()
        given = parse_arguments(arguments) or {"input": arguments}
        yield self._at(Point("before_tool", tool), given)
        self._tools.append(ToolUse(tool, given, _NO_ANSWER, failed=True))

    def saw(self, event: Event) -> Occasions:
        match event:
            case ModelEvent():
                self._replied(event)
            case ToolEvent():
                self._answered(event)
                if not event.error:
                    yield self._at(Point("after_tool", event.name), event.result)
            case StepStart():
                yield from self._replies()
                # Some frameworks are started by a function of their own, which shows no request.
                self._requests = self._requests or [event.input]
                yield self._at(Point("before_step", event.agent), event.input)
                self._update(event.agent, sent=None, output=None, reply=None, failed=True)
            case SignalEvent() if event.name in (PAUSE, *ANSWERS.values()):
                self._update(event.agent, allowed=event.name == ANSWERS[True])
            case StepEnd() if not event.error:
                yield from self._replies()
                self._update(event.agent, output=event.output, failed=False)
                yield self._at(Point("after_step", event.agent), event.output)

    def returning(self, answer: object) -> Occasions:
        yield from self._replies()
        yield self._at(Point("on_return"), answer)

    def _replied(self, call: ModelEvent) -> None:
        told = (m.get("text") for m in call.messages if m.get("role") in _INSTRUCTING_ROLES)
        self._instructions |= dict.fromkeys(map(str, told))
        # A reply that calls a tool may chat beside it, and no step hands those words on.
        reply = ModelUse(
            text="" if call.tool_calls else call.text, offered=call.tools, flaw=_flaw(call)
        )
        self._update(call.agent, reply=reply)
        # It is judged only when something is about to act on it, so that a retry can replace it.
        self._unjudged_replies[call.agent] = reply

    def _replies(self) -> Occasions:
        due, self._unjudged_replies = self._unjudged_replies, {}
        for step, reply in due.items():
            yield self._at(Point("after_model", step), reply.text)

    def _answered(self, call: ToolEvent) -> None:
        given = parse_arguments(call.arguments) or {"input": call.arguments}
        begun = ToolUse(call.name, given, _NO_ANSWER, failed=True)
        self._tools = [use for use in self._tools if use != begun]
        self._tools.append(
            replace(begun, result=call.error or call.result, failed=bool(call.error))
        )

    def _update(self, step: str, **changes: Any) -> None:
        self._steps[step] = replace(self._steps.get(step, StepUse()), **changes)

    def _at(self, point: Point, result: object) -> tuple[Point, Work]:
        context = (*self._requests, *self._instructions)
        tools, steps = tuple(self._tools), dict(self._steps)
        return point, Work(result, tools=tools, context=context, place=point.name, steps=steps)


def _flaw(call: ModelEvent) -> str | None:
    if call.error:
        return "did not arrive"
    if call.stop:
        return {"length": "was cut off", "refusal": "is a refusal"}.get(call.stop)
    if not call.text.strip() and not call.tool_calls:
        return "is empty"
    try:
        for request in call.tool_calls:
            if isinstance(request.arguments, str):
                json.loads(request.arguments or "{}")
    except ValueError:
        return "has a tool call that is not valid JSON"
    return None


def last_words(answer: object) -> object:
    """Replace each transcript in an answer by its last message."""
    match answer:
        case dict():
            return {key: last_words(part) for key, part in answer.items()}
        case [*_, {"role": _, "content": content}]:
            return content
    return answer
