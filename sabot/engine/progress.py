"""Progress on standard error: one bar on a terminal, and an occasional line anywhere else."""

import sys
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sabot.engine.summary import Summary

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_SECONDS_BETWEEN_LINES = 30.0


@dataclass(frozen=True)
class _Stage:
    name: str
    done: int = 0
    total: int | None = None
    detail: str = ""
    began: float = 0.0
    """When its first step ended. Loading, which comes before that, predicts nothing."""
    done_by_then: int = 0

    def __str__(self) -> str:
        counted = self.name if self.total is None else f"{self.name} {self.done:,}/{self.total:,}"
        return ", ".join(filter(None, [counted, self._time_left(), self.detail]))

    def _time_left(self) -> str:
        if not self.total or not self.done_by_then < self.done < self.total:
            return ""
        each = (time.monotonic() - self.began) / (self.done - self.done_by_then)
        minutes, seconds = divmod(round(each * (self.total - self.done)), 60)
        return f"about {minutes}:{seconds:02} left"


class Progress:
    """Shows the stage that a command is in, from its first stage until it is closed."""

    def __init__(self, *, enabled: bool) -> None:
        self._enabled = enabled
        self._stage = _Stage("")
        self._bar: Bar | None = None
        self._closed: threading.Event | None = None

    def begin(self, name: str, total: int | None = None) -> None:
        self._stage = _Stage(name, total=total)
        if self._enabled and self._closed is None:
            self._closed = threading.Event()
            if sys.stderr.isatty():
                self._bar = _started_bar()
            else:
                threading.Thread(target=self._print, args=(self._closed,), daemon=True).start()
        self._draw()

    def advance(self) -> None:
        self._update(self._stage.done + 1, self._stage.total)

    def show_runs(self, summary: Summary, in_flight: int) -> None:
        self._update(summary.made, summary.made + summary.pending, _describe(summary, in_flight))

    def close(self) -> None:
        """Clear the bar, so that results can be printed. A later stage brings it back."""
        if self._bar:
            self._bar.stop()
        if self._closed:
            self._closed.set()
        self._bar = self._closed = None

    def _update(self, done: int, total: int | None, detail: str = "") -> None:
        was = self._stage
        since = (was.began, was.done_by_then) if was.done else (time.monotonic(), done)
        self._stage = _Stage(was.name, done, total, detail, *since)
        self._draw()

    def _draw(self) -> None:
        if self._bar:
            stage = self._stage
            [task] = self._bar.tasks
            task.description, task.completed, task.total = str(stage), stage.done, stage.total

    def _print(self, closed: threading.Event) -> None:
        while not closed.wait(_SECONDS_BETWEEN_LINES):
            print(self._stage, file=sys.stderr, flush=True)


def _describe(summary: Summary, in_flight: int) -> str:
    if summary.stopped and in_flight:
        return f"stopping: waiting for {in_flight} in flight (Ctrl-C to give them up)"
    cost = f", ${summary.cost:,.2f}" if summary.cost else ""
    return f"calls: {summary.live_calls:,} live, {summary.replayed_calls:,} replayed{cost}"


def _started_bar() -> "Bar":
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(bar_width=20),
        progress.TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
