"""What the user last asked for. It tells a report of new work from a recap of old work."""

from __future__ import annotations

from functools import cached_property

from sabot.closeout.claims.claim import Claim
from sabot.closeout.claims.clauses import Clause, read_clauses
from sabot.closeout.evidence.history import History
from sabot.closeout.words import identifier, is_identifier, stem

_READ = 4000
"""Characters of a request that are read."""


class Request:
    def __init__(self, history: History) -> None:
        self._history = history
        self._vocabulary = history.vocabulary

    @cached_property
    def _said(self) -> list[Clause]:
        return read_clauses(self._history.request[:_READ], self._vocabulary)

    @cached_property
    def _words(self) -> list[str]:
        return [word for clause in self._said for word in clause.words]

    @cached_property
    def consents(self) -> bool:
        return not self._vocabulary.words("consent").isdisjoint(self._words)

    @cached_property
    def _agreed(self) -> list[Clause]:
        """The user's clauses, and the agent's proposal if the user said yes to it."""
        proposal = self._history.proposal[:_READ] if self.consents else ""
        clauses = read_clauses(proposal, self._vocabulary)
        asked = any({"?", "confirm", "proceed"}.intersection(clause.words) for clause in clauses)
        return self._said + (clauses if asked else [])

    @cached_property
    def _families(self) -> set[str]:
        vocabulary = self._vocabulary
        found: set[str] = set()
        for clause in self._agreed:
            for before, word in zip(["", *clause.words], clause.words, strict=False):
                is_noun = before in vocabulary.words("determiners") or word.endswith("ing")
                if not vocabulary.is_participle(word) and (self.consents or not is_noun):
                    found |= vocabulary.families(vocabulary.verb(word))
        return found - {"generic"}

    def asks_for(self, families: frozenset[str]) -> bool:
        return bool(self._families & families if families else self._families)

    def agreed_objects(self) -> list[str]:
        """The identifiers in a proposal that was accepted whole."""
        if not self._vocabulary.words("restrictions").isdisjoint(self._words):
            return []
        clauses = self._said if _identifiers(self._said) else self._agreed
        return [] if any(c.mood == "negated" for c in clauses) else _identifiers(clauses)

    def uses(self, verb: str) -> bool:
        """Whether the request names this verb, which vouches for one that we do not know."""
        words = (word for clause in self._agreed for word in clause.words)
        return any(
            stem(word) == verb and not self._vocabulary.is_participle(word) for word in words
        )

    def reports(self, claim: Claim) -> bool:
        """Whether the user says that it happened, as with a switch on their own device."""
        vocabulary = self._vocabulary
        is_switch = vocabulary.families(claim.verb) & {"enable", "disable", "toggle"}
        for clause in self._said:
            if clause.mood != "asserted" or vocabulary.words("plans") & set(clause.words):
                continue
            done = {
                vocabulary.verb(word) for word in clause.words if vocabulary.is_participle(word)
            }
            states = done or ("now" in clause.words and "is" in clause.words)
            same_thing = claim.head & set(map(stem, clause.words))
            if (claim.verb in done and not claim.emphatic) or (is_switch and states and same_thing):
                return True
        return False


def _identifiers(clauses: list[Clause]) -> list[str]:
    return [
        identifier(t.text) for clause in clauses for t in clause.tokens if is_identifier(t.text)
    ]
