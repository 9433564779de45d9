"""Harness CPU per run, and start-up time, against inspect-ai in an environment of its own."""

import statistics
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measuring import Row, scratch, time_command, timed
from benchmarks.plain import run_plain

FEW, MANY = 50, 550
STARTS = 3


def cpu_per_run(run: Callable[[int, Path], object]) -> float:
    """Take the slope between two sizes, which leaves out imports and other fixed costs."""
    seconds = {}
    for count in (1, FEW, MANY):  # The first only compiles bytecode.
        with scratch() as out, timed() as taken:
            run(count, out)
        seconds[count] = taken.cpu + taken.own_cpu
    return (seconds[MANY] - seconds[FEW]) / (MANY - FEW)


def run_sabot(count: int, out: Path) -> None:
    summary = run_plain(out, range(count))
    assert summary.made == summary.live_calls == count


def rows(options: Namespace) -> Iterator[Row]:
    programs = options.inspect / "bin"
    script = Path(__file__).with_name("inspect_samples.py")
    ours = cpu_per_run(run_sabot)
    theirs = cpu_per_run(
        lambda count, out: time_command(programs / "python", script, str(count), out)
    )
    yield Row(
        "Harness CPU per run on a plain callable, against `inspect-ai` per sample",
        "At most half",
        f"{ours / theirs:.2f}x: {ours * 1000:.1f} ms against {theirs * 1000:.1f} ms",
        ours / theirs <= 0.5,
    )

    commands = (
        (Path(sys.executable).with_name("sabot"), "--help"),
        (programs / "inspect", "--version"),
    )
    rounds = [[time_command(*command).wall for command in commands] for _ in range(STARTS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    yield Row(
        "`sabot --help`, against `inspect --version`",
        "10x faster",
        f"{theirs / ours:.0f}x: {ours:.2f} s against {theirs:.2f} s",
        theirs / ours >= 10,
    )
