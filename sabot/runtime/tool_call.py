"""One intercepted tool call. Every adapter drives this, so a fault is the same in each."""

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sabot.faults.actions import changed, skips, stand_in
from sabot.runtime.live import LiveRun, current_agent, enclosing_tools, inside_tool
from sabot.runtime.policy import ToolAnswer
from sabot.values import describe_error, to_plain


def tool_key(name: str) -> str:
    """Give one spelling to a tool's name, which CrewAI rewrites on its way to the model."""
    return re.sub(r"[\W_]+", "", name).casefold() or name


class InterceptedTool:
    """Runs a tool as the run's fault and policy allow, and records what its caller got.

    `routes_only` marks a framework's own tool that just passes control, and is always safe to run.
    `shape` gives a fault's report the type that the framework expects of a result.
    """

    def __init__(
        self,
        run: LiveRun,
        name: str,
        arguments: object,
        *,
        routes_only: bool = False,
        shape: Callable[[Any], Any] = lambda report: report,
    ) -> None:
        self._run = run
        self._name = name
        self._arguments = to_plain(arguments)
        self._routes_only = routes_only
        self._shape = shape
        self._executions = 0
        self.is_recorded = False
        """Whether the answer came from the record."""
        self._marks: dict[str, bool] = {"routes_only": True} if routes_only else {}
        # One tool may pass several seams, such as a framework's tool around a named function.
        self._is_inner_layer = list(map(tool_key, enclosing_tools()[-1:])) == [tool_key(name)]

    def call(self, tool: Callable[[], Any]) -> Any:
        if self._is_inner_layer:
            return tool()
        with self._visiting():
            answer = self._answer_without_running()
            for _ in range(0 if answer else self._repeats):
                with self._executing():
                    result = tool()
                answer = self._executed(ToolAnswer(result=result))
            return self._finish(answer)

    async def acall(self, tool: Callable[[], Awaitable[Any]]) -> Any:
        if self._is_inner_layer:
            return await tool()
        with self._visiting():
            answer = self._answer_without_running()
            for _ in range(0 if answer else self._repeats):
                with self._executing():
                    result = await tool()
                answer = self._executed(ToolAnswer(result=result))
            return self._finish(answer)

    @contextmanager
    def _visiting(self) -> Iterator[None]:
        self._site = self._run.visit("tool", current_agent(), self._name)
        self._fault = self._run.fault_at(self._site)
        self._action = self._fault.action if self._fault else None
        self._repeats = 2 if self._action == "repeat" else 1
        try:
            yield
        except Exception as error:
            self._record(error=describe_error(error))
            raise

    def _answer_without_running(self) -> ToolAnswer | None:
        policy = self._run.policy
        if self._fault and skips(self._fault):
            lost = self._action == "skip" and self._fault.values.get("derived")
            if lost and (receipt := policy.receipt(self._name, self._arguments)):
                self._run.fire(before=None, after=receipt.result)
                return receipt
            return ToolAnswer(result=self._shape(stand_in(self._run, self._fault)))
        if self._routes_only:
            return None
        answer = policy.recorded_answer(self._name, self._arguments)
        self.is_recorded = answer is not None
        if answer and answer.stubbed:
            self._marks["stubbed"] = True
        return answer

    @contextmanager
    def _executing(self) -> Iterator[None]:
        self._executions += 1
        if self._executions > 1:
            self._run.fire(before="executed once", after="executed twice")
        try:
            with inside_tool(self._name):
                yield
        except Exception as error:
            self._executed(ToolAnswer(error=error))
            raise

    def _executed(self, answer: ToolAnswer) -> ToolAnswer:
        if not self._routes_only:
            self._run.policy.executed(self._name, self._arguments, answer)
        return answer

    def _finish(self, answer: ToolAnswer | None) -> Any:
        assert answer is not None
        result = answer.give()
        self._run.policy.passing(self._site, result)
        if self._fault and self._action == "raise_after" and self._executions:
            error = TimeoutError(self._fault.values["message"])
            self._run.fire(before=result, after=describe_error(error))
            raise error
        if fault := self._run.fault_at(self._site):  # Its values may be settled only now.
            result = changed(self._run, fault, result)
        self._record(result=result)
        return result

    def _record(self, **outcome: object) -> None:
        site = self._site
        data = {"arguments": self._arguments, "executions": self._executions, **outcome}
        self._run.record("tool", site.agent, site.name, (site,), **data, **self._marks)
