"""One run's model calls. No HTTP here: the transports share this, sync and async."""

import hashlib
import threading
import uuid
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from sabot.faults.planter import Planter
from sabot.models.chat import ChatReply, ChatRequest
from sabot.models.gateway import CallClaim, Failure, Gateway, Outline, Permit, Reply, Stop, Wait
from sabot.models.recording import call_key, canonical_request
from sabot.models.seam.call import ModelCall, Sent
from sabot.models.seam.faults import change_request, stand_in_reply
from sabot.models.seam.history import RunHistory
from sabot.models.secrets import Secrets
from sabot.models.spec import Routes
from sabot.models.volatile import Outliner, varying_values
from sabot.models.wire import WireRequest, json_text
from sabot.runtime.live import LiveRun, current_agent
from sabot.trace.events import FaultEvent, of_kind

_EXCERPT_LENGTH = 60


@dataclass
class _Failed:
    call: ModelCall
    outage: str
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
        self.history = RunHistory()
        self._owner = self
        self._gateway = gateway
        self._seed = seed
        self._caller = caller or uuid.uuid4().hex
        self._occurrences: Counter[str] = Counter()
        self._outliner = Outliner()
        self._failed: dict[str, _Failed] = {}
        self._served: dict[str, str | None] = {}
        self._planted: dict[tuple[str, bytes], OSError] = {}
        self._unsettled: set[str] = set()
        self._defect: str | None = None
        self._closed = False
        self._lock = threading.Lock()

    def mask(self, value: Any) -> Any:
        """Mask a run's record, as JSON data, before it is stored."""
        self.secrets.notice_environment()
        return self.secrets.mask(value)

    def count_anew(self) -> None:
        """Take each later request for the first of its kind, so that it replays as usual."""
        self._occurrences.clear()

    def close(self) -> None:
        self._closed = True
        if self._gateway and self._unsettled:
            self._gateway.release(self._caller)

    def aside(self) -> "ModelCalls":
        """For the user's own hooks: their calls are in no trace, but are recorded and metered."""
        calls = ModelCalls(self._gateway, seed=self._seed, routes=self.routes, caller=self._caller)
        calls._owner = self
        return calls

    def can_serve(self, model: str) -> bool:
        """Whether a request to the placeholder address has somewhere to go."""
        route = self.routes.serving(model)
        return route is not None and (route.scripted or self._gateway is not None)

    def begin(self, run: LiveRun, sent: Sent) -> ModelCall | Reply:
        """Visit the call's sites and apply its fault. A skipped step is answered at once."""
        agent = current_agent()
        with self._lock:
            if retried := self._retried(agent, sent):
                return retried
            if sent.is_retry and (error := self._planted.get((agent, sent.http.content))):
                raise error
            self._planted.pop((agent, sent.http.content), None)
            texts = [message.text for message in sent.chat.messages]
            sites = run.visit_model(agent, texts) if sent.request.wire.generates else ()
            planter = run.planter_at(*sites)
            request = sent.request.copy() if run.fault else sent.request
            self.history.carry_on(agent, request)
            if planter and (reply := self._stand_in(planter, agent, sent)):
                return self._invented(request, reply)
            if planter and run.fault:
                before = [passage.texts for passage in request.passages()]
                if change_request(planter, sites, request):
                    # The benchmark's faults are registered as changing a single request.
                    reader = agent if run.fault.values.get("derived") else None
                    self.history.changed(reader, before, request)
            usual = self._usually_served(run, sent) if request.model != sent.request.model else None
            rewritten = request != sent.request
            chat = request.chat() if rewritten else sent.chat
            return ModelCall(
                sent=sent,
                request=request,
                chat=chat,
                rewritten=rewritten,
                sites=sites,
                planter=planter,
                claim=self._new_claim(run, sent, request, chat, self._occurrences),
                usually_served=usual,
            )

    def _stand_in(self, planter: Planter, agent: str, sent: Sent) -> ChatReply | None:
        """A planted error meets the SDK's own retries too. The broker never hears of it."""
        try:
            return stand_in_reply(planter, sent.chat)
        except OSError as error:
            self._planted[agent, sent.http.content] = error
            raise

    def claim(self, call: ModelCall) -> Reply | Permit | Wait | Stop:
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
            self.stop = self._owner.stop = answer
        return answer

    def settle(self, call: ModelCall, outcome: Reply | Failure) -> Reply | Stop | None:
        answer = self._gateway.settle(call.claim, outcome) if self._gateway else None
        self._unsettled.discard(call.claim.key)
        if isinstance(answer, Stop):
            self.stop = self._owner.stop = answer
        return answer

    def fail(self, run: LiveRun, call: ModelCall, failure: Failure) -> None:
        """Mark the run as hit by an outage, until a retry of this call succeeds."""
        with self._lock:
            run.outage = message = f"{call.claim.model}: {failure.message}"
            self._failed[call.claim.key] = _Failed(call, message, self.live + self.replayed)

    def mark_own_error(self, run: LiveRun, cause: str) -> None:
        """Mark the run as spoilt by Sabot's own side, which no retry clears."""
        run.outage = self._defect = cause

    def finish(self, run: LiveRun, call: ModelCall, reply: Reply, *, live: bool) -> Reply:
        with self._lock:
            if self._failed.pop(call.claim.key, None):
                outages = (other.outage for other in self._failed.values())
                run.outage = next(outages, self._defect)
            if not call.request.wire.generates:
                return reply
            self.live += live
            self.replayed += not live
            if not live:
                self.history.replayed(reply.body)
        return call.deliver(run, reply, self.history)

    def _invented(self, request: WireRequest, reply: ChatReply) -> Reply:
        text = request.answer(lambda _: reply)
        self.history.answered(request, request.document(text), invented=True)
        return Reply(body=text, streamed=request.streamed)

    def _usually_served(self, run: LiveRun, sent: Sent) -> str | None:
        """Look up which model answered this request when it was last made, unchanged."""
        model = sent.chat.model
        if model not in self._served and self._gateway and not sent.to_placeholder:
            claim = self._new_claim(run, sent, sent.request, sent.chat, Counter())
            found = self._gateway.claim(replace(claim, only_looks=True))
            if isinstance(found, Reply) and found.status == 200:
                self._served[model] = sent.request.read(sent.request.document(found.body)).served
        return self._served.get(model)

    def _retried(self, agent: str, sent: Sent) -> ModelCall | None:
        """Find the failed call that this request repeats.

        If the pipeline went on to other calls first, it has acted on the failure. The repeat is
        then a new call, and the outage stands.
        """
        for failed in self._failed.values():
            same = failed.call.claim.agent == agent and sent.repeats(failed.call.sent)
            at_once = sent.is_retry or failed.answered_before == self.live + self.replayed
            if same and at_once and not failed.retrying:
                failed.retrying = True
                return failed.call.again(sent)
        return None

    def _new_claim(
        self, run: LiveRun, sent: Sent, request: WireRequest, chat: ChatRequest, made: Counter[str]
    ) -> CallClaim:
        """`made` counts the requests so far by their digests, and gains this one."""
        route = self.routes.serving(chat.model) if sent.to_placeholder else None
        model = route.served_name if route else chat.model
        canonical = canonical_request(request.format_name, model, request.body, chat)
        made[digest := hashlib.sha256(canonical).hexdigest()] += 1
        last, url = chat.messages[-1].text if chat.messages else "", urlsplit(request.url)
        return CallClaim(
            key=call_key(digest, self._seed, made[digest]),
            caller=self._caller,
            agent=self.secrets.mask(current_agent()),
            model=model,
            # Masked before it is cut, or half a secret could be left.
            excerpt=self.secrets.mask(last[:2000]).strip()[:_EXCERPT_LENGTH],
            size=len(sent.http.content),
            route=route,
            counted=request.wire.generates,
            address=f"{url.scheme}://{url.hostname}",
            is_alias=request.is_alias,
            outline=self._outline(run, canonical),
        )

    def _outline(self, run: LiveRun, canonical: bytes) -> Outline | None:
        """What a fault planted stays in the key, even where a volatile value usually stands."""
        if run.policy.case is None:
            return None
        fired = next(iter(of_kind(FaultEvent, run.events)), None) if run.fired else None
        before, after = map(json_text, (fired.before, fired.after)) if fired else ("", "")
        return self._outliner.outline(
            canonical.decode(),
            case=run.policy.case,
            seed=self._seed,
            is_clean=run.fault is None,
            planted=varying_values(after) - varying_values(before),
        )
