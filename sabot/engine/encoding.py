"""Turning JSON data into the bytes that are stored, with no secret in them."""

import json

import orjson

from sabot.masking import mask_json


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
