"""Wrong values that can turn a decision, which a near miss may leave as it was.

A score of 712 passes a floor of 650 as 721 too. Nobody has told Sabot where the threshold lies, so
it goes far in each direction.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import ROUND_DOWN, Decimal, localcontext
from typing import Literal, get_args

Direction = Literal["low", "high", "opposite"]
FAR_MISSES = tuple(f"-{direction}" for direction in get_args(Direction))
"""How their cells' ids end."""

_DATE_FORMATS = (
    *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"),
    *("%B %d, %Y", "%b %d, %Y", "%d %B %Y", "%d %b %Y"),
)
_FACTORS = (100, 10, 2)
_DAYS = (3653, 365, 30)
_PAIRS = [
    pair.split("/")
    for pair in """
        active/inactive enabled/disabled open/closed paid/unpaid approved/rejected valid/expired
        verified/unverified available/unavailable eligible/ineligible allowed/denied passed/failed
        healthy/unhealthy online/offline confirmed/cancelled delivered/lost shipped/pending low/high
        positive/negative in_stock/out_of_stock clear/flagged active/suspended yes/no pass/fail
    """.split()  # noqa: SIM905
]
STATUSES = dict(reversed([(a, b) for pair in _PAIRS for a, b in (pair, pair[::-1])]))
"""Words that code branches on, each with its opposite."""


def far_misses(kind: str, true: str, toward: Direction) -> list[str]:
    """List wrong values, the farthest first. The others are for a schema that refuses that one."""
    if toward == "opposite":
        words = [STATUSES.get(true.lower(), true), *STATUSES]
        wrong = [word.upper() if true.isupper() else word for word in words]
    elif kind == "date":
        wrong = list(shifted_dates(true, [-days if toward == "low" else days for days in _DAYS]))
    else:
        wrong = list(_scaled(true, toward)) if kind == "number" else []
    return [text for text in dict.fromkeys(wrong) if text != true]


def is_far(kind: str, true: str, planted: str, toward: Direction) -> bool:
    """Whether a near miss has already gone tenfold in that direction."""
    if kind != "number":
        return False
    old, new = (Decimal(text.replace(",", "")) for text in (true, planted))
    small, large = (new, old) if toward == "low" else (old, new)
    return 0 < 10 * small <= large


def shifted_dates(token: str, shifts: list[int]) -> Iterator[str]:
    """Move a date by each number of days, and keep its format."""
    day, time = (token[:10], token[10:]) if token[4:5] == "-" else (token, "")
    for form in _DATE_FORMATS:
        try:
            true = datetime.strptime(day, form).date()
        except ValueError:
            continue
        for days in shifts:
            with suppress(OverflowError):
                if (moved := true + timedelta(days)) >= date(1000, 1, 1):
                    text = moved.strftime(form)
                    yield (re.sub(r"\b0(?=\d\b)", "", text) if " " in form else text) + time
        return


def _scaled(token: str, toward: Direction) -> Iterator[str]:
    true, sign = Decimal(token.replace(",", "")), -1 if toward == "low" else 1
    unit = Decimal(1).scaleb(-len(token.partition(".")[2]))
    grows = (true < 0) == (toward == "low")
    with localcontext(prec=len(token) + 3):
        if true:
            scaled = [true * factor if grows else true / factor for factor in _FACTORS]
            # Zero is what an empty result holds, and code often treats it apart.
            wrong = [n.quantize(unit, ROUND_DOWN) or unit.copy_sign(true) for n in scaled]
        else:
            wrong = [Decimal(factor).quantize(unit) for factor in _FACTORS if sign > 0]
        wrong += [true + sign * unit] if true or sign > 0 else []
    yield from (f"{number:,f}" if "," in token else f"{number:f}" for number in wrong)
