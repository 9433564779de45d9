"""Ends a worker and all that it started, even when the main process dies without warning.

Run as a script beside each worker, it waits for its standard input to close. A worker cannot be
trusted with this itself: a pipeline stuck in native code lets none of its other threads run.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress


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
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    kill_tree(int(sys.argv[1]))
    shutil.rmtree(sys.argv[2], ignore_errors=True)
