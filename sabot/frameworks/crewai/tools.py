"""CrewAI tools: `run` serves native tool calls and code, and `invoke` the ReAct text path."""

from collections.abc import Callable
from typing import Any

from sabot.runtime.live import LiveRun
from sabot.runtime.tool_call import InterceptedTool
from sabot.values import tool_key

Original = Callable[..., Any]

_DELEGATIONS = ("delegateworktocoworker", "askquestiontocoworker")


def run_tool(run: LiveRun, original: Original, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = _intercepted(run, tool, _arguments(tool, args, kwargs))
    return call.call(lambda: original(tool, *args, **kwargs))


def arun_tool(run: LiveRun, original: Original, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = _intercepted(run, tool, _arguments(tool, args, kwargs))
    return call.acall(lambda: original(tool, *args, **kwargs))


def invoke_tool(
    run: LiveRun, original: Original, tool: Any, input: Any, *args: Any, **kwargs: Any
) -> Any:
    call = _intercepted(run, tool, input)
    return call.call(lambda: original(tool, input, *args, **kwargs))


def ainvoke_tool(
    run: LiveRun, original: Original, tool: Any, input: Any, *args: Any, **kwargs: Any
) -> Any:
    call = _intercepted(run, tool, input)
    return call.acall(lambda: original(tool, input, *args, **kwargs))


def _intercepted(run: LiveRun, tool: Any, arguments: object) -> InterceptedTool:
    return InterceptedTool(
        run, tool.name, arguments, routes_only=tool_key(tool.name) in _DELEGATIONS
    )


def _arguments(tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(tool.args_schema.model_fields, args, strict=False)) | kwargs
