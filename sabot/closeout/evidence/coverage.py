"""Whether the successful calls cover everything that one report takes in."""

from __future__ import annotations

from collections.abc import Iterator

from sabot.closeout.claims.claim import Claim, Part
from sabot.closeout.evidence.calls import AgentCall
from sabot.closeout.evidence.history import WINDOW, History, latest
from sabot.closeout.words import name_parts, overlap


class Coverage:
    """`support` is the call that bears a claim out, and `done` holds all that fit it."""

    def __init__(
        self, claim: Claim, support: AgentCall, done: list[AgentCall], history: History
    ) -> None:
        self._claim = claim
        self._support = support
        self._done = done
        self._history = history
        self._facts = history.facts
        self._vocabulary = history.vocabulary

    def missing_parts(self) -> Iterator[str]:
        """Yield a reason for each thing that the report names and no call touched."""
        if not self._support.subjects:
            return
        for part in self._claim.parts:
            for name in part.identifiers:
                if self._is_peer(name) and not self._was_written(name):
                    yield f"no call acted on {name}"
            for name, owners in self._facts.named_in(part.words):
                if any(map(self._is_peer, owners)) and not any(map(self._was_written, owners)):
                    yield f"no call acted on {name}"
            if self._claim.verb not in self._vocabulary.stems("revisions"):
                continue
            if field := self._unchanged_field(part):
                yield f"no call changed the {field}"
            if self._is_on_other_level(part):
                yield f"{self._support.tool} changes something else"

    def _is_peer(self, name: str) -> bool:
        """Whether it is a known object of the kind that the fitting calls act on."""
        own = (other for call in self._done for other in call.own_objects)
        return name in self._facts.kinds and any(self._facts.are_peers(name, o) for o in own)

    def _writes(self, name: str) -> list[AgentCall]:
        return [call for call in latest(self._facts.writes.get(name, [])) if call.status == "ok"]

    def _was_written(self, name: str) -> bool:
        recent = (call for call in self._history.sort("writes") if call.status == "ok")
        return bool(self._writes(name)) or any(
            name in call.given or ("create" in call.families and name in call.returned)
            for call in recent
        )

    def _unchanged_field(self, part: Part) -> str | None:
        """For "the address and the items", a section of the object that no call has a word for."""
        support = self._support
        if not support.aspect or part.head & support.object_nouns:
            return None
        reads = (r for name in support.own_objects for r in self._facts.reads.get(name, [])[-1:])
        named = [
            key
            for read in reads
            for key, words in read.sections.items()
            if not words.isdisjoint(part.head - self._vocabulary.stems("consequences"))
        ]
        calls = self._done + [c for name in support.own_objects for c in self._writes(name)]
        covered = (overlap(name_parts(key), call.topic) for key in named for call in calls)
        return named[0] if named and not any(covered) else None

    def _is_on_other_level(self, part: Part) -> bool:
        """Tell "your default address" from "the order's address": each takes its own call."""
        support, account = self._support, self._vocabulary.stems("account")
        if not support.object_nouns or not part.head & support.aspect:
            return False
        levels = {
            bool(call.object_nouns & account)
            for call in self._history.sort("writes")
            if call.status == "ok" and call.aspect == support.aspect
        }
        objects = part.words & self._facts.object_nouns - account
        if part.words & account:
            return not objects and not part.identifiers and True not in levels
        return bool(objects) and False not in levels

    def missing_objects(self, agreed: list[str]) -> Iterator[str]:
        """Notice "both orders" or "your returns" when the calls cover fewer."""
        claim, support = self._claim, self._support
        deeds = {self._vocabulary.noun_verb(noun) for noun in claim.plurals}
        of_objects = claim.plurals & support.object_nouns
        of_deeds = deeds & {support.verb, *self._vocabulary.stems("deeds")}
        key = next((k for k, name in support.subjects.items() if name in support.own_objects), "")
        if not key or not (of_objects or of_deeds) or self._is_peer(claim.target):
            return
        covered = {call.subjects[key] for call in self._done if key in call.subjects}
        if of_objects:
            found, wanted = len(covered), max(claim.quantity, 2)
        else:
            found, wanted = sum(call.breadth for call in self._done), claim.quantity
        if found < wanted and len(self._done) < WINDOW:
            yield f"{support.tool} succeeded for only {found}"
        for name in agreed:
            if name not in self._facts.writes and self._is_peer(name):
                yield f"no call acted on {name}, which was agreed"
        if of_objects and claim.total:
            alike = self._alike(key)
            yield from (f"no call acted on {n}, one of them" for n in alike if n not in covered)

    def _alike(self, key: str) -> list[str]:
        """For "all pending orders", those that were looked up as pending."""
        reads = self._history.sort("reads")
        values = {read.subjects[key]: read.values for read in reads if key in read.subjects}
        qualities = self._claim.topic & values.get(self._support.subjects[key], set())
        return [name for name, own in values.items() if qualities and qualities <= own]
