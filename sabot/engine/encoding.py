"""Turning JSON data into the bytes that are stored, with no secret in them."""

import json
from dataclasses import dataclass

import orjson

from sabot.masking import mask_json
from sabot.trace.fields import Json
from sabot.trace.folder import SHARED_RUN_FORMAT, VALUE_FORMAT
from sabot.trace.sharing import share

_FEW_EVENTS, _SMALL_RUN = 50, 32_768
"""A run within both is stored as it is, which is quicker, and easier to read."""
_WORTH_SHARING = 1024


@dataclass(frozen=True)
class EncodedRun:
    content: bytes
    values: dict[str, bytes]
    """The files of its long texts, by hash."""


def encode_run(record: Json) -> EncodedRun:
    """Encode a run's record, whose secrets have been masked already."""
    record = record | {"format": SHARED_RUN_FORMAT}
    if len(record["events"]) <= _FEW_EVENTS and len(whole := encode_masked(record)) <= _SMALL_RUN:
        return EncodedRun(whole, {})
    texts: dict[str, str] = {}
    document = share(record, smallest=_WORTH_SHARING, apart=texts)
    values = {name: {"format": VALUE_FORMAT, "text": text} for name, text in texts.items()}
    return EncodedRun(
        encode_masked(document), {name: encode_masked(value) for name, value in values.items()}
    )


def encode(data: object, *, indent: bool = False) -> bytes:
    return encode_masked(mask_json(data), indent=indent)


def encode_masked(data: object, *, indent: bool = False) -> bytes:
    """Encode data whose secrets have been masked already."""
    options = orjson.OPT_NON_STR_KEYS
    if indent:
        options |= orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    try:
        return orjson.dumps(data, option=options)
    except orjson.JSONEncodeError:
        # Half a surrogate pair, as in a reply cut inside an emoji, which only `json` can escape.
        return json.dumps(data).encode()
