"""Amazon's request signatures, which cover the body and so must be made again after an edit."""

import functools
import re
import sys
from dataclasses import replace
from types import ModuleType
from typing import Any

from sabot.models.transports.transport import Exchange, HttpRequest, unframed
from sabot.runtime.seams import Seams

_SIGNED = re.compile(r"AWS4-HMAC-SHA256 Credential=([^,]+), *SignedHeaders=([^,]+)")

_signers: dict[str, Any] = {}
"""Who last signed for each key, region and service."""


class AmazonSigners:
    """Remembers botocore's signers, which LiteLLM uses too."""

    module = "botocore.auth"

    def install(self, module: ModuleType, seams: Seams, exchange: Exchange) -> None:
        seams.callback(_signers.clear)
        for signer in {module.SigV4Auth, module.AUTH_TYPE_MAPS["v4"]}:
            seams.replace(signer, "add_auth", _remembering(signer.add_auth))


def signed_again(request: HttpRequest) -> HttpRequest | None:
    """Mend a changed request's signature, if it has one. None if its signer is unknown."""
    signed = _SIGNED.match(request.headers.get("authorization", ""))
    if signed is None:
        return request
    if signed[1] not in _signers:
        return None
    covered = set(signed[2].split(";")) - {"x-amz-content-sha256"}
    headers = {name: value for name, value in request.headers.items() if name in covered}
    unsigned = sys.modules["botocore.awsrequest"].AWSRequest(
        method="POST", url=request.url, headers=headers, data=request.content
    )
    _signers[signed[1]].add_auth(unsigned)
    others = {k: v for k, v in request.headers.items() if k != "x-amz-content-sha256"}
    return replace(request, headers=others | unframed(unsigned.headers))


def _remembering(original: Any) -> Any:
    @functools.wraps(original)
    def add_auth(signer: Any, request: Any) -> Any:
        result = original(signer, request)
        if signed := _SIGNED.match(request.headers.get("Authorization", "")):
            _signers[signed[1]] = signer
        return result

    return add_auth
