"""Tools, intercepted below their guardrails, their handling of errors and their schemas."""

import copy
import inspect
from collections.abc import Callable
from functools import partial
from types import CellType, FunctionType
from typing import Any

from agents import ApplyPatchTool, ComputerTool, CustomTool, FunctionTool
from agents.tool import _FailureHandlingFunctionToolInvoker

from sabot.frameworks.names import expect_tool
from sabot.guards.work import parse_arguments
from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams
from sabot.runtime.tool_call import InterceptedTool

Original = Callable[..., Any]

_INVOKER = "agents.tool:_FailureHandlingFunctionToolInvoker"
_FUNCTION = "the_func"
"""What the closure that `function_tool` makes calls the user's function."""


def install(seams: Seams) -> None:
    seams.require(_INVOKER, "_invoke_tool_impl", "_function_tool")
    seams.require("agents:FunctionTool", "_is_agent_tool")
    seams.intercept(f"{_INVOKER}.__call__", _invoke, takes=("ctx", "input"))
    seams.intercept("agents:AgentBase.get_all_tools", _get_all_tools)


def _invoke(run: LiveRun, original: Original, invoker: Any, ctx: Any, input: str) -> Any:
    """A call that the SDK turns down for its arguments runs no tool, and so must not be a write."""
    tool, invoke = invoker._function_tool, invoker._invoke_tool_impl
    watched = copy.copy(invoker)
    if isinstance(invoke, FunctionType) and _FUNCTION in invoke.__code__.co_freevars:
        watched._invoke_tool_impl = _around_function(invoke, _call_of(run, tool, input))
    elif parse_arguments(input) or input.replace(" ", "") in ("", "{}"):
        watched._invoke_tool_impl = _intercepted(run, tool, invoke)
    return original(watched, ctx, input)


def _around_function(invoke: FunctionType, call: InterceptedTool) -> FunctionType:
    """Copy the closure that validates a call, with the user's function in it intercepted."""
    cells = dict(zip(invoke.__code__.co_freevars, invoke.__closure__ or (), strict=True))
    function = cells[_FUNCTION].cell_contents
    calling = call.acall if inspect.iscoroutinefunction(function) else call.call
    cells[_FUNCTION] = CellType(lambda *args, **kwargs: calling(partial(function, *args, **kwargs)))
    return FunctionType(invoke.__code__, invoke.__globals__, closure=tuple(cells.values()))


async def _get_all_tools(run: LiveRun, original: Original, *args: Any, **kwargs: Any) -> Any:
    return [_offered(run, tool) for tool in await original(*args, **kwargs)]


def _offered(run: LiveRun, tool: Any) -> Any:
    if not isinstance(tool, FunctionTool | CustomTool):
        _refuse_if_it_writes(run, tool)
        return tool
    expect_tool(tool.name)
    run.policy.exists("tool", [tool.name])
    if isinstance(tool.on_invoke_tool, _FailureHandlingFunctionToolInvoker):
        return tool
    watched = copy.copy(tool)
    watched.on_invoke_tool = _intercepted(run, tool, tool.on_invoke_tool)
    return watched


def _intercepted(run: LiveRun, tool: Any, invoke: Original) -> Original:
    async def intercepted(ctx: Any, input: str) -> Any:
        return await _call_of(run, tool, input).acall(lambda: invoke(ctx, input))

    return intercepted


def _call_of(run: LiveRun, tool: Any, input: str) -> InterceptedTool:
    arguments = parse_arguments(input) or ({} if input in ("", "{}") else {"input": input})
    # An agent's own tools are intercepted, so using it as a tool is always safe.
    is_agent = getattr(tool, "_is_agent_tool", False)
    return InterceptedTool(run, tool.name, arguments, routes_only=is_agent)


def _refuse_if_it_writes(run: LiveRun, tool: Any) -> None:
    """Shell, patch and computer tools act on this machine, and are not intercepted."""
    if not (isinstance(tool, ApplyPatchTool | ComputerTool) or getattr(tool, "executor", None)):
        return
    run.policy.cannot_fault(f"tool {tool.name}", "it is no function tool")
    if run.policy.holds_back(tool.name):
        run.halt(
            f"The tool {tool.name} is no function tool, so Sabot could not hold it back. If it is "
            f'safe to run many times, add `{tool.name} = "sandboxed"` under [tools].'
        )
