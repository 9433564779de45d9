"""Turning JSON data into the bytes that are stored, with no secret in them."""

import json

import orjson

from sabot.trace.masking import mask, mask_json


def encode(data: object, *, indent: bool = False) -> bytes:
    options = orjson.OPT_NON_STR_KEYS
    if indent:
        options |= orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    try:
        content = orjson.dumps(data, option=options)
    except orjson.JSONEncodeError:
        # Half a surrogate pair, as in a reply cut inside an emoji, which only `json` can escape.
        return json.dumps(mask_json(data)).encode()
    text = content.decode()
    # Masking the text itself could swallow the backslash of an escape, so it only looks.
    return content if mask(text) == text else orjson.dumps(mask_json(data), option=options)
