"""What Sabot needs to know of one HTTP library, and the terms that all of them share."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Protocol

from sabot.runtime.seams import Seams

_FRAMING = ("content-length", "content-encoding", "transfer-encoding")


@dataclass(frozen=True, kw_only=True)
class HttpRequest:
    """A POST. Header names are in lower case."""

    url: str
    headers: Mapping[str, str] = field(repr=False)
    content: bytes
    direct: bool = False
    """Whether it must avoid the pipeline's own connections, which may lead to a proxy."""


@dataclass(frozen=True, kw_only=True)
class HttpResponse:
    """A response that was read to its end and decompressed. Header names are in lower case."""

    status: int
    headers: Mapping[str, str]
    content: bytes


class PlantedTimeoutError(Exception):
    """A fault made the call time out. A transport raises its own library's error instead."""


class Exchange(Protocol):
    """Takes a request, and may hand it or another to `forward`, which really sends it."""

    def wants(self, method: str, url: str) -> bool:
        """Whether to read the request and send it through here."""

    def send(
        self, request: HttpRequest, forward: Callable[[HttpRequest], HttpResponse]
    ) -> HttpResponse | None:
        """Return None if the request is no model call, and should go its usual way."""

    async def asend(
        self, request: HttpRequest, forward: Callable[[HttpRequest], Awaitable[HttpResponse]]
    ) -> HttpResponse | None: ...

    def passing(self, method: str, url: str, body: object) -> None:
        """Learn of a request that leaves unread. Raises HaltedError if it must not."""


class Transport(Protocol):
    @property
    def module(self) -> str:
        """It is installed as soon as this module has been imported."""

    def install(self, module: ModuleType, seams: Seams, exchange: Exchange) -> None: ...


def unframed(headers: Mapping[str, str]) -> dict[str, str]:
    """Lower the names, and drop the headers that describe a body as it was sent."""
    return {name.lower(): value for name, value in headers.items() if name.lower() not in _FRAMING}
