"""LangChain tools, intercepted below the point where LangChain builds the `ToolMessage`."""

import functools
from collections.abc import Callable
from typing import Any

from langchain_core.tools import BaseTool

from sabot.operators.live import LiveRun
from sabot.operators.tool_call import InterceptedTool


def run_tool(
    run: LiveRun,
    original: Callable[..., Any],
    tool: BaseTool,
    tool_input: Any,
    *args: Any,
    **kwargs: Any,
) -> Any:
    arguments = (
        tool._filter_injected_args(tool_input) if isinstance(tool_input, dict) else tool_input
    )

    def shaped(result: Any) -> Any:
        lacks_artifact = tool.response_format == "content_and_artifact" and isinstance(result, str)
        return (result, None) if lacks_artifact and run.fired else result

    # LangChain reads the signature to decide what to pass, hence `wraps`.
    @functools.wraps(tool._run)
    def body(*given: Any, **named: Any) -> Any:
        call = InterceptedTool(run, tool.name, arguments)
        return shaped(call.call(lambda: tool._run(*given, **named)))

    @functools.wraps(tool._arun)
    async def async_body(*given: Any, **named: Any) -> Any:
        call = InterceptedTool(run, tool.name, arguments)
        return shaped(await call.acall(lambda: tool._arun(*given, **named)))

    # A copy, because concurrent runs may share the tool.
    intercepted = tool.model_copy()
    vars(intercepted).update(_run=body, _arun=async_body)
    return original(intercepted, tool_input, *args, **kwargs)
