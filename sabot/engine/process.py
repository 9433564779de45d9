"""Starting worker processes on this machine, and making sure that they end."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from io import BufferedReader
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Protocol, cast

from sabot.engine import frames, reaper
from sabot.engine.journal import read_journals
from sabot.engine.messages import Exited, Order, Ready, Report
from sabot.frameworks.attach import storage_environment

_BOOT = """
import sys
scratch, requests, *sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from sabot.engine.worker import main
main(scratch, requests)
"""
_DEFAULT_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",  # A prompt built from a set must be the same request in every worker.
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONUNBUFFERED": "1",
}
# The SDKs otherwise build each reply class at its first use, where two runs can collide.
_FOR_THREADS = {"DEFER_PYDANTIC_BUILD": "false"}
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

    @property
    def is_warming(self) -> bool:
        """Whether the next worker will start far sooner if it waits for the first to be ready."""

    def start(self, deliver: Callable[[Report], None]) -> Link:
        """Start a worker. Its reports reach `deliver` in order, from another thread."""


class ThisMachine:
    """With `fork`, the first worker leaves a template, if that is safe, for the later ones."""

    def __init__(self, *, fork: bool = False, threads: bool = True, show_output: bool = False):
        usable = getattr(os, "sched_getaffinity", None)
        self.cores = len(usable(0)) if usable else os.cpu_count() or 1
        self.is_warming = False
        # On macOS the system's own libraries do not survive a fork, and Windows has none.
        self._wants_template = fork and sys.platform == "linux"
        self._environment = _FOR_THREADS if threads else {}
        self._show_output = show_output
        self._template: socket.socket | None = None
        self._held = ExitStack()

    def start(self, deliver: Callable[[Report], None]) -> Link:
        if self._wants_template:
            return self._start_first(deliver)
        process: Process | None = None
        if self._template:
            with suppress(ConnectionError):  # It was not safe to leave one, or it has died.
                process = ForkedProcess(self._template)
        process = process or SpawnedProcess(self._environment)
        return WorkerProcess(deliver, process, show_output=self._show_output)

    def close(self) -> None:
        self._held.close()

    def _start_first(self, deliver: Callable[[Report], None]) -> Link:
        def watching(report: Report) -> None:
            if isinstance(report, Ready | Exited):
                self.is_warming = False
            deliver(report)

        # A library may note its store's path as it is imported, so that must outlast any worker.
        storage = _scratch()
        self._held.callback(reaper.remove, storage)
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._template = self._held.enter_context(ours)
        with theirs:
            process = SpawnedProcess(self._environment, storage, theirs)
        self._wants_template, self.is_warming = False, True
        return WorkerProcess(watching, process, show_output=self._show_output)


class Process(Protocol):
    scratch: Path
    orders: IO[bytes]
    reports: IO[bytes]
    output: IO[bytes]

    def kill(self) -> None: ...

    def wait(self) -> int | None:
        """Return the exit code once the process, and all that it started, has ended."""


class SpawnedProcess:
    """A new interpreter. It is asked to leave a template if it is given a socket for one."""

    def __init__(
        self,
        environment: Mapping[str, str] = _FOR_THREADS,
        storage: Path | None = None,
        requests: socket.socket | None = None,
    ) -> None:
        self.scratch = _scratch()
        storage, passed = storage or self.scratch, [requests.fileno()] if requests else []
        defaults = {**_DEFAULT_ENVIRONMENT, **environment}
        self._process = process = _spawn(
            ["-c", _BOOT, self.scratch, passed[0] if passed else "", *sys.path],
            subprocess.PIPE,
            defaults | os.environ | storage_environment(str(storage)),
            passed,
        )
        self._reaper = _spawn(
            ["-P", reaper.__file__, process.pid, self.scratch, storage], subprocess.DEVNULL
        )
        pipes = cast(list[IO[bytes]], [process.stdin, process.stdout, process.stderr])
        self.orders, self.reports, self.output = pipes

    def kill(self) -> None:
        if self._process.returncode is None:
            reaper.kill_tree(self._process.pid)

    def wait(self) -> int:
        code = self._process.wait()
        reaper.kill_group(self._process.pid)
        with self._reaper:
            self._reaper.kill()
        return code


class ForkedProcess:
    """A fork of the template. It is not our child, so its reaper reports and kills for us."""

    def __init__(self, template: socket.socket) -> None:
        with ExitStack() as theirs, ExitStack() as ours:
            self.scratch = _scratch()
            ours.callback(reaper.remove, self.scratch)
            stdin, self.orders = _pipe(theirs, ours)
            self.reports, stdout = _pipe(ours, theirs)
            self.output, stderr = _pipe(ours, theirs)
            self._status, status = socket.socketpair()
            ours.enter_context(self._status)
            files = [end.fileno() for end in (stdin, stdout, stderr, theirs.enter_context(status))]
            socket.send_fds(template, [bytes(self.scratch)], files)
            ours.pop_all()

    def kill(self) -> None:
        with suppress(OSError):
            self._status.shutdown(socket.SHUT_WR)

    def wait(self) -> int | None:
        with self._status, suppress(OSError, ValueError):
            return int(self._status.recv(16))
        return None


class WorkerProcess:
    """The `Link` to a process on this machine."""

    def __init__(
        self, deliver: Callable[[Report], None], process: Process, *, show_output: bool = False
    ) -> None:
        self._deliver = deliver
        self._process = process
        self._show_output = show_output
        self._output = b""
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        self._relays = [_in_thread(self._read_reports), _in_thread(self._read_output)]
        _in_thread(self._write_orders)
        _in_thread(self._await_exit)

    def send(self, order: Order) -> None:
        self._orders.put(order)

    def close(self) -> None:
        self._orders.put(None)

    def kill(self) -> None:
        self._process.kill()

    def _write_orders(self) -> None:
        """In a thread of its own, because a hung worker lets its pipe fill."""
        with suppress(OSError), self._process.orders as pipe:
            for order in iter(self._orders.get, None):
                frames.send(pipe, order)

    def _read_reports(self) -> None:
        with self._process.reports as pipe:
            while report := frames.receive(pipe):
                self._deliver(report)

    def _read_output(self) -> None:
        with cast(BufferedReader, self._process.output) as pipe:
            while chunk := pipe.read1():
                self._output = (self._output + chunk)[-_OUTPUT_KEPT:]
                if self._show_output:
                    sys.stderr.write(chunk.decode(errors="replace"))

    def _await_exit(self) -> None:
        code = self._process.wait()
        self.close()
        journals = read_journals(self._process.scratch)
        reaper.remove(self._process.scratch)
        for relay in self._relays:
            relay.join(timeout=2)  # A daemon that a pipeline forked may hold the pipe for ever.
        self._deliver(Exited(code, self._output.decode(errors="replace"), journals))


def _scratch() -> Path:
    return Path(tempfile.mkdtemp(prefix="sabot-worker-"))


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    """Open a pipe, and give each end to the stack that is to close it."""
    read, write = os.pipe()
    return reader.enter_context(os.fdopen(read, "rb")), writer.enter_context(os.fdopen(write, "wb"))


def _spawn(
    arguments: list[object],
    output: int,
    environment: dict[str, str] | None = None,
    files: list[int] | None = None,
) -> subprocess.Popen[bytes]:
    """Start Python in a process group of its own, where Ctrl-C does not reach it.

    Not a session of its own: Linux shares CPU by session, so that would escape `nice`.
    """
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        env=environment,
        pass_fds=files or (),
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _in_thread(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread
