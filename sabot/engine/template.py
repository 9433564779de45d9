"""The template: a copy of the first worker, made once it has imported the pipeline's libraries.

Later workers are forked from it, so they import nothing. It never makes a run, because a run
starts threads that a fork would lose: the copy would wait for them for ever.
"""

import gc
import os
import socket
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from sabot.engine import reaper

_WAITING_IN = ("queue", "selectors", "socket", "threading")
_SELF = Path("/proc/self")


def leaves_forkable(load: Callable[[], object]) -> bool:
    """Call `load`, and say whether a fork would lack or share nothing that it still needs."""
    files = _open_files()
    gc.disable()  # Nearly all that an import makes is kept, so collecting would only cost time.
    try:
        with _noting_threads() as owners:
            load()
        if not _threads_are_disposable(owners):
            return False
        if not all(map(_may_be_shared, _open_files() - files)):
            gc.collect()  # This closes the files of the modules that were discarded.
        return all(map(_may_be_shared, _open_files() - files))
    finally:
        gc.freeze()
        gc.enable()


def leave_template(requests: socket.socket, close_pipes: Callable[[], None]) -> str | None:
    """Fork the template. Return None in this process, and its scratch folder in each new worker.

    The new worker's standard streams are then its pipes to the main process.
    """
    if not _fork_orphan():
        return None
    close_pipes()
    with Path(os.devnull).open("r+b") as nothing:
        _take_as_standard_streams([nothing.fileno()] * 3)
    try:
        while True:
            scratch, files, _, _ = socket.recv_fds(requests, 4096, 4)
            if not files:
                os._exit(0)
            if _fork_orphan():
                requests.close()
                return _fork_worker(os.fsdecode(scratch), files)
            for file in files:
                os.close(file)
    except BaseException:
        os._exit(1)  # The main process then starts new interpreters instead.


def _fork_worker(scratch: str, files: list[int]) -> str:
    """Return in the worker. This process stays behind as its reaper."""
    *streams, status = files
    if pid := os.fork():
        with suppress(OSError):
            os.setpgid(pid, pid)  # The worker does so too, and either may be first.
        for stream in streams:
            os.close(stream)
        _reap(pid, scratch, socket.socket(fileno=status))
    os.setpgid(0, 0)
    _take_as_standard_streams(streams)
    for file in files:
        os.close(file)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()  # Python's own generator is seeded anew by the fork.
    return scratch


def _reap(pid: int, scratch: str, status: socket.socket) -> NoReturn:
    """Send the worker's exit code. Kill it first if the main process asks for that, or dies."""

    def kill_when_told() -> None:
        with suppress(OSError):
            status.recv(1)
        reaper.kill_tree(pid)

    threading.Thread(target=kill_when_told, daemon=True).start()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    reaper.kill_group(pid)
    try:
        status.sendall(str(code).encode())
    except OSError:
        reaper.remove(scratch)
    os._exit(0)


def _fork_orphan() -> bool:
    """Return True in a new process that is no descendant of this one, and so outlives its kill."""
    if between := os.fork():
        os.waitpid(between, 0)
        return False
    try:
        os.setpgid(0, 0)
        if not os.fork():
            return True
    except OSError:
        pass
    os._exit(0)


def _take_as_standard_streams(files: list[int]) -> None:
    for number, file in enumerate(files):
        os.dup2(file, number)


@contextmanager
def _noting_threads() -> Iterator[dict[threading.Thread, str]]:
    """Note the name of the module that makes each thread."""
    owners: dict[threading.Thread, str] = {}
    original = threading.Thread.__init__

    def noting(thread: threading.Thread, *args: Any, **kwargs: Any) -> None:
        owners[thread] = sys._getframe(1).f_globals.get("__name__", "threading")
        original(thread, *args, **kwargs)

    threading.Thread.__init__ = noting  # type: ignore[assignment]
    try:
        yield owners
    finally:
        threading.Thread.__init__ = original  # type: ignore[method-assign]


def _threads_are_disposable(owners: dict[threading.Thread, str]) -> bool:
    """A fork may lose a thread that only waits, if the module that made it is imported anew."""
    frames = sys._current_frames()
    discarded = {thread.ident for thread, owner in owners.items() if owner not in sys.modules}
    waiting = [
        ident
        for ident, frame in frames.items()
        if ident in discarded and frame.f_globals.get("__name__") in _WAITING_IN
    ]
    # The system also counts the threads of native libraries, which Python does not see.
    return len(list((_SELF / "task").iterdir())) == 1 + len(waiting)


def _open_files() -> set[int]:
    return {int(path.name) for path in list((_SELF / "fd").iterdir()) if path.exists()}


def _may_be_shared(file: int) -> bool:
    """Allow a device, a log and a listening socket, and no connection, pipe or database."""
    import fcntl

    mode = os.fstat(file).st_mode
    if stat.S_ISSOCK(mode):
        with socket.socket(fileno=os.dup(file)) as copy:
            return bool(copy.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN))
    return stat.S_ISCHR(mode) or bool(fcntl.fcntl(file, fcntl.F_GETFL) & os.O_APPEND)
