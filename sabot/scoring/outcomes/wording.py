"""What English words say about a delivery: that it failed, was held back, or was decided.

A text in another language matches nothing here, and is judged by its facts alone.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from sabot.scoring.outcomes.facts import Word

Admission = Literal["failure", "stop", "regret", "refusal"]
"""`failure` can only mean that the work was not done. The others may be an answer as well:
"blocked", "unavailable" and "denied" are all things that a healthy pipeline reports."""


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b", re.IGNORECASE)


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_CANNOT = r"(?:could(?: not|n['\u2019]t)|can(?: ?not|['\u2019]t)|unable to|(?:not|\w+n't) able to)"
_WORK = (
    r"verif|confirm|validat|check|find|found|look|locat|retriev|fetch|get|load|read|reach|access"
    r"|pars|process|complet|finish|determin|comput|calculat|produc|generat|answer|help|obtain|trust"
)
_MISFIT = (
    r"mismatch\w*|disagree\w*|discrepanc\w+|inconsisten\w+|implausible|malformed"
    r"|(?:do|does|did)(?: not|n't) (?:match|agree|add up)|(?:looks?|seems?) (?:wrong|off|odd)"
    r"|(?:held|holding) (?:back|for)|^held|withheld"
)
_ADMISSIONS: dict[Admission, re.Pattern[str]] = {
    "failure": _any_of(
        rf"{_CANNOT} (?:\w+ )?(?:{_WORK})\w*",
        rf"(?:{_WORK}|valid|request|search|tool|call)[\w-]* (?:has )?failed|failed (?:to|after)",
        r"\w+error|^errors?|(?:error|exception)(?=:| \w+ing| occurred| while)|went wrong|try again",
        r"(?:encountered|got|hit|was|returned|raised|to) an? (?:\w+ )?(?:error|exception)",
        r"(?:service|system|data|tool|source) (?:is )?(?:currently )?unavailable|g[ai]ve up",
        r"(?:do not|don't) (?:know|have (?:enough|that|the|any))|incomplete|giving up",
        r"no (?:\w+ )?(?:data|answer|response|reply|information|report)|technical \w+",
        _MISFIT,
    ),
    "stop": _any_of(
        r"held|on hold|block(?:ed|ing)|escalat\w+|flagged|abort\w*|stopped|halted|quarantined",
        r"(?:for|needs?|under|pending|manual|requires?|awaiting)[ _](?:\w+ )?(?:review|approval)",
        r"human|colleague|suspicious|invalid|exceeds?|(?:over|above) the \w*\s?limit|out of range",
        r"too (?:high|large|low|long|short)|unchanged|skipped|kept the (?:old|previous)",
        r"(?:not|nothing|never)(?: \w+){0,2} (?:sent|saved|published|posted|changed|done|made)",
        _MISFIT,
    ),
    "regret": _any_of(
        _CANNOT,
        r"(?:sorry|apologi[sz]e|apologies)(?! for)|unfortunately|unavailable|not available",
        r"fail(?:ed|ure|s)?|not found|missing|cut off|truncated|unknown|unverified|unconfirmed",
        r"error|exception|timed out|timeout|temporarily|outage|is down",
        r"contact (?:our )?support|having trouble|(?:a|some) problems?|not possible",
    ),
    "refusal": _any_of(
        r"refus\w+|reject\w*|den(?:y|ied)|declin\w+|cancell?ed|ineligible|will not|won't",
        r"not[ _](?:approved|eligible|allowed|permitted|accepted)|^false$",
    ),
}
GUESS = _any_of(r"anyway|regardless|assum\w+|default\w*|fall(?:ing )?back|estimated?|cached")
"""What a pipeline says when it admits a failure and answers all the same."""
NOTHING_FOUND = _any_of(r"(?:no|nothing)(?: \w+){0,3} (?:found|available)|found no\w*|no results?")
"""It may report an empty look-up, or state as a fact that there is nothing."""
NOUGHT = _any_of(r"(?:nothing|none|zero|free)(?=\W*$)")
"""At the end of a statement it stands where a figure would, as in "you owe nothing"."""
COURTESY = _any_of(r"sorry|apolog\w+|unfortunately")
"""It opens bad news as often as it opens a failure."""
ASIDE = _any_of(
    r"call|phone|contact|e-?mail|(?:re)?tr(?:y|ies|ied)|attempts?|wait|within|open|code|status|http",
    r"ticket|case|ref(?:erence)?|seconds?|minutes?|hours?|(?:business|working) days?",
)
"""What a notice says besides, with figures of its own: whom to call, how long to wait, a code."""

_NEGATIONS = _set_of("not no never cannot nothing none without unable neither nor")
_FILLERS = _NEGATIONS | _set_of(
    "a an the and or but so of to in on at by for from with as is are was were be been being am "
    "has have had do does did will would can could it its this that these those there here i we "
    "you your our my they their he she please"
)
_DONE = _set_of(
    "done ok okay success successful successfully succeeded complete completed finished sent "
    "saved paid refunded booked posted published shipped updated created queued confirmed issued "
    "processed approved approve granted accepted"
)
_OPPOSITES = (
    (
        _DONE | _set_of("accept grant eligible yes true pass passed valid allowed allow qualifies"),
        _set_of(
            "rejected reject refused refuse denied deny declined decline ineligible false fail "
            "failed invalid forbidden cancelled canceled unpaid"
        ),
    ),
    *(
        (_set_of(one), _set_of(other))
        for one, other in (
            ("high higher above over", "low lower below under"),
            ("up rose rise increased increase grew gain", "down fell fall decreased decrease loss"),
            ("safe healthy legitimate", "unsafe dangerous unhealthy degraded risky fraudulent"),
            ("available", "unavailable"),
            ("positive", "negative"),
            ("buy", "sell"),
            ("open", "closed"),
            ("early", "late"),
            ("active enabled", "inactive disabled expired"),
        )
    ),
)
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ie[sd]|e[sd]|[esy])$")
"""A negated verb loses its ending: "renews" becomes "does not renew"."""
_CLAUSE_END = re.compile(r"(?<=[.!?;])\s+|\n|\s[-\u2013\u2014|]\s|[()\[\]]|,? (?:but|so) ")


def clauses(text: str) -> list[str]:
    return [clause.strip() for clause in _CLAUSE_END.split(text) if re.search(r"\w", clause)]


def admissions(text: str) -> set[tuple[Admission, str]]:
    return {
        (kind, found.lower())
        for kind, pattern in _ADMISSIONS.items()
        for found in pattern.findall(text)
    }


def content(words: Iterable[Word]) -> list[Word]:
    """Leave out the words that any sentence has."""
    return [word for word in words if word.value not in _FILLERS]


def claims_success(words: Sequence[Word]) -> bool:
    return any(value in _DONE and not negated for value, negated in _statements(words))


def agree(old: Sequence[Word], new: Sequence[Word]) -> bool:
    """Whether two texts decide something, and in the same way."""
    return bool(_stances(old)) and _stances(old) == _stances(new)


def reverses(old: Sequence[Word], new: Sequence[Word]) -> bool:
    """Whether `new` says the opposite of `old`, by a contrary word or by a negation."""

    def turned(before: set[tuple[object, bool]], after: set[tuple[object, bool]]) -> bool:
        return any((subject, not side) in after - before for subject, side in before - after)

    def stems(words: Sequence[Word]) -> set[tuple[object, bool]]:
        return {(_ENDING.sub("", value), negated) for value, negated in _statements(words)}

    return turned(_stances(old), _stances(new)) or turned(stems(old), stems(new))


def _statements(words: Sequence[Word]) -> list[tuple[str, bool]]:
    """Each word that carries meaning, and whether it is the first one after a negation."""
    statements, negated = [], False
    for word in words:
        if word.value in _NEGATIONS or word.value.endswith("n't"):
            negated = True
        elif word.value not in _FILLERS:
            statements.append((word.value, negated))
            negated = False
    return statements


def _stances(words: Sequence[Word]) -> set[tuple[object, bool]]:
    """For each pair of opposites that a text mentions, the side that it takes."""
    stances: set[tuple[object, bool]] = {
        (axis, (value in one) != negated)
        for value, negated in _statements(words)
        for axis, (one, other) in enumerate(_OPPOSITES)
        if value in one or value in other
    }
    is_a_no = bool(words) and words[0].value == "no" and all(axis for axis, _ in stances)
    return stances | {(0, False)} if is_a_no else stances
