"""A worker process: it attaches the subject once, then makes the runs that it is sent."""

import gc
import itertools
import os
import pickle
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NoReturn

from sabot.engine import frames
from sabot.engine.encoding import encode_masked
from sabot.engine.execute import attached, attempt
from sabot.engine.journal import JournaledRun
from sabot.engine.messages import Failed, Finished, GatewayAnswer, Question, Ready, Report, Start
from sabot.engine.parsing import serialise_parsing
from sabot.engine.reaper import kill_tree
from sabot.engine.subject import Subject
from sabot.errors import IncompleteError, SabotError, UsageError
from sabot.models.gateway import Claim, Failure, Permit, Reply, Stop, Wait
from sabot.models.seam import bind
from sabot.models.secrets import Secrets
from sabot.models.spec import Routes
from sabot.values import describe_error


class _Channel:
    """The pipes to the main process, and through them a `Gateway` to its broker."""

    def __init__(self) -> None:
        # The standard streams are taken over, so that no pipeline can read or write a message.
        self._orders = os.fdopen(os.dup(0), "rb")
        self._reports = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._questions: dict[int, SimpleQueue[Any]] = {}

    def send(self, report: Report) -> None:
        with self._lock, suppress(BrokenPipeError):
            frames.send(self._reports, report)

    def next_order(self) -> Any:
        while isinstance(order := frames.receive(self._orders), GatewayAnswer):
            self._questions.pop(order.question).put(order.value)
        return order

    def claim(self, claim: Claim, /) -> Reply | Permit | Wait | Stop:
        answer: Reply | Permit | Wait | Stop = self._ask(claim, None)
        return answer

    def settle(self, claim: Claim, outcome: Reply | Failure, /) -> Reply | Stop | None:
        answer: Reply | Stop | None = self._ask(claim, outcome)
        return answer

    def release(self, caller: str, /) -> None:
        """The main process does this however a run ends."""

    def _ask(self, claim: Claim, outcome: Reply | Failure | None) -> Any:
        number = next(self._numbers)
        answer = self._questions[number] = SimpleQueue()
        self.send(Question(number, claim, outcome))
        return answer.get()


class _Worker:
    def __init__(self, channel: _Channel, subject: Subject, routes: Routes, scratch: Path) -> None:
        self._channel = channel
        self._subject = subject
        self._routes = routes
        self._scratch = scratch
        self._frozen_modules = 0
        self._alone: SimpleQueue[Start | None] = SimpleQueue()

    def serve(self) -> None:
        """Make runs until the main process closes the pipe.

        A run that is alone gets this thread, where signal handlers and SQLite connections made
        at import still work.
        """
        self._channel.send(Ready())
        threading.Thread(target=self._listen, daemon=True).start()
        for start in iter(self._alone.get, None):
            self._run(start)

    def _listen(self) -> None:
        try:
            for start in iter(self._channel.next_order, None):
                if start.alone:
                    self._alone.put(start)
                else:
                    threading.Thread(target=self._run, args=(start,), daemon=True).start()
        finally:
            self._alone.put(None)

    def _run(self, start: Start) -> None:
        if self._frozen_modules != len(sys.modules):
            # Every full collection would walk all that the frameworks import, some of it late.
            self._frozen_modules = len(sys.modules)
            gc.freeze()
        try:
            run = JournaledRun(start.job.fault, self._scratch, start.caller)
            self._channel.send(self._attempt(start, run))
            run.discard_journal()
        except BaseException as error:
            self._channel.send(_failure(error, f"Recording {start.job.id}"))

    def _attempt(self, start: Start, run: JournaledRun) -> Finished:
        job, caller, channel = start.job, start.caller, self._channel
        with (
            run.active(process_wide=start.alone),
            bind(run, channel, seed=job.group.seed, routes=self._routes, caller=caller) as calls,
        ):
            run.mask = calls.secrets.mask
            record = attempt(self._subject, job, run, calls)
        return Finished(
            caller=caller,
            record=encode_masked(calls.mask(record.to_json())),
            passed=bool(record.passed),
            run_error=record.ending == "run_error",
            stop=calls.stop,
        )


def _failure(error: BaseException, doing: str) -> Failed:
    mask = Secrets().mask
    if not isinstance(error, SabotError):
        trace = "".join(traceback.format_exception(error, limit=-4))
        return Failed(UsageError(mask(f"{doing} failed. {describe_error(error)}\n\n{trace}")))
    # A subclass may be one that the main process cannot import.
    plain = IncompleteError if isinstance(error, IncompleteError) else UsageError
    return Failed(plain(mask(str(error))))


def main(scratch: str) -> NoReturn:
    channel = _Channel()
    serialise_parsing()
    try:
        order = channel.next_order()
        subject = pickle.loads(order.subject)
        with attached(subject):
            _Worker(channel, subject, order.routes, Path(scratch)).serve()
    except BaseException as error:
        channel.send(_failure(error, "Loading the pipeline in a worker process"))
    # An ordinary exit would wait for threads that pipelines left behind.
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    kill_tree(os.getpid())
    os._exit(0)
