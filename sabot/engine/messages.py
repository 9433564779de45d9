"""All that passes between the main process and a worker, over the worker's own pipes."""

from dataclasses import dataclass, field

from sabot.engine.encoding import EncodedRun
from sabot.engine.journal import Journal
from sabot.engine.subject import Job
from sabot.errors import SabotError
from sabot.models.gateway import CallClaim, Failure, Permit, Reply, Stop, Wait
from sabot.models.spec import Routes


@dataclass(frozen=True)
class Attach:
    """Take this subject, in place of any earlier one."""

    subject: bytes
    """Pickled, so that only the worker imports its module."""
    routes: Routes


@dataclass(frozen=True)
class Start:
    caller: str
    """Names this attempt at the job, to the broker and in every message about it."""
    job: Job
    alone: bool


@dataclass(frozen=True)
class GatewayAnswer:
    question: int
    value: Reply | Permit | Wait | Stop | None


@dataclass(frozen=True)
class Ready:
    """The subject is attached, so a run's clock may start."""


@dataclass(frozen=True)
class Declined:
    """The last subject cannot be detached, so the worker takes no other and starts no run."""


@dataclass(frozen=True)
class Question:
    """A claim, or with an `outcome` its settlement."""

    number: int
    claim: CallClaim
    outcome: Reply | Failure | None = None


@dataclass(frozen=True, kw_only=True)
class RunEnded:
    caller: str
    record: EncodedRun
    passed: bool
    run_error: bool
    stop: Stop | None = None


@dataclass(frozen=True)
class Failed:
    error: SabotError


@dataclass(frozen=True)
class Exited:
    """Always a worker's last message, sent on its behalf."""

    code: int | None
    """Negative for a signal, and None if its machine was lost."""
    output: str = ""
    """The end of its standard error."""
    journals: dict[str, Journal] = field(default_factory=dict)


Order = Attach | Start | GatewayAnswer
Report = Ready | Declined | Question | RunEnded | Failed | Exited
