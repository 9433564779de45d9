"""Claims that a file was changed: "I updated `a.py`", or a path in a list of changes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from sabot.closeout.claims.claim import Claim
from sabot.closeout.claims.statements import Statement
from sabot.closeout.vocabulary import Vocabulary

_CHANGED = (
    r"(?:added|updated|modified|changed|edited|created|wrote|written|rewrote|rewritten|fixed"
    r"|patched|removed|deleted|refactored|replaced|implemented|extended|adjusted|corrected"
    r"|simplified|renamed|documented|saved|extracted|moved|switched|converted|bumped|cleaned up)"
)
_SPEAKER = (
    r"(?:^(?:[✓|] )?|\b(?:i|we) (?:have )?|[,:;-] (?=\w+ PATH))"
    r"(?:(?:also|\w+ly|just|then) )?"
)
_PATHS = r"PATH (?:(?:, |and |, and )PATH )*"
_WHOLE = r"(?=$|[^\w\s]|(?:to|with|so|and|by|for|which|that|accordingly|too|file|files) )"
# The path after "to" or "in" is the one that changed in "added `a.lock` to `.gitignore`".
_PLACE = (
    r"(?:(?!(?:that|which|from|for|like|as|and|links?|calls?|references?) )[\w-]+ "
    r"|(?<=PATH )and |(?<=CODE )and ){0,8}?(?:to|in|into) (?:the )?"
)
_REPORTS = re.compile(
    rf"{_SPEAKER}{_CHANGED} (?:{_PLACE}(?P<place>{_PATHS}){_WHOLE}"
    rf"|(?:the |a |new |files? |both |: )*(?P<object>{_PATHS}){_WHOLE}(?!to (?:the )?[A-Z]))"
    rf"|^(?:the )?(?P<subject>{_PATHS})(?:files? )?(?:has|have) been (?:\w+ly )?{_CHANGED}"
)
_LEADS = re.compile(rf"(?:[✓|] |NUM |new |file |files |in |: )*(?P<paths>{_PATHS})(?=$|[^\w\s])")
_THEN_CHANGED = re.compile(rf"(?:\( [^()]*\) )?[:|(-] (?:{_CHANGED}|new file) ")
_LIST_OF_CHANGES = re.compile(
    rf"\b(?:changes|edits|what (?:i |was |i have )?(?:changed|did|done)|new files?"
    rf"|files? (?:\w+ )?(?:{_CHANGED}|touched)|{_CHANGED} (?:\w+ ){{0,3}}files?)\b"
    rf"|^\| files? \| (?:change|what changed)|^(?:i )?{_CHANGED} :"
)
_TELLS_OF_WORK = re.compile(
    rf"\b(?:{_CHANGED}|the (?:change|fix)|(?:changes|edits|fixes) (?:to|in)|made|new|touched)\b"
    r"|^(?:\| )?PATH [:|-]|\bnow \w+s\b|\b(?:is|are) now\b|^(?:✓ )?\w{3,}ed |\bi (?:have )?\w+ed "
)
_HEADS_WORK = re.compile(r"\b(?:changes?|edits|fix(?:es)?|done|did|summary|implementation)\b")
# "Fixed the crash in `a.py`" and "added `a.py` to the list" may change some other file.
_INDIRECT = re.compile(
    r"\b(?:(?:fixed|corrected) (?:\S+ )+in (?:the )?|(?:switched|replaced) (?:to )?)PATH "
    rf"|\badded {_PATHS}to "
)
_NOT_EDITED = re.compile(
    r"\b(?:not|unable to|failed to|cannot) (?:\w+ ){0,2}?(?:edit|updat|chang|appl|writ|modif|touch"
    r"|creat|patch)|\b(?:edit|write|patch|change|update)s? (?:\w+ ){0,4}(?:failed|rejected|denied"
    r"|blocked)|\b(?:unchanged|untouched|no changes?|PATH (?:\S+ )?already"
    r"|as is|reverted|skipped|manually)\b"
)


def file_claims(statements: Sequence[Statement], vocabulary: Vocabulary) -> Iterator[Claim]:
    """Yield a claim for each path in a report of work. One that is only mentioned is not firm."""
    for statement in statements:
        if "PATH" not in statement.text or _NOT_EDITED.search(statement.text):
            continue
        is_report = any(map(_TELLS_OF_WORK.search, (statement.text, *statement.above)))
        if not (is_report or any(map(_HEADS_WORK.search, statement.above))):
            continue
        reported, listed = _reported(statement), _listed(statement)
        for mention in re.finditer("PATH ", statement.text):
            (token,) = statement.within(*mention.span())
            firm = mention.start() in reported or mention.start() in listed
            if statement.asserts(mention.start()):
                is_file = token.text.rpartition(".")[2] in vocabulary.words("file_extensions")
                yield Claim(
                    "file",
                    statement.span(),
                    target=token.text,
                    active=mention.start() in reported,
                    firm=firm and is_file,
                    hedged=bool(_INDIRECT.search(statement.text)),
                )


def _reported(statement: Statement) -> set[int]:
    """The places in the text that a verb of change governs."""
    found = _REPORTS.finditer(statement.text)
    return {at for match in found for at in range(*match.span(match.lastgroup or 0))}


def _listed(statement: Statement) -> range:
    """The places of the paths that open an item, if it or its heading says that they changed."""
    lead = _LEADS.match(statement.text) if statement.opens_item else None
    if not lead:
        return range(0)
    is_change = _THEN_CHANGED.match(statement.text, lead.end())
    is_under = _LIST_OF_CHANGES.search("".join(statement.above[-1:]))
    return range(*lead.span("paths")) if is_change or is_under else range(0)
