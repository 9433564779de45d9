"""A function as a target. Only its result shows whether it is a pipeline, or a factory for one."""

import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
)
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sabot.errors import UsageError
from sabot.frameworks.conversation import (
    Conversation,
    Finished,
    Paused,
    Target,
    blocking,
    loop_is_shared,
    refuse_unused,
)
from sabot.frameworks.python.arguments import arguments_for, as_taken, filled, left_of
from sabot.frameworks.registry import target_for

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case


@dataclass(frozen=True)
class FunctionTarget:
    function: Callable[..., Any]

    @asynccontextmanager
    async def open(self, case: "Case") -> AsyncIterator[Conversation]:
        async with AsyncExitStack() as resources:
            yield FunctionConversation(self.function, case, resources)


class FunctionConversation(Conversation):
    """Calls the function for each turn, unless it makes a pipeline, which then takes them all."""

    def __init__(
        self, function: Callable[..., Any], case: "Case", resources: AsyncExitStack
    ) -> None:
        self._function = function
        self._case = case
        self._resources = resources
        self._made: Conversation | None = None
        self._history: list[dict[str, Any]] = []

    async def send(self, turn: Any) -> Finished | Paused:
        if self._made is None:
            function, case = self._function, self._case
            ready = filled(function, case, turn, self._history)
            given = as_taken(ready, case, turn, self._history)
            args, kwargs = arguments_for(ready, given)
            took_turn = any(passed is given for passed in (*args, kwargs))
            result, target = await self._settled(await blocking(ready, *args, **kwargs))
            rest = left_of(case, function, made_a_pipeline=target is not None)
            if target is None:
                refuse_unused(rest, "context", "config", by="the target")
                self._remember(turn, result)
                return _finished(result, turn, took_turn)
            self._made = await self._resources.enter_async_context(target.open(rest))
        return await self._made.send(turn)

    def _remember(self, turn: Any, result: Any) -> None:
        said = [{"role": "user", "content": turn}, {"role": "assistant", "content": result}]
        is_transcript = isinstance(result, list) and said[0] in result
        self._history = list(result) if is_transcript else [*self._history, *said]

    async def resume(self, decision: Any) -> Finished | Paused:
        assert self._made is not None
        return await self._made.resume(decision)

    async def _settled(self, made: Any) -> tuple[Any, Target | None]:
        """Await, enter or drain what the function returned, until it is a result or a pipeline."""
        # An instance of a class, or what a context manager gives, may be a function to call.
        is_built = isinstance(self._function, type)
        while not (target := target_for(made, functions=False)):
            if inspect.isawaitable(made):
                loop_is_shared.set(True)
                made = await made
            elif isinstance(made, AbstractAsyncContextManager):
                loop_is_shared.set(True)
                made, is_built = await self._resources.enter_async_context(made), True
            elif isinstance(made, AbstractContextManager):
                made, is_built = await self._entered(made), True
            elif inspect.isasyncgen(made):
                return _joined([item async for item in made]), None
            elif inspect.isgenerator(made):
                return _joined(await blocking(list, made)), None
            else:
                return made, target_for(made) if is_built else None
        return made, target

    async def _entered(self, manager: AbstractContextManager[Any]) -> Any:
        async def leave(*error: Any) -> Any:
            return await blocking(manager.__exit__, *error)

        entered = await blocking(manager.__enter__)
        self._resources.push_async_exit(leave)
        return entered


def _finished(result: Any, turn: Any, took_turn: bool) -> Finished:
    # Cases that differ only in an unread input would pass for independent evidence.
    if turn and not took_turn:
        raise UsageError(
            "The target takes no input and returns no pipeline, so the input was not used. "
            "Make the input its first parameter, or give none."
        )
    return Finished(result)


def _joined(items: list[Any]) -> Any:
    """A stream of text is that text. Any other stream ends with its result."""
    return "".join(items) if all(isinstance(item, str) for item in items) else items[-1]
