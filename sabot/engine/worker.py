"""A worker process: it attaches each subject that it is given, and makes its runs."""

import gc
import itertools
import os
import pickle
import socket
import sys
import threading
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NoReturn

from sabot.engine import frames, reaper, template
from sabot.engine.encoding import encode_run
from sabot.engine.execute import attached, attempt
from sabot.engine.journal import JournaledRun
from sabot.engine.messages import (
    Attach,
    Declined,
    Failed,
    GatewayAnswer,
    Question,
    Ready,
    Report,
    RunEnded,
    Start,
)
from sabot.engine.parsing import serialise_parsing
from sabot.engine.subject import Subject, may_detach
from sabot.errors import IncompleteError, SabotError, UsageError, full_disk
from sabot.frameworks.attach import storage_environment
from sabot.models.gateway import CallClaim, Failure, Permit, Reply, Stop, Wait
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

    def close(self) -> None:
        self._orders.close()
        self._reports.close()

    def next_order(self) -> Any:
        while isinstance(order := frames.receive(self._orders), GatewayAnswer):
            self._questions.pop(order.question).put(order.value)
        return order

    def claim(self, claim: CallClaim, /) -> Reply | Permit | Wait | Stop:
        answer: Reply | Permit | Wait | Stop = self._ask(claim, None)
        return answer

    def settle(self, claim: CallClaim, outcome: Reply | Failure, /) -> Reply | Stop | None:
        answer: Reply | Stop | None = self._ask(claim, outcome)
        return answer

    def release(self, caller: str, /) -> None:
        """The main process does this however a run ends."""

    def _ask(self, claim: CallClaim, outcome: Reply | Failure | None) -> Any:
        number = next(self._numbers)
        answer = self._questions[number] = SimpleQueue()
        self.send(Question(number, claim, outcome))
        return answer.get()


class _Worker:
    _subject: Subject
    _routes: Routes

    def __init__(self, channel: _Channel, scratch: str) -> None:
        self._channel = channel
        self._scratch = Path(scratch)
        self._frozen_modules = 0
        self._attachment = ExitStack()
        self._orders: SimpleQueue[Attach | Start | None] = SimpleQueue()

    def preload(self, order: Attach) -> None:
        """Import the subject's libraries, and leave nothing attached."""
        self._attach(order)
        if not self._detach():
            _exit()

    def serve(self, order: Attach) -> None:
        """Follow orders until the main process closes the pipe.

        A run that is alone gets this thread, where signal handlers and SQLite connections made
        at import still work.
        """
        os.environ.update(storage_environment(str(self._scratch)))
        self._attach(order)
        self._channel.send(Ready())
        threading.Thread(target=self._listen, daemon=True).start()
        for later in iter(self._orders.get, None):
            if isinstance(later, Attach):
                if not self._detach():
                    return
                self._attach(later)
                self._channel.send(Ready())
            elif later.alone:
                self._run(later)
            else:
                threading.Thread(target=self._run, args=(later,), daemon=True).start()
        self._attachment.close()

    def _attach(self, order: Attach) -> None:
        self._subject, self._routes = pickle.loads(order.subject), order.routes
        self._attachment.enter_context(attached(self._subject))

    def _detach(self) -> bool:
        if not may_detach(self._subject):
            self._channel.send(Declined())
            return False
        self._attachment.close()
        return True

    def _listen(self) -> None:
        try:
            for order in iter(self._channel.next_order, None):
                self._orders.put(order)
        finally:
            self._orders.put(None)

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

    def _attempt(self, start: Start, run: JournaledRun) -> RunEnded:
        job, caller, channel = start.job, start.caller, self._channel
        with (
            run.active(process_wide=start.alone),
            bind(run, channel, seed=job.call_seed, routes=self._routes, caller=caller) as calls,
        ):
            run.mask = calls.secrets.mask
            record = attempt(self._subject, job, run, calls)
        return RunEnded(
            caller=caller,
            record=encode_run(calls.mask(record.to_json())),
            passed=bool(record.passed),
            run_error=record.ending == "run_error",
            stop=calls.stop,
        )


def _failure(error: BaseException, doing: str) -> Failed:
    mask, error = Secrets().mask, full_disk(error) or error
    if not isinstance(error, SabotError):
        trace = "".join(traceback.format_exception(error, limit=-4))
        return Failed(UsageError(mask(f"{doing} failed. {describe_error(error)}\n\n{trace}")))
    # A subclass may be one that the main process cannot import.
    plain = IncompleteError if isinstance(error, IncompleteError) else UsageError
    return Failed(plain(mask(str(error))))


def main(scratch: str, requests: str) -> NoReturn:
    """`requests` is empty, or the number of the socket on which a template would be asked."""
    reaper.end_children_with_this_process()
    channel = _Channel()
    serialise_parsing()
    try:
        order = channel.next_order()
        if requests and (forked := _leave_template(channel, order, scratch, int(requests))):
            channel, scratch = _Channel(), forked
            order = channel.next_order()
        _Worker(channel, scratch).serve(order)
    except BaseException as error:
        channel.send(_failure(error, "Loading the pipeline in a worker process"))
    _exit()


def _leave_template(channel: _Channel, order: Attach, scratch: str, number: int) -> str | None:
    with socket.socket(fileno=number) as requests:
        requests.set_inheritable(False)
        if template.leaves_forkable(lambda: _Worker(channel, scratch).preload(order)):
            return template.leave_template(requests, channel.close)
        requests.shutdown(socket.SHUT_RDWR)  # A process that the import forked may hold it too.
        return None


def _exit() -> NoReturn:
    """An ordinary exit would wait for threads that pipelines left behind."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    reaper.kill_tree(os.getpid())
    os._exit(0)
