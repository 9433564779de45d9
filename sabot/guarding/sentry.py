"""Asking the guards of a live run, and stopping it when one objects."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from sabot.guarding.history import History, Occasions
from sabot.guarding.posts import Post
from sabot.guards.guard import Blocked, decide
from sabot.runtime.live import LiveRun
from sabot.runtime.policy import Watcher
from sabot.values import to_plain


class Sentry(Watcher):
    """Frameworks swallow exceptions, so once it has blocked, every later tool and step raises."""

    def __init__(self, run: LiveRun, posts: Iterable[Post]) -> None:
        self._run = run
        self._outer = run.watcher
        """The sentry of a block around this one, which must see all that this one does."""
        self._posts = tuple(posts)
        self._history = History()
        self._seen = len(run.events)
        self._blocked: Blocked | None = None
        self._lock = threading.RLock()

    @property
    def progress(self) -> int:
        """A number that grows whenever the pipeline does any work."""
        return len(self._run.events)

    def asked(self, request: object) -> None:
        with self._lock:
            self._history.asked(to_plain(request))

    def calling(self, tool: str, arguments: object) -> None:
        self._outer.calling(tool, arguments)
        with self._lock:
            self.catch_up()
            self._judge(self._history.calling(tool, arguments))

    def sending(self, step: str, value: object) -> None:
        self._outer.sending(step, value)
        with self._lock:
            self._history.sending(step, to_plain(value))

    def returning(self, answer: object) -> None:
        with self._lock:
            self.catch_up()
            self._judge(self._history.returning(answer))

    def catch_up(self) -> None:
        self._outer.catch_up()
        with self._lock:
            if self._blocked:
                raise self._blocked
            for event in self._run.events[self._seen :]:
                self._seen = event.seq
                self._judge(self._history.saw(event))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """End the block with `Blocked` if a guard objected in it, whatever came out instead."""
        try:
            yield
        finally:
            blocked, self._blocked = self._blocked, None
            if blocked:
                raise blocked

    def _judge(self, occasions: Occasions) -> None:
        for point, work in occasions:
            guards = [guard for post in self._posts if post.point == point for guard in post.guards]
            ruling = decide(guards, work, retried=None)
            objections = [(guard, found) for guard, found in ruling.findings if found.problems]
            try:
                replace(ruling, findings=objections).enforce()
            except Blocked as blocked:
                self._blocked = blocked
                raise
