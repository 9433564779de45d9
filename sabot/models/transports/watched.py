"""HTTP clients whose model calls Sabot can only notice, and neither record nor change."""

from types import ModuleType
from typing import Any

from sabot.models.transports.transport import Exchange
from sabot.runtime.live import LiveRun
from sabot.runtime.seams import Seams


class Aiohttp:
    module = "aiohttp.client"

    def install(self, module: ModuleType, seams: Seams, exchange: Exchange) -> None:
        async def request(
            run: LiveRun, original: Any, session: Any, method: str, *args: Any, **options: Any
        ) -> Any:
            url = args[0] if args else options.get("str_or_url")
            exchange.passing(method, str(url), options.get("json") or options.get("data"))
            return await original(session, method, *args, **options)

        seams.intercept_attribute(module.ClientSession, "_request", request)


class StandardLibrary:
    """`http.client`, which `urllib.request` uses."""

    module = "http.client"

    def install(self, module: ModuleType, seams: Seams, exchange: Exchange) -> None:
        def request(
            run: LiveRun,
            original: Any,
            connection: Any,
            method: str,
            url: str,
            body: object = None,
            *args: Any,
            **options: Any,
        ) -> Any:
            origin = f"//{connection.host}" if url.startswith("/") else ""
            exchange.passing(method, origin + url, body)
            return original(connection, method, url, body, *args, **options)

        seams.intercept_attribute(module.HTTPConnection, "request", request)
