"""One run's model calls. No HTTP here: the transports share this, sync and async."""

import threading
import uuid
from collections import Counter
from dataclasses import dataclass
from typing import Any

from sabot.faults.actions import skips, stand_in
from sabot.models.chat import ChatReply, ChatRequest
from sabot.models.gateway import Claim, Failure, Gateway, Permit, Reply, Stop, Wait
from sabot.models.recording import call_key, request_digest
from sabot.models.seam.call import Call
from sabot.models.seam.faults import LASTING_ACTIONS, as_text, change_request
from sabot.models.secrets import Secrets
from sabot.models.spec import Routes
from sabot.models.wire import Wire
from sabot.runtime.live import LiveRun, current_agent
from sabot.trace import Fault, Site
from sabot.trace.fields import Json

_EXCERPT_LENGTH = 60


@dataclass(frozen=True, kw_only=True)
class Sent:
    """A model request as the SDK handed it to the transport."""

    wire: Wire
    content: bytes
    body: Json
    request: ChatRequest
    to_placeholder: bool
    is_retry: bool


@dataclass
class _Failed:
    call: Call
    sent: Sent
    message: str
    answered_before: int
    retrying: bool = False


class ModelCalls:
    """What `bind` yields. With no gateway every call is live, and nothing is stored."""

    def __init__(
        self,
        gateway: Gateway | None = None,
        *,
        seed: int = 0,
        routes: Routes | None = None,
        caller: str | None = None,
    ) -> None:
        self.live = 0
        self.replayed = 0
        self.waited = 0.0
        """Seconds that the broker told this run to wait, so far."""
        self.stop: Stop | None = None
        """Why the run was cut short, in which case its record says nothing."""
        self.routes = routes or Routes()
        self.secrets = Secrets()
        self._gateway = gateway
        self._seed = seed
        self._caller = caller or uuid.uuid4().hex
        self._occurrences: Counter[str] = Counter()
        self._failed: dict[str, _Failed] = {}
        self._lasting: Fault | None = None
        self._unsettled: set[str] = set()
        self._defect: str | None = None
        self._closed = False
        self._lock = threading.Lock()

    def mask(self, value: Any) -> Any:
        """Mask a run's record, as JSON data, before it is stored."""
        self.secrets.notice_environment()
        return self.secrets.mask(value)

    def close(self) -> None:
        self._closed = True
        if self._gateway and self._unsettled:
            self._gateway.release(self._caller)

    def can_serve(self, model: str) -> bool:
        """Whether a request to the placeholder address has somewhere to go."""
        route = self.routes.serving(model)
        return route is not None and (route.scripted or self._gateway is not None)

    def begin(self, run: LiveRun, sent: Sent) -> Call | Reply:
        """Visit the call's sites and apply its fault. A skipped step is answered at once."""
        agent = current_agent()
        with self._lock:
            if retried := self._retried(agent, sent):
                return retried
            sites = run.visit_model(agent) if sent.wire.generates else ()
            fault = self._fault(run, agent, sites)
            if fault and skips(fault):
                report = ChatReply(text=as_text(stand_in(run, fault)))
                body = sent.wire.answer(sent.body, lambda _: report)
                return Reply(body=body, streamed=bool(sent.body.get("stream")))
            rewritten = bool(fault and change_request(run, fault, sites, sent.wire, sent.body))
            request = sent.wire.read_request(sent.body) if rewritten else sent.request
            return Call(
                wire=sent.wire,
                asked=sent.request.model,
                body=sent.body,
                request=request,
                rewritten=rewritten,
                sites=sites,
                fault=fault,
                claim=self._new_claim(agent, sent, request),
            )

    def claim(self, call: Call) -> Reply | Permit | Wait | Stop:
        if self._closed:
            return Stop("outage", "The run that made this call has ended.")
        if self.stop or self._gateway is None:
            return self.stop or Permit()
        answer = self._gateway.claim(call.claim)
        if isinstance(answer, Permit):
            self._unsettled.add(call.claim.key)
            if self._closed:  # The run ended while the broker was answering.
                self.close()
                return self.claim(call)
        if isinstance(answer, Stop):
            self.stop = answer
        return answer

    def settle(self, call: Call, outcome: Reply | Failure) -> Reply | Stop | None:
        answer = self._gateway.settle(call.claim, outcome) if self._gateway else None
        self._unsettled.discard(call.claim.key)
        if isinstance(answer, Stop):
            self.stop = answer
        return answer

    def fail(self, run: LiveRun, call: Call, sent: Sent, failure: Failure) -> None:
        """Mark the run as hit by an outage, until a retry of this call succeeds."""
        with self._lock:
            run.outage = message = f"{call.claim.model}: {failure.message}"
            self._failed[call.claim.key] = _Failed(call, sent, message, self.live + self.replayed)

    def mark_own_error(self, run: LiveRun, cause: str) -> None:
        """Mark the run as spoilt by Sabot's own side, which no retry clears."""
        run.outage = self._defect = cause

    def finish(self, run: LiveRun, call: Call, reply: Reply, *, live: bool) -> Reply:
        with self._lock:
            if self._failed.pop(call.claim.key, None):
                run.outage = next(
                    (failed.message for failed in self._failed.values()), self._defect
                )
            if not call.wire.generates:
                return reply
            self.live += live
            self.replayed += not live
        return call.deliver(run, reply)

    def _retried(self, agent: str, sent: Sent) -> Call | None:
        """Find the failed call that this request repeats.

        If the pipeline went on to other calls first, it has acted on the failure. The repeat is
        then a new call, and the outage stands.
        """
        for failed in self._failed.values():
            same = failed.call.claim.agent == agent and failed.sent.content == sent.content
            at_once = sent.is_retry or failed.answered_before == self.live + self.replayed
            if same and at_once and not failed.retrying:
                failed.retrying = True
                return failed.call
        return None

    def _fault(self, run: LiveRun, agent: str, sites: tuple[Site, ...]) -> Fault | None:
        fault = run.fault_at(*sites)
        if fault and fault.action in LASTING_ACTIONS:
            self._lasting = fault
        if sites and self._lasting and self._lasting.site.agent == agent:
            return self._lasting
        return fault

    def _new_claim(self, agent: str, sent: Sent, request: ChatRequest) -> Claim:
        route = self.routes.serving(request.model) if sent.to_placeholder else None
        model = route.served_name if route else request.model
        digest = request_digest(sent.wire.name, model, sent.body, request)
        self._occurrences[digest] += 1
        last = request.messages[-1].text if request.messages else ""
        return Claim(
            key=call_key(digest, self._seed, self._occurrences[digest]),
            caller=self._caller,
            agent=self.secrets.mask(agent),
            model=model,
            # Masked before it is cut, or half a secret could be left.
            excerpt=self.secrets.mask(last[:2000]).strip()[:_EXCERPT_LENGTH],
            size=len(sent.content),
            route=route,
            counted=sent.wire.generates,
        )
