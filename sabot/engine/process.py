"""Starting worker processes on this machine, and making sure that they end."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Protocol, cast

from sabot.engine import frames, reaper
from sabot.engine.journal import read_journals
from sabot.engine.messages import Exited, Order, Report
from sabot.frameworks.attach import storage_environment

_BOOT = """
import sys
scratch, *sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from sabot.engine.worker import main
main(scratch)
"""
_DEFAULT_ENVIRONMENT = {
    # The SDKs otherwise build each reply class at its first use, where two threads can collide.
    "DEFER_PYDANTIC_BUILD": "false",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",  # A prompt built from a set must be the same request in every worker.
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONUNBUFFERED": "1",
}
_OUTPUT_KEPT = 2000


class Link(Protocol):
    """A handle on one worker process. No method blocks, and each may outlive the process."""

    def send(self, order: Order) -> None: ...

    def close(self) -> None:
        """Ask it to detach its subject and exit."""

    def kill(self) -> None: ...


class Machines(Protocol):
    @property
    def cores(self) -> int: ...

    def start(self, deliver: Callable[[Report], None]) -> Link:
        """Start a worker. Its reports reach `deliver` in order, from another thread."""


class ThisMachine:
    def __init__(self, *, show_output: bool = False) -> None:
        self._show_output = show_output
        usable = getattr(os, "sched_getaffinity", None)
        self.cores = len(usable(0)) if usable else os.cpu_count() or 1

    def start(self, deliver: Callable[[Report], None]) -> Link:
        return WorkerProcess(deliver, show_output=self._show_output)


class WorkerProcess:
    """A new interpreter, because a fork hangs once CrewAI has run, and Windows has none."""

    def __init__(self, deliver: Callable[[Report], None], *, show_output: bool = False) -> None:
        self._deliver = deliver
        self._show_output = show_output
        self._output = b""
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        self._scratch = Path(tempfile.mkdtemp(prefix="sabot-worker-"))
        self._process = _spawn(
            ["-c", _BOOT, str(self._scratch), *map(str, sys.path)],
            subprocess.PIPE,
            {**_DEFAULT_ENVIRONMENT, **os.environ, **storage_environment(str(self._scratch))},
        )
        self._reaper = _spawn(
            ["-P", reaper.__file__, str(self._process.pid), str(self._scratch)], subprocess.DEVNULL
        )
        self._relays = [_in_thread(self._read_reports), _in_thread(self._read_output)]
        _in_thread(self._write_orders)
        _in_thread(self._await_exit)

    def send(self, order: Order) -> None:
        self._orders.put(order)

    def close(self) -> None:
        self._orders.put(None)

    def kill(self) -> None:
        if self._process.returncode is None:
            reaper.kill_tree(self._process.pid)

    def _write_orders(self) -> None:
        """In a thread of its own, because a hung worker lets its pipe fill."""
        with suppress(OSError), cast(IO[bytes], self._process.stdin) as pipe:
            for order in iter(self._orders.get, None):
                frames.send(pipe, order)

    def _read_reports(self) -> None:
        with cast(IO[bytes], self._process.stdout) as pipe:
            while report := frames.receive(pipe):
                self._deliver(report)

    def _read_output(self) -> None:
        with cast(BufferedReader, self._process.stderr) as pipe:
            while chunk := pipe.read1():
                self._output = (self._output + chunk)[-_OUTPUT_KEPT:]
                if self._show_output:
                    sys.stderr.write(chunk.decode(errors="replace"))

    def _await_exit(self) -> None:
        code = self._process.wait()
        reaper.kill_tree(self._process.pid)
        self.close()
        with self._reaper:
            self._reaper.kill()
        journals = read_journals(self._scratch)
        shutil.rmtree(self._scratch, ignore_errors=True)
        for relay in self._relays:
            relay.join(timeout=2)  # A daemon that a pipeline forked may hold the pipe for ever.
        self._deliver(Exited(code, self._output.decode(errors="replace"), journals))


def _spawn(
    arguments: list[str], output: int, environment: dict[str, str] | None = None
) -> subprocess.Popen[bytes]:
    """Start Python in a process group of its own, where Ctrl-C does not reach it.

    Not a session of its own: Linux shares CPU by session, so that would escape `nice`.
    """
    return subprocess.Popen(
        [sys.executable, *arguments],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        env=environment,
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _in_thread(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread
