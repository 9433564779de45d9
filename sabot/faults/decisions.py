"""A person's answer to a pause: whether it is a yes or a no, and the no that matches a yes."""

import re
from typing import Any

from sabot.faults.edits import Path, walk
from sabot.trace.fields import Json

DECISION = "decision"
"""The name of a check's site at the answer to its pause."""

_NO_FOR = {
    "y": "n",
    "true": "false",
    "approve": "reject",
    "approved": "rejected",
    "accept": "reject",
    "accepted": "rejected",
    "allow": "deny",
    "allowed": "denied",
    "confirm": "cancel",
    "confirmed": "cancelled",
    "continue": "abort",
    "proceed": "cancel",
    **dict.fromkeys(("yes", "ok", "okay", "sure", "go ahead", "looks good", "lgtm"), "no"),
}
_YES = re.compile(rf"(?i)\W*(?:I )?({'|'.join(_NO_FOR)})(?![\w@-])")
_NO = re.compile(
    rf"(?i)\W*(?:I )?(?:{'|'.join(set(_NO_FOR.values()))}|stop|declined?|refused?|disapproved?"
    r"|do not|don't|not[ _](?:approved|ok))(?![\w@-])(?! (?:problem|objection|changes))"
)
_DECIDING_KEY = re.compile(r"(?i)approv|accept|confirm|allow|proceed|decision|action|type|^ok$")
_REFUSING_KEY = re.compile(r"(?i)reject|den(?:y|ied)|declin|refus|cancel|abort")


def is_yes(decision: Any) -> bool | None:
    """Read a decision that is JSON data. None means that it is neither, as a name or a date is."""
    answers = [answer for _, _, answer in _deciding_parts(decision)]
    return all(answers) if answers else None


def refusing_edits(decision: Any) -> list[Json]:
    """Return the edits that turn a yes into the no of the same form."""
    parts = _deciding_parts(decision)
    return [{"path": list(path), "set": _no_for(part)} for path, part, answer in parts if answer]


def deciding_texts(decision: Any) -> list[list[str | int]]:
    return [list(path) for path, part, _ in _deciding_parts(decision) if isinstance(part, str)]


def _deciding_parts(decision: Any) -> list[tuple[Path, Any, bool]]:
    """Find the part that says yes or no, or several if each answers one request of a list."""
    said = [(path, part, _says(_key(path), part)) for path, part in walk(decision)]
    found = [(path, part, answer) for path, part, answer in said if answer is not None]
    keys = [_key(path) for path, _, _ in found]
    telling = [key for key in keys if _DECIDING_KEY.search(key) or _REFUSING_KEY.search(key)]
    return [each for each in found if _key(each[0]) == (telling or keys)[0]]


def _key(path: Path) -> str:
    return next((key for key in reversed(path) if isinstance(key, str)), "")


def _says(key: str, part: Any) -> bool | None:
    if isinstance(part, bool):
        return part != bool(_REFUSING_KEY.search(key))
    if not isinstance(part, str):
        return None
    return False if _NO.match(part) else True if _YES.match(part) else None


def _no_for(yes: bool | str) -> bool | str:
    if isinstance(yes, bool):
        return not yes
    found = _YES.match(yes)
    assert found is not None
    word, no = found[1], _NO_FOR[found[1].lower()]
    return no.upper() if word.isupper() else no.title() if word[0].isupper() else no
