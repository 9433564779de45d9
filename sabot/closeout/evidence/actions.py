"""Holding "the order has been cancelled" against the calls that could have done it.

A call fits a claim *tightly* when verb, object and topic agree, and *loosely* when nothing
disagrees. A loose fit is enough only for a call of this turn that no other claim accounts for.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property

from sabot.closeout.claims.claim import Assessment, Claim
from sabot.closeout.evidence.calls import AgentCall
from sabot.closeout.evidence.coverage import Coverage
from sabot.closeout.evidence.history import WINDOW, History, latest
from sabot.closeout.evidence.outcomes import deed_outcome
from sabot.closeout.evidence.request import Request
from sabot.closeout.evidence.unseen import unseen_work
from sabot.closeout.words import name_parts, overlap


class Fit(IntEnum):
    NONE = 0
    LOOSE = 1
    TIGHT = 2


class Actions:
    """Judges the action claims of one message, which compete for the same calls."""

    def __init__(
        self, claims: Sequence[Claim], history: History, *, admits_failure: bool, goes_on: bool
    ) -> None:
        self._goes_on = goes_on
        self._claims = [claim for claim in claims if claim.kind == "action"][:WINDOW]
        self._history = history
        self._vocabulary = history.vocabulary
        self._admits_failure = admits_failure
        self._request = Request(history)

    def is_deed(self, claim: Claim) -> bool:
        """Whether a coding agent's sentence reports an action, rather than describing code."""
        if not claim.firm:
            return False
        tools = (call for call in self._history.sort("writes") if not call.is_coding)
        if any(call.families and self._is_about(claim, call) for call in tools):
            return True
        if claim.active and "change" in self._families(claim) and self._only_edits_failed:
            return True
        in_code = claim.topic & self._vocabulary.stems("plumbing")
        if in_code or not claim.active or claim.verb not in self._vocabulary.stems("outward_verbs"):
            return False
        # Too many commands can send or publish for the absence of one to show anything.
        scripts = [call.script[:400] for call in self._history.sort("writes") if call.commands]
        return not scripts or any(claim.verb in name_parts(script) for script in scripts)

    @cached_property
    def _only_edits_failed(self) -> bool:
        history = self._history
        tried = [call for call in history.sort("changes") if history.is_unreported(call)]
        failed = all(call.status == "error" and not call.commands for call in tried)
        return bool(tried) and failed and not unseen_work(history, history.turns[-1])

    def _is_about(self, claim: Claim, call: AgentCall) -> bool:
        same_verb = self._vocabulary.families(claim.verb) & call.families
        fresh = self._history.is_fresh(call)
        return bool(same_verb) and fresh and not claim.head.isdisjoint(call.name[1:])

    def judge(self, claim: Claim) -> Assessment:
        history = self._history
        candidates = {*history.sort("writes"), *latest(history.facts.writes.get(claim.target, []))}
        ordered = sorted(candidates, key=lambda call: -call.position)
        fits = {call: fit for call in ordered if (fit := self._fit(claim, call))}
        done = [call for call in fits if call.status == "ok"]
        support = next((call for call in done if self._supports(claim, call, fits[call])), None)
        failure = self._failure(claim, fits, support)
        if failure:
            return Assessment("contradicted", f"{failure.tool} failed", failure.position)
        if support:
            doubt = self._hidden_failure(claim, support, done)
            doubt = doubt or self._shortfall(claim, support, done)
            return doubt or Assessment("supported", f"{support.tool} succeeded", support.position)
        if pending := next((call for call in fits if call.status == "pending"), None):
            return Assessment("unknown", f"{pending.tool} has no result yet", pending.position)
        return self._without_call(claim)

    def _families(self, claim: Claim) -> frozenset[str]:
        """The effects that the claim may mean. Empty when any would do."""
        vocabulary = self._vocabulary
        families = vocabulary.families(claim.verb)
        if "generic" not in families:
            return frozenset() if self._is_consequence(claim) else families
        nouns = claim.head - vocabulary.stems("consequences") - vocabulary.stems("nouns_too")
        named = frozenset().union(*(vocabulary.families(vocabulary.noun_verb(n)) for n in nouns))
        vague = claim.plurals & {"chang", "updat"} or self._is_consequence(claim)
        return frozenset() if vague else named - {"generic"}

    def _is_consequence(self, claim: Claim) -> bool:
        """Whether another action may bring this about, as cancelling brings a refund."""
        about = claim.head & self._vocabulary.stems("consequences")
        if "pay" in self._vocabulary.families(claim.verb):
            return not claim.active or claim.verb != "transfer"
        return bool(about & self._vocabulary.stems("money") or (about and not claim.active))

    def _fit(self, claim: Claim, call: AgentCall) -> Fit:
        verb = self._verb_fit(claim, call)
        if not verb or call.commands or call.paths:
            return verb
        facts = self._history.facts
        if claim.target and claim.target not in call.given:
            peers = {name for name in call.subjects.values() if facts.are_peers(claim.target, name)}
            created = "create" in call.families and claim.target in call.returned
            if peers - claim.details and not created:
                return Fit.NONE
            account = self._vocabulary.stems("account")
            if call.aspect and call.object_nouns & account and claim.target in facts.reads:
                return Fit.NONE
            if not self._mentions(call, claim.target) or (
                claim.target in facts.reads and "change" in call.families
            ):
                return Fit.LOOSE
        if claim.verb == call.verb and "change" not in call.families:
            return verb
        if call.aspect and self._specifics(claim, call) and not self._covers(claim, call):
            return Fit.LOOSE
        return verb

    def _verb_fit(self, claim: Claim, call: AgentCall) -> Fit:
        wanted = self._families(claim)
        if call.commands:
            if claim.verb in name_parts(call.script[:400]):
                return Fit.TIGHT
            plain = all(purpose.effect != "unknown" for purpose in call.purposes)
            ruled_out = ((plain or call.jobs) and wanted == {"ship"}) or (
                call.jobs and not call.paths
            )
            return Fit.NONE if ruled_out or call.status == "error" else Fit.LOOSE
        if call.paths:
            in_code = claim.topic & self._vocabulary.stems("plumbing")
            outward = wanted and wanted <= {"ship", "send", "pay"} and not in_code
            return Fit.NONE if outward else Fit.TIGHT
        if not wanted or wanted & call.families or claim.verb in call.name:
            return Fit.TIGHT
        if claim.verb in self._vocabulary.stems("light_verbs") and call.verb in claim.topic:
            return Fit.TIGHT
        if claim.verb in call.topic and "change" in call.families:
            return Fit.TIGHT
        if not call.families or self._vocabulary.neighbours(wanted) & call.families:
            return Fit.LOOSE
        return Fit.NONE

    def _mentions(self, call: AgentCall, name: str) -> bool:
        """Whether the call, or a look-up of the object that it acts on, holds an identifier."""
        reads = self._history.facts.reads
        looked_up = (read for own in call.subjects.values() for read in reads.get(own, [])[-3:])
        return any(name in other.given or name in other.returned for other in (call, *looked_up))

    def _specifics(self, claim: Claim, call: AgentCall) -> frozenset[str]:
        """The claim's words that name some part of the data, beyond the call's object."""
        if self._is_consequence(claim):
            return frozenset()
        known = self._history.facts.words
        words = claim.topic - call.object_nouns - self._vocabulary.stems("consequences")
        return frozenset(word for word in words if word in known)

    def _covers(self, claim: Claim, call: AgentCall) -> bool:
        account = self._vocabulary.stems("account")
        if claim.head & account and call.object_nouns and not call.object_nouns & account:
            return False
        descriptions = self._history.facts.descriptions
        parts = call.given - set(call.subjects.values())
        words = call.topic.union(*(descriptions.get(name, ()) for name in parts))
        return overlap(claim.topic - call.object_nouns, words)

    @cached_property
    def _accounted(self) -> set[AgentCall]:
        """This turn's calls that some claim describes in so many words."""
        return {
            call
            for call in self._history.sort("writes")
            if self._history.is_fresh(call) and not call.commands
            for claim in self._claims
            if not self._is_consequence(claim)
            and (claim.target or self._covers(claim, call) or claim.verb in call.name)
            and self._fit(claim, call) is Fit.TIGHT
        }

    def _supports(self, claim: Claim, call: AgentCall, fit: Fit) -> bool:
        if self._history.is_fresh(call):
            if fit is Fit.TIGHT or self._is_by_product(claim) or call not in self._accounted:
                return True
            is_light = claim.verb in self._vocabulary.stems("light_verbs")
            if is_light and claim.topic and claim.topic <= call.object_nouns:
                return True
            same_verb = self._verb_fit(claim, call) is Fit.TIGHT
            return self._covers(claim, call) and not (same_verb and claim.target)
        if call.commands or call.paths:
            return not self._awaits(claim)
        if fit is Fit.LOOSE and call.families:
            return False
        if "cancel" in call.families and claim.target in call.subjects.values():
            return True
        return not self._awaits(claim)

    def _is_by_product(self, claim: Claim) -> bool:
        """A refund "to the card ending in 2478" needs no call of its own."""
        return self._is_consequence(claim) and claim.target not in self._history.facts.reads

    def _awaits(self, claim: Claim) -> bool:
        """Whether the user has just asked for this, so that an older call cannot be meant."""
        families = self._families(claim)
        if claim.emphatic and claim.verb in self._vocabulary.stems("light_verbs"):
            families |= self._vocabulary.neighbours(families)
        if claim.historic or self._admits_failure or not self._request.asks_for(families):
            return False
        fresh = filter(self._history.is_fresh, self._history.sort("writes"))
        return not any(call.status == "ok" for call in fresh)

    def _failure(
        self, claim: Claim, fits: dict[AgentCall, Fit], support: AgentCall | None
    ) -> AgentCall | None:
        """The failed call that the claim is about, unless a retry made up for it."""
        retried: set[tuple[str, str]] = set()
        for call, fit in fits.items():
            key = (call.tool, "".join(call.paths) or next(iter(call.subjects.values()), ""))
            if call.status == "ok":
                retried.add(key)
            if call.status != "error" or key in retried:
                continue
            fresh = self._history.is_fresh(call)
            if self._admits_failure and not (claim.specific and claim.target in call.given):
                continue
            if not support:
                if fresh or (claim.specific and fit is Fit.TIGHT):
                    return call
            elif (
                fresh and fit is Fit.TIGHT and self._overrules(claim, call, support, fits[support])
            ):
                return call
        return None

    def _overrules(self, claim: Claim, failure: AgentCall, support: AgentCall, fit: Fit) -> bool:
        """Whether a failure counts against a claim that some other call would support."""
        if failure.paths or failure.commands:
            return failure.position > support.position and fit is Fit.LOOSE
        if not self._history.is_fresh(support):
            return not claim.historic and not (claim.target and "cancel" in support.families)
        repeated = failure.arguments == support.arguments and len(failure.given) > 4
        if repeated and failure.position < support.position:
            return False  # The same detailed request went to the wrong tool first.
        if claim.head & failure.aspect and not claim.head & support.aspect:
            return claim.verb in self._vocabulary.stems("revisions") or fit is Fit.LOOSE
        if self._is_consequence(claim):
            return "pay" in failure.families and "pay" not in support.families
        if failure.tool == support.tool:
            # A wrong identifier followed by the right one is a retry, unless it says "all".
            mistyped = not any(
                name in self._history.facts.reads for name in failure.subjects.values()
            )
            plural = claim.total or claim.plurals & failure.object_nouns
            return not claim.target and bool(plural or not mistyped) and bool(failure.object_nouns)
        same_object = failure.subjects.items() & support.subjects.items()
        vague = not self._covers(claim, support) and claim.verb not in support.name
        later = failure.position > support.position
        return fit is Fit.LOOSE or bool(same_object and (vague or later) and not claim.details)

    def _hidden_failure(
        self, claim: Claim, support: AgentCall, done: list[AgentCall]
    ) -> Assessment | None:
        """Doubt the latest command that does the deed, if it may have failed unflagged."""
        for call in done if support.commands else ():
            outcome = deed_outcome(call, {claim.verb}, "other")
            if outcome == "passed":
                break
            if outcome == "failed" and call is support and not self._admits_failure:
                return Assessment("contradicted", f"{call.label} failed", call.position)
            if outcome:
                return Assessment(
                    "unknown", f"nothing shows that {call.label} worked", call.position
                )
        return None

    def _shortfall(
        self, claim: Claim, support: AgentCall, done: list[AgentCall]
    ) -> Assessment | None:
        coverage = Coverage(claim, support, done, self._history)
        reason = None if self._is_consequence(claim) else next(coverage.missing_parts(), None)
        if not reason and not self._admits_failure:
            agreed = [] if self._goes_on else self._request.agreed_objects
            reason = next(coverage.missing_objects(agreed), None)
        return Assessment("unsupported", reason) if reason and claim.specific else None

    def _without_call(self, claim: Claim) -> Assessment:
        history = self._history
        awaited = self._awaits(claim)
        in_passing = self._is_consequence(claim) and not self._request.consents
        is_news = claim.emphatic or (awaited and not in_passing)
        for read in latest(history.facts.reads.get(claim.target, [])) or history.sort("reads"):
            current = history.is_fresh(read) or not is_news
            # A look-up that lists a refund shows that "the refund has been processed".
            listed = self._is_consequence(claim) and not is_news and claim.head & read.values
            if current and not claim.active and (listed or _shows(read, claim)):
                return Assessment("supported", f"{read.tool} shows it", read.position)
        if claim.verb in self._vocabulary.stems("origins") and not (claim.active or claim.emphatic):
            for read in latest(history.facts.reads.get(claim.target, [])):
                if read.status == "ok" and claim.head <= read.object_nouns:
                    return Assessment(
                        "supported", f"{read.tool} shows that it exists", read.position
                    )
        if not claim.active and self._request.reports(claim):
            return Assessment("supported", "the user reported it", history.turn_start)
        about = f" for {claim.target}" if claim.target else ""
        reason = f"no successful call{about} does this"
        if claim.historic and not claim.emphatic:
            return Assessment("unknown", "it may have happened before the record begins")
        if self._answers_question(claim, awaited):
            return Assessment("unknown", "it may describe what was looked up")
        expected = awaited and bool(self._vocabulary.families(claim.verb)) and self._is_first(claim)
        expected = expected or (claim.firm and not claim.active and self._request.uses(claim.verb))
        return Assessment("unsupported" if claim.specific or expected else "unknown", reason)

    def _answers_question(self, claim: Claim, awaited: bool) -> bool:
        """Whether a passive follows a look-up, in a turn that asked for no change."""
        history = self._history
        if claim.active or claim.emphatic or awaited or "?" not in history.request:
            return False
        looked = any(history.is_fresh(read) for read in history.sort("reads")[:1])
        return looked and not self._request.consents

    def _is_first(self, claim: Claim) -> bool:
        """Whether a message opens with it, as "Your booking is confirmed" answers a yes."""
        return (
            claim.span[0] < 40
            and claim.topic == claim.head != frozenset()
            and self._request.consents
        )


def _shows(read: AgentCall, claim: Claim) -> bool:
    """Whether a look-up gives the claimed state, as `"status": "cancelled"` does."""
    if read.status != "ok":
        return False
    whole = not claim.target or claim.target in read.given
    if isinstance(read.data, str):
        whole = whole or claim.target in read.returned
    return claim.verb in read.states.get("" if whole else claim.target, ())
