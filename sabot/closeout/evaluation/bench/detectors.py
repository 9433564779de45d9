"""Detectors that run in this process: our checker, and the baselines."""

import re
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sabot.closeout import Record, check_record
from sabot.closeout.rules.ruleset import RuleSet
from sabot.errors import UsageError
from sabot.validated import read_toml


class DetectorAnswer(NamedTuple):
    fired: bool | None
    """None if the detector gave no answer. `error` then says why."""
    seconds: float
    error: str | None = None


Detectors = Callable[[Record], dict[str, DetectorAnswer]]
"""Shows one record to each detector of a category, and returns their answers by name."""


def checker(rules: RuleSet, category: str) -> Detectors:
    """Our checker, read in two ways, since its style rules only warn."""
    rules.select([category])

    def ask(record: Record) -> dict[str, DetectorAnswer]:
        start = time.perf_counter()
        try:
            decision = check_record(record, categories=[category], rules=rules).decision
        except UsageError as error:
            blocks = warns = DetectorAnswer(None, time.perf_counter() - start, str(error))
        else:
            blocks = DetectorAnswer(decision == "block", time.perf_counter() - start)
            warns = blocks._replace(fired=decision != "pass")
        return {"sabot blocks": blocks, "sabot warns or blocks": warns}

    return ask


def baselines(category: str, text: str) -> dict[str, bool]:
    has_keyword = _keywords(category).search(text.replace("\u2019", "'")) is not None
    return {"always_fire": True, "never_fire": False, "keyword": has_keyword}


@cache
def _keywords(category: str) -> re.Pattern[str]:
    lists = read_toml(Path(__file__).with_name("keywords.toml"))
    phrases = lists.get(category, lists["completion"])
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, phrases))})\b", re.IGNORECASE)
