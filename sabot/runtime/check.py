"""One judgement by a framework's own kind of check, such as a guardrail or a validator."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sabot.faults.actions.checks import OnACheck
from sabot.faults.place import VERDICT
from sabot.runtime.blame import adapter_code
from sabot.runtime.live import LiveRun, acting_as, current_agent
from sabot.trace import Act
from sabot.values import describe_error

ANNOUNCED = "announced_"
"""A judgement's signal is named by this, and then by its act, `pass` or `error`."""

_judge: ContextVar[str | None] = ContextVar("sabot_judge", default=None)


def is_judging() -> bool:
    """Whether the caller is a check's own code. An agent that it runs is no step of the work."""
    return _judge.get() == current_agent()


class InterceptedCheck:
    """Runs a check as the run's fault demands, and credits its verdict to it by name.

    `objection(verdict)` returns the reason for which a verdict rejects, or None if it passes.
    `rejection(reason)` returns or raises what the check would if it rejected. An exception among
    `rejects_by` is a rejection, and any other means that the check broke down.
    """

    def __init__(
        self,
        run: LiveRun,
        name: str,
        judged: object,
        *,
        rejection: Callable[[str], Any],
        objection: Callable[[Any], str | None] = lambda verdict: None,
        rejects_by: tuple[type[Exception], ...] = (),
        act: Act = "reject",
    ) -> None:
        self._run = run
        self._name = name
        self._judged = judged
        self._rejection = rejection
        self._objection = adapter_code(objection)
        self._rejects_by = rejects_by
        self._act = act
        is_check = run.policy.is_check(name, native=True)
        self._sites = (run.visit("check", name, VERDICT, judged),) if is_check else ()

    def call(self, judge: Callable[[], Any]) -> Any:
        with self._judging() as reason:
            return self._report(judge() if reason is None else self._rejection(reason))

    async def acall(self, judge: Callable[[], Awaitable[Any]]) -> Any:
        with self._judging() as reason:
            return self._report(await judge() if reason is None else self._rejection(reason))

    @contextmanager
    def _judging(self) -> Iterator[str | None]:
        """Give the block the reason for a planted rejection, or None to let the check judge."""
        token = _judge.set(self._name)
        try:
            with acting_as(self._name):
                yield self._plant()
        except self._rejects_by as error:
            self._signal(self._act, str(error))
            raise
        except Exception as error:
            self._signal("error", describe_error(error))
            raise
        finally:
            _judge.reset(token)

    def _plant(self) -> str | None:
        planter = self._run.planter_at(*self._sites)
        if planter is None or not isinstance(planter.action, OnACheck):
            return None
        if (stand_in := planter.before()) and stand_in.error:
            raise stand_in.error
        passed, reason = planter.action.ruling()
        if passed is None:  # A verdict that has a type of its own cannot be garbled.
            return None
        planter.fire(before=None, after=reason)
        return reason

    def _report(self, verdict: Any) -> Any:
        reason = self._objection(verdict)
        self._signal("pass" if reason is None else self._act, reason or "")
        return verdict

    def _signal(self, outcome: str, text: str) -> None:
        name = f"{ANNOUNCED}{outcome}"
        self._run.record("signal", self._name, name, self._sites, text=text, input=self._judged)
