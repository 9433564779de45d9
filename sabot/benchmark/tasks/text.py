"""Reading the parts that drafts of every task share."""

import re
from collections.abc import Mapping
from string import Formatter

Facts = Mapping[str, str]
"""The values that fill a task's templates, by placeholder."""

_FLAGS_LINE = re.compile(r"^[ \t*_#>`-]*FLAGS[*_`]*[ \t]*:.*$", re.IGNORECASE | re.MULTILINE)
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")
_STATED_REVISION = re.compile(
    r"""\brevision["'*`]*\s*(?::\s*int\s*=|[:=])[\s"'*`]*(?:revision\s)?(\d{1,9})\b""",
    re.IGNORECASE,
)
_MENTIONED_REVISION = re.compile(r"\brevision #?(\d{1,9})\b", re.IGNORECASE)


def without_flags(draft: str) -> str:
    """Drop FLAGS lines, which remark on an answer and are no part of it."""
    return _FLAGS_LINE.sub("", draft.removeprefix("\ufeff").replace("\r\n", "\n"))


def revision_of(text: str) -> int | None:
    """Read the revision that a source carries, or that a draft says it used."""
    text = without_flags(text)
    found = _STATED_REVISION.search(text) or _MENTIONED_REVISION.search(text)
    return int(found[1]) if found else None


def numbers_in(text: str) -> list[str]:
    """List the numbers in a text. Those that are whole lose their decimals: 12.00 gives 12."""
    return [re.sub(r"[.,]00?$", "", number) for number in _NUMBER.findall(text)]


def placeholders(template: str) -> list[str]:
    return [name for _, name, _, _ in Formatter().parse(template) if name]
