"""One attempt at a model call, in the terms of httpx or httpx2, which share their interface."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from sabot.models.failures import failure_from, failure_of
from sabot.models.gateway import Failure, Permit, Reply, Stop, Wait
from sabot.models.seam.call import Call
from sabot.models.seam.calls import ModelCalls, Sent
from sabot.models.wire import UnreadableError, Wire, dumps
from sabot.runtime.live import LiveRun
from sabot.values import describe_error

_STREAM = "text/event-stream"
_FRAMING = ("content-length", "content-encoding", "transfer-encoding")
_LONGEST_POLL = 0.25


@dataclass(frozen=True)
class Exchange:
    """`send` and `asend` take the same steps. Only the waiting differs."""

    http: ModuleType
    request: Any
    sent: Sent
    run: LiveRun
    calls: ModelCalls
    call: Call

    def send(self, transport: Any, original: Callable[[Any, Any], Any]) -> Any:
        queued = 0.0
        while isinstance(answer := self.calls.claim(self.call), Wait):
            time.sleep(pause := self._pause(answer, queued))
            queued += pause
        if not isinstance(answer, Permit):
            return self._conclude(answer)
        try:
            if self._is_scripted:
                time.sleep(self.calls.routes.latency)
                response = self._scripted()
            elif answer.base_url:
                # Not the pipeline's transport, which may lead to a proxy.
                with self.http.HTTPTransport(verify=False) as direct:
                    (response := original(direct, self._outgoing(answer))).read()
            else:
                (response := original(transport, self._outgoing(answer))).read()
        except BaseException as error:
            self._settle(failure_from(error, describe_error(error)))
            raise
        outcome = self._outcome(response)
        return self._conclude(self._settle(outcome) or outcome, response)

    async def asend(self, transport: Any, original: Callable[[Any, Any], Awaitable[Any]]) -> Any:
        """The gateway answers at once, so it is asked on the event loop: a thread costs more."""
        queued = 0.0
        while isinstance(answer := self.calls.claim(self.call), Wait):
            await asyncio.sleep(pause := self._pause(answer, queued))
            queued += pause
        if not isinstance(answer, Permit):
            return self._conclude(answer)
        try:
            if self._is_scripted:
                await asyncio.sleep(self.calls.routes.latency)
                response = self._scripted()
            elif answer.base_url:
                async with self.http.AsyncHTTPTransport(verify=False) as direct:
                    await (response := await original(direct, self._outgoing(answer))).aread()
            else:
                await (response := await original(transport, self._outgoing(answer))).aread()
        except (Exception, asyncio.CancelledError) as error:
            self._settle(failure_from(error, describe_error(error)))
            raise
        outcome = self._outcome(response)
        return self._conclude(self._settle(outcome) or outcome, response)

    @property
    def _is_scripted(self) -> bool:
        return self.call.claim.route is not None and self.call.claim.route.scripted

    def _pause(self, wait: Wait, queued: float) -> float:
        """Ask less often the longer the wait has been."""
        seconds = max(wait.seconds, min(queued / 10, _LONGEST_POLL))
        self.calls.waited += seconds
        return seconds

    def _scripted(self) -> Any:
        route, script = self.call.claim.route, self.calls.routes.script
        assert route and script
        text = self.call.wire.answer(
            self.call.body, lambda request: script(route.name, request), route.served_name
        )
        response = respond(self.http, Reply(body=text, streamed=bool(self.call.body.get("stream"))))
        response.read()
        return response

    def _outgoing(self, permit: Permit) -> Any:
        request = self.request
        if not self.call.rewritten and not permit.base_url:
            return request
        url, headers = request.url, _unframed(request.headers)
        if permit.base_url:
            url, headers = (
                permit.base_url + self.call.wire.path,
                [("content-type", "application/json")],
            )
        content = dumps(self.call.body) if self.call.rewritten else self.sent.content
        return self.http.Request(
            "POST", url, headers=headers, content=content, extensions=request.extensions
        )

    def _outcome(self, response: Any) -> Reply | Failure:
        status, secrets = response.status_code, self.calls.secrets
        text = response.content.decode(errors="replace")
        if status >= 400 and (failure := failure_of(status, response.headers, secrets.mask(text))):
            return failure
        if 300 <= status < 400:
            return Failure(kind="redirected", message=f"HTTP {status}: redirected")
        streamed = status < 300 and bool(self.call.body.get("stream"))
        reply = Reply(body=text, status=200 if status < 300 else status, streamed=streamed)
        try:
            return self.call.storable(reply, secrets)
        except UnreadableError as error:
            return Failure(kind="server_error", message=str(error))

    def _settle(self, outcome: Reply | Failure) -> Reply | Stop | None:
        if isinstance(outcome, Failure) and outcome.kind != "abandoned":
            outcome = replace(outcome, message=self.calls.secrets.mask(outcome.message))
            self.calls.fail(self.run, self.call, self.sent, outcome)
        return self.calls.settle(self.call, outcome)

    def _conclude(self, answer: Reply | Failure | Stop, live: Any = None) -> Any:
        if isinstance(answer, Stop):
            return refuse(self.http, f"Sabot stopped this run ({answer.reason}).")
        if isinstance(answer, Failure):
            stream = self.http.ByteStream(live.content)
            return self.http.Response(
                live.status_code, headers=_unframed(live.headers), stream=stream
            )
        reply = self.calls.finish(self.run, self.call, answer, live=live is not None)
        return respond(self.http, reply, live and live.headers)


def respond(http: ModuleType, reply: Reply, headers: Mapping[str, str] | None = None) -> Any:
    content_type = _STREAM if reply.streamed else "application/json"
    response = http.Response(
        reply.status,
        headers=_unframed(headers) if headers else {"content-type": content_type},
        stream=http.ByteStream(reply.body.encode()),
    )
    if reply.status != 200:  # The same request would be refused again.
        response.headers["x-should-retry"] = "false"
    return response


def refuse(http: ModuleType, message: str) -> Any:
    """End a call with a status that no SDK retries. An exception would be retried, slowly."""
    return respond(http, Reply(body=Wire.error(message), status=400))


def _unframed(headers: Any) -> list[tuple[Any, Any]]:
    return [item for item in headers.raw if item[0].decode().lower() not in _FRAMING]
