"""A Dask worker's side of the cluster: it keeps worker processes, and passes messages along."""

import asyncio
from contextlib import suppress
from typing import Literal, TypeVar

from sabot.engine.messages import Exited, Order, Report
from sabot.engine.process import SpawnedProcess, WorkerProcess

Command = Order | Literal["close", "kill"]
T = TypeVar("T")

_SECONDS_PER_POLL = 2
_LEASE_SECONDS = 10
"""A process whose reports go uncollected for this long has lost its main process."""

_relays: dict[str, "_Relay"] = {}


class _Relay:
    def __init__(self, name: str) -> None:
        self._name = name
        self._loop = asyncio.get_running_loop()
        self.reports: asyncio.Queue[Report] = asyncio.Queue()
        self.process = WorkerProcess(self._deliver, SpawnedProcess())
        self._lease = self._loop.call_later(_LEASE_SECONDS, self.end)

    def renew_lease(self) -> None:
        self._lease.cancel()
        self._lease = self._loop.call_later(_LEASE_SECONDS, self.end)

    def end(self) -> None:
        self._lease.cancel()
        self.process.kill()
        del _relays[self._name]

    def _deliver(self, report: Report) -> None:
        self._loop.call_soon_threadsafe(self.reports.put_nowait, report)


async def start(name: str) -> None:
    _relays[name] = _Relay(name)


async def command(name: str, commands: list[Command]) -> None:
    if name not in _relays:
        return  # It has ended, which `collect` reports.
    process = _relays[name].process
    for command in commands:
        if command == "kill":
            process.kill()
        elif command == "close":
            process.close()
        else:
            process.send(command)


async def collect(name: str) -> list[Report]:
    """Return the process's reports as soon as there are any, or none after a short wait."""
    relay, reports = _relays[name], []
    relay.renew_lease()
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_PER_POLL):
            reports = await next_batch(relay.reports)
    if any(isinstance(report, Exited) for report in reports):
        relay.end()
    return reports


async def next_batch(queue: asyncio.Queue[T]) -> list[T]:
    return [await queue.get(), *(queue.get_nowait() for _ in range(queue.qsize()))]
