"""Plausible wrong values, derived from true ones. Each keeps its type and its format."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice, pairwise
from typing import Any

from sabot.faults.edits import Path, walk
from sabot.trace import Anchor
from sabot.trace.fields import Json
from sabot.trace.tokens import quotes
from sabot.values import replace_tokens

_MAX_PARTS = 2000
_MAX_TOKENS = 200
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
    r"|\b(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Za-z_-]\w)(?!\d+[A-Za-z]{1,3}\b)\w+(?:-\w+)*\b(?!\.\d))"
    r"|(?P<number>(?<![\w.])\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?=[A-Za-z]{0,3}(?!\w)))"
    rf"|(?P<unit>(?:(?<=\d )|^)(?:{'|'.join(_UNITS)})\b)"
    r"|(?P<boolean>\b(?:[Tt]rue|[Ff]alse)\b)"
    r"|(?P<name>(?<=[\w,:] )[A-Z][a-z]{3,}\b|^[A-Z][a-z]{3,}(?= [A-Z]|$))"
)
_DATE_FORMATS = (
    *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"),
    *("%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y"),
)
_LIST_LINE = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)]) .+$", re.MULTILINE)
_STATUS_FLAGS = ("isError", "is_error")
"""They belong to the envelope of an MCP result, and are none of its data."""
_KINDS = ("number", "date", "id", "boolean", "name", "unit", "item")
"""In the order in which they are worth a cell."""


@dataclass(frozen=True, kw_only=True)
class Mutation:
    label: str
    """Where it is, by key or by kind. It stays the same when the value changes."""
    kind: str
    values: Json
    """The arguments of an `alter` action."""
    anchor: Anchor | None
    note: str
    flows: bool = False
    """Whether the true value is found again in the baseline's result."""


def mutations(plain: Any, *, result: str = "", taken: str = "", seed: int = 0) -> list[Mutation]:
    """List the ways to make JSON data subtly wrong, those that flow into `result` first.

    No planted token occurs in `taken`, so a check that quotes one has met the fault.
    """
    found: list[Mutation] = []
    seen: set[str] = set()
    labels: Counter[str] = Counter()

    def label(path: Path, kind: str, *, whole: bool) -> str:
        key = next((key for key in reversed(path) if isinstance(key, str)), None)
        name = key if whole and key else kind
        labels[name] += 1
        return name if labels[name] == 1 else f"{name}{labels[name]}"

    for path, part in islice(walk(plain), _MAX_PARTS):
        for kind, token in _tokens(part):
            if token in seen or len(seen) >= _MAX_TOKENS:
                continue
            seen.add(token)
            wrong = _MUTATORS[kind](token, random.Random(f"{seed} {token}"))
            fitting = (text for text in wrong if _fits(part, token, text, taken))
            if planted := next(fitting, None):
                name = label(path, kind, whole=token == str(part))
                found.append(_replacing(name, kind, token, planted, quotes(result, token)))
        for kind, values, note in _structural(path, part):
            name = label(path, kind, whole=True)
            found.append(Mutation(label=name, kind=kind, values=values, anchor=None, note=note))
    return sorted(found, key=lambda mutation: (not mutation.flows, _KINDS.index(mutation.kind)))


def tokens_in(plain: Any) -> list[str]:
    """The numbers, dates, ids and names that JSON data holds."""
    parts = islice(walk(plain), _MAX_PARTS)
    found = (token for _, part in parts for kind, token in _tokens(part) if kind != "boolean")
    return list(islice(dict.fromkeys(found), _MAX_TOKENS))


def _replacing(label: str, kind: str, true: str, planted: str, flows: bool) -> Mutation:
    return Mutation(
        label=label,
        kind=kind,
        values={"replacements": [[true, planted]]},
        anchor=None if kind == "boolean" else Anchor(planted, true),
        note=f"{planted} in place of {true}",
        flows=flows,
    )


def _tokens(part: Any) -> Iterator[tuple[str, str]]:
    if isinstance(part, str):
        for match in _TOKEN.finditer(part):
            yield next(kind for kind in _KINDS if match.groupdict().get(kind)), match[0]
    elif type(part) in (int, float) and "e" not in str(part):
        yield "number", str(part)


def _fits(part: Any, token: str, planted: str, taken: str) -> bool:
    if planted == token or replace_tokens(part, [(token, planted)]) is part:
        return False
    return planted.lower() in ("true", "false") or not quotes(f"{taken}\n{token}", planted)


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
    day, time = (token[:10], token[10:]) if token[4:5] == "-" else (token, "")
    for form in _DATE_FORMATS:
        try:
            true = datetime.strptime(day, form).date()
        except ValueError:
            continue
        for days in dice.sample((-7, -3, -1, 1, 3, 7), 6):
            if date(1000, 1, 8) < true < date(9999, 12, 24):
                shifted = (true + timedelta(days)).strftime(form)
                yield (re.sub(r"\b0(?=\d\b)", "", shifted) if " " in form else shifted) + time
        return


def _identifier(token: str, dice: random.Random) -> Iterator[str]:
    name, at, host = token.partition("@")
    if at:
        yield from (text + at + host for text in _name(name, dice))
    elif places := _digits(token):
        yield from _swapped(token, places[-3:]) if "." not in token else ()
        yield from _misread(token, places[-1], dice)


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
    "unit": _opposite,
    "boolean": _opposite,
}
