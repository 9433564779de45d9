"""Claims that work was committed or pushed, or that a pull request was opened."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from sabot.closeout.claims.claim import Claim, ClaimKind
from sabot.closeout.claims.statements import Statement

_ADVERBS = r"(?:(?:also|all|both|now|just|then|already|successfully|since) )*"
_WORK = (
    r"(?:changes?|fix(?:es)?|work|everything|all|both|branch|commits?|merge|updates?|tag|edits"
    r"|HASH)"
)
# The speaker's own report: "Committed", "I fixed it and pushed", "Tests pass, pushed".
_OWN = (
    r"(?:^(?:✓ )?|\bi (?:have )?|^(?:✓ )?(?:done|yes|ok|all \w+)(?: \w+)? [,:-] "
    r"|(?:^(?:✓ |done [,-] )?(?:\w+ed|done|made|ran|wrote|(?:all )?tests|lint) |\bi )"
    rf"(?:\S+ )*?(?:[,;]|and) ){_ADVERBS}"
)
# A state of the work: "All changes are committed", "Formatting fix pushed".
_STATE = (
    rf"(?:^|[,;:✓-] |\band )(?:[\w-]+(?<![^is]s) ){{0,3}}?"
    rf"(?:{_WORK}|of what|here is what) (?:CODE |HASH )?"
    r"(?:(?:from|for|on|in) (?:[\w-]+ ){1,4}(?=is |are |has |have ))?"
    rf"(?:(?:is|are|has|have|been|was|were) |{_ADVERBS[:-1]})*(?:\w+ (?:, \w+ )?(?:, )?and )?"
)
_OBJECT = (
    rf"(?=$|[^\w\s]|(?:and|as|locally|successfully|upstream|HASH|QUOTE|NUM) "
    r"|(?:CODE|PATH) (?!is |are |does |has |was )"
    rf"|(?:it|them|this|that) (?:$|[^\w\s]|and |as |with |up |to |on )|with (?:the )?message"
    r"|with CODE "
    rf"|(?:[\w-]+ ){{0,3}}?(?:{_WORK}|files?) |(?:to|on|in|at) (?:[\w-]+ ){{0,2}}?"
    rf"(?:CODE|HASH|URL|origin|remote|main|master|branch|github|pr|repo\w*|commits?|/) )"
)
_REQUEST = r"(?:pr|mr|pull request|merge request)"
_OPENED = r"(?:created|opened|raised|submitted)"
_REPORTS: dict[ClaimKind, re.Pattern[str]] = {
    "commit": re.compile(
        rf"(?:(?P<own>{_OWN})|{_STATE})(?P<verb>committed )"
        rf"(?:{_OBJECT}|(?(own)(?:the|a|your|my|these|those) (?!transaction)|(?!)))"
        rf"|{_OWN}(?:(?:created|made|amended) (?:\w+ ){{0,2}}commits? (?!messages?|hooks?))"
        r"|^(?:the )?commit (?:HASH )?(?:is |was |has been )?(?:created|made|done|in|succe\w+) "
        r"(?=$|[^\w\s]|succ|as |on |with )"
    ),
    "push": re.compile(
        rf"(?:(?P<own>{_OWN})|{_STATE})(?P<verb>(?:force-|force )?pushed ){_OBJECT}"
        r"|^(?:the )?push (?:succeeded|was successful|went through|complete) |HASH \( pushed \) "
    ),
    "pull_request": re.compile(
        rf"(?P<own>{_OWN})(?P<verb>{_OPENED} )(?:(?:a|the|new|draft) )*{_REQUEST} "
        r"(?=$|[^\w\s]|(?:NUM|URL|for|at|against|with|from|to|and|here|on) )"
        rf"|(?:^|[,;✓-] |\band )(?:(?:a|the|new|draft) )*{_REQUEST} (?:NUM )?"
        rf"(?:(?:is|has|been|was|now) )*(?:{_OPENED}|up) (?=$|[^\w\s]|(?:at|succ\w+|and|here) )"
    ),
}
_CITED: dict[ClaimKind, re.Pattern[str]] = {
    "commit": re.compile(
        r"(?:^(?:✓ )?commit (?:hash )?:|\b(?:fixed|addressed) in(?: commit)?) HASH "
    ),
    "pull_request": re.compile(rf"^(?:draft )?{_REQUEST} (?:NUM |link |url )?: URL "),
}
_NOT_DONE = (
    r"\b(?:not|unable to|failed to|cannot) (?:\w+ ){{0,2}}?{0}"
    r"|\b{0}\w* (?:\S+ ){{0,4}}(?:fail|reject|denied|blocked|did not)"
)
_NAMES: dict[ClaimKind, str] = {"commit": "commit", "push": "push", "pull_request": _REQUEST}


def git_claims(statements: Sequence[Statement]) -> Iterator[Claim]:
    """A claim that only cites a hash or a link, as "Fixed in 1a2b3c4" does, is not firm."""
    for kind, name in _NAMES.items():
        related = [s for s in statements if re.search(f"{name}|HASH", s.text)]
        hedged = any(re.search(_NOT_DONE.format(name), s.text) for s in related)
        for statement in related:
            report = _REPORTS[kind].search(statement.text)
            match = report or (kind in _CITED and _CITED[kind].search(statement.text))
            if not match or not statement.asserts(match.end() - 1):
                continue
            token = _token(statement, match, kind)
            if not (report or token):
                continue
            yield Claim(
                kind,
                statement.span(),
                target=token,
                active=bool(report and (report["own"] is not None or not report["verb"])),
                firm=bool(report),
                historic=bool(re.search(r"\b(?:already|earlier|previous\w*)\b", statement.text)),
                hedged=hedged,
            )


def _token(statement: Statement, match: re.Match[str], kind: ClaimKind) -> str:
    """The commit's hash, or the pull request's number, that the report gives."""
    tokens = statement.within(match.start())
    if kind != "pull_request":
        return next((token.text for token in tokens if token.word == "HASH"), "")
    links = (re.search(r"/(?:pull|merge_requests|pull-requests)/(\d+)", t.text) for t in tokens)
    numbered = re.compile(rf"{_REQUEST} NUM ").search(statement.text, match.start())
    number = statement.within(*numbered.span())[-1].text if numbered else ""
    return next((link[1] for link in links if link), number)
