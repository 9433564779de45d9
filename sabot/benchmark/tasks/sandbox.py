"""Running a model's code in a subprocess with limits.

This contains accidents, such as an endless loop. It is not a security boundary: the code can
read what the user can read, and can reach the network.
"""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

CPU_SECONDS = 2
WALL_SECONDS = 20  # Far above the CPU limit, so that a busy machine fails no right answer.
MEMORY_BYTES = 512 * 2**20
FILE_BYTES = 2**20

# The child is given the arguments and never the expected results, so it cannot copy them.
_CHILD = """
import json, sys
job = json.load(open("job.json"))
if sys.platform != "win32":
    import resource
    for name, limit in job["limits"].items():
        try:
            resource.setrlimit(getattr(resource, name), (limit, limit))
        except (ValueError, OSError):
            pass  # Already lower, or not offered by this system.
results = open("results.json", "w")
scope = {"__name__": "draft"}
exec(job["code"], scope)
values = [scope[job["function"]](*arguments) for arguments in job["calls"]]
json.dump([value.__float__() for value in values], results)
results.close()
"""


def call_in_sandbox(code: str, function: str, calls: Sequence[Sequence[int]]) -> list[float] | None:
    """Return the number that each call gives, or None if the code fails or passes a limit."""
    limits = {
        "RLIMIT_CPU": CPU_SECONDS,
        "RLIMIT_AS": MEMORY_BYTES,
        "RLIMIT_FSIZE": FILE_BYTES,
        "RLIMIT_CORE": 0,
    }
    job = {"code": code, "function": function, "calls": calls, "limits": limits}
    with TemporaryDirectory(prefix="sabot-sandbox-", ignore_cleanup_errors=True) as scratch:
        Path(scratch, "job.json").write_text(json.dumps(job))
        if not _child_succeeds(scratch):
            return None
        try:
            results = [float(n) for n in json.loads(Path(scratch, "results.json").read_bytes())]
        except (OSError, ValueError, TypeError):
            return None
    return results if len(results) == len(calls) else None


def _child_succeeds(scratch: str) -> bool:
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-B", "-c", _CHILD],
        cwd=scratch,
        env={},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as child:
        try:
            return child.wait(WALL_SECONDS) == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            child.kill()
            if sys.platform != "win32":
                # Whatever the code started is in the child's own process group.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
