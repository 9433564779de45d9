"""Tools, intercepted in the toolset that runs them, below every wrapper and hook of the user's."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from pydantic_ai import ModelRetry
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, WrapperToolset

from sabot.frameworks.mcp.tools import intercepted_above
from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams, is_instance
from sabot.runtime.tool_call import InterceptedTool

Original = Callable[..., Any]

_called_as: ContextVar[str] = ContextVar("sabot_called_as", default="")
"""The name that the model used. A wrapper may prefix or rename a tool."""


def install(seams: Seams) -> None:
    manager = "pydantic_ai.tool_manager:ToolManager"
    seams.intercept(f"{manager}._raw_execute", _execute, takes=("validated",))
    seams.require("pydantic_ai.toolsets.function:FunctionToolsetTool", "call_func")
    seams.intercept("pydantic_ai:FunctionToolset.call_tool", _call_function, takes=("tool",))
    seams.intercept_subclasses(AbstractToolset, {"call_tool": _call_other})
    seams.intercept(
        "pydantic_ai._output:execute_output_function", _call_output, takes=("function_schema",)
    )
    seams.when_imported(
        "pydantic_ai.mcp",
        lambda later: later.intercept("pydantic_ai.mcp:MCPToolset.direct_call_tool", _call_server),
    )


async def _execute(
    run: LiveRun, original: Original, manager: Any, validated: Any, **kwargs: Any
) -> Any:
    token = _called_as.set(validated.call.tool_name)
    try:
        return await original(manager, validated, **kwargs)
    finally:
        _called_as.reset(token)


def _call_function(
    run: LiveRun, original: Original, toolset: Any, name: str, tool_args: Any, ctx: Any, tool: Any
) -> Any:
    def call_func(arguments: Any, context: Any) -> Any:
        call = InterceptedTool(run, _called_as.get() or name, arguments)
        return call.acall(lambda: tool.call_func(arguments, context))

    return original(toolset, name, tool_args, ctx, replace(tool, call_func=call_func))


def _call_output(run: LiveRun, original: Original, function_schema: Any, **kwargs: Any) -> Any:
    """The model calls an output function as it does a tool, so that may be a write too."""

    def call(arguments: Any, context: Any) -> Any:
        tool = InterceptedTool(run, function_schema.function.__name__, arguments)
        return tool.acall(lambda: function_schema.call(arguments, context))

    return original(SimpleNamespace(call=call), **kwargs)


def _call_other(
    run: LiveRun, original: Original, toolset: Any, name: str, tool_args: Any, ctx: Any, tool: Any
) -> Any:
    def work() -> Any:
        return original(toolset, name, tool_args, ctx, tool)

    if _is_intercepted_below(toolset, tool):
        return work()
    failure = _failure_of(toolset) if _is_server(toolset) else None
    return InterceptedTool(run, _called_as.get() or name, tool_args, failure=failure).acall(work)


def _is_intercepted_below(toolset: Any, tool: Any) -> bool:
    if _is_server(toolset):
        return toolset.process_tool_call is not None
    if isinstance(toolset, FunctionToolset) or type(toolset).__module__.startswith("pydantic_ai."):
        return True
    # A wrapper of the user's may add tools of its own.
    return isinstance(toolset, WrapperToolset) and tool.toolset is not toolset


def _is_server(toolset: Any) -> bool:
    return is_instance(toolset, "pydantic_ai.mcp:MCPToolset")


async def _call_server(
    run: LiveRun, original: Original, toolset: Any, name: str, args: Any, **kwargs: Any
) -> Any:
    # The body of another tool may call a server too.
    called_as = _called_as.get() if _called_as.get().endswith(name) else name
    call = InterceptedTool(run, called_as, args, failure=_failure_of(toolset))
    with intercepted_above(name):
        return await call.acall(lambda: original(toolset, name, args, **kwargs))


def _failure_of(server: Any) -> Callable[[Exception], Any]:
    """Make a planted error surface as the server's own would."""

    def fail(error: Exception) -> Any:
        if kind := {"retry": ModelRetry, "failed": ToolFailed}.get(server.tool_error_behavior):
            raise kind(str(error)) from error
        raise error

    return fail
