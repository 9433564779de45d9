"""The workers of one command: where a run goes, and when a worker must end."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from sabot.engine.flight import Flight
from sabot.engine.messages import Attach, Report, Start
from sabot.engine.process import Link, Machines
from sabot.errors import IncompleteError

_RUNS_WORTH_A_PROCESS = 8
"""Importing the frameworks takes seconds, which a handful of runs would not win back."""
_SECONDS_TO_DETACH = 5.0


@dataclass(eq=False)
class Worker:
    link: Link = field(init=False)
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
    def __init__(
        self,
        machines: Machines,
        attach: Attach,
        deliver: Callable[[Worker, Report], None],
        *,
        concurrency: int,
        max_processes: int,
    ) -> None:
        self.workers: list[Worker] = []
        self._machines = machines
        self._attach = attach
        self._deliver = deliver
        self._concurrency = concurrency
        self._max_processes = max_processes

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
        if idlest and (
            len(idlest.flights) < _RUNS_WORTH_A_PROCESS or len(open_workers) >= self._machines.cores
        ):
            return idlest
        return self._start() or idlest

    def halve_concurrency(self) -> None:
        self._concurrency = max(1, self._concurrency // 2)

    def launch(self, worker: Worker, flight: Flight) -> None:
        worker.flights[flight.caller] = flight
        if len(worker.flights) > 1:
            for neighbour in worker.flights.values():
                neighbour.had_company = True
        worker.link.send(Start(flight.caller, flight.job, flight.alone))

    def _start(self) -> Worker | None:
        if len(self.workers) >= self._max_processes:
            return None
        worker = Worker()
        try:
            worker.link = self._machines.start(partial(self._deliver, worker))
        except OSError as error:
            if self.workers:
                return None
            raise IncompleteError(
                f"Cannot start a worker process: {error.strerror}. Check for free memory, and for "
                "room in the temporary folder, then run the same command to resume."
            ) from error
        worker.link.send(self._attach)
        self.workers.append(worker)
        return worker
