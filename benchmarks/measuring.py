"""What the benchmarks share: CPU clocks, scratch folders, and one way to state a result."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory


@dataclass
class Taken:
    wall: float = 0.0
    cpu: float = 0.0
    """Seconds of this process, and of the children that ended in the block."""


@contextmanager
def timed() -> Iterator[Taken]:
    taken, wall, cpu = Taken(), time.perf_counter(), _cpu_seconds()
    yield taken
    taken.wall, taken.cpu = time.perf_counter() - wall, _cpu_seconds() - cpu


def time_command(*command: str | Path) -> Taken:
    with timed() as taken:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return taken


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="sabot-benchmark-") as name:
        yield Path(name)


def state(measure: str, figure: str, *, met: bool) -> None:
    load = f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
    print(f"{measure}: {figure}. Target {'met' if met else 'MISSED'} ({load}).")
    sys.stdout.flush()


def _cpu_seconds() -> float:
    return sum(os.times()[:4])
