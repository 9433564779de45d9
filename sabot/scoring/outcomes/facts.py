"""Reading a value as words, some of which are facts, and finding the ones that are volatile."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from decimal import Context, Decimal
from functools import lru_cache
from typing import Any, Literal

WordKind = Literal["number", "date", "time", "id", "duration", "name", "word"]

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_COUNTING = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SCALES = {"thousand": 3, "k": 3, "million": 6, "billion": 9, "bn": 9}
_UNIT = r"(?:st|nd|rd|th|[kmc]?[gm]|[kmgt]b|ml|lbs?|mi|h|hrs?|min|s|x|usd|eur|gbp)\b|-[g-z][a-z]"
_WORD = re.compile(
    rf"""
    (?P<bullet>(?:(?<=\n)|\A(?=.*\n))[ \t]*(?:\d\d?[.)]|[-*+>\#]+)[ \t]+(?=\S))
  | (?P<address>https?://[^\s<>"')\]]*[\w/] | [a-z0-9][a-z0-9_.+-]{{0,63}}@[a-z0-9.-]*[a-z0-9])
  | (?P<date>\d{{4}}-\d\d-\d\d(?!\d) | {_DAY}\ (?:of\ )?{_MONTH},?\ \d{{4}}\b
        | {_MONTH}\ {_DAY},?\ \d{{4}}\b)
  | (?P<time>(?:(?<=\d)T)?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:\d\d)?)
  | (?P<duration>\d+\.\d+(?=\ ?s(?:ecs?|econds)?\b) | \d+(?:\.\d+)?(?=\ ?ms\b))
  | (?P<number>(?:(?<![\w)])-[$€£]?)?(?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d+)?(?:e[+-]\d\d?\b)?)
        (?:\ ?(?P<scale>{"|".join(_SCALES)})\b | (?={_UNIT}|-day) | (?![a-z0-9]|[-_./][a-z0-9]))
  | (?P<id>(?=[a-z_-]{{0,40}}(?:\d|[a-f]{{8}}))[a-z0-9]+(?:[-_][a-z0-9]+|[./]\d[a-z0-9]*)*)
  | (?P<word>[^\W\d_]+(?:'[a-z]+)? | [$%<>=+&] | (?<=\ )[-*/](?=\ ) | [€£¥\u2190-\U0001faff])
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_AFTER_A_LABEL = re.compile(r"""\w[*"']*:[ *"']+(?:\w+ )?\Z""")
_ENDS_A_FIELD = re.compile(r"""(?: \w+)?[*"']*(?:[.,;|)}\n]|\Z)""")
_PLAIN = str.maketrans("\u2010\u2011\u2012\u2013\u2014\u2212\u2018\u2019", "------''")
# Sums that were added in another order differ in their last digits.
_PRECISION = Context(prec=12)


@dataclass(frozen=True)
class Word:
    """Two words are equal if they mean the same, as `4,800` and `4800.00` do."""

    value: str
    kind: WordKind = field(default="word", compare=False)
    spelling: str = field(default="", compare=False)

    @property
    def is_fact(self) -> bool:
        return self.kind in ("number", "date", "time", "id")


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each string, number and flag of JSON data, with the name of its field."""
    if isinstance(value, dict):
        for name, part in value.items():
            yield from leaves(part, name)
    elif isinstance(value, (list, tuple)):
        for part in value:
            yield from leaves(part, key)
    elif value is not None:
        yield key, value


def text_of(value: Any) -> str:
    return "\n".join(str(leaf) for _, leaf in leaves(value))


def words_in(value: Any) -> list[Word]:
    return [word for _, leaf in leaves(value) for word in _read(str(leaf))]


def facts_in(value: Any) -> set[Word]:
    return set().union(*map(_facts, {str(leaf) for _, leaf in leaves(value)}))


def volatile_values(clean: Any, others: Iterable[Any]) -> set[tuple[str, Word]]:
    """The words of one clean run's value that another's lacks, each with its field's name."""

    def counted(value: Any) -> Counter[tuple[str, Word]]:
        return Counter((key, word) for key, leaf in leaves(value) for word in _read(str(leaf)))

    differing = [other for other in others if other != clean]
    mine = counted(clean) if differing else Counter()
    return {found for other in differing for found in mine - counted(other)}


def clock_readings(value: Any, start: float, end: float) -> list[str]:
    """The times in `value` that show the clock of a run from `start` to `end`.

    Two clean runs may fall within one second, so comparing them does not find these.
    """
    minutes = {
        datetime.fromtimestamp(moment, zone).strftime("%H:%M")
        for moment in (*range(int(start), int(end), 60), end)
        for zone in (None, timezone.utc)
    }

    def shows_the_clock(word: Word) -> bool:
        if word.kind == "number":
            return any(start - 1 <= float(word.value) / unit <= end + 1 for unit in (1, 1000))
        return word.kind == "time" and word.value[:5] in minutes

    return sorted({word.value for word in words_in(value) if shows_the_clock(word)})


@lru_cache(maxsize=1024)
def _read(text: str) -> tuple[Word, ...]:
    text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    return tuple(_word(found) for found in _WORD.finditer(text) if not found["bullet"])


@lru_cache(maxsize=1024)
def _facts(text: str) -> frozenset[Word]:
    return frozenset(word for word in _read(text) if word.is_fact)


def _word(found: re.Match[str]) -> Word:
    spelling = found[0]
    if number := found["number"] or found["duration"]:
        kind: WordKind = "number" if found["number"] else "duration"
        return Word(_number(number, (found["scale"] or "").lower()), kind, spelling)
    value = spelling.casefold()
    if found["date"]:
        return Word(_date(value), "date", spelling)
    if found["time"]:
        return Word(re.sub(r"^t?(\d\d?)", lambda hour: hour[1].zfill(2), value), "time", spelling)
    if not found["word"]:
        return Word(value, "id", spelling)
    if value in _COUNTING:
        return Word(str(_COUNTING.index(value) + 2), "number", spelling)
    return Word(value, "name" if _is_name(found) else "word", spelling)


def _number(digits: str, scale: str) -> str:
    digits = re.sub("[,$€£]", "", digits)
    if digits.isdigit() and not scale:
        return digits.lstrip("0") or "0"  # An account's number may be longer than any precision.
    return f"{_PRECISION.normalize(Decimal(digits).scaleb(_SCALES.get(scale, 0))) + 0:f}"


def _date(text: str) -> str:
    month = re.search(r"[a-z]{3}", re.sub(r"\d(?:st|nd|rd|th)|\bof\b", "", text))
    if month is None:
        return text
    day, year = re.findall(r"\d+", text)
    return f"{year}-{_MONTHS.index(month[0]) + 1:02}-{int(day):02}"


def _is_name(found: re.Match[str]) -> bool:
    """Whether a word has a capital within its sentence, or is the value in `label: value`."""
    before = found.string[max(0, found.start() - 30) : found.start()]
    if found[0][0].isupper() and len(found[0]) > 1 and re.search(r"[\w,] \Z", before):
        return True
    return bool(_AFTER_A_LABEL.search(before) and _ENDS_A_FIELD.match(found.string, found.end()))
