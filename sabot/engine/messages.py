"""All that passes between the main process and a worker, over the worker's own pipes."""

import pickle
from dataclasses import dataclass
from typing import IO, Any

from sabot.engine.subject import Job
from sabot.errors import SabotError
from sabot.models.gateway import Claim, Failure, Permit, Reply, Stop, Wait
from sabot.models.spec import Routes
from sabot.trace.fields import Json


@dataclass(frozen=True)
class Attach:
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
class Answer:
    question: int
    value: Reply | Permit | Wait | Stop | None


@dataclass(frozen=True)
class Ready:
    """The subject is attached, so a run's clock may start."""


@dataclass(frozen=True)
class Question:
    """A claim, or with an `outcome` its settlement."""

    number: int
    claim: Claim
    outcome: Reply | Failure | None = None


@dataclass(frozen=True)
class Happened:
    """An event, masked and sent at once in case its run has to be killed."""

    caller: str
    event: Json
    outage: str | None


@dataclass(frozen=True, kw_only=True)
class Finished:
    caller: str
    record: bytes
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


Order = Attach | Start | Answer
Report = Ready | Question | Happened | Finished | Failed | Exited


def send(pipe: IO[bytes], message: Order | Report) -> None:
    content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    pipe.write(len(content).to_bytes(8) + content)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Return the next message, or None once the other end is gone."""
    size = int.from_bytes(pipe.read(8))
    content = pipe.read(size)
    return pickle.loads(content) if content and len(content) == size else None
