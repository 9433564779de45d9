"""One intercepted step: a graph node, an agent's turn or a Flow method."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sabot.faults.actions import changed, skips, stand_in
from sabot.faults.verdicts import VERDICT, breakdown
from sabot.runtime.live import LiveRun, acting_as
from sabot.values import describe_error, to_plain, to_text


@dataclass(frozen=True)
class Envelope:
    """How a framework wraps the message that a step hands on."""

    read: Callable[[Any], Any] = lambda output: output
    write: Callable[[Any, Any], Any] = lambda _output, message: message
    """Puts a message in a copy of an output, or in a new one when given None."""
    routes: Callable[[Any], bool] = lambda _output: False
    """Whether an output also says where to go next, which no change to its message would alter."""


BARE = Envelope()


class InterceptedStep:
    """Runs a step as the run's fault demands, and records what it got and handed on."""

    def __init__(self, run: LiveRun, agent: str, given: object, envelope: Envelope = BARE) -> None:
        self._run = run
        self._agent = agent
        self._envelope = envelope
        site = run.visit("step", agent, "turn")
        fault = run.fault_at(site)
        self.skipped = skips(fault)
        self._report = stand_in(run, fault) if fault and self.skipped else None
        checks = (run.visit("check", agent, VERDICT),) if run.policy.is_check(agent) else ()
        self._check_fault = run.fault_at(*checks)
        if error := breakdown(self._check_fault):
            run.fire(before=None, after=describe_error(error))
        self._breakdown = error
        run.record("step_start", agent, "turn", (site, *checks), input=given)

    def call(self, step: Callable[[], Any]) -> Any:
        with self.running():
            return self.finish(None if self.skipped else step())

    async def acall(self, step: Callable[[], Awaitable[Any]]) -> Any:
        with self.running():
            return self.finish(None if self.skipped else await step())

    @contextmanager
    def running(self) -> Iterator[None]:
        """Surround the step's work, or each piece of it when it streams."""
        try:
            if self._breakdown:
                raise self._breakdown
            with acting_as(self._agent):
                yield
        except Exception as error:
            self._run.record("step_end", self._agent, "turn", error=describe_error(error))
            raise

    def finish(self, output: Any) -> Any:
        """Return the output as its receivers will get it."""
        sent = self._report if self.skipped else self._envelope.read(output)
        site = self._run.visit("handoff", self._agent, "output")
        self._run.policy.passing(site, sent)
        fault = self._run.fault_at(site)
        if self._check_fault and not self._envelope.routes(output):
            fault = self._check_fault
        received = changed(self._run, fault, sent) if fault else sent
        shown = to_plain(received)
        data = {"output": shown, "text": to_text(shown), "skipped": self.skipped}
        self._run.record("step_end", self._agent, "turn", (site,), **data)
        untouched = received is sent and not self.skipped
        return output if untouched else self._envelope.write(output, received)
