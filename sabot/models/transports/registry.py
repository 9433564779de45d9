"""Every transport, each installed as soon as its library has been imported."""

import functools
import sys

from sabot.models.transports.httpx_clients import GoogleGenAI, Httpx
from sabot.models.transports.signing import AmazonSigners
from sabot.models.transports.transport import Exchange, Transport
from sabot.models.transports.urllib3_clients import Urllib3
from sabot.models.transports.watched import Aiohttp, StandardLibrary
from sabot.runtime.seams import Seams

_TRANSPORTS: tuple[Transport, ...] = (
    Httpx("httpx"),
    Httpx("httpx2"),
    Httpx("httpx_aiohttp.transport", ("AiohttpTransport",)),
    Httpx("litellm.llms.custom_httpx.aiohttp_transport", ("LiteLLMAiohttpTransport",)),
    GoogleGenAI(),
    Urllib3(),
    AmazonSigners(),
    Aiohttp(),
    StandardLibrary(),
)


def install_transports(seams: Seams, exchange: Exchange) -> None:
    for transport in _TRANSPORTS:
        seams.when_imported(transport.module, functools.partial(_install, transport, exchange))


def _install(transport: Transport, exchange: Exchange, seams: Seams) -> None:
    transport.install(sys.modules[transport.module], seams, exchange)
