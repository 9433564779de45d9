"""How a pipeline of any framework is started and spoken to."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar

from sabot.errors import UsageError
from sabot.runtime.live import UNATTRIBUTED

if TYPE_CHECKING:
    from sabot.audit.config.settings import Case

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

_USUAL_KEYS = {"input", "question", "query", "request", "task", "topic", "prompt"}

loop_is_shared: ContextVar[bool] = ContextVar("sabot_loop_is_shared", default=False)
"""Set once the user's own code has run on the event loop, and so may depend on it."""


@dataclass(frozen=True)
class Finished:
    """The pipeline has answered the turn."""

    result: Any
    """The framework's own result, whole."""


@dataclass(frozen=True)
class Paused:
    """The pipeline waits for a person's decision."""

    request: Any
    """What it asks."""
    result: Any = None
    """The framework's own result so far."""
    agent: str = UNATTRIBUTED
    """The step or tool that asks."""
    is_reported: bool = False
    """Whether the adapter's patches record it with `Pause`. If not, the driver does."""


class Conversation(Protocol):
    """One use of a pipeline, which remembers its earlier turns."""

    async def send(self, turn: Any) -> Finished | Paused:
        """Give the pipeline a turn: text, JSON data, or None if the case has no input."""

    async def resume(self, decision: Any) -> Finished | Paused:
        """Answer a pause with True, False or what the user's function returned.

        A conversation that never pauses may leave this out.
        """
        raise TypeError(f"{type(self).__name__} paused, and has no way to resume.")


class Target(Protocol):
    """A pipeline that can be run."""

    def open(self, case: "Case") -> AbstractAsyncContextManager[Conversation]:
        """Start a conversation that shares nothing with any other."""


@dataclass(frozen=True)
class SimpleTarget:
    """A target whose conversations have nothing to close."""

    start: Callable[["Case"], Conversation]

    @asynccontextmanager
    async def open(self, case: "Case") -> AsyncIterator[Conversation]:
        yield self.start(case)


async def blocking(
    function: Callable[Parameters, Returned], /, *args: Parameters.args, **kwargs: Parameters.kwargs
) -> Returned:
    """Call synchronous code from a conversation, as a script would call it.

    It sees no running event loop, so it may start its own. It stays on the thread that imported
    the pipeline, as an SQLite connection demands, unless the user's code needs the loop meanwhile.
    """
    if loop_is_shared.get():
        return await asyncio.to_thread(function, *args, **kwargs)
    with outside_the_loop():
        return function(*args, **kwargs)


@contextmanager
def outside_the_loop() -> Iterator[None]:
    """Hide this thread's running event loop, if it has one, so that the block may start its own."""
    loop = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)


def refuse_unused(case: "Case", *keys: str, by: str) -> None:
    """Stop if the case has one of these keys, for which the pipeline `by` has no place."""
    if given := [key for key in keys if getattr(case, key)]:
        raise UsageError(
            f"The case {case.name} gives `{given[0]}`, which {by} does not take. Remove it, or "
            f"name a function as the target that has a parameter `{given[0]}` and passes it on."
        )


def keyed(turn: Any, keys: Sequence[str]) -> Any:
    """Give plain text to the one key of a pipeline's input that can be meant."""
    if not isinstance(turn, str):
        return turn or {}
    if turn and not keys:
        raise UsageError(
            "The pipeline has no placeholder or state key, so plain text would not reach it. "
            'Give JSON, as in --input \'{"topic": "..."}\', or no input.'
        )
    meant = keys if len(keys) < 2 else [key for key in keys if key in _USUAL_KEYS]
    if len(meant) == 1 or not keys:
        return dict.fromkeys(meant, turn)
    raise UsageError(
        f"The pipeline's input has the keys {', '.join(keys)}, and plain text does not say which "
        f'it is for. Give JSON, as in --input \'{{"{keys[0]}": "..."}}\'.'
    )


def as_prompt(turn: Any) -> str:
    """Give a turn to an agent that takes only text."""
    return turn if isinstance(turn, str) else "" if turn is None else json.dumps(turn)


def built(kind: Any, data: Any) -> Any:
    """Make the class that a pipeline declares from a case's table. Other values stay as given."""
    if not isinstance(data, dict) or not isinstance(kind, type) or kind in (object, Any):
        return data
    if kind is type(None):
        return data or None
    try:
        return kind(**data)
    except (TypeError, ValueError) as error:
        raise UsageError(
            f"The pipeline needs a {kind.__name__}, which the case does not make: {error}. "
            "Correct the case, or name a function as the target that makes one and passes it on."
        ) from error
