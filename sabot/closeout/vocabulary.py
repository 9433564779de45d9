"""The words that the checker knows. They are data, hashed with the rule packs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from sabot.closeout.patterns import Patterns
from sabot.closeout.words import stem
from sabot.errors import UsageError

VOCABULARY_VERSION = 2
JOBS = ("tests", "build", "lint", "types")
ANY_JOB = "checks"
"""What "all checks pass" is about."""


class Vocabulary:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self._data = data
        self.version: int = data["version"]
        self._words: dict[str, frozenset[str]] = {}
        self._stems: dict[str, frozenset[str]] = {}
        self._patterns: dict[str, Patterns] = {}

    def words(self, name: str) -> frozenset[str]:
        if name not in self._words:
            self._words[name] = frozenset(self._entry("words", name).split())
        return self._words[name]

    def stems(self, name: str) -> frozenset[str]:
        if name not in self._stems:
            self._stems[name] = frozenset(map(stem, self.words(name)))
        return self._stems[name]

    def patterns(self, name: str) -> Patterns:
        if name not in self._patterns:
            self._patterns[name] = Patterns(self._entry("patterns", name))
        return self._patterns[name]

    def require(self, other: Vocabulary) -> None:
        """Raise UsageError unless this has every list that `other` has."""
        for table in ("words", "patterns"):
            for name in other._data[table]:
                self._entry(table, name)

    def _entry(self, table: str, name: str) -> Any:
        if name not in self._data[table]:
            raise UsageError(
                f"The pinned rules lack {name!r}, so another version of Sabot wrote them. "
                "Run `sabot closeout install` again."
            )
        return self._data[table][name]

    def verb(self, word: str) -> str:
        """Return the stem of a verb, given any of its forms or its noun."""
        return stem(self._data["forms"].get(word, word))

    def noun_verb(self, noun: str) -> str:
        """Return the verb behind a noun's stem, as "pay" is behind "payment"."""
        return self._noun_verbs.get(noun, noun)

    @cached_property
    def _noun_verbs(self) -> dict[str, str]:
        return {stem(form): stem(verb) for form, verb in self._data["forms"].items()}

    def is_participle(self, word: str) -> bool:
        regular = len(word) > 4 and word.endswith("ed") and not word.endswith("eed")
        return regular or word in self.words("irregular_participles")

    def count(self, words: Iterable[str]) -> int:
        """Return the first small number among the words, or 0."""
        spelt = self._data["words"]["counts"].split()
        for word in words:
            if word.isascii() and word.isdigit() and len(word) < 5:
                return int(word)
            if word == "both" or word in spelt:
                return 2 if word == "both" else int(spelt.index(word))
        return 0

    def families(self, verb: str) -> frozenset[str]:
        """The kinds of effect that a verb's stem can mean. Empty for an unknown verb."""
        return self._families.get(verb, frozenset())

    def neighbours(self, families: Iterable[str]) -> set[str]:
        """The families whose tools people also describe with these families' verbs."""
        table = self._data["neighbours"]
        return {other for family in families for other in table.get(family, "").split()}

    @cached_property
    def everyday(self) -> frozenset[str]:
        """Stems too common to stand for a longer name, as "set" cannot for "Luggage Set"."""
        lists = ("consequences", "account", "function_words", "deeds")
        return frozenset(self._families).union(*map(self.stems, lists))

    @cached_property
    def _families(self) -> dict[str, frozenset[str]]:
        found: dict[str, frozenset[str]] = {}
        for family, verbs in self._data["verbs"].items():
            for verb in map(stem, verbs.split()):
                found[verb] = found.get(verb, frozenset()) | {family}
        return found
