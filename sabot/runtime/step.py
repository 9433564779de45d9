"""One intercepted step: a graph node, an agent's turn or a Flow method."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sabot.faults.place import MODEL, VERDICT
from sabot.runtime.blame import adapter_code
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

    def __post_init__(self) -> None:
        for name, function in list(vars(self).items()):
            object.__setattr__(self, name, adapter_code(function))


BARE = Envelope()


class InterceptedStep:
    """Runs a step as the run's fault demands, and records what it got and handed on."""

    def __init__(self, run: LiveRun, agent: str, given: object, envelope: Envelope = BARE) -> None:
        self._run = run
        self._agent = agent
        self._envelope = envelope
        run.watcher.catch_up()
        sites = [run.visit("step", agent, "turn", given)]
        if run.policy.is_check(agent):
            sites.append(run.visit("check", agent, VERDICT, given))
        planter = run.planter_at(*sites)
        self._stand_in = planter.before() if planter else None
        self.skipped = self._stand_in is not None and self._stand_in.error is None
        self._check_planter = run.planter_at(*sites[1:])
        run.record("step_start", agent, "turn", tuple(sites), input=given)
        run.watcher.catch_up()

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
            if self._stand_in and self._stand_in.error:
                raise self._stand_in.error
            with acting_as(self._agent):
                yield
        except Exception as error:
            self._run.record("step_end", self._agent, "turn", error=describe_error(error))
            raise

    def finish(self, output: Any) -> Any:
        """Return the output as its receivers will get it."""
        sent = self._stand_in.result if self._stand_in else self._envelope.read(output)
        site = self._run.visit("handoff", self._agent, "output", sent)
        self._run.policy.passing(site, sent)
        self._run.watcher.sending(self._agent, sent)
        planter = self._run.planter_at(site)
        check = self._check_planter
        if check and not self._envelope.routes(output):
            planter = None if check.fired and check.site.name == MODEL else check
        received = planter.after(sent) if planter else sent
        shown = to_plain(received)
        data = {"output": shown, "text": to_text(shown), "skipped": self.skipped}
        self._run.record("step_end", self._agent, "turn", (site,), **data)
        self._run.watcher.catch_up()
        untouched = received is sent and not self.skipped
        return output if untouched else self._envelope.write(output, received)
