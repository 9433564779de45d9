"""What an agent's memory recalls, as a lookup."""

from collections.abc import Callable
from typing import Any

from autogen_core.memory import MemoryQueryResult
from autogen_core.model_context import UnboundedChatCompletionContext

from sabot.runtime.live import LiveRun
from sabot.runtime.lookup import InterceptedLookup, items_by
from sabot.values import as_text

Original = Callable[..., Any]

_CONTENTS = items_by(
    lambda item: item.content,
    lambda item, content: item.model_copy(update={"content": as_text(content)}),
)


async def query(run: LiveRun, original: Original, memory: Any, *args: Any, **kwargs: Any) -> Any:
    async def search() -> Any:
        return (await original(memory, *args, **kwargs)).results

    asked = args[0] if args else kwargs.get("query")
    found = await InterceptedLookup(run, "memory", memory, asked, _CONTENTS).acall(search)
    return MemoryQueryResult(results=found)


async def update_context(run: LiveRun, original: Original, memory: Any, model_context: Any) -> Any:
    """A memory writes into the agent's context itself, so its messages are held on the way."""
    held, results = _Holding(model_context), []

    async def recall() -> Any:
        results.append(await original(memory, held))
        return held.added

    for message in await InterceptedLookup(run, "memory", memory, None, _CONTENTS).acall(recall):
        await model_context.add_message(message)
    return results[0] if results else None


class _Holding(UnboundedChatCompletionContext):
    def __init__(self, context: Any) -> None:
        super().__init__()
        self.added: list[Any] = []
        self._context = context

    async def add_message(self, message: Any) -> None:
        self.added.append(message)

    async def get_messages(self) -> list[Any]:
        return [*await self._context.get_messages(), *self.added]

    async def clear(self) -> None:
        await self._context.clear()
