"""The workers of one command: where a run goes, and when a worker must end."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from sabot.engine.flight import Flight
from sabot.engine.messages import Attach, Exited, Report, Start
from sabot.engine.process import Link, Machines
from sabot.engine.settings import Settings
from sabot.errors import IncompleteError

_RUNS_WORTH_AN_IMPORT = 8
"""Importing the frameworks takes seconds, which a handful of runs would not win back."""
_SECONDS_TO_DETACH = 5.0


@dataclass(eq=False)
class Worker:
    link: Link = field(init=False)
    attach: Attach | None = None
    """The last subject that it was sent."""
    seconds_loading: float = 0.0
    ready: bool = False
    detaching: bool = False
    flights: dict[str, Flight] = field(default_factory=dict)
    deadline: float = math.inf
    """When it will be killed. Once this is set, it gets no new run and starts no new call."""

    @property
    def ending(self) -> bool:
        return self.deadline < math.inf

    def end_within(self, seconds: float) -> None:
        self.deadline = min(self.deadline, time.monotonic() + seconds)

    def retire(self) -> None:
        if not self.ending:
            self.detaching = True
            self.link.close()
            self.end_within(_SECONDS_TO_DETACH)

    def kill_if_due(self, now: float) -> None:
        """An ending worker lives on only to detach, or to save replies that are being paid for."""
        calling = any(flight.open_calls for flight in self.flights.values())
        if now >= self.deadline or (self.ending and not self.detaching and not calling):
            self.link.kill()


class Pool:
    """It outlasts a plan, so that the next one finds its workers warm."""

    _attach: Attach

    def __init__(self, machines: Machines) -> None:
        self.workers: list[Worker] = []
        self.inbox: SimpleQueue[tuple[Worker, Report]] = SimpleQueue()
        self._machines = machines
        self._concurrency = self._max_processes = 0
        self._forks = False

    def begin(self, attach: Attach, settings: Settings) -> None:
        """Make ready for a plan."""
        cores = self._machines.cores
        self._attach, self._forks = attach, settings.fork
        self._concurrency = settings.runs_in_flight(cores)
        # As many again as there are cores, for runs that must be alone.
        self._max_processes = 2 * cores if settings.isolation == "thread" else self._concurrency + 1
        for worker in self.workers if settings.isolation == "fresh_process" else ():
            worker.retire()

    def close(self) -> None:
        """Let the workers detach, and kill those that take too long."""
        for worker in self.workers:
            worker.retire()
        while self.workers:
            with suppress(Empty):
                worker, report = self.inbox.get(timeout=0.1)
                if isinstance(report, Exited):
                    self.workers.remove(worker)
            for worker in self.workers:
                worker.kill_if_due(time.monotonic())

    @property
    def is_busy(self) -> bool:
        return any(worker.flights or worker.ending for worker in self.workers)

    @property
    def in_flight(self) -> int:
        return sum(len(worker.flights) for worker in self.workers)

    def worker_for(self, *, alone: bool) -> Worker | None:
        """Find or start a worker for one more run. None means that it has to wait."""
        if self.in_flight >= self._concurrency:
            return None
        open_workers = [
            worker
            for worker in self.workers
            if not worker.ending and not any(flight.alone for flight in worker.flights.values())
        ]
        idlest = min(open_workers, key=lambda worker: len(worker.flights), default=None)
        if idlest and not idlest.flights:
            return idlest
        if alone:
            return self._start()
        if idlest and len(open_workers) >= self._machines.cores:
            return idlest
        if idlest and not self._forks and len(idlest.flights) < _RUNS_WORTH_AN_IMPORT:
            return idlest
        if self._machines.is_warming:
            return None
        return self._start() or idlest

    def halve_concurrency(self) -> None:
        self._concurrency = max(1, self._concurrency // 2)

    def launch(self, worker: Worker, flight: Flight) -> None:
        if worker.attach != self._attach:
            worker.attach, worker.ready, worker.seconds_loading = self._attach, False, 0.0
            worker.link.send(self._attach)
        worker.flights[flight.caller] = flight
        if len(worker.flights) > 1:
            for neighbour in worker.flights.values():
                neighbour.had_company = True
        worker.link.send(Start(flight.caller, flight.job, flight.alone))

    def _start(self) -> Worker | None:
        if len(self.workers) >= self._max_processes or self._machines.is_warming:
            return None
        worker = Worker()
        try:
            worker.link = self._machines.start(lambda report: self.inbox.put((worker, report)))
        except OSError as error:
            if self.workers:
                return None
            raise IncompleteError(
                f"Cannot start a worker process: {error.strerror}. Check for free memory, and for "
                "room in the temporary folder, then run the same command to resume."
            ) from error
        self.workers.append(worker)
        return worker
