"""What the user last asked for. It tells a report of new work from a recap of old work."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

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
        """Whether the user says yes. "Can you confirm?" and a closing "OK, thanks" do not."""
        words = self._words
        said = (word for before, word in pairwise(["", *words]) if before != "you")
        thanks = not {"thanks", "thank"}.isdisjoint(words) and not self._proposed
        return not thanks and not self._vocabulary.words("consent").isdisjoint(said)

    @cached_property
    def _proposed(self) -> list[Clause]:
        """The agent's last message, if it asked for more than "anything else?"."""
        clauses = read_clauses(self._history.proposal[:_READ], self._vocabulary)
        offers = {c.sentence for c in clauses if self._vocabulary.words("offers") & set(c.words)}
        asking = {c.sentence for c in clauses if {"?", "confirm", "proceed"} & set(c.words)}
        return clauses if asking - offers else []

    @cached_property
    def _agreed(self) -> list[Clause]:
        """The user's clauses, and the agent's proposal if the user said yes to it."""
        return self._said + (self._proposed if self.consents else [])

    @cached_property
    def _families(self) -> set[str]:
        vocabulary = self._vocabulary
        found: set[str] = set()
        for clause in self._agreed:
            for before, word in pairwise(["", *clause.words]):
                is_noun = before in vocabulary.words("determiners") or word.endswith("ing")
                if not vocabulary.is_participle(word) and (self.consents or not is_noun):
                    found |= vocabulary.families(vocabulary.verb(word))
        return found - {"generic"}

    def asks_for(self, families: frozenset[str]) -> bool:
        return bool(self._families & families if families else self._families)

    @cached_property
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
