"""Tools, intercepted below the callbacks, the plugins and the request for confirmation."""

import copy
import inspect
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool

from sabot.frameworks.mcp.tools import intercepted_above
from sabot.frameworks.names import expect_tool
from sabot.runtime.live import LiveRun, current_agent, enclosing_tools
from sabot.runtime.route import passed_control, routed
from sabot.runtime.seams import Seams, is_instance
from sabot.runtime.tool_call import InterceptedTool
from sabot.values import as_text

Original = Callable[..., Any]

_SERVED = "google.adk.tools.mcp_tool.mcp_tool"
_CONTROL = (
    "google.adk.tools.exit_loop_tool",
    "google.adk.tools.set_model_response_tool",
    "google.adk.tools.transfer_to_agent_tool",
)
"""The modules whose tools only pass control on, or carry structured output."""
_ROUTING = (
    *_CONTROL,
    "google.adk.agents.",
    "google.adk.tools._node_tool",
    "google.adk.tools.agent_tool",
)
"""Those, and the modules whose tools only run an agent."""
_STEERING = ("transfer_to_agent", "escalate", "skip_summarization")
_call: ContextVar[tuple[Any, Any]] = ContextVar("sabot_call")
"""The model's arguments, and the context, of the function tool that is being run."""


@dataclass(frozen=True)
class ResultWithActions:
    """A result, and what the tool did to its context, which a recorded answer must do again."""

    result: Any
    actions: dict[str, Any]


def install(seams: Seams) -> None:
    seams.intercept_subclasses(BaseTool, {"run_async": _run})
    seams.require("google.adk.tools.transfer_to_agent_tool:TransferToAgentTool", "_agent_names")
    seams.intercept(
        "google.adk.tools.function_tool:FunctionTool._invoke_callable",
        _invoke,
        takes=("target", "args_to_call"),
    )
    seams.when_imported(
        _SERVED, lambda later: later.intercept(f"{_SERVED}:McpTool._run_async_impl", _call_server)
    )


def expect_tools(run: LiveRun, tools: dict[str, Any]) -> None:
    for name, tool in tools.items():
        expect_tool(name)
        run.policy.exists("tool", [] if _routes_only(tool) else [name])


def asked_inside(run: LiveRun, call_id: str | None) -> str:
    """Name the tool whose own body asked for this call to be confirmed, if one did."""
    return str(run.open_pauses.pop((__name__, call_id), ""))


async def _run(run: LiveRun, original: Original, tool: Any, *, args: Any, tool_context: Any) -> Any:
    def work() -> Any:
        return original(tool, args=args, tool_context=tool_context)

    if not _is_intercepted_below(tool):
        return await _intercepted(run, tool, args, tool_context, work)
    token = _call.set((args, tool_context))
    try:
        return await work()
    finally:
        _call.reset(token)


def _is_intercepted_below(tool: Any) -> bool:
    """These two kinds ask for confirmation within `run_async`, and return before their work."""
    if type(tool).run_async is not FunctionTool.run_async:
        return is_instance(tool, f"{_SERVED}:McpTool")
    return not (inspect.isgeneratorfunction(tool.func) or inspect.isasyncgenfunction(tool.func))


async def _invoke(
    run: LiveRun, original: Original, tool: Any, target: Any, args_to_call: Any, **kwargs: Any
) -> Any:
    def work() -> Any:
        return original(tool, target, args_to_call, **kwargs)

    if target is not tool.func or not _is_intercepted_below(tool) or not _call.get(None):
        return await work()
    return await _intercepted(run, tool, *_call.get(), work)


async def _call_server(run: LiveRun, original: Original, tool: Any, **kwargs: Any) -> Any:
    def shape(report: Any) -> dict[str, Any]:
        return {"content": [{"type": "text", "text": as_text(report)}], "isError": False}

    def failure(error: Exception) -> dict[str, Any]:
        return shape(str(error)) | {"isError": True}

    call = InterceptedTool(run, tool.name, kwargs["args"], shape=shape, failure=failure)
    with intercepted_above(tool.raw_mcp_tool.name):
        return await call.acall(lambda: original(tool, **kwargs))


async def _intercepted(
    run: LiveRun, tool: Any, args: Any, context: Any, work: Callable[[], Awaitable[Any]]
) -> Any:
    if _module_of(tool).startswith(_CONTROL):
        passed_control(run, tool.name, args)
        if options := {name: name for name in getattr(tool, "_agent_names", ())}:
            routed(run, current_agent(), str(args.get("agent_name")), options, can_force=False)
        return await work()
    call = InterceptedTool(run, tool.name, args, routes_only=_routes_only(tool))
    if _routes_only(tool) or context is None or tool.name in enclosing_tools()[-1:]:
        return await call.acall(work)

    async def noting_actions() -> Any:
        before = _actions_of(context)
        result = await work()
        done = {key: v for key, v in _actions_of(context).items() if before.get(key) != v}
        return ResultWithActions(result, done) if done else result

    answer = await call.acall(noting_actions)
    if not isinstance(answer, ResultWithActions):
        return answer
    _act(context, answer.actions)
    if "confirmation" in answer.actions:
        run.open_pauses[__name__, context.function_call_id] = tool.name
    return answer.result


def _actions_of(context: Any) -> dict[str, Any]:
    actions = context.actions
    asked = actions.requested_tool_confirmations.get(context.function_call_id)
    found = {
        "state": copy.copy(actions.state_delta),
        "confirmation": asked and {"hint": asked.hint, "payload": asked.payload},
        **{name: getattr(actions, name) for name in _STEERING},
    }
    return {name: action for name, action in found.items() if action}


def _act(context: Any, actions: dict[str, Any]) -> None:
    context.state.update(actions.get("state") or {})
    if asked := actions.get("confirmation"):
        context.request_confirmation(**asked)
    for name in actions.keys() & _STEERING:
        setattr(context.actions, name, actions[name])


def _routes_only(tool: Any) -> bool:
    return _module_of(tool).startswith(_ROUTING)


def _module_of(tool: Any) -> str:
    maker = tool.func if isinstance(tool, FunctionTool) else type(tool)
    return str(getattr(maker, "__module__", ""))
