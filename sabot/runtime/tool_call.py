"""One intercepted tool call. Every adapter drives this, so a fault is the same in each."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sabot.faults.action import StandIn, Visit
from sabot.runtime.live import LiveRun, current_agent, enclosing_tools, inside_tool
from sabot.runtime.policy import ToolAnswer
from sabot.values import describe_error, to_plain, tool_key


class InterceptedTool:
    """Runs a tool as the run's fault and policy allow, and records what its caller got.

    `routes_only` marks a framework's own tool that just passes control, and is always safe to run.
    `shape` gives a fault's report the type that the framework expects of a result.
    `failure` turns a planted error into a result, where that is how a tool's failure surfaces.
    """

    def __init__(
        self,
        run: LiveRun,
        name: str,
        arguments: object,
        *,
        routes_only: bool = False,
        shape: Callable[[Any], Any] = lambda report: report,
        failure: Callable[[Exception], Any] | None = None,
    ) -> None:
        self._run = run
        self._name = name
        self._arguments = to_plain(arguments)
        self._routes_only = routes_only
        self._shape = shape
        self._failure = failure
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
        self._run.watcher.calling(self._name, self._arguments)
        self._site = self._run.visit("tool", current_agent(), self._name, self._arguments)
        self._planter = self._run.planter_at(self._site)
        self._repeats = self._planter.action.executions if self._planter else 1
        self._stood_in = False
        try:
            yield
        except Exception as error:
            self._record(error=describe_error(error))
            raise
        self._run.watcher.catch_up()

    def _answer_without_running(self) -> ToolAnswer | None:
        visit = Visit(given=self._arguments, receipt=self._receipt)
        if self._planter and (stand_in := self._planter.before(visit)):
            self._stood_in = True
            return self._answer_of(stand_in)
        if self._routes_only:
            return None
        answer = self._run.policy.recorded_answer(self._name, self._arguments)
        self.is_recorded = answer is not None
        if answer and answer.stubbed:
            self._marks["stubbed"] = True
        return answer

    def _receipt(self) -> StandIn | None:
        answer = self._run.policy.receipt(self._name, self._arguments)
        if answer is None:
            return None
        return StandIn(result=answer.result, error=answer.error, is_report=False)

    def _answer_of(self, stand_in: StandIn) -> ToolAnswer:
        if stand_in.error is None:
            result = stand_in.result
            return ToolAnswer(result=self._shape(result) if stand_in.is_report else result)
        if self._failure and not isinstance(stand_in.error, TimeoutError):
            return ToolAnswer(result=self._failure(stand_in.error))
        return ToolAnswer(error=stand_in.error)

    @contextmanager
    def _executing(self) -> Iterator[None]:
        if self._planter and self._executions:
            self._planter.fire(before="executed once", after="executed twice")
            self._run.watcher.calling(self._name, self._arguments)
        self._executions += 1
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
        planter = None if self._stood_in else self._planter
        if planter and (self._executions or not planter.action.must_run):
            result = planter.after(result)
        self._record(result=result)
        return result

    def _record(self, **outcome: object) -> None:
        site = self._site
        data = {"arguments": self._arguments, "executions": self._executions, **outcome}
        self._run.record("tool", site.agent, site.name, (site,), **data, **self._marks)
