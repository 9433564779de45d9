"""CrewAI tools: `run` serves native tool calls and code, and `invoke` the ReAct text path."""

from collections.abc import Callable
from typing import Any

from sabot.operators.live import LiveRun
from sabot.operators.tool_call import InterceptedTool

Original = Callable[..., Any]


def run_tool(run: LiveRun, original: Original, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = InterceptedTool(run, tool.name, _arguments(tool, args, kwargs))
    return call.call(lambda: original(tool, *args, **kwargs))


def arun_tool(run: LiveRun, original: Original, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    call = InterceptedTool(run, tool.name, _arguments(tool, args, kwargs))
    return call.acall(lambda: original(tool, *args, **kwargs))


def invoke_tool(
    run: LiveRun, original: Original, tool: Any, input: Any, *args: Any, **kwargs: Any
) -> Any:
    call = InterceptedTool(run, tool.name, input)
    return call.call(lambda: original(tool, input, *args, **kwargs))


def ainvoke_tool(
    run: LiveRun, original: Original, tool: Any, input: Any, *args: Any, **kwargs: Any
) -> Any:
    call = InterceptedTool(run, tool.name, input)
    return call.acall(lambda: original(tool, input, *args, **kwargs))


def _arguments(tool: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    return dict(zip(tool.args_schema.model_fields, args, strict=False)) | kwargs
