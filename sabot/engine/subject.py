"""What the engine runs, and what it gets back."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from sabot.trace import Delivery, Ending, Fault, Group


@dataclass(frozen=True, kw_only=True)
class Job:
    """One run to make: a group's baseline when it has no fault, or else one of its cells."""

    id: str
    group: Group
    fault: Fault | None = None
    checks_off: bool = False
    """Whether every check is to be forced to approve."""
    sample: int = 0

    @property
    def call_seed(self) -> int:
        """What sets its recorded model calls apart. For sample 0 it is the group's seed."""
        return self.group.seed + (self.sample << 64)


@dataclass(frozen=True, kw_only=True)
class JobResult:
    passed: bool | None
    """None when the pass criterion could not be evaluated."""
    ending: Ending = "finished"
    result: Any = None
    error: str | None = None
    delivery: Delivery | None = None


class Subject(Protocol):
    """Builds and runs pipelines. It is pickled into each worker, so its class must be importable.

    A `SabotError` from either method stops every run, with that message.
    """

    def attach(self) -> AbstractContextManager[object]:
        """Import the frameworks and install their adapters. Entered once in each worker.

        With `Settings.fork`, the first worker enters and leaves it once before that.
        """

    def execute(self, job: Job) -> JobResult:
        """Build a fresh pipeline and run it. An exception means that the pipeline crashed.

        It is called from many threads at once, each inside its own active `LiveRun`.
        """


class HasSideEffects(Protocol):
    """A subject with runs that the engine must not start twice."""

    def may_repeat(self, job: Job) -> bool:
        """Say False to give the run a process to itself, and no retry. Asked before it starts."""


class LeavesThreads(Protocol):
    """A subject whose patches must stay for as long as a thread of its runs is at work."""

    def may_detach(self) -> bool:
        """Say False to have the worker ended, and not given another subject."""


def may_repeat(subject: Subject, job: Job) -> bool:
    # Checking against the protocol would cost as much as storing the run.
    ask = getattr(subject, "may_repeat", None)
    return ask is None or bool(ask(job))


def may_detach(subject: Subject | None) -> bool:
    ask = getattr(subject, "may_detach", None)
    return ask is None or bool(ask())
