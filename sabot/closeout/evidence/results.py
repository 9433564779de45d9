"""Reading failure from a result that its source did not flag as one."""

from __future__ import annotations

import re
from typing import Any

from sabot.closeout.vocabulary import Vocabulary
from sabot.closeout.words import leaves, stem

_EXIT_KEYS = ("exitcode", "exitstatus", "returncode")
_HTTP_KEYS = ("status", "result", "statuscode", "httpstatus", "httpstatuscode", "httpcode")
_ENVELOPES = ("metadata", "meta", "outcome", "result", "response", "responsemetadata", "task")
_EXIT_LINE = (
    r"(?im)^[\[<(]?(?:(?:the )?(?:process|command) (?:\w+ ){0,2}?)?"
    r"(?:exit[ _]?(?:code|status)|exited with (?:exit )?(?:code|status)|return[ _]?code)"
    r"[:=> ]{1,3}(-?\d{1,10})(?:[\])., ]{0,3}$|</)"
)
_RUNNING = (
    r"(?im)^(?:process running with session id|command running in (?:the )?background"
    r"|async agent launched|<status>running<)|\"status\": ?\"async_launched\""
)
_HANDLE = r"(?i)(?:session|task|agent|shell|bash|with)[ _]?id\W{1,4}([\w-]+)"
_REFUSAL = (
    r"(?i)((?:[\w#,'-]++ ){1,8}?)(?:(?:could|can|was|were|has|have|is) ?not|can't|"
    r"(?:could|was|were|has)n't|unable to) (?:be |been )?+(\w++)"
)


def is_running(output: str) -> bool:
    """Whether a result says that its work goes on in the background."""
    return re.search(_RUNNING, output[:400].partition("\nOutput:")[0]) is not None


def handle(output: str) -> str:
    """The name by which later calls ask for the output of work in the background."""
    match = re.search(_HANDLE, output[:1000])
    return match[1].lower() if match else ""


def exit_code(data: object) -> int | None:
    """The exit code that a result states, in a field or on a line around the output."""
    if isinstance(data, str):
        header, labelled, _ = data[:400].partition("\nOutput:")
        is_tagged = header.startswith(("<retrieval_status>", "<status>"))
        first = header if labelled or is_tagged else header.lstrip().partition("\n")[0]
        last = data.rstrip().rpartition("\n")[2][:200]
        match = re.search(_EXIT_LINE, f"{first}\n{last}")
        return int(match[1]) if match else None
    fields = _fields(data)
    codes = (str(fields.get(key)) for key in _EXIT_KEYS)
    return next((int(code) for code in codes if re.fullmatch(r"-?\d{1,10}", code)), None)


def printed(data: object) -> str:
    """A result as lines of text, so that output wrapped in JSON reads like any other."""
    if isinstance(data, str):
        return data
    lines = [f"{key}: {text}" if text.isdecimal() else text for key, text, _ in leaves(data)]
    return "\n".join(reversed(lines))


def reports_error(data: object, verb: str, vocabulary: Vocabulary) -> bool:
    """Whether a JSON object says that the call failed. `verb` is what the call should do."""
    fields = _fields(data)
    state = str(fields.get("status") or fields.get("result") or "").lower()
    # A lone "code" may be an area code.
    codes = (*_HTTP_KEYS, "code") if "message" in fields else _HTTP_KEYS
    denied = (key for key, value in fields.items() if value is False)
    return bool(
        any(fields.get(key) for key in ("error", "errors", "iserror", "errormessage"))
        or any(
            key in ("success", "succeeded", "ok") or _is_deed(key, verb, vocabulary)
            for key in denied
        )
        or exit_code(data)
        or (state in vocabulary.words("failures") and stem(state) != verb)
        or any(re.fullmatch(r"[45]\d\d", str(fields.get(key))) for key in codes)
    )


def refuses(text: str, verb: str, vocabulary: Vocabulary) -> bool:
    """Whether a text opens by denying the call's own deed: "Order 7 could not be cancelled"."""
    match = re.match(_REFUSAL, text[:200].strip().replace("\u2019", "'"))
    # "Order 7 updated and cannot be changed again" reports a success.
    if not match or any(map(vocabulary.is_participle, match[1].lower().split())):
        return False
    denied = vocabulary.families(vocabulary.verb(match[2].lower()))
    return bool(denied & (vocabulary.families(verb) | {"generic"})) or match[2] == "found"


def _is_deed(key: str, verb: str, vocabulary: Vocabulary) -> bool:
    return vocabulary.is_participle(key) and vocabulary.verb(key) == verb


def _fields(data: object) -> dict[str, Any]:
    """An object's fields and those of its envelope, under one spelling of their keys."""
    own = _respelt(data)
    inner = (_respelt(own.get(name)) for name in _ENVELOPES)
    # Only codes are taken from inside: an "error" there may be the data that was asked for.
    codes = (*_EXIT_KEYS, *_HTTP_KEYS[2:])
    return {key: found[key] for found in inner for key in codes if key in found} | own


def _respelt(data: object) -> dict[str, Any]:
    items = data.items() if isinstance(data, dict) else ()
    return {str(key).lower().replace("_", ""): value for key, value in items}
