"""The HTTP libraries through which the providers' SDKs send their requests."""

from sabot.models.transports.registry import install_transports
from sabot.models.transports.signing import signed_again
from sabot.models.transports.transport import HttpRequest, HttpResponse, PlantedTimeoutError

__all__ = [
    "HttpRequest",
    "HttpResponse",
    "PlantedTimeoutError",
    "install_transports",
    "signed_again",
]
