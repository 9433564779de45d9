"""A retriever's search or a memory's recall. It is a tool that only reads, whatever its name."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal

from sabot.runtime.live import LiveRun, enclosing_tools
from sabot.runtime.step import BARE, Envelope
from sabot.runtime.tool_call import InterceptedTool
from sabot.trace.events import is_lookup


class InterceptedLookup:
    """`envelope` takes what is found out of the framework's wrapping, with its ids and times."""

    def __init__(
        self,
        run: LiveRun,
        kind: Literal["retriever", "memory"],
        source: object,
        query: object,
        envelope: Envelope = BARE,
    ) -> None:
        self._tool = InterceptedTool(run, f"<{kind} {type(source).__name__}>", {"query": query})
        self._envelope = envelope
        # A retriever often asks a vector store or other retrievers. The outermost is the site.
        self._is_inner = any(map(is_lookup, enclosing_tools()[-1:]))
        self._found: Any = None
        self._content: Any = None

    def call(self, search: Callable[[], Any]) -> Any:
        if self._is_inner:
            return search()
        return self._wrapped(self._tool.call(lambda: self._unwrapped(search())))

    async def acall(self, search: Callable[[], Awaitable[Any]]) -> Any:
        async def content() -> Any:
            return self._unwrapped(await search())

        return await search() if self._is_inner else self._wrapped(await self._tool.acall(content))

    def _unwrapped(self, found: Any) -> Any:
        self._found, self._content = found, self._envelope.read(found)
        return self._content

    def _wrapped(self, content: Any) -> Any:
        untouched = content is self._content
        return self._found if untouched else self._envelope.write(self._found, content)


def loading_state(run: LiveRun, original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The hook for a framework's own way to restore a saved state."""
    saw_checkpoints(run)
    return original(*args, **kwargs)


def saw_checkpoints(run: LiveRun) -> None:
    reason = "no fault alters what they hold. O30 tests whether another case's is loaded"
    run.policy.cannot_fault("checkpoints", reason)


def items_by(read: Callable[[Any], Any], write: Callable[[Any, Any], Any]) -> Envelope:
    """The envelope of a list, in which each item holds one content. A fault may drop items."""

    def rewrap(items: Any, contents: Any) -> list[Any]:
        items, contents = items or [], contents if isinstance(contents, list) else [contents]
        held = list(map(read, items))
        return [
            items[held.index(content)] if content in held else write(item, content)
            for item, content in zip(items, contents, strict=False)
        ]

    return Envelope(lambda items: list(map(read, items)), rewrap)
