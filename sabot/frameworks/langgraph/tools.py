"""LangChain tools, intercepted below the point where LangChain builds the `ToolMessage`."""

import functools
from collections.abc import Callable
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.pydantic import get_fields

from sabot.runtime.blame import adapter_code
from sabot.runtime.live import LiveRun
from sabot.runtime.seams import is_instance
from sabot.runtime.tool_call import InterceptedTool


def run_tool(
    run: LiveRun,
    original: Callable[..., Any],
    tool: BaseTool,
    tool_input: Any,
    *args: Any,
    **kwargs: Any,
) -> Any:
    arguments = _given_by_model(tool, tool_input) if isinstance(tool_input, dict) else tool_input

    def shape(report: Any) -> Any:
        return (report, None) if tool.response_format == "content_and_artifact" else report

    def answering(result: Any) -> Any:
        """A recorded result names the call that it first answered, which this one may not be."""
        update = result.update if is_instance(result, "langgraph.types:Command") else None
        messages = update.get("messages") if isinstance(update, dict) else [result]
        last = messages[-1] if isinstance(messages, list) and messages else None
        if isinstance(last, ToolMessage) and call.is_recorded and kwargs.get("tool_call_id"):
            last.tool_call_id = kwargs["tool_call_id"]
        return result

    call = InterceptedTool(run, tool.name, arguments, shape=shape)

    # LangChain reads the signature to decide what to pass, hence `wraps`.
    @functools.wraps(tool._run)
    @adapter_code
    def body(*given: Any, **named: Any) -> Any:
        return answering(call.call(lambda: tool._run(*given, **named)))

    @functools.wraps(tool._arun)
    @adapter_code
    async def async_body(*given: Any, **named: Any) -> Any:
        return answering(await call.acall(lambda: tool._arun(*given, **named)))

    # A copy, because concurrent runs may share the tool.
    intercepted = tool.model_copy()
    vars(intercepted).update(_run=body, _arun=async_body)
    return original(intercepted, tool_input, *args, **kwargs)


def _given_by_model(tool: BaseTool, arguments: dict[str, Any]) -> dict[str, Any]:
    """Leave out what the framework injects, such as the graph's state, which differs by run."""
    if own_filter := getattr(tool, "_filter_injected_args", None):  # Since LangChain 1.0.
        return dict(own_filter(arguments))
    offered = tool.tool_call_schema
    if isinstance(offered, dict):
        return arguments
    injected = get_fields(tool.get_input_schema()).keys() - get_fields(offered).keys()
    return {key: value for key, value in arguments.items() if key not in injected}
