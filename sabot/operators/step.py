"""One intercepted step: a graph node, an agent's turn, a task or a Flow method."""

from collections.abc import Callable
from typing import Any

from sabot.operators.actions import changed, skips, stand_in
from sabot.operators.live import LiveRun
from sabot.operators.values import describe_error, to_plain, to_text


class InterceptedStep:
    """Records a step's start on creation. The adapter then calls `finish` or `fail`.

    `view` reduces the framework's output to the part that is handed on, for the trace.
    """

    def __init__(
        self, run: LiveRun, agent: str, given: object, view: Callable[[Any], Any] = to_plain
    ) -> None:
        self._run = run
        self._view = view
        self.agent = agent
        site = run.visit("step", agent, "turn")
        fault = run.fault_at(site)
        self.skipped = skips(fault)
        self.report = stand_in(run, fault) if fault and self.skipped else None
        """What stands in for the output when the step is `skipped`."""
        run.record("step_start", agent, "turn", (site,), input=given)

    def finish(self, output: Any) -> Any:
        """Return the output as its receivers will get it."""
        site = self._run.visit("handoff", self.agent, "output")
        if fault := self._run.fault_at(site):
            output = changed(self._run, fault, output)
        shown = to_plain(self._view(output))
        data = {"output": shown, "text": to_text(shown), "skipped": self.skipped}
        self._run.record("step_end", self.agent, "turn", (site,), **data)
        return output

    def fail(self, error: BaseException) -> None:
        self._run.record("step_end", self.agent, "turn", error=describe_error(error))
