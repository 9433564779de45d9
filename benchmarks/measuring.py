"""What the benchmarks share: clocks, scratch folders, and one way to state a result."""

import ctypes
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

ROOT = Path(__file__).parents[1]
_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Row:
    measure: str
    target: str
    result: str
    met: bool


@dataclass
class Taken:
    wall: float = 0.0
    cpu: float = 0.0
    """Seconds of the processes that ended in the block."""
    own_cpu: float = 0.0
    output: bytes = b""


@contextmanager
def timed() -> Iterator[Taken]:
    """Forked workers are orphans, so this process adopts them in order to count their CPU."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    others = set(psutil.Process().children())
    taken, wall, before = Taken(), time.perf_counter(), os.times()
    yield taken
    taken.wall = time.perf_counter() - wall
    psutil.wait_procs(set(psutil.Process().children()) - others, timeout=10)
    after = os.times()
    taken.own_cpu, taken.cpu = sum(after[:2]) - sum(before[:2]), sum(after[2:4]) - sum(before[2:4])


def time_command(*command: str | Path, cwd: Path | None = None, **variables: str) -> Taken:
    # As in an installed package, modules are compiled once and not at every start.
    environment = os.environ | variables | {"PYTHONDONTWRITEBYTECODE": ""}
    with timed() as taken:
        done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True)
    if done.returncode:
        raise SystemExit(f"{command} failed, so nothing was measured:\n{done.stderr.decode()}")
    taken.output = done.stdout
    return taken


def time_sabot(*arguments: str | Path, cwd: Path, **variables: str) -> tuple[Taken, dict]:
    command = (sys.executable, "-m", "sabot", *arguments, "--json")
    taken = time_command(*command, cwd=cwd, **variables)
    return taken, json.loads(taken.output)


@contextmanager
def sampling_memory() -> Iterator[list[float]]:
    """Sample the megabytes of all descendants together. A page that they share counts once."""
    samples, done = [0.0], threading.Event()

    def sample() -> None:
        while not done.wait(0.05):
            with suppress(psutil.Error):
                family = psutil.Process().children(recursive=True)
                living = [each for each in family if each.status() != psutil.STATUS_ZOMBIE]
                samples.append(sum(each.memory_full_info().pss for each in living) / 1e6)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def megabytes_in(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="sabot-benchmark-") as name:
        yield Path(name)


def state(measure: str, figure: str, *, met: bool) -> None:
    load = f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
    print(f"{measure}: {figure}. Target {'met' if met else 'MISSED'} ({load}).", flush=True)
