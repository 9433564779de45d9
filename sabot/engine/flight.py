"""A run in flight as the main process sees it: its clock and its calls."""

import uuid
from dataclasses import dataclass, field

from sabot.engine.encoding import encode_run
from sabot.engine.journal import Journal
from sabot.engine.messages import RunEnded
from sabot.engine.subject import Job
from sabot.masking import mask_json
from sabot.models.gateway import CallClaim, Failure, Permit, Reply, Stop, Wait
from sabot.trace import Ending, RunRecord

_LONGEST_CALL = 30 * 60.0
"""Longer than any SDK waits, so a call this old was left open by a run that then hung."""


@dataclass(eq=False)
class Flight:
    job: Job
    alone: bool
    repeatable: bool
    caller: str = field(default_factory=lambda: uuid.uuid4().hex)
    had_company: bool = False
    """Whether another run shared its process, and so may be why it was slow or died."""
    seconds: float = 0.0
    """Its own time, without its waits for a model."""
    silent_seconds: float = 0.0
    """Its own time since it last asked for a call."""
    live_calls: int = 0
    replayed_calls: int = 0
    journal: Journal = field(default_factory=Journal)
    """Filled in if its process ends before it does."""
    stop: Stop | None = None
    overrun: str | None = None
    """Which limit it passed."""
    open_calls: dict[str, float] = field(default_factory=dict)
    """When each call that is being paid for began, by key."""
    _told_to_wait_until: float = 0.0

    @property
    def calls(self) -> int:
        return self.live_calls + self.replayed_calls

    def tick(self, seconds: float, now: float) -> None:
        calling = any(now - began < _LONGEST_CALL for began in self.open_calls.values())
        if not calling and now > self._told_to_wait_until:
            self.seconds += seconds
            self.silent_seconds += seconds

    def claimed(self, claim: CallClaim, answer: Reply | Permit | Wait | Stop, now: float) -> None:
        self.silent_seconds = self._told_to_wait_until = 0.0
        if isinstance(answer, Reply):
            self.replayed_calls += claim.counted
        elif isinstance(answer, Permit):
            self.open_calls[claim.key] = now
        elif isinstance(answer, Wait):
            # The margin covers a run that asks less often than it may, and the round trip.
            self._told_to_wait_until = now + answer.seconds + 1.0
        else:
            self.stop = answer

    def settled(
        self, claim: CallClaim, outcome: Reply | Failure, answer: Reply | Stop | None
    ) -> None:
        self.open_calls.pop(claim.key, None)
        self.live_calls += claim.counted and isinstance(outcome, Reply)
        if isinstance(answer, Stop):
            self.stop = answer

    def cut_short(self, ending: Ending, error: str) -> RunEnded:
        """Report what the worker no longer can."""
        if self.journal.outage:
            ending, error = "run_error", self.journal.outage
        record = RunRecord(
            id=self.job.id,
            ending=ending,
            passed=None if ending == "run_error" else False,
            events=self.journal.events,
            error=error,
            live_calls=self.live_calls,
            replayed_calls=self.replayed_calls,
        )
        return RunEnded(
            caller=self.caller,
            record=encode_run(mask_json(record.to_json())),
            passed=False,
            run_error=ending == "run_error",
            stop=self.stop,
        )
