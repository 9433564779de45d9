"""One intercepted tool call. Every adapter drives this, so a fault is the same in each."""

from collections.abc import Awaitable, Callable
from typing import Any

from sabot.operators.actions import changed, skips, stand_in
from sabot.operators.live import LiveRun, current_agent
from sabot.operators.values import describe_error, to_plain


class InterceptedTool:
    """Runs a tool as the run's fault demands, and records what its caller got."""

    def __init__(self, run: LiveRun, name: str, arguments: object) -> None:
        self._run = run
        self._arguments = to_plain(arguments)
        self._site = run.visit("tool", current_agent(), name)
        self._fault = run.fault_at(self._site)
        self._executions = 0 if skips(self._fault) else 1

    def call(self, tool: Callable[[], Any]) -> Any:
        try:
            return self._finish([tool() for _ in range(self._executions)])
        except Exception as error:
            self._record(error=describe_error(error))
            raise

    async def acall(self, tool: Callable[[], Awaitable[Any]]) -> Any:
        try:
            return self._finish([await tool() for _ in range(self._executions)])
        except Exception as error:
            self._record(error=describe_error(error))
            raise

    def _finish(self, results: list[Any]) -> Any:
        if self._fault is None:
            result = results[-1]
        elif results:
            result = changed(self._run, self._fault, results[-1])
        else:
            result = stand_in(self._run, self._fault)
        self._record(result=result)
        return result

    def _record(self, **outcome: object) -> None:
        site = self._site
        data = {"arguments": self._arguments, "executions": self._executions, **outcome}
        self._run.record("tool", site.agent, site.name, (site,), **data)
