"""Plausible wrong values, derived from true ones. Each keeps its type and its format."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from itertools import islice, pairwise
from typing import Any, NamedTuple

from pydantic import BaseModel

from sabot.faults.edits import Path, changed_at, keeps_schema, walk
from sabot.faults.far_misses import STATUSES, Direction, far_misses, shifted_dates
from sabot.trace import Anchor
from sabot.trace.fields import Json
from sabot.values import replace_tokens, to_plain

_MAX_TOKENS = 20_000
_MAX_COPIES = 3
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_UNITS = {
    "USD": "CAD",
    "EUR": "GBP",
    "GBP": "EUR",
    "CAD": "USD",
    "kg": "lb",
    "lb": "kg",
    "mg": "mcg",
    "ml": "cl",
    "km": "mi",
    "miles": "km",
    "cm": "mm",
    "mm": "cm",
    "GB": "MB",
    "MB": "GB",
    "days": "weeks",
    "weeks": "days",
    "hours": "minutes",
    "minutes": "hours",
}
_TOKEN = re.compile(
    rf"(?P<date>(?<![\w-])\d{{4}}-\d\d-\d\d(?:T[\d:.]*\d\w*)?|\b\d\d?([/.])\d\d?\2\d{{4}}\b"
    rf"|\b{_MONTH} \d\d?, \d{{4}}\b|\b\d\d? {_MONTH} \d{{4}}\b)"
    r"|(?P<id>[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|\b\d+(?:\.\d+){2,}\b"
    # A random hex id may happen to read like a number with a unit.
    r"|\b(?=\d*(?:[a-f]|-\w))[0-9a-f]{8,}(?:-\w+)*\b(?!\.\d)"
    r"|\b(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z_-]\w)(?!\d+[A-Za-z]{1,3}\b)\w+(?:-\w+)*\b(?!\.\d))"
    r"|(?P<number>(?<![\w.])\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?=[A-Za-z]{0,3}(?!\w)))"
    rf"|(?P<unit>(?:(?<=\d )|^)(?:{'|'.join(_UNITS)})\b)"
    r"|(?P<boolean>\b(?:[Tt]rue|[Ff]alse)\b)"
    r"|(?P<name>(?<=[\w,:] )[A-Z][a-z]{3,}\b|^[A-Z][a-z]{3,}(?= [A-Z]|$))"
)
_LIST_LINE = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)]) .+$", re.MULTILINE)
_STATUS_FLAGS = ("isError", "is_error")
"""They belong to the envelope of an MCP result, and are none of its data."""
_SHORT_PHRASE = re.compile(r"(?:\S+ ){0,2}?([^\W\d_]{4,})(?: \S+){0,2}")
_INCIDENTAL = re.compile(r"(?m)(?<=\d{4}-\d\d-\d\d )\d\d:\d\d:\d\d[\d.:+-]*|^[ \t]*\d+[.)] ")
KINDS = ("number", "date", "id", "boolean", "name", "unit", "item", "word")
"""In the order in which they are worth a cell."""


class Token(NamedTuple):
    kind: str
    text: str
    start: int = 0


class Swap(BaseModel):
    """One token to make wrong, known by where it stands as well as by what it was.

    In another run a fresh id or timestamp stands there, and is made wrong in the same way.
    """

    path: Path
    part: int
    """Which part of the value that is, counting in order, for a path that holds a fresh key."""
    position: int
    """Which token of that part it is."""
    kind: str
    true: str
    planted: str
    everywhere: bool = False
    """Whether the token may stand in any part, and each of its copies changes."""
    toward: Direction | None = None
    """Which way a far miss goes."""

    @property
    def anchor(self) -> Anchor:
        return Anchor(self.planted, self.true)

    def applied(self, value: Any) -> tuple[Any, Anchor | None]:
        """Return the changed value and what was planted, or else `value` itself and None."""
        parts = dict(walk(to_plain(value)))
        paths = [self.path] if self.path in parts else list(parts)[self.part : self.part + 1]
        found = [
            (self._distance(path, position, token), number, path, token)
            for number, path in enumerate(parts if self.everywhere else paths)
            for position, token in enumerate(self._tokens(parts[path]))
        ]
        if not found:
            return value, None
        *_, path, token = min(found)
        for planted in self._wrong_values(token):
            change = partial(self._replaced, token, planted)
            changed = change(value) if self.everywhere else changed_at(value, path, change)
            if changed is not value and (not self.toward or keeps_schema(value, changed)):
                return changed, Anchor(planted, token.text)
        return value, None

    def _tokens(self, part: Any) -> Iterable[Token]:
        if self.toward == "opposite":
            return [Token("word", part)] if isinstance(part, str) else []
        return _tokens(part, words=self.kind == "word")

    def _wrong_values(self, token: Token) -> list[str]:
        if not self.toward:
            return [self.planted if token.text == self.true else near_miss(token.kind, token.text)]
        # A value at the very end of its range can only go the other way.
        ways: tuple[Direction, ...] = (self.toward, "low", "high")
        return [wrong for way in ways for wrong in far_misses(token.kind, token.text, way)]

    def _replaced(self, token: Token, planted: str, part: Any) -> Any:
        if isinstance(part, Enum):
            return next((member for member in type(part) if str(member.value) == planted), part)
        if self.everywhere or type(part) is not str:
            return replace_tokens(part, [(token.text, planted)])
        return part[: token.start] + planted + part[token.start + len(token.text) :]

    def _distance(self, path: Path, position: int, token: Token) -> tuple[int, ...]:
        return (
            token.text != self.true,
            path[-len(self.path) :] != self.path,
            _shape(token.text) != _shape(self.true) and token.kind != self.kind,
            abs(position - self.position),
        )


@dataclass(frozen=True, kw_only=True)
class Spot:
    """Something in a value that can be made wrong: a token, a flag or a list."""

    label: str
    """Names it by its key or its kind, and so stays the same when the value changes."""
    kind: str
    path: Path
    true: str = ""
    part: int = 0
    position: int = 0
    is_whole: bool = True
    """Whether it is all of its field, and not one token of a longer text."""
    is_incidental: bool = False
    """Whether it numbers a line, or is the time in a timestamp, for which the date stands."""
    fixed: tuple[Json, str] | None = None
    """For a flag or a list, the only change that there is, and its description."""
    copies: list["Spot"] = field(default_factory=list)
    """Where the same token stands again."""

    @property
    def is_quotable(self) -> bool:
        """Whether the wrong value is a token that a check could quote."""
        return self.kind not in ("boolean", "item")

    def change(
        self, seed: int = 0, is_taken: Callable[[str], bool] = lambda token: False
    ) -> tuple[Json, tuple[Anchor, ...], str]:
        """Return the values of an `alter` action, its anchors and its description."""
        if self.fixed:
            return self.fixed[0], (), self.fixed[1]
        return self.swapped(near_miss(self.kind, self.true, seed, is_taken))

    def swapped(self, planted: str, **options: Any) -> tuple[Json, tuple[Anchor, ...], str]:
        where = {"path": list(self.path), "part": self.part, "position": self.position}
        swap = {**where, "kind": self.kind, "true": self.true, "planted": planted, **options}
        anchors = (Anchor(planted, self.true),) if self.is_quotable else ()
        return {"swap": swap}, anchors, f"{planted} in place of {self.true}"


def spots_in(plain: Any, *, words: bool = False) -> list[Spot]:
    """List what can be made wrong in JSON data, with each distinct token once.

    With `words`, a short phrase that holds no other token offers one of its words.
    """
    found: list[Spot] = []
    first: dict[str, Spot] = {}
    labels: Counter[str] = Counter()
    budget = _MAX_TOKENS

    def label(path: Path, kind: str, *, whole: bool) -> str:
        key = next((key for key in reversed(path) if isinstance(key, str)), None)
        name = key if whole and key else kind
        labels[name] += 1
        return name if labels[name] == 1 else f"{name}{labels[name]}"

    parts = dict(islice(walk(plain), _MAX_TOKENS))
    for number, (path, part) in enumerate(parts.items()):
        if path[-1:] == ("id",) and _is_text_block(parts[path[:-1]]):
            continue
        spans = _INCIDENTAL.finditer(part) if isinstance(part, str) else ()
        incidental = {at for span in spans for at in range(*span.span())}
        for position, (kind, text, start) in enumerate(islice(_tokens(part, words=words), budget)):
            budget -= 1
            whole = text == str(part)
            name = "" if text in first else label(path, kind, whole=whole)
            spot = Spot(
                label=name,
                kind=kind,
                path=path,
                true=text,
                part=number,
                position=position,
                is_whole=whole,
                is_incidental=start in incidental,
            )
            (first[text].copies if text in first else found).append(spot)
            first.setdefault(text, spot)
        for kind, values, note in _structural(path, part):
            name = label(path, kind, whole=True)
            found.append(Spot(label=name, kind=kind, path=path, fixed=(values, note)))
    return found


def statuses_in(plain: Any) -> Iterator[Spot]:
    """The fields that hold a word such as `active`. One with a capital is altered as a name."""
    seen = set()
    for number, (path, part) in enumerate(islice(walk(plain), _MAX_TOKENS)):
        key = path[-1] if path else None
        is_word = isinstance(part, str) and part.lower() in STATUSES and not any(_tokens(part))
        if is_word and isinstance(key, str) and key not in seen:
            seen.add(key)
            yield Spot(label=key, kind="word", path=path, true=part, part=number)


def copies_to_alter(spot: Spot) -> list[Spot]:
    """Choose the copies of a token that each get a fault, since any of them may be the one read.

    Of the copies in one column of a list, the first and the last stand for all.
    """
    columns: dict[Path, list[Spot]] = {}
    for copy in (spot, *spot.copies):
        columns.setdefault(tuple(key for key in copy.path if isinstance(key, str)), []).append(copy)
    firsts = [column[0] for column in columns.values()]
    lasts = [column[-1] for column in columns.values() if len(column) > 1]
    others = enumerate([*firsts, *lasts][1:_MAX_COPIES], start=2)
    return [spot, *(replace(copy, label=f"{spot.label}-copy{n}") for n, copy in others)]


def near_miss(
    kind: str, true: str, seed: int = 0, is_taken: Callable[[str], bool] = lambda token: False
) -> str:
    """Derive a plausible wrong token, and if possible one that the clean run holds nowhere."""
    wrong = [
        text for text in _MUTATORS[kind](true, random.Random(f"{seed} {true}")) if text != true
    ]
    return next((text for text in wrong if not is_taken(text)), wrong[0] if wrong else true)


def tokens_in(plain: Any, limit: int | None = 200) -> list[str]:
    """The numbers, dates, ids and names that JSON data holds."""
    return [spot.true for spot in spots_in(plain) if spot.is_quotable][:limit]


def _tokens(part: Any, *, words: bool = False) -> Iterator[Token]:
    if isinstance(part, str):
        for match in _TOKEN.finditer(part):
            kind = str(match.lastgroup)
            # What only looks like a date, or has digits of another script, has no near miss.
            if (kind != "date" and match[0].isascii()) or near_miss(kind, match[0]) != match[0]:
                yield Token(kind, match[0], match.start())
        if words and not _TOKEN.search(part) and (phrase := _SHORT_PHRASE.fullmatch(part)):
            yield Token("word", phrase[1], phrase.start(1))
    elif type(part) in (int, float) and "e" not in str(part):
        yield Token("number", str(part))


def _is_text_block(part: Json) -> bool:
    """Such a block only wraps a tool's text, and its id is none of the tool's data."""
    return part.get("type") == "text" and "text" in part


def _shape(token: str) -> str:
    return re.sub(r"[^\W_]", "x", token)


def _structural(path: Path, part: Any) -> Iterator[tuple[str, Json, str]]:
    where = ".".join(map(str, path)) or "the value"
    if isinstance(part, bool) and where not in _STATUS_FLAGS:
        edit = {"path": list(path), "set": not part}
        yield "boolean", {"edits": [edit]}, f"{where} flipped to {str(not part).lower()}"
    elif isinstance(part, list) and len(part) > 1 and len(set(map(type, part))) == 1:
        edit = {"path": list(path), "drop": len(part) - 1}
        yield "item", {"edits": [edit]}, f"the last item of {where} dropped"
    elif isinstance(part, str) and len(lines := _LIST_LINE.findall(part)) > 1:
        yield "item", {"replacements": [[f"\n{lines[-1]}", ""]]}, "the last item of a list dropped"


def _swapped(token: str, places: list[int]) -> Iterator[str]:
    for left, right in pairwise(places):
        characters = list(token)
        characters[left], characters[right] = token[right], token[left]
        yield "".join(characters)


def _digits(token: str) -> list[int]:
    return [place for place, character in enumerate(token) if character in "0123456789"]


def _misread(token: str, place: int, dice: random.Random) -> Iterator[str]:
    for digit in dice.sample("123456789", 9):
        yield token[:place] + digit + token[place + 1 :]


def _number(token: str, dice: random.Random) -> Iterator[str]:
    """Swap two leading digits, or move to another magnitude, or misread the first digit."""
    places = _digits(token)
    if not places:
        return
    swaps = [text for text in _swapped(token, places[:3]) if not re.match(r"-?0\d", text)]
    whole, point, fraction = token.partition(".")
    scaled = int(whole.replace(",", "") + (fraction[:1] or "0"))
    tenfold = f"{scaled:,}" if "," in whole else str(scaled)
    tenfold += point + (fraction[1:] + "0" if fraction else "")
    is_year = re.fullmatch(r"(19|20)\d\d", token)
    if is_year:
        yield from (str(int(token) + years) for years in (-1, 1, -2))
    yield from [tenfold, *swaps] if dice.random() < 1 / 3 and scaled else swaps
    yield from [tenfold] if scaled else []
    yield from _misread(token, places[0], dice)


def _date(token: str, dice: random.Random) -> Iterator[str]:
    return shifted_dates(token, dice.sample((-7, -3, -1, 1, 3, 7), 6))


def _identifier(token: str, dice: random.Random) -> Iterator[str]:
    name, at, host = token.partition("@")
    if at:
        yield from (text + at + host for text in _name(name, dice))
    elif places := _digits(token):
        yield from _swapped(token, places[-3:]) if "." not in token else ()
        yield from _misread(token, places[-1], dice)
    else:
        yield from _name(token, dice)


def _name(token: str, dice: random.Random) -> Iterator[str]:
    """Change a vowel, as in Jansen and Jensen, or swap two letters."""
    vowels = [place for place, letter in enumerate(token) if place and letter in "aeiou"]
    for place in vowels[:1]:
        yield from (token[:place] + vowel + token[place + 1 :] for vowel in dice.sample("aeio", 4))
    yield from _swapped(token, [p for p, letter in enumerate(token) if p and letter.isalpha()])
    yield token + token[-1]


def _opposite(token: str, _: random.Random) -> Iterator[str]:
    flipped = {"true": "false", "false": "true", "True": "False", "False": "True"}
    yield (_UNITS | flipped)[token]


_MUTATORS: dict[str, Callable[[str, random.Random], Iterator[str]]] = {
    "number": _number,
    "date": _date,
    "id": _identifier,
    "name": _name,
    "word": _name,
    "unit": _opposite,
    "boolean": _opposite,
}
