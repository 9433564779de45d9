"""Worker processes on the machines of a Dask cluster.

Dask finds the machines and carries the messages. A run is not a Dask task, because a task cannot
be killed at its time limit, and because each of its model calls must ask the one broker.
"""

import asyncio
import logging
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import distributed

from sabot import __version__
from sabot.engine import relay
from sabot.engine.messages import Exited, Order, Report
from sabot.engine.process import Link
from sabot.errors import IncompleteError, UsageError
from sabot.models.spec import Routes

Client = Any
"""A `distributed.Client`, which has next to no annotations."""

_SECONDS_TO_CONNECT = 10
_SECONDS_OF_SILENCE = 30
_LOSSES_PER_MACHINE = 3


@contextmanager
def connect(address: str, routes: Routes) -> Iterator["Cluster"]:
    try:
        client = distributed.Client(  # type: ignore[no-untyped-call]
            address, timeout=_SECONDS_TO_CONNECT, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise UsageError(
            f"No Dask scheduler answers at {address}. "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error
    with client:
        cluster = Cluster(client)
        _require_same_version(client)
        if routes.model and routes.model.local and not all(map(_is_loopback, cluster.machines)):
            raise UsageError(
                "A local model is served on loopback, where the cluster cannot reach it. Serve it "
                "on your network and name it with --model openai:NAME --base-url URL."
            )
        yield cluster


class Cluster:
    is_warming = False

    def __init__(self, client: Client) -> None:
        self._client = client
        self._links: list[_RemoteProcess] = []
        self.machines = self._usable_machines()
        """The number of threads of each Dask worker, by address."""

    @property
    def cores(self) -> int:
        return sum(self.machines.values())

    def start(self, deliver: Callable[[Report], None]) -> Link:
        self.machines = machines = self._usable_machines()
        busy = Counter(link.address for link in self._links if link.alive)
        address = min(machines, key=lambda address: busy[address] / machines[address])
        self._links = [link for link in self._links if link.alive or link.lost]
        self._links.append(_RemoteProcess(self._client, address, deliver))
        return self._links[-1]

    def _usable_machines(self) -> dict[str, int]:
        try:
            self._client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
            machines = dict(self._client.nthreads())
        except Exception:  # Dask has no one type for a scheduler that has gone.
            machines = {}
        losses = Counter(link.address for link in self._links if link.lost)
        if usable := {key: n for key, n in machines.items() if losses[key] < _LOSSES_PER_MACHINE}:
            return usable
        raise IncompleteError(
            "The Dask cluster has no worker that answers. Start one with `dask worker ADDRESS`, "
            "then run the same command. Finished runs are kept."
        )


class _RemoteProcess:
    """A `Link` whose work is done on the Dask client's event loop."""

    def __init__(self, client: Client, address: str, deliver: Callable[[Report], None]) -> None:
        self.address = address
        self.alive = True
        self.lost = False
        self._client = client
        self._deliver = deliver
        self._name = uuid.uuid4().hex
        self._commands: asyncio.Queue[relay.Command] = asyncio.Queue()
        self._loop = client.loop.asyncio_loop
        self._life = asyncio.run_coroutine_threadsafe(self._live(), self._loop)

    def send(self, order: Order) -> None:
        self._command(order)

    def close(self) -> None:
        self._command("close")

    def kill(self) -> None:
        self._command("kill")

    def _command(self, command: relay.Command) -> None:
        self._loop.call_soon_threadsafe(self._commands.put_nowait, command)

    async def _live(self) -> None:
        exited = Exited(None)
        try:
            await self._call(relay.start)
            async with asyncio.TaskGroup() as tasks:
                sending = tasks.create_task(self._send_commands())
                exited = await self._receive_reports()
                sending.cancel()
        except Exception:  # However the machine was lost, its runs go to another.
            logging.getLogger(__name__).debug("Lost %s", self.address, exc_info=True)
            self.lost = True
        self.alive = False
        self._deliver(exited)

    async def _send_commands(self) -> None:
        while True:
            await self._call(relay.command, await relay.next_batch(self._commands))

    async def _receive_reports(self) -> Exited:
        while True:
            for report in await self._call(relay.collect):
                if isinstance(report, Exited):
                    return report
                self._deliver(report)

    async def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        async with asyncio.timeout(_SECONDS_OF_SILENCE):
            replies = await self._client.run(
                function, self._name, *arguments, workers=[self.address]
            )
        return replies[self.address]


def _require_same_version(client: Client) -> None:
    # A lambda is sent whole, so a machine without Sabot can still answer.
    found = client.run(lambda: __import__("sabot").__version__, on_error="return")
    for address, version in found.items():
        if version != __version__:
            has = f"has Sabot {version}" if isinstance(version, str) else "cannot import Sabot"
            raise UsageError(
                f"The Dask worker at {address} {has}. "
                f"Install Sabot {__version__} there, with the same extras as here."
            )


def _is_loopback(address: str) -> bool:
    return urlsplit(address).hostname in ("127.0.0.1", "::1", "localhost")
