"""Progress on standard error: a bar on a terminal, and an occasional line anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sabot.engine.summary import Summary

Display = Callable[[Summary, int], None]
"""Shows the state so far, and the number of runs in flight."""

_SECONDS_BETWEEN_LINES = 15.0


@contextmanager
def progress_display(*, enabled: bool) -> Iterator[Display]:
    if not enabled:
        yield lambda summary, in_flight: None
    elif sys.stderr.isatty():
        with _bar() as display:
            yield display
    else:
        yield _lines()


def _describe(summary: Summary, in_flight: int) -> str:
    if summary.stopped and in_flight:
        return f"stopping: waiting for {in_flight} in flight (Ctrl-C to give them up)"
    cost = f", ${summary.cost:,.2f}" if summary.cost else ""
    return (
        f"{in_flight} in flight, "
        f"calls: {summary.live_calls:,} live, {summary.replayed_calls:,} replayed{cost}"
    )


@contextmanager
def _bar() -> Iterator[Display]:
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(bar_width=20),
        progress.MofNCompleteColumn(),
        progress.TextColumn("runs, {task.description}", markup=False),
        progress.TimeRemainingColumn(compact=True),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        speed_estimate_period=600,
    ) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda summary, in_flight: bar.update(
            task,
            description=_describe(summary, in_flight),
            completed=summary.made,
            total=summary.made + summary.pending,
        )


def _lines() -> Display:
    due = 0.0

    def display(summary: Summary, in_flight: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            runs = f"{summary.made:,}/{summary.made + summary.pending:,} runs"
            print(f"{runs}, {_describe(summary, in_flight)}", file=sys.stderr, flush=True)

    return display
