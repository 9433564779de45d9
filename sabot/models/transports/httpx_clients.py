"""httpx and httpx2, which share their interface, and the transports that others plug into them."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from sabot.models.transports.transport import (
    Exchange,
    HttpRequest,
    HttpResponse,
    PlantedTimeoutError,
    unframed,
)
from sabot.runtime.live import current_run
from sabot.runtime.seams import Seams


@dataclass(frozen=True)
class Httpx:
    module: str
    classes: tuple[str, ...] = ("HTTPTransport", "AsyncHTTPTransport")

    def install(self, module: ModuleType, seams: Seams, exchange: Exchange) -> None:
        for owner in filter(None, (getattr(module, name, None) for name in self.classes)):
            is_async = hasattr(owner, "handle_async_request")
            name = "handle_async_request" if is_async else "handle_request"
            original = getattr(owner, name)
            handler = (_async_handler if is_async else _handler)(original, exchange)
            seams.replace(owner, name, functools.wraps(original)(handler))


class GoogleGenAI:
    """Google's async client prefers aiohttp where that is installed. In a run it uses httpx."""

    module = "google.genai._api_client"

    def install(self, module: ModuleType, seams: Seams, exchange: Exchange) -> None:
        if original := getattr(module.BaseApiClient, "_use_aiohttp", None):

            def use_aiohttp(client: object) -> bool:
                # While a client is being built, this decides which options it prepares.
                is_built = getattr(client, "_async_httpx_client", None) is not None
                return original(client) and not (is_built and current_run())

            seams.replace(module.BaseApiClient, "_use_aiohttp", use_aiohttp)


def _handler(original: Callable[..., Any], exchange: Exchange) -> Callable[..., Any]:
    def handle(transport: Any, request: Any) -> Any:
        if not exchange.wants(request.method, str(request.url)) or not _is_json(request):
            return original(transport, request)
        request.read()
        call = _HttpxCall(request)

        def forward(outgoing: HttpRequest) -> HttpResponse:
            if not outgoing.direct:
                (response := original(transport, call.native(outgoing))).read()
                return _neutral(response)
            with call.http.HTTPTransport(verify=False) as direct:
                (response := original(direct, call.native(outgoing))).read()
                return _neutral(response)

        with call.timing_out():
            answer = exchange.send(call.request, forward)
        return call.response(answer) if answer else original(transport, request)

    return handle


def _async_handler(original: Callable[..., Any], exchange: Exchange) -> Callable[..., Any]:
    async def handle(transport: Any, request: Any) -> Any:
        if not exchange.wants(request.method, str(request.url)) or not _is_json(request):
            return await original(transport, request)
        await request.aread()
        call = _HttpxCall(request)

        async def forward(outgoing: HttpRequest) -> HttpResponse:
            if not outgoing.direct:
                await (response := await original(transport, call.native(outgoing))).aread()
                return _neutral(response)
            async with call.http.AsyncHTTPTransport(verify=False) as direct:
                await (response := await direct.handle_async_request(call.native(outgoing))).aread()
                return _neutral(response)

        with call.timing_out():
            answer = await exchange.asend(call.request, forward)
        return call.response(answer) if answer else await original(transport, request)

    return handle


class _HttpxCall:
    """Translates for one request, in the classes of the library that made it."""

    def __init__(self, request: Any) -> None:
        self._sent = request
        self.http: Any = sys.modules[type(request).__module__.partition(".")[0]]
        self.request = HttpRequest(
            url=str(request.url), headers=unframed(request.headers), content=request.content
        )

    def native(self, outgoing: HttpRequest) -> Any:
        if outgoing is self.request:
            return self._sent
        return self.http.Request(
            "POST",
            outgoing.url,
            headers=outgoing.headers,
            content=outgoing.content,
            extensions=self._sent.extensions,
        )

    def response(self, answer: HttpResponse) -> Any:
        headers = [(name, value.encode()) for name, value in answer.headers.items()]
        stream = self.http.ByteStream(answer.content)
        return self.http.Response(answer.status, headers=headers, stream=stream)

    @contextmanager
    def timing_out(self) -> Iterator[None]:
        try:
            yield
        except PlantedTimeoutError as planted:
            raise self.http.ReadTimeout(str(planted), request=self._sent) from None


def _is_json(request: Any) -> bool:
    """An upload is never read into memory. Some clients send JSON with no type at all."""
    if content_type := request.headers.get("content-type"):
        return "json" in content_type
    return "transfer-encoding" not in request.headers


def _neutral(response: Any) -> HttpResponse:
    headers = unframed(response.headers)
    return HttpResponse(status=response.status_code, headers=headers, content=response.content)
