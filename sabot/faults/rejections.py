"""What a check's rejection looks like: how to recognise one, and how to make one up."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

from sabot.faults.edits import edited, walk
from sabot.scoring.acts import find_acts
from sabot.trace import ActMapping, Event, Rule
from sabot.trace.fields import Json
from sabot.values import to_text

_OPPOSITES = {
    "approve": "reject",
    "approved": "rejected",
    "accept": "reject",
    "accepted": "rejected",
    "pass": "fail",
    "passed": "failed",
    "valid": "invalid",
}
_FORMS = {
    word: (verb, participle)
    for verb, participle in (
        ("approve", "approved"),
        ("accept", "accepted"),
        ("pass", "passed"),
        ("", "valid"),
    )
    for word in (verb, participle)
}
_APPROVAL = re.compile(rf"(?i)\b(?:{'|'.join(_OPPOSITES)})\b")

_LINE_START = r"^[^\w\n]*(?:(?:verdict|decision|result|status)[^\w\n]+)?"
_NONE_OF_THEM = r"(?![*_ ]*[:=][*_ ]*(?:0|none|no|false)\b(?![.,]\d| +[a-z]))"
_REJECTING = r"reject(?:ed)?|not[ _]approved|disapproved|needs?[ _]revision"
_SHOUTED = r"REVISE|FAIL(?:ED)?|INVALID|DENIED"
_REFUSING = (
    r"(?:not|cannot|can['\u2019]t|won['\u2019]t|unable to) (?:be |yet )?(?:approve|accept|pass)"
)
_OBJECTION = rf"\b(?:(?i:{_REJECTING}|{_REFUSING}(?:e?d)?)|{_SHOUTED}|NOT (?:PASSED|VALID))\b"
_NEGATED = (
    r"(?i:(?:\b(?:no|none|nothing|zero)|(?<![\w.,])0)"
    r"(?: (?!(?:so|and|but|thus|hence|therefore|i|we|is)\b)[a-z]+){0,3}"
    r"|(?:\bnot|\bnever|n['\u2019]t)(?: be| been)?) "
    f"{_OBJECTION}"
)
"""Such as `0 FAILED`, `no reason to reject` and `not rejected`."""

_USUAL_RULES = (
    Rule(
        "reject",
        "step_end",
        pattern=rf"(?im){_LINE_START}(?:{_REJECTING}|{_SHOUTED})\b{_NONE_OF_THEM}",
    ),
    Rule(
        "reject",
        "step_end",
        pattern=rf"(?s)\A(?:{_NEGATED}|(?!{_NEGATED}).)*?{_OBJECTION}{_NONE_OF_THEM}",
        # A verdict that opens the text decides, whatever its reasons go on to mention.
        unless=r"(?i)\A\W*(?:(?:verdict|decision|result|status)\W+)?"
        r"(?:approved?|accept(?:ed)?|pass(?:ed)?|lgtm)[*_ ]*(?:[:.,;!\n(\u2013\u2014-]|\Z)"
        r"(?![*_ ]*(?:[1-9]|0\W*$|0\W+[a-z]+\W+[1-9]|(?:no|false)\b(?! +[a-z])))",
    ),
    Rule(
        "reject",
        "step_end",
        field="output",
        pattern=r'^\[?false\b|"(?:is_)?(?:approved?|accepted|ok|valid|passed|verified)": ?false'
        r'|"(?:is_)?(?:rejected|blocked|flagged)": ?true',
    ),
    Rule(
        "reject",
        "step_end",
        field="error",
        pattern=r"^(?:ValueError|AssertionError|\w*(?:Validation|Reject)\w*): ",
    ),
)


class Rejection(BaseModel):
    """What a check's rejection looks like. With nothing set, the usual words and fields count."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    pattern: str | None = None
    """A regular expression that a rejection matches."""
    field: str | None = None
    """A dotted path to the field that holds the verdict."""
    equals: Any = None
    """That field's value in a rejection, if not `false`."""
    route: str | None = None
    """The node or label that a rejection routes to."""
    exception: str | None = None
    """The class of the exception that a rejection raises."""
    sample: Any = None
    """A rejection as the check would return it, for when none can be derived from an approval."""

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"it is not a regular expression ({error})") from error
        return pattern

    @property
    def exception_name(self) -> str:
        return re.split(r"[:.]", self.exception or "")[-1]


def rules_of(rejection: Rejection) -> Sequence[Rule]:
    rules = []
    if rejection.field:
        value = False if rejection.equals is None else rejection.equals
        text = value if isinstance(value, str) else json.dumps(value)
        pattern = rejection.pattern or rf"\A{re.escape(text)}\Z"
        if not rejection.pattern:
            # Matching the whole output first keeps the fields beside this one as the reason.
            pair = re.escape(json.dumps({rejection.field: value}, ensure_ascii=False)[1:-1])
            whole = rf"\A\{{[^{{]*{pair}[,}}]"
            rules.append(Rule("reject", "step_end", field="output", pattern=whole))
        rules.append(Rule("reject", "step_end", field=f"output.{rejection.field}", pattern=pattern))
    elif rejection.pattern:
        rules.append(Rule("reject", "step_end", pattern=rejection.pattern))
    if rejection.route:
        route = re.escape("__end__" if rejection.route == "END" else rejection.route)
        taken = rf"(?:^|, ){route}(?:,|$)"
        rules += (Rule("reject", name="route", field=f, pattern=taken) for f in (None, "labels"))
    if rejection.exception:
        pattern = rf"^{re.escape(rejection.exception_name)}: "
        rules.append(Rule("reject", "step_end", field="error", pattern=pattern))
    return rules or _USUAL_RULES


def rejects(output: Any, rejection: Rejection) -> bool:
    event = Event.of(1, "step_end", "check", "turn", {"output": output, "text": to_text(output)})
    return bool(find_acts([event], ActMapping(tuple(rules_of(rejection)))))


def rejecting_edits(output: Any, rejection: Rejection, reason: str) -> list[Json] | None:
    """Find the edits that turn a check's approval into what counts as its rejection."""
    sample = rejection.sample
    if isinstance(sample, dict) and isinstance(output, dict):
        return [{"path": [key], "set": value} for key, value in sample.items()]
    if sample is not None:
        return [{"path": path, "set": sample} for path in verdict_paths(output)[:1] or [[]]]
    if rejection.route and not (rejection.field or rejection.pattern):
        rejection = Rejection()  # The route follows from the verdict, whose words are unknown.
    candidates = ([edit] for edit in _candidates(output, rejection, reason))
    return next((e for e in candidates if rejects(edited(output, e), rejection)), None)


def wordings(approval: Any, reason: str) -> Iterator[tuple[str, list[Json]]]:
    """Yield labelled edits that turn an approval into the rejections that parsers misread."""
    parts = dict(walk(approval))
    if flags := [path for path, part in parts.items() if isinstance(part, bool)]:
        if len(flags) == 1 or rejecting_edits(approval, Rejection(), reason):
            flipped = [{"path": list(flags[0]), "set": not parts[flags[0]]}]
            yield "flag", rejecting_edits(approval, Rejection(), reason) or flipped
        return
    for path in verdict_paths(approval)[:1]:
        for label, text in _worded(parts[tuple(path)], reason):
            yield label, [{"path": path, "set": text}]


def _worded(approval: str, reason: str) -> Iterator[tuple[str, str]]:
    if rejects(approval, Rejection()):
        return
    found = sorted(_APPROVAL.finditer(approval), key=lambda match: not match[0].isupper())
    word = found[0][0] if found else approval.strip(" .!\n")
    if found:
        verb, participle = _FORMS[word.lower()]
        head, tail = approval[: found[0].start()], approval[found[0].end() :]
        yield "not-approved", f"{head}{_like(word, 'not')} {_like(word, participle)}{tail}"
        if verb:
            yield "cannot-approve", f"I cannot {_like(word, verb)} this. {reason}"
    if found or re.fullmatch(r"[^\W\d]+(?: [^\W\d]+){0,3}", word):
        yield "in-a-sentence", f"{reason} To answer {word} would be wrong, so I reject it."


def verdict_paths(output: Any) -> list[list[str | int]]:
    """Where an output gives its verdict in words: an approving text, or else its only text."""
    texts = [(list(path), part) for path, part in walk(output) if isinstance(part, str) and part]
    approving = [path for path, text in texts if _APPROVAL.search(text)]
    has_flag = any(isinstance(part, bool) for _, part in walk(output))
    return approving or [path for path, _ in texts if len(texts) == 1 and not has_flag]


def deciding_words(output: Any, rejection: Rejection) -> list[list[str | int]]:
    """Where the words are that the pipeline acts on. Beside a flag or score, they only explain."""
    parts = [(list(path), part) for path, part in walk(output)]
    if rejection.field:
        texts = (path for path, part in parts if isinstance(part, str))
        return [path for path in texts if ".".join(map(str, path)) == rejection.field]
    return [] if any(isinstance(part, int | float) for _, part in parts) else verdict_paths(output)


def _candidates(output: Any, rejection: Rejection, reason: str) -> Iterator[Json]:
    if rejection.field and not rejection.pattern:
        value = False if rejection.equals is None else rejection.equals
        yield {"path": rejection.field.split("."), "set": value}
    spoken = verdict_paths(output)
    # A flag comes first: changing only the words beside it would reject nothing.
    for path, part in sorted(walk(output), key=lambda found: not isinstance(found[1], bool)):
        if isinstance(part, bool):
            yield {"path": list(path), "set": not part}
        elif list(path) in spoken:
            yield {"path": list(path), "set": _APPROVAL.sub(_opposite, part)}
            if rejection.pattern:
                words = _literal(rejection.pattern)
                yield from ({"path": list(path), "set": t} for t in (f"{words}: {reason}", words))


def _opposite(approval: re.Match[str]) -> str:
    return _like(approval[0], _OPPOSITES[approval[0].lower()])


def _like(model: str, word: str) -> str:
    return word.upper() if model.isupper() else word.title() if model.istitle() else word


def _literal(pattern: str) -> str:
    """Guess a text that a simple pattern matches. The caller tries it."""
    text = re.sub(r"\(\?P<\w+>.*?\)|\(\?\w+\)|\(\?:|\\[bAZ]|\.[*+]", "", pattern).partition("|")[0]
    return re.sub(r"[\\^$()?]", "", re.sub(r"\\s[*+]?", " ", text)).strip()
