"""AutoGen tools, intercepted while the result still has its own type."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from autogen_core.tools import StaticWorkbench, TextResultContent, ToolResult

from sabot.frameworks.mcp.tools import intercepted_above
from sabot.runtime.live import LiveRun
from sabot.runtime.tool_call import InterceptedTool

Original = Callable[..., Any]


def run_json(
    run: LiveRun, original: Original, tool: Any, args: Any, *rest: Any, **kwargs: Any
) -> Any:
    call = InterceptedTool(run, tool.name, args, routes_only=_routes_only(tool))
    return call.acall(lambda: original(tool, args, *rest, **kwargs))


async def run_json_stream(
    run: LiveRun, original: Original, tool: Any, args: Any, *rest: Any, **kwargs: Any
) -> AsyncIterator[Any]:
    """The last item is the result. The others are held back until it is known."""
    items: list[Any] = []

    async def drain() -> Any:
        items[:] = [item async for item in original(tool, args, *rest, **kwargs)]
        return items.pop()

    result = await InterceptedTool(run, tool.name, args, routes_only=_routes_only(tool)).acall(
        drain
    )
    for item in (*items, result):
        yield item


async def call_tool(
    run: LiveRun,
    original: Original,
    workbench: Any,
    name: str,
    arguments: Any = None,
    *rest: Any,
    **kwargs: Any,
) -> Any:
    """Intercept a workbench, such as an MCP server's, whose tools are no `BaseTool`."""
    if isinstance(workbench, StaticWorkbench):
        return await original(workbench, name, arguments, *rest, **kwargs)

    def shape(report: Any) -> ToolResult:
        return ToolResult(name=name, result=[TextResultContent(content=str(report))])

    def failure(error: Exception) -> ToolResult:
        return ToolResult(name=name, result=shape(error).result, is_error=True)

    with intercepted_above(getattr(workbench, "_override_name_to_original", {}).get(name, name)):
        call = InterceptedTool(run, name, arguments or {}, shape=shape, failure=failure)
        return await call.acall(lambda: original(workbench, name, arguments, *rest, **kwargs))


def _routes_only(tool: Any) -> bool:
    """Whether it is a handoff, or an agent or team in the form of a tool."""
    maker = getattr(tool, "_func", type(tool))
    return str(getattr(maker, "__module__", "")).startswith("autogen_agentchat.")
