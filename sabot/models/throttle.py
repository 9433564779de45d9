"""How hard one model may be pressed, and when its failures amount to an outage."""

import math
import time

from sabot.models.gateway import Failure

_ROUNDS_TO_OUTAGE = 5
_LONGEST_RETRY_AFTER = 300.0


class Throttle:
    """Pauses at a failure, halves concurrency at a rate limit, and wins it back call by call.

    Calls that were in flight together fail together, so they make up one round of failures.
    Not thread-safe: the broker holds the lock.
    """

    def __init__(self, ceiling: int | None, patience: float) -> None:
        self._ceiling = self._limit = ceiling or math.inf
        self._patience = patience
        self._started: dict[object, int] = {}
        self._round = 0
        self._failed_rounds = 0
        self._failed_keys: set[str] = set()
        self._resume_at = 0.0

    @property
    def pause(self) -> float:
        return max(0.0, self._resume_at - time.monotonic())

    @property
    def has_room(self) -> bool:
        return not self.pause and len(self._started) + 1 <= self._limit

    def start(self, call: object) -> None:
        self._started[call] = self._round

    def forget(self, call: object) -> None:
        self._started.pop(call, None)

    def succeed(self, call: object) -> None:
        self.forget(call)
        self._failed_rounds = 0
        self._failed_keys.clear()
        self._limit = min(self._ceiling, self._limit + 1 / self._limit)

    def fail(self, call: object, key: str, failure: Failure) -> bool:
        """Back off, and return whether it is time to give up on this model."""
        in_flight = len(self._started)
        if self._started.pop(call, None) == self._round:
            self._round += 1
            self._failed_rounds += 1
            if failure.kind == "rate_limit":
                self._limit = max(1.0, min(self._limit, in_flight) / 2)
        self._failed_keys.add(key)
        doublings = min(max(self._failed_rounds, 1), _ROUNDS_TO_OUTAGE - 1) - 1
        pause = failure.retry_after or self._patience * 2**doublings
        self._resume_at = max(self._resume_at, time.monotonic() + pause)
        if failure.kind == "refused" or pause > _LONGEST_RETRY_AFTER:
            return True
        # One request that always breaks the server must not end every other run.
        peculiar = failure.kind == "server_error" and len(self._failed_keys) == 1
        return self._failed_rounds >= _ROUNDS_TO_OUTAGE and not peculiar
