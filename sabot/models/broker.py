"""The one place that decides, for every run, whether a model call is replayed, made or refused."""

import threading
from collections import defaultdict
from dataclasses import replace
from typing import Self

from sabot.errors import UsageError
from sabot.models.gateway import CallClaim, Failure, Permit, Reply, Stop, Wait
from sabot.models.lazy_server import LazyServer
from sabot.models.meter import Meter, Reading
from sabot.models.recording import Recording
from sabot.models.settings import ModelSettings
from sabot.models.throttle import Throttle

_POLL = Wait(0.02)
_LOCAL_IN_FLIGHT = 2
"""A local server answers one call at a time. A second in its queue keeps it busy."""


class Broker:
    """The `Gateway` of the main process. Thread-safe.

    Once it has `stopped` it permits no more live calls, but still replays and stores.
    """

    def __init__(self, settings: ModelSettings | None = None) -> None:
        self._settings = settings = settings or ModelSettings()
        self.stopped: Stop | None = None
        self._meter = Meter(settings)
        self._recording = Recording(settings.recording, settings.layers)
        self._in_flight: defaultdict[str, dict[str, CallClaim]] = defaultdict(dict)
        """By key, and then by caller."""
        self._throttles: dict[str, Throttle] = {}
        self._servers: dict[str, LazyServer] = {}
        self._closed = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the local servers, without waiting for calls in flight."""
        with self._lock:
            self._closed = True
            servers, self._servers = self._servers, {}
        for server in servers.values():
            server.close()

    def meter(self) -> dict[str, Reading]:
        with self._lock:
            return dict(self._meter.readings)

    def claim(self, claim: CallClaim, /) -> Reply | Permit | Wait | Stop:
        with self._lock:
            try:
                reply = self._find(claim) if self._settings.reuse else None
            except (OSError, UsageError) as error:
                return self._stop(self._unusable(error))
            if claim.only_looks:
                return reply or _POLL
            if reply is None:
                return self._permit(claim)
            if claim.counted:
                self._meter.count_replayed(claim)
            return reply

    def settle(self, claim: CallClaim, outcome: Reply | Failure, /) -> Reply | Stop | None:
        with self._lock:
            if isinstance(outcome, Failure):
                return self._fail(claim, outcome)
            if self._land(claim):
                self._throttle(claim).succeed(claim)
                if claim.counted:
                    self._meter.count_live(claim, outcome)
            try:
                kept = self._add(claim, outcome) if self._settings.reuse else outcome
            except (OSError, UsageError) as error:
                return self._stop(self._unusable(error))
            return None if kept is outcome else kept

    def release(self, caller: str, /) -> None:
        with self._lock:
            for claim in self._flying():
                if claim.caller == caller:
                    self._fail(claim, Failure(kind="abandoned"))
            if self._settings.volatile:
                self._settings.volatile.forget(caller)

    def _find(self, claim: CallClaim) -> Reply | None:
        volatile = self._settings.volatile
        return volatile.find(claim, self._recording) if volatile else self._recording.find(claim)

    def _add(self, claim: CallClaim, reply: Reply) -> Reply:
        if volatile := self._settings.volatile:
            return volatile.add(claim, reply, self._recording)
        return self._recording.add(claim, reply)

    def _permit(self, claim: CallClaim) -> Permit | Wait | Stop:
        if self._settings.replay_only:
            return self._stop(_missing(claim))
        # The same caller again means that it gave up on the call before it saw the permit.
        self._fail(claim, Failure(kind="abandoned"))
        if self._settings.reuse and claim.key in self._in_flight:
            return _POLL
        if stop := self.stopped or (self._meter.refusal(claim) if claim.counted else None):
            return self._stop(stop)
        address = self._address(claim)
        if not isinstance(address, Permit):
            return address
        throttle = self._throttle(claim)
        if not throttle.has_room or not self._meter.has_room(self._flying()):
            return replace(_POLL, seconds=max(_POLL.seconds, min(throttle.pause, 1.0)))
        self._in_flight[claim.key][claim.caller] = claim
        throttle.start(claim)
        return address

    def _address(self, claim: CallClaim) -> Permit | Wait | Stop:
        if self._closed:
            return Stop("outage", "The broker was closed.")
        if claim.route is None or claim.route.local is None:
            return Permit()
        if claim.model not in self._servers:
            self._servers[claim.model] = LazyServer(claim.route.local)
        server = self._servers[claim.model]
        if server.error:
            return self._stop(Stop("outage", server.error))
        return Permit(server.url) if server.url else Wait(0.2)

    def _fail(self, claim: CallClaim, failure: Failure) -> Stop | None:
        if not self._land(claim):
            return None
        throttle = self._throttle(claim)
        # A local server that answers at all is up, and its error comes from the request.
        request_specific = failure.kind == "server_error" and _is_local(claim)
        if request_specific or failure.kind in ("abandoned", "unsent"):
            throttle.forget(claim)
            if claim.counted and failure.kind == "abandoned":
                self._meter.count_live(claim, None)
        elif throttle.fail(claim, claim.key, failure):
            return self._stop(_outage(claim, failure))
        return None

    def _land(self, claim: CallClaim) -> bool:
        """Take a call out of flight, and return whether it was there."""
        makers = self._in_flight.pop(claim.key, {})
        found = makers.pop(claim.caller, None) is not None
        if makers:
            self._in_flight[claim.key] = makers
        return found

    def _flying(self) -> list[CallClaim]:
        return [claim for makers in self._in_flight.values() for claim in makers.values()]

    def _throttle(self, claim: CallClaim) -> Throttle:
        if claim.model not in self._throttles:
            ceiling = _LOCAL_IN_FLIGHT if _is_local(claim) else None
            self._throttles[claim.model] = Throttle(ceiling, self._settings.patience)
        return self._throttles[claim.model]

    def _unusable(self, error: OSError | UsageError) -> Stop:
        if isinstance(error, UsageError):
            return Stop("storage", str(error))
        return Stop(
            "storage",
            f"A reply could not be stored in {self._recording.path}: {error.strerror}. "
            "Make room or mend the folder, then run the same command to go on.",
        )

    def _stop(self, stop: Stop) -> Stop:
        self.stopped = self.stopped or stop
        return stop


def _is_local(claim: CallClaim) -> bool:
    return claim.route is not None and claim.route.local is not None


def _missing(claim: CallClaim) -> Stop:
    return Stop(
        "missing_call",
        f"The recording has no reply to the call that {claim.agent!r} makes to {claim.model}, "
        f"whose last message begins {claim.excerpt!r}. The request has changed since it was "
        "recorded, or was never made. Run it live to record it.",
    )


def _outage(claim: CallClaim, failure: Failure) -> Stop:
    remedy = {
        "refused": "Check the key, its quota and the model's name",
        "rate_limit": "Wait for the limit to lift",
    }.get(failure.kind, "Wait until the server is back")
    return Stop(
        "outage",
        f"Calls to {claim.model} fail: {failure.message.rstrip('.')}. "
        f"{remedy}, then run the same command to go on.",
    )
