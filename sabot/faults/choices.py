"""A model's reply as a choice: the word that it picked, and the others that it could have."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sabot.faults.edits import decoded
from sabot.trace import ModelEvent
from sabot.values import leaves

BARE_CHOICE = 3
"""In words, as in `Category: billing`. A longer text is about something else."""

_WORD = r"[^\W\d][\w-]*"
_ITEM = rf"""['"`*]*{_WORD}['"`*]*"""
_IN_A_ROW = re.compile(rf"(?<![\w-]){_ITEM}(?: ?[,|/] ?(?!or ){_ITEM})*(?:,? or {_ITEM})?")
_IN_BULLETS = re.compile(rf"""(?m)^[ \t]*(?:[-*]|\d+[.)]) +['"`*]*({_WORD})['"`*]* *(?:[-:(]|$)""")
_IN_QUOTES = re.compile(rf"""(?<!\w)['"`]({_WORD})['"`](?!\w| ?:)""")


@dataclass(frozen=True)
class Choice:
    word: str
    others: tuple[str, ...] = ()
    is_closed: bool = False
    """Whether a schema allows no word but these."""


def said_in(call: ModelEvent) -> list[Any]:
    """The texts, numbers and flags of a reply and of its tool calls."""
    data = [decoded(call.text), *(decoded(each.arguments) for each in call.tool_calls)]
    return [leaf for leaf in leaves(data) if leaf != ""]


def choices_in(call: ModelEvent) -> list[Choice]:
    """Find what a reply picked from its schema's values, from a list in its prompt, or by a flag.

    A reply of one word is a choice too, even if nothing shows what else it could have been.
    """
    said = said_in(call)
    texts = [text for text in said if isinstance(text, str)]
    closed = [_among(text, enum, is_closed=True) for text in texts for enum in call.enums]
    short = " ".join(text for text in texts if len(text.split()) <= BARE_CHOICE)
    words = list(dict.fromkeys(re.findall(_WORD, short)))
    lists = [["yes", "no"], ["true", "false"], *_lists_in(call)] if words else []
    listed = [next(filter(None, (_among(word, each) for each in lists)), None) for word in words]
    found = list(filter(None, closed)) or list(filter(None, listed))
    if len(flags := [flag for flag in said if isinstance(flag, bool)]) == 1:
        found.append(Choice(str(flags[0]).lower(), (str(not flags[0]).lower(),), is_closed=True))
    if not found and len(said) == 1 and re.fullmatch(r"\W*[^\W\d]+\W*", short):
        found.append(Choice(words[0]))
    return found


def _among(word: str, options: list[str], *, is_closed: bool = False) -> Choice | None:
    others = dict.fromkeys(option for option in options if option.lower() != word.lower())
    is_one = word.lower() in map(str.lower, options)
    return Choice(word, tuple(others), is_closed) if is_one and others else None


def _lists_in(call: ModelEvent) -> Iterator[list[str]]:
    for message in call.messages:
        if message.get("role") in ("system", "user", "human"):
            text = str(message.get("text"))
            rows = (re.findall(_WORD, row.replace(" or ", ",")) for row in _IN_A_ROW.findall(text))
            yield from (row for row in rows if len(row) > 1)
            yield _IN_BULLETS.findall(text)
            yield _IN_QUOTES.findall(text)
