"""Harness CPU per run, and start-up time, against inspect-ai in an environment of its own."""

import argparse
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.measuring import scratch, state, time_command, timed
from benchmarks.plain import run_plain

FEW, MANY = 50, 550
STARTS = 3


def cpu_per_run(run: Callable[[int, Path], object]) -> float:
    """Take the slope between two sizes, which leaves out imports and other fixed costs."""
    seconds = {}
    for count in (1, FEW, MANY):  # The first only compiles bytecode.
        with scratch() as out, timed() as taken:
            run(count, out)
        seconds[count] = taken.cpu
    return (seconds[MANY] - seconds[FEW]) / (MANY - FEW)


def run_sabot(count: int, out: Path) -> None:
    summary = run_plain(out, range(count))
    assert summary.made == summary.live_calls == count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path, help="a virtual environment with inspect-ai")
    programs = parser.parse_args().environment / "bin"

    script = Path(__file__).with_name("inspect_samples.py")
    ours = cpu_per_run(run_sabot)
    theirs = cpu_per_run(
        lambda count, out: time_command(programs / "python", script, str(count), out)
    )
    state(
        "Harness CPU per run",
        f"{ours * 1000:.1f} ms against {theirs * 1000:.1f} ms, {ours / theirs:.2f}x",
        met=ours / theirs <= 0.5,
    )

    commands = (
        (Path(sys.executable).with_name("sabot"), "--help"),
        (programs / "inspect", "--version"),
    )
    rounds = [[time_command(*command) for command in commands] for _ in range(STARTS)]
    for clock in ("cpu", "wall"):
        ours, theirs = (
            statistics.median(getattr(taken, clock) for taken in column)
            for column in zip(*rounds, strict=True)
        )
        state(
            f"`sabot --help` against `inspect --version`, {clock}",
            f"{ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f}x faster",
            met=theirs / ours >= 10,
        )


if __name__ == "__main__":
    main()
