"""Tools, intercepted below all middleware, while the result still has its own type."""

import inspect
from collections.abc import Callable
from typing import Any

from agent_framework import Content, FunctionTool

from sabot.frameworks.names import expect_tool
from sabot.runtime.live import LiveRun
from sabot.runtime.route import passed_control
from sabot.runtime.seams import Seams
from sabot.runtime.tool_call import InterceptedTool

Original = Callable[..., Any]

_TOOL = "agent_framework:FunctionTool"
_HANDOFFS = "agent_framework_orchestrations._handoff"
_ROUTING = ("agent_framework._agents", _HANDOFFS)
"""The modules that make a tool of an agent, and of a handoff."""


def install(seams: Seams) -> None:
    seams.require(_TOOL, "_context_parameter_name", "_instance")
    seams.intercept(f"{_TOOL}._invoke_function", _invoke, takes=("call_kwargs",))
    seams.intercept(f"{_TOOL}.__call__", _call_directly)
    seams.intercept("agent_framework:RawAgent._call_chat_client", _offer, takes=("context",))
    handing_off = f"{_HANDOFFS}:_AutoHandoffMiddleware.process"
    seams.when_imported(
        _HANDOFFS, lambda later: later.intercept(handing_off, _hand_off, takes=("context",))
    )


def _hand_off(run: LiveRun, original: Original, middleware: Any, context: Any, *rest: Any) -> Any:
    """The middleware answers for a handoff's tool, which is never invoked."""
    if getattr(context.function.func, "__module__", None) == _HANDOFFS:
        passed_control(run, context.function.name, context.arguments)
    return original(middleware, context, *rest)


def _offer(run: LiveRun, original: Original, agent: Any, context: Any, **kwargs: Any) -> Any:
    for tool in context["chat_options"].get("tools") or ():
        # The user's own code runs a tool that is only declared, out of the adapter's sight.
        if isinstance(tool, FunctionTool) and not tool.declaration_only:
            expect_tool(tool.name)
            run.policy.exists("tool", [] if _routes_only(tool) else [tool.name])
    return original(agent, context, **kwargs)


async def _invoke(
    run: LiveRun, original: Original, tool: Any, call_kwargs: Any, **kwargs: Any
) -> Any:
    text = result = None

    async def work() -> Any:
        nonlocal text, result
        result = await original(tool, call_kwargs, **kwargs)
        text = _as_text(result)
        return text

    answer = await _intercepted(run, tool, call_kwargs).acall(work)
    return result if answer is text else answer


def _call_directly(
    run: LiveRun, original: Original, tool: Any, /, *args: Any, **kwargs: Any
) -> Any:
    """The user's code may call a tool as the function that it was."""

    def work() -> Any:
        return original(tool, *args, **kwargs)

    if tool.func is None:
        return work()
    names = list(inspect.signature(tool.func).parameters)[tool._instance is not None :]
    call = _intercepted(run, tool, {**dict(zip(names, args, strict=False)), **kwargs})
    return call.acall(work) if inspect.iscoroutinefunction(tool.func) else call.call(work)


def _intercepted(run: LiveRun, tool: Any, given: Any) -> InterceptedTool:
    arguments = {key: value for key, value in given.items() if key != tool._context_parameter_name}
    return InterceptedTool(run, tool.name, arguments, routes_only=_routes_only(tool))


def _routes_only(tool: Any) -> bool:
    return getattr(tool.func, "__module__", None) in _ROUTING


def _as_text(result: Any) -> Any:
    """A fault cannot reach into `Content`, in which an MCP server's results come."""
    parts = result if isinstance(result, list) else [result]
    if parts and all(isinstance(part, Content) and part.type == "text" for part in parts):
        return "\n".join(part.text for part in parts)
    return result
