"""Tools, intercepted below their guardrails and their handling of errors."""

import copy
from collections.abc import Callable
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


def install(seams: Seams) -> None:
    seams.require(_INVOKER, "_invoke_tool_impl", "_function_tool")
    seams.require("agents:FunctionTool", "_is_agent_tool")
    seams.intercept(f"{_INVOKER}.__call__", _invoke, takes=("ctx", "input"))
    seams.intercept("agents:AgentBase.get_all_tools", _get_all_tools)


def _invoke(run: LiveRun, original: Original, invoker: Any, ctx: Any, input: str) -> Any:
    watched = copy.copy(invoker)
    watched._invoke_tool_impl = _intercepted(run, invoker._function_tool, invoker._invoke_tool_impl)
    return original(watched, ctx, input)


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
    # An agent's own tools are intercepted, so using it as a tool is always safe.
    is_agent = getattr(tool, "_is_agent_tool", False)

    async def intercepted(ctx: Any, input: str) -> Any:
        arguments = parse_arguments(input) or ({} if input in ("", "{}") else {"input": input})
        call = InterceptedTool(run, tool.name, arguments, routes_only=is_agent)
        return await call.acall(lambda: invoke(ctx, input))

    return intercepted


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
