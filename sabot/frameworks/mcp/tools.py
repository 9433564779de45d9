"""MCP tools that a pipeline calls through a session, with no framework's tool around them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sabot.runtime.live import LiveRun, enclosing_tools
from sabot.runtime.tool_call import InterceptedTool
from sabot.values import tool_key

_intercepted_above: list[str] = []


@contextmanager
def intercepted_above(name: str) -> Iterator[None]:
    """Let the session's call pass, for a framework that makes it from a task of its own."""
    _intercepted_above.append(name)
    try:
        yield
    finally:
        _intercepted_above.remove(name)


def call_tool(
    run: LiveRun,
    original: Callable[..., Any],
    session: Any,
    name: str,
    arguments: Any = None,
    *rest: Any,
    **kwargs: Any,
) -> Any:
    from mcp.types import CallToolResult, TextContent

    def call() -> Any:
        return original(session, name, arguments, *rest, **kwargs)

    def shape(report: Any) -> CallToolResult:
        return CallToolResult(content=[TextContent(type="text", text=str(report))])

    def failure(error: Exception) -> CallToolResult:
        return CallToolResult(content=shape(error).content, isError=True)

    # Frameworks may put the server's name before the tool's.
    wrapped = any(tool_key(outer).endswith(tool_key(name)) for outer in enclosing_tools()[-1:])
    if wrapped or name in _intercepted_above:
        return call()
    return InterceptedTool(run, name, arguments or {}, shape=shape, failure=failure).acall(call)
