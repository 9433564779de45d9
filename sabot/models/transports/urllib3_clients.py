"""urllib3, which lies under both botocore and requests."""

import functools
import io
from dataclasses import dataclass
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from sabot.models.transports.transport import (
    Exchange,
    HttpRequest,
    HttpResponse,
    PlantedTimeoutError,
    unframed,
)
from sabot.runtime.seams import Seams


@dataclass(frozen=True)
class Urllib3:
    module: str = "urllib3"

    def install(self, module: ModuleType, seams: Seams, exchange: Exchange) -> None:
        original = module.HTTPConnectionPool.urlopen

        @functools.wraps(original)
        def urlopen(
            pool: Any,
            method: str,
            url: str,
            body: Any = None,
            headers: Any = None,
            *args: Any,
            **options: Any,
        ) -> Any:
            # Only a request to a proxy has the whole address.
            origin = f"{pool.scheme}://{pool.host}:{pool.port}" if url.startswith("/") else ""
            if not (isinstance(body, bytes | str) and exchange.wants(method, origin + url)):
                return original(pool, method, url, body, headers, *args, **options)
            request = HttpRequest(
                url=origin + url,
                headers=unframed({name: _text(value) for name, value in (headers or {}).items()}),
                content=body.encode() if isinstance(body, str) else body,
            )

            def forward(outgoing: HttpRequest) -> HttpResponse:
                sent = (url, body, headers)
                if outgoing is not request:
                    target = _target(outgoing.url) if origin else outgoing.url
                    sent = (target, outgoing.content, outgoing.headers)
                reading = {"preload_content": True, "decode_content": True, "release_conn": True}
                got = original(pool, method, *sent, *args, **options | reading)
                return HttpResponse(
                    status=got.status, headers=unframed(got.headers), content=got.data
                )

            try:
                answer = exchange.send(request, forward)
            except PlantedTimeoutError as planted:
                raise module.exceptions.ReadTimeoutError(pool, url, str(planted)) from None
            if answer is None:
                return original(pool, method, url, body, headers, *args, **options)
            return module.HTTPResponse(
                io.BytesIO(answer.content),
                headers=answer.headers,
                status=answer.status,
                preload_content=options.get("preload_content", True),
                request_url=url,
            )

        seams.replace(module.HTTPConnectionPool, "urlopen", urlopen)


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


def _target(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="").geturl()
