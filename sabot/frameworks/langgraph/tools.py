"""LangChain tools, intercepted below the point where LangChain builds the `ToolMessage`."""

import functools
from collections.abc import Callable
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command

from sabot.runtime.live import LiveRun
from sabot.runtime.tool_call import InterceptedTool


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

    def shape(report: Any) -> Any:
        return (report, None) if tool.response_format == "content_and_artifact" else report

    def answering(result: Any) -> Any:
        """A recorded result names the call that it first answered, which this one may not be."""
        update = result.update if isinstance(result, Command) else None
        messages = update.get("messages") if isinstance(update, dict) else [result]
        last = messages[-1] if isinstance(messages, list) and messages else None
        if isinstance(last, ToolMessage) and call.is_recorded and kwargs.get("tool_call_id"):
            last.tool_call_id = kwargs["tool_call_id"]
        return result

    call = InterceptedTool(run, tool.name, arguments, shape=shape)

    # LangChain reads the signature to decide what to pass, hence `wraps`.
    @functools.wraps(tool._run)
    def body(*given: Any, **named: Any) -> Any:
        return answering(call.call(lambda: tool._run(*given, **named)))

    @functools.wraps(tool._arun)
    async def async_body(*given: Any, **named: Any) -> Any:
        return answering(await call.acall(lambda: tool._arun(*given, **named)))

    # A copy, because concurrent runs may share the tool.
    intercepted = tool.model_copy()
    vars(intercepted).update(_run=body, _arun=async_body)
    return original(intercepted, tool_input, *args, **kwargs)
