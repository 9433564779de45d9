"""Finding out, before the first run, whether a model can be called at all."""

from importlib.util import find_spec
from urllib.parse import urlsplit

import httpx

from sabot.errors import IncompleteError, UsageError, missing_extra
from sabot.models.spec import PLACEHOLDER_KEY, ModelSpec

_SECONDS_TO_CONNECT = 10.0


def preflight(spec: ModelSpec) -> None:
    """Raise one error for a missing extra, a missing key or a server that does not answer.

    It costs no model call, and downloads nothing. A pure replay does not need it.
    """
    if spec.local and not find_spec("xllamacpp"):
        raise missing_extra("local", "A local model")
    if not spec.hosted:
        return
    if not find_spec(spec.provider):
        raise missing_extra("judge", f"The model {spec}")
    endpoint = spec.endpoint()
    if spec.needs_key and endpoint.api_key == PLACEHOLDER_KEY:
        raise UsageError(
            f"The model {spec} needs a key. Set {spec.key_variable}, give --base-url for a "
            "compatible server, or use --model local, which needs none."
        )
    try:
        # Any answer will do: compatible servers differ in what they serve besides chat.
        httpx.get(f"{endpoint.base_url}/models", timeout=_SECONDS_TO_CONNECT)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        host = urlsplit(endpoint.base_url).netloc.rpartition("@")[2]
        raise IncompleteError(
            f"No server for {spec} answers at {host} ({error or type(error).__name__}). "
            "Check that it is running, and check --base-url and the network."
        ) from error
