"""A guard, and how the findings of several become one act."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from sabot.errors import UsageError, unknown_name
from sabot.guards.announce import Act, announce
from sabot.guards.work import Work

Stop = Literal["block", "escalate"]

_callers_loop: ContextVar[asyncio.AbstractEventLoop] = ContextVar("sabot_guards_loop")


class Blocked(Exception):
    """A guard stopped the pipeline. The message is the reason."""


class Escalated(Blocked):
    """A guard stopped the pipeline for a person to decide."""


class GuardOptions(TypedDict, total=False):
    """The options that every guard takes."""

    retries: int
    then: Stop
    name: str


@dataclass(frozen=True, kw_only=True)
class Finding:
    seen: object
    """The input that was judged."""
    problems: Sequence[str] = ()
    final: bool = False
    """Whether doing the step again is useless or unsafe."""


@dataclass(frozen=True, kw_only=True)
class Guard:
    name: str
    examine: Callable[[Work], Finding]
    retries: int = 1
    """How often the step may be sent back."""
    then: Stop = "block"
    """What happens when it may not."""
    needs: Literal["seal", "served"] | None = None
    """What has to be noted while the step runs, because it cannot be learnt afterwards."""

    def __post_init__(self) -> None:
        if self.then not in ("block", "escalate"):
            raise unknown_name("value of `then`", self.then, ("block", "escalate"))
        if not isinstance(self.retries, int) or self.retries < 0:
            raise UsageError(f"`retries` must be a whole number from 0 up, not {self.retries!r}.")


@dataclass(frozen=True)
class Ruling:
    """What some guards make of one attempt. Whoever carries it out announces it."""

    act: Literal["retry"] | Stop | None
    findings: Sequence[tuple[Guard, Finding]]
    stopped_by: Sequence[Guard] = ()

    @property
    def reason(self) -> str:
        return " ".join(problem for _, finding in self.findings for problem in finding.problems)

    def announce(self, *, retrying: bool = True) -> None:
        """Without `retrying`, someone else decides on the retry, so only a rejection is certain."""
        for guard, finding in self.findings:
            act: Act | None = "reject" if finding.problems else None
            if act and self.act == "retry" and retrying:
                act = "retry_with_reason"
            elif guard in self.stopped_by:
                act = guard.then
            announce(guard.name, act, " ".join(finding.problems), finding.seen)

    def enforce(self, *, retrying: bool = True) -> str | None:
        """Announce, and then raise, return the reason to retry with, or return None for a pass."""
        self.announce(retrying=retrying)
        if self.act in ("block", "escalate"):
            raise (Blocked if self.act == "block" else Escalated)(self.reason)
        return self.reason if self.act else None


def decide(guards: Sequence[Guard], work: Work, retried: int | None) -> Ruling:
    """Ask every guard. `retried` counts the step's retries so far; None if it can have none."""
    findings = [(guard, _examine(guard, work)) for guard in guards]
    objecting = [(guard, finding) for guard, finding in findings if finding.problems]
    spent = [
        guard
        for guard, finding in objecting
        if finding.final or retried is None or retried >= guard.retries
    ]
    if not spent:
        return Ruling("retry" if objecting else None, findings)
    # A person may wave an escalation through, which must not lift another guard's block.
    stop: Stop = "block" if any(guard.then == "block" for guard in spent) else "escalate"
    return Ruling(stop, findings, [guard for guard in spent if guard.then == stop])


async def adecide(guards: Sequence[Guard], work: Work, retried: int | None) -> Ruling:
    """Decide on a thread, so that a slow read does not hold up the event loop."""
    token = _callers_loop.set(asyncio.get_running_loop())
    try:
        return await asyncio.to_thread(decide, guards, work, retried)
    finally:
        _callers_loop.reset(token)


def resolved(value: Any) -> Any:
    """Return what a user's function gave, awaited on the caller's own loop if there is one."""
    if not inspect.isawaitable(value):
        return value
    if loop := _callers_loop.get(None):
        return asyncio.run_coroutine_threadsafe(_awaited(value), loop).result()
    with ThreadPoolExecutor(1) as thread:  # This thread may be running a loop already.
        return thread.submit(copy_context().run, asyncio.run, _awaited(value)).result()


def require_guards(guards: Sequence[object]) -> None:
    if not guards:
        raise UsageError("No guard was given, so nothing would be checked. Pass at least one.")
    for guard in guards:
        if not isinstance(guard, Guard):
            raise UsageError(f"{guard!r} is not a guard. Call its function: `grounding()`.")


def _examine(guard: Guard, work: Work) -> Finding:
    try:
        return guard.examine(work)
    except UsageError:
        raise
    except Exception as error:
        problem = f"The check {guard.name} crashed: {type(error).__name__}: {error}"
        return Finding(seen=work.text, problems=[problem], final=True)


async def _awaited(value: Awaitable[Any]) -> Any:
    return await value
