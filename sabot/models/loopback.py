"""A model server on 127.0.0.1, for tests, examples and demos."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, Self

from sabot.models.chat import ChatReply, ChatRequest
from sabot.models.transports import HttpResponse
from sabot.models.wire import WireFormat, WireRequest, dumps, loads, wire_at
from sabot.models.wire.anthropic_messages import AnthropicMessages
from sabot.models.wire.openai_chat import OpenAIChat
from sabot.models.wire.openai_responses import OpenAIResponses
from sabot.models.wire.stored_responses import PREVIOUS, StoredResponses
from sabot.values import describe_error

__all__ = ["LoopbackServer", "Received"]

Trouble = int | Literal["quota", "disconnect", "broken_stream"]

_ERRORS = {
    400: ("context_length_exceeded", "The prompt is too long for this model's context."),
    401: ("authentication_error", "The API key is not valid."),
    429: ("rate_limit_error", "Too many requests."),
    529: ("overloaded_error", "The server is overloaded."),
}


@dataclass(frozen=True)
class Received:
    """A request exactly as it arrived."""

    path: str
    body: bytes
    headers: Mapping[str, str] = field(repr=False)

    @property
    def json(self) -> Any:
        return loads(self.body)


class LoopbackServer:
    """Serves `respond` in every wire format, plain and streamed, for the length of a block."""

    def __init__(
        self, respond: Callable[[ChatRequest], ChatReply], *, delay: float = 0.0, port: int = 0
    ) -> None:
        self.respond = respond
        self.delay = delay
        """Seconds before each answer."""
        self.served_as: dict[str, str] = {}
        """The model that replies name, by the one asked for, where the two differ."""
        self.requests: list[Received] = []
        self._stored = StoredResponses()
        self._lock = threading.Lock()
        self.recover()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.answer = self._answer
        self.url = self.anthropic_url = f"http://127.0.0.1:{self._server.server_port}"
        self.openai_url = f"{self.url}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        # Connections that clients keep alive outlast the listener, and must fail too.
        self.fail("disconnect")
        self._server.shutdown()
        self._server.server_close()

    def fail(
        self,
        trouble: Trouble,
        *,
        times: int | None = None,
        after: int = 0,
        retry_after: float | None = None,
    ) -> None:
        """Answer `after` more requests, then fail the next `times`, or all of them.

        `trouble` is an HTTP status, an exhausted `quota`, a `disconnect`, or a `broken_stream`
        that ends half-way.
        """
        with self._lock:
            self._trouble: Trouble | None = trouble
            self._first = len(self.requests) + after
            self._end = float("inf") if times is None else self._first + times
            self._retry = {} if retry_after is None else {"retry-after": f"{retry_after:g}"}

    def recover(self) -> None:
        self.fail(500, times=0)

    def expire(self) -> None:
        """Forget the responses that a `previous_response_id` could name."""
        self._stored.clear()

    def _answer(self, request: Received) -> HttpResponse | None:
        with self._lock:
            trouble = self._trouble if self._first <= len(self.requests) < self._end else None
            self.requests.append(request)
        time.sleep(self.delay)
        wire = wire_at(request.path)
        if trouble == "disconnect":
            return None
        if wire is None:
            return _error(OpenAIChat(), 404, f"Nothing is served at {request.path}.")
        if trouble == "quota":
            if isinstance(wire, AnthropicMessages):
                return _error(wire, 400, "The credit balance is too low.")
            return _error(wire, 429, "The quota is used up (insufficient_quota).")
        if isinstance(trouble, int):
            kind, message = _ERRORS.get(trouble, ("api_error", "The server failed."))
            answer = _error(wire, trouble, message, kind)
            return replace(answer, headers={**answer.headers, **self._retry})
        try:
            return self._reply(WireRequest(wire, request.path, request.json), trouble is not None)
        except Exception as error:
            return _error(wire, 400, describe_error(error))

    def _reply(self, request: WireRequest, breaks_off: bool) -> HttpResponse:
        wire, stores = request.wire, isinstance(request.wire, OpenAIResponses)
        if stores and (previous := request.body.get(PREVIOUS)):
            if previous not in self._stored:
                message = f"Previous response with id '{previous}' not found."
                return _error(wire, 400, message, "previous_response_not_found")
            request = replace(request, body=self._stored.spelt_out(request.body))
        text = request.answer(self.respond, self.served_as.get(request.model))
        if stores:
            self._stored.add(request.body, request.document(text))
        if not request.streamed:
            return HttpResponse(
                status=200, headers={}, content=b"\n" if breaks_off else text.encode()
            )
        if breaks_off:
            events = wire.framing.events(text)
            text = wire.framing.text(events[: len(events) // 2])
        headers = {"content-type": wire.framing.content_type}
        return HttpResponse(status=200, headers=headers, content=wire.framing.encode(text))


def _error(wire: WireFormat, status: int, message: str, kind: str | None = None) -> HttpResponse:
    content = dumps(wire.error(status, message, kind))
    return HttpResponse(status=status, headers=wire.error_headers(status), content=content)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512
    answer: Callable[[Received], HttpResponse | None]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self._send(HttpResponse(status=200, headers={}, content=b'{"object": "list", "data": []}'))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        if answer := self.server.answer(Received(self.path, body, headers)):
            self._send(answer)
        else:
            self.close_connection = True

    def _send(self, answer: HttpResponse) -> None:
        content = answer.content
        self.send_response(answer.status)
        headers = {"content-type": "application/json", "content-length": str(len(content))}
        for name, value in {**headers, **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        """Stay silent."""
