"""AutoGen tools, intercepted while the result still has its own type."""

from collections.abc import Callable
from typing import Any

from sabot.operators.live import LiveRun
from sabot.operators.tool_call import InterceptedTool


def run_json(
    run: LiveRun, original: Callable[..., Any], tool: Any, args: Any, *rest: Any, **kwargs: Any
) -> Any:
    call = InterceptedTool(run, tool.name, args)
    return call.acall(lambda: original(tool, args, *rest, **kwargs))
