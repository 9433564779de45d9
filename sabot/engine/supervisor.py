"""The main process's loop. Every decision is made on this one thread, so none needs a lock."""

import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty

from sabot.engine.flight import Flight
from sabot.engine.ledger import Bookkeeper
from sabot.engine.messages import (
    Attach,
    Declined,
    Exited,
    Failed,
    GatewayAnswer,
    Question,
    Ready,
    Report,
    RunEnded,
)
from sabot.engine.pool import Pool, Worker
from sabot.engine.settings import Settings
from sabot.engine.subject import Subject, may_repeat
from sabot.errors import UsageError
from sabot.models.broker import Broker
from sabot.models.gateway import Permit, Reply, Stop, Wait
from sabot.models.secrets import Secrets

_TICK = 0.1
_LONGEST_TICK = 1.0
"""More than this between ticks means that the command was suspended, which is no run's doing."""
_SECONDS_TO_ATTACH = 300.0
_SECONDS_TO_SAVE_CALLS = 30.0


class Supervisor:
    def __init__(
        self,
        subject: Subject,
        settings: Settings,
        pool: Pool,
        broker: Broker,
        ledger: Bookkeeper,
    ) -> None:
        self._subject = subject
        self._settings = settings
        self._broker = broker
        self._ledger = ledger
        self._interrupts = 0
        self._has_loaded = False
        self._last_tick = time.monotonic()
        self._pool = pool
        pool.begin(Attach(_pickled(subject), settings.models.routes), settings)

    def run(self, show: Callable[[int], None]) -> None:
        """Work until nothing more can be done. `show` is told how many runs are in flight."""
        inbox = self._pool.inbox
        with self._counting_interrupts():
            try:
                self._forget_the_dead()
                self._dispatch()
                while self._pool.is_busy:
                    with suppress(Empty):
                        self._handle(*inbox.get(timeout=_TICK))
                    if time.monotonic() - self._last_tick >= _TICK:
                        self._tick()
                        show(self._pool.in_flight)
            except BaseException:
                self._kill_workers()
                raise
        self._ledger.close()

    def _forget_the_dead(self) -> None:
        """A worker may have died since the last plan, which must not be blamed on a run."""
        while not self._pool.inbox.empty():
            worker, report = self._pool.inbox.get()
            if isinstance(report, Exited):
                self._pool.workers.remove(worker)
            elif isinstance(report, Question):
                self._handle(worker, report)

    def _dispatch(self) -> None:
        """Start every run that can start."""
        schedule = self._ledger.schedule
        if stop := self._broker.stopped:
            self._ledger.stop(stop.message)
        while not self._ledger.stopped and (job := schedule.peek()):
            repeatable = may_repeat(self._subject, job)
            shares = self._settings.isolation == "thread" and not self._ledger.is_suspect(job)
            alone = not (shares and repeatable) or self._settings.concurrency == 1
            if (worker := self._pool.worker_for(alone=alone)) is None:
                return
            self._pool.launch(worker, Flight(schedule.take(), alone, repeatable))

    def _handle(self, worker: Worker, report: Report) -> None:
        match report:
            case Question():
                worker.link.send(GatewayAnswer(report.number, self._answer(worker, report)))
            case RunEnded() if report.caller in worker.flights:
                self._finished(worker, report)
            case Ready():
                worker.ready = self._has_loaded = True
                self._dispatch()
            case Declined():
                self._declined(worker)
            case Failed():
                raise report.error
            case Exited():
                self._exited(worker, report)

    def _answer(self, worker: Worker, question: Question) -> Reply | Permit | Wait | Stop | None:
        claim, flight = question.claim, worker.flights.get(question.claim.caller)
        if question.outcome is not None:
            settled = self._broker.settle(claim, question.outcome)
            if flight:
                flight.settled(claim, question.outcome, settled)
            return settled
        if flight is None:
            return Stop("missing_call", "The run that began this call has ended.")
        if flight.calls >= self._settings.call_limit:
            self._overran(worker, flight, f"{self._settings.call_limit} model calls")
        answer = Wait(1.0) if worker.ending else self._broker.claim(claim)
        flight.claimed(claim, answer, time.monotonic())
        return answer

    def _finished(self, worker: Worker, report: RunEnded) -> None:
        flight = worker.flights.pop(report.caller)
        self._broker.release(flight.caller)
        self._ledger.finished(flight, report)
        if self._settings.isolation == "fresh_process":
            worker.retire()
        self._dispatch()

    def _declined(self, worker: Worker) -> None:
        """None of its runs has begun, so even one with side effects may go to another worker."""
        for flight in worker.flights.values():
            self._ledger.schedule.offer(flight.job)
        worker.flights.clear()
        worker.end_within(0)

    def _exited(self, worker: Worker, exited: Exited) -> None:
        self._pool.workers.remove(worker)
        if not (worker.ready or worker.ending or exited.code is None):
            self._cannot_load(
                worker,
                f"A worker process ended with exit code {exited.code} while loading the pipeline. "
                f"Its last output:\n{Secrets().mask(exited.output)}",
            )
        limit, crowded = self._settings.time_limit, False
        for flight in worker.flights.values():
            self._broker.release(flight.caller)
            flight.journal = exited.journals.get(flight.caller, flight.journal)
            # Several hung runs in one worker would otherwise each restart the others' clocks.
            stalled = flight.silent_seconds > limit / 2
            crowded |= flight.had_company and flight.seconds > limit and not stalled
            if worker.ending:
                self._ledger.ended_by_us(flight, stalled=stalled)
            else:
                self._ledger.died(flight, exited)
        worker.flights.clear()  # So that a report which arrives late is about no run.
        if crowded:  # A run that was still making progress was short of CPU, rather than hung.
            self._pool.halve_concurrency()
        self._dispatch()

    def _tick(self) -> None:
        now = time.monotonic()
        seconds, self._last_tick = min(now - self._last_tick, _LONGEST_TICK), now
        if self._interrupts:
            self._ledger.stop("Interrupted. Run the same command to resume.")
        for worker in self._pool.workers:
            if self._interrupts:
                worker.end_within(_SECONDS_TO_SAVE_CALLS if self._interrupts == 1 else 0)
            self._advance_clocks(worker, seconds, now)
            worker.kill_if_due(now)

    def _advance_clocks(self, worker: Worker, seconds: float, now: float) -> None:
        limit = self._settings.time_limit
        if not worker.ready:
            worker.seconds_loading += seconds
            if worker.seconds_loading > max(limit, _SECONDS_TO_ATTACH):
                self._cannot_load(
                    worker,
                    f"Loading the pipeline had not ended after {worker.seconds_loading:.0f} "
                    "seconds. Check that importing it starts no server and waits for nothing. "
                    "On a busy machine, raise --time-limit.",
                )
        elif not worker.ending:
            for flight in worker.flights.values():
                flight.tick(seconds, now)
                if flight.seconds > limit:
                    self._overran(worker, flight, f"{limit:g} seconds")

    def _cannot_load(self, worker: Worker, reason: str) -> None:
        """If another worker could, the runs in flight are worth finishing, and worth resuming."""
        if not self._has_loaded:
            raise UsageError(reason)
        self._ledger.stop(reason)
        worker.end_within(0)

    def _overran(self, worker: Worker, flight: Flight, limit: str) -> None:
        flight.overrun = f"The run was ended at its limit of {limit}."
        worker.end_within(min(self._settings.time_limit, _SECONDS_TO_SAVE_CALLS))

    def _kill_workers(self) -> None:
        for worker in self._pool.workers:
            worker.link.kill()
        with suppress(Empty):
            while self._pool.workers:
                worker, report = self._pool.inbox.get(timeout=10)
                if isinstance(report, Exited):
                    self._pool.workers.remove(worker)
                elif isinstance(report, Question) and report.outcome is not None:
                    self._broker.settle(report.claim, report.outcome)

    @contextmanager
    def _counting_interrupts(self) -> Iterator[None]:
        """Turn Ctrl-C into a count that the loop reads, so that it interrupts no write."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def count(*_: object) -> None:
            self._interrupts += 1

        previous = {kind: signal.signal(kind, count) for kind in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for kind, handler in previous.items():
                signal.signal(kind, handler)


def _pickled(subject: Subject) -> bytes:
    try:
        return pickle.dumps(subject)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise UsageError(
            f"The pipeline cannot be sent to a worker process: {error}. "
            "Define it at the top level of a module that can be imported."
        ) from error
