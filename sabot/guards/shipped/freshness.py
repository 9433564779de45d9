"""Refusing work that rests on an older revision."""

import json
import re
from collections.abc import Callable
from datetime import date
from typing import Any, Unpack

from sabot.guards.guard import Finding, Guard, GuardOptions, resolved
from sabot.guards.work import Work, as_text

_REVISION = re.compile(
    r"""\b(?:revision|rev|version)["'*`.:=#\s]{0,8}v?(\d{1,18}(?:\.\d{1,18}){0,5})(?![\d-])""",
    re.IGNORECASE,
)
_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)")


def revision_in(text: str) -> tuple[int, ...] | None:
    """Read the first `revision 12`, `"rev": 12` or `version 1.10`."""
    found = _REVISION.search(text)
    return _numbered(found[1]) if found else None


def date_in(text: str) -> date | None:
    """Read the first date of the form 2025-03-01."""
    for found in _DATE.findall(text):
        try:
            return date.fromisoformat(found)
        except ValueError:
            continue
    return None


def freshness(
    revision: Callable[[str], Any] = revision_in,
    *,
    since: Callable[[], Any] | None = None,
    **options: Unpack[GuardOptions],
) -> Guard:
    """The result must state the revision that it used, which must be its sources' newest.

    `revision` reads a revision or a date from a text, and gives None where there is none. With
    `since`, which looks up the oldest one that is acceptable, the sources must be that recent
    too, and the result need not state one.
    """

    def examine(work: Work) -> Finding:
        used = revision(work.text)
        documents = (document for source in work.sources for document in _documents(source))
        carried = [found for found in map(revision, documents) if found is not None]
        oldest = resolved(since()) if since else None
        if revision is revision_in and isinstance(oldest, int | str):
            oldest = _numbered(str(oldest))
        problem = _staleness(used, max(carried, default=None), oldest)
        seen = {"result": work.text, "sources": work.sources}
        return Finding(seen=seen, problems=[problem] if problem else [])

    return Guard(**(GuardOptions(name="freshness") | options), examine=examine)


def _documents(source: str) -> list[str]:
    """A search returns several documents as one result, each with a revision of its own."""
    try:
        decoded = json.loads(source)
    except (ValueError, RecursionError):
        return [source]
    return list(map(as_text, decoded)) if isinstance(decoded, list) else [source]


def _staleness(used: Any, newest: Any, oldest: Any) -> str | None:
    if newest is None:
        return "No source carries a revision."
    if oldest is not None and newest < oldest:
        return f"The source is revision {_shown(newest)}, which is older than {_shown(oldest)}."
    if used is None:
        return None if oldest is not None else "The result does not state the revision it used."
    if used < newest or (used > newest and oldest is None):
        return f"The result used revision {_shown(used)}, but the source is at {_shown(newest)}."
    return None


def _numbered(revision: str) -> tuple[int, ...]:
    return tuple(map(int, re.sub(r"(\.0+)+$", "", revision).split(".")))


def _shown(revision: object) -> str:
    return ".".join(map(str, revision)) if isinstance(revision, tuple) else str(revision)
