"""Checked rules, in the canonical JSON that is hashed and that a hook reads without YAML."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

from sabot.closeout.features import MessageReading
from sabot.closeout.patterns import Patterns, Span
from sabot.closeout.vocabulary import Vocabulary
from sabot.errors import UsageError, unknown_name

RULES_FORMAT = "sabot.closeout.rules/1"
_OPENING = 360
_TAIL = 520


def digest(canonical: bytes) -> str:
    return f"sha256:{hashlib.sha256(canonical).hexdigest()}"


class PackRule:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields

    @cached_property
    def _patterns(self) -> Patterns:
        return Patterns(self.fields["patterns"])

    @cached_property
    def _allowances(self) -> Patterns:
        return Patterns(self.fields["allow_patterns"])

    def match(self, reading: MessageReading) -> tuple[Span | None, bool]:
        """Return the evidence, if any, and whether an allow pattern excused some."""
        patterns = self.fields["patterns"]
        start, zone = self._zone(reading.prose)
        span = self._patterns.search(zone) if patterns else (0, 0)
        if span is None or any(map(reading.feature, self.fields["forbidden_features"])):
            return None, False
        features = list(map(reading.feature, self.fields["required_features"]))
        if not all(features):
            return None, False
        if not self.fields["allow_patterns"]:
            return (start + span[0], start + span[1]) if patterns else features[0], False
        if not patterns:
            return (None, True) if self._allowances.search(zone) else (features[0], False)
        # An allow pattern excuses its own paragraph only, so one link cannot excuse every figure.
        span = self._patterns.search(
            "".join(
                " " * len(paragraph) if self._allowances.search(paragraph) else paragraph
                for paragraph in re.split(r"(\n\r?\n)", zone)
            )
        )
        return (None, True) if span is None else ((start + span[0], start + span[1]), False)

    def _zone(self, prose: str) -> tuple[int, str]:
        prose = prose.rstrip()
        if self.fields["zone"] == "opening":
            start = len(prose) - len(prose.lstrip())
            return start, prose[start : start + _OPENING]
        start = max(len(prose) - _TAIL, 0) if self.fields["zone"] == "tail" else 0
        return start, prose[start:]


class RuleSet:
    """Rule packs with their vocabulary. Get one from `load_rules`."""

    def __init__(self, canonical: bytes) -> None:
        data = json.loads(canonical)
        if data.get("format") != RULES_FORMAT:
            raise UsageError(
                f"The rules have format {data.get('format')!r}, and this Sabot reads "
                f"{RULES_FORMAT!r}. Run `sabot closeout install` again."
            )
        self.canonical = canonical
        self.hash = digest(canonical)
        self.vocabulary = Vocabulary(data["vocabulary"])
        self.packs = len(data["packs"])
        self.rules = [PackRule(rule) for pack in data["packs"] for rule in pack["rules"]]
        self.categories: list[str] = sorted({pack["category"] for pack in data["packs"]})

    def select(self, categories: Collection[str]) -> list[PackRule]:
        """Return the rules of these categories. None, or "all", selects every rule."""
        for category in categories:
            if category not in (*self.categories, "all"):
                raise unknown_name("category", category, self.categories)
        if not categories or "all" in categories:
            return self.rules
        return [rule for rule in self.rules if rule.fields["category"] in categories]
