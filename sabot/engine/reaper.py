"""Ends a worker and all that it started, even when the main process dies without warning.

Run as a script beside each worker, it waits for its standard input to close. A worker cannot be
trusted with this itself: a pipeline stuck in native code lets none of its other threads run.
"""

import os
import shutil
import signal
import struct
import sys
from contextlib import suppress

_JOB_LIMITS = 9
"""Windows' number for `JOBOBJECT_EXTENDED_LIMIT_INFORMATION`."""
_KILL_ON_JOB_CLOSE = 0x2000


def kill_tree(pid: int) -> None:
    """Kill the leader of a process group, its group, and descendants that left the group."""
    import psutil

    family = []
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        family = leader.children(recursive=True)
        if sys.platform == "win32":
            family.append(leader)
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    kill_group(pid)


def kill_group(pid: int) -> None:
    """Kill what is left of a process group. Its leader may be dead already."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def end_children_with_this_process() -> None:
    """Windows has no group to kill once a worker is dead, so the worker joins a job object.

    Its children join too. It holds the only handle, and Windows kills the job when that closes.
    """
    if sys.platform == "win32":
        import ctypes
        from ctypes.wintypes import HANDLE

        windows = ctypes.WinDLL("kernel32")
        windows.CreateJobObjectW.restype = windows.GetCurrentProcess.restype = HANDLE
        job, limits = HANDLE(windows.CreateJobObjectW(None, None)), job_limits()
        windows.SetInformationJobObject(job, _JOB_LIMITS, limits, len(limits))
        windows.AssignProcessToJobObject(job, HANDLE(windows.GetCurrentProcess()))


def job_limits() -> bytes:
    """Lay out the basic limits, six I/O counters and four sizes, with only the flags set."""
    basic = struct.pack("qqINNINII", 0, 0, _KILL_ON_JOB_CLOSE, 0, 0, 0, 0, 0, 0)
    padding = -len(basic) % 8
    return basic + bytes(padding + struct.calcsize("6Q4N"))


def remove(folder: str | os.PathLike[str]) -> None:
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill_tree(int(sys.argv[1]))
    for scratch in sys.argv[2:]:
        remove(scratch)
