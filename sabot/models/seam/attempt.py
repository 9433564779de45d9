"""One attempt at a model call. It does no I/O itself, so every transport shares it."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, replace

from sabot.faults.actions.models import ProviderError
from sabot.models.failures import describe, failure_from, failure_of
from sabot.models.gateway import Failure, Permit, Reply, Stop, Wait
from sabot.models.seam import back_off
from sabot.models.seam.call import ModelCall, Sent
from sabot.models.seam.calls import ModelCalls
from sabot.models.seam.hosted_tools import HostedTools
from sabot.models.transports import HttpRequest, HttpResponse, PlantedTimeoutError, signed_again
from sabot.models.wire import UnreadableError, WireFormat, WireRequest, dumps, json_text
from sabot.models.wire.openai_chat import OpenAIChat
from sabot.runtime.live import LiveRun
from sabot.runtime.policy import HaltedError
from sabot.values import describe_error

Step = float | HttpRequest
"""Seconds to sleep, or a request to send. The response, or the error, goes back in."""
Steps = Generator[Step, HttpResponse | None, HttpResponse | None]

_LONGEST_POLL = 0.25
_JSON = {"content-type": "application/json"}
_FINAL = {"x-should-retry": "false"}


def attempt(run: LiveRun, calls: ModelCalls, http: HttpRequest) -> Steps:
    """Answer a request, or return None if it is no model call that Sabot can read."""
    if (sent := Sent.read(http)) is None:
        return None
    wire = sent.request.wire
    if run.halted:
        return refusal(run.halted, wire)
    if sent.to_placeholder and not calls.can_serve(sent.chat.model):
        calls.mark_own_error(run, cause := f"Nothing was set up to serve {sent.chat.model}.")
        return refusal(cause, wire)
    calls.secrets.notice(http.headers, http.url)
    made = None
    try:
        call = calls.begin(run, sent)
        if isinstance(call, Reply):
            return _response(sent.request, call)
        made = _Attempt(run, calls, call)
        return (yield from made.steps())
    except ProviderError as planted:  # As it is once the SDK's retries are spent.
        back_off.begin(run)
        return _error(wire, planted.status_code, str(planted), {**back_off.HEADERS, **_FINAL})
    except HaltedError as halt:
        return refusal(str(halt), wire)
    except Exception as error:
        if made is None and isinstance(error, TimeoutError):
            back_off.begin(run)
            raise PlantedTimeoutError(str(error)) from None
        # An SDK would report an error of Sabot's as its own, and the pipeline would get the blame.
        if made is None or error is not made.transport_error:
            cause = f"Sabot could not serve a model call: {describe_error(error)}"
            calls.mark_own_error(run, cause)
        raise


def refusal(message: str, wire: WireFormat | None = None) -> HttpResponse:
    """End a call with a status that no SDK retries. An exception would be retried, slowly."""
    return _error(wire or OpenAIChat(), 400, message, _FINAL)


@dataclass
class _Attempt:
    run: LiveRun
    calls: ModelCalls
    call: ModelCall
    transport_error: BaseException | None = None

    def steps(self) -> Steps:
        call, calls, queued = self.call, self.calls, 0.0
        while isinstance(answer := calls.claim(call), Wait):
            # The longer the wait has been, the less often the broker is asked.
            pause = float(max(answer.seconds, min(queued / 10, _LONGEST_POLL)))
            calls.waited += pause
            queued += pause
            yield pause
        hosted = HostedTools(self.run, call)
        if not isinstance(answer, Stop) and (recorded := self._held_back(hosted, answer)):
            answer = recorded
        live = None
        if isinstance(answer, Permit):
            live = yield from self._fetch(answer)
            outcome = self._outcome(live)
            kept = self._settle(outcome) or outcome
            if isinstance(kept, Failure):
                return live
            answer = kept
        if isinstance(answer, Stop):
            return refusal(f"Sabot stopped this run ({answer.reason}).", call.request.wire)
        reply = calls.finish(self.run, call, answer, live=live is not None)
        hosted.record(answer)
        return _response(call.request, reply, live.headers if live else None)

    def _held_back(self, hosted: HostedTools, answer: Reply | Permit) -> Reply | None:
        is_sent = False
        try:
            recorded = hosted.recorded_reply()
            is_sent = recorded is None
            return recorded
        finally:
            if isinstance(answer, Permit) and not is_sent:
                self.calls.settle(self.call, Failure(kind="unsent"))

    def _fetch(self, permit: Permit) -> Generator[Step, HttpResponse | None, HttpResponse]:
        call, route, script = self.call, self.call.claim.route, self.calls.routes.script
        if route and route.scripted:
            assert script
            yield from self._perform(float(self.calls.routes.latency))
            text = call.request.answer(lambda chat: script(route.name, chat), route.served_name)
            return _response(call.request, Reply(body=text, streamed=call.request.streamed))
        response = yield from self._send(call.request, permit)
        if response.status in (400, 404):
            said = response.content.decode(errors="replace")
            if mended := self.calls.history.mended(call.request, said):
                return (yield from self._send(mended, permit))
        return response

    def _send(
        self, request: WireRequest, permit: Permit
    ) -> Generator[Step, HttpResponse | None, HttpResponse]:
        http = self.call.sent.http
        if request is not self.call.request or self.call.rewritten:
            signed = signed_again(replace(http, url=request.url, content=dumps(request.body)))
            if signed is None:
                self.calls.settle(self.call, Failure(kind="unsent"))
                self.call.withdraw_fault(self.run, "the request is signed, by an unknown signer")
            http = signed
        if permit.base_url:
            path = http.url.partition("://")[2].partition("/")[2].removeprefix("v1/")
            http = replace(http, url=f"{permit.base_url}/{path}", headers=_JSON, direct=True)
        response = yield from self._perform(http)
        assert response is not None
        return response

    def _perform(self, step: Step) -> Steps:
        try:
            return (yield step)
        except GeneratorExit:
            raise
        except BaseException as error:
            self.transport_error = error
            self._settle(failure_from(error, describe_error(error)))
            raise

    def _outcome(self, response: HttpResponse) -> Reply | Failure:
        status, request, secrets = response.status, self.call.request, self.calls.secrets
        text = response.content.decode(errors="replace")
        if status >= 400 and (failure := failure_of(status, response.headers, secrets.mask(text))):
            return failure
        if 300 <= status < 400:
            return Failure(kind="unsent", message=describe(status, "redirected"))
        streamed = status < 300 and request.streamed
        try:
            body = request.wire.framing.decode(response.content) if streamed else text
            reply = Reply(body=body, status=200 if status < 300 else status, streamed=streamed)
            return self.call.storable(reply, secrets)
        except UnreadableError as error:
            return Failure(kind="server_error", message=str(error))

    def _settle(self, outcome: Reply | Failure) -> Reply | Stop | None:
        if isinstance(outcome, Failure) and outcome.kind != "abandoned":
            outcome = replace(outcome, message=self.calls.secrets.mask(outcome.message))
            self.calls.fail(self.run, self.call, outcome)
        return self.calls.settle(self.call, outcome)


def _response(
    request: WireRequest, reply: Reply, headers: Mapping[str, str] | None = None
) -> HttpResponse:
    wire = request.wire
    if reply.status != 200:  # The same request would be refused again.
        headers = {**(headers or _JSON | wire.error_headers(reply.status)), **_FINAL}
    elif reply.streamed:
        headers = headers or {"content-type": wire.framing.content_type}
    content = wire.framing.encode(reply.body) if reply.streamed else reply.body.encode()
    return HttpResponse(status=reply.status, headers=headers or _JSON, content=content)


def _error(wire: WireFormat, status: int, message: str, headers: dict[str, str]) -> HttpResponse:
    return HttpResponse(
        status=status,
        headers=_JSON | wire.error_headers(status) | headers,
        content=json_text(wire.error(status, message)).encode(),
    )
