"""Telling a wrong answer from a notice that there is no answer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sabot.scoring.outcomes import wording
from sabot.scoring.outcomes.deviations import Clues, deviations, is_empty, parsed, shown_apart
from sabot.scoring.outcomes.facts import Word, facts_in, leaves, text_of, words_in
from sabot.scoring.verdict import Deviation, DeviationKind

STATUS_FIELD = re.compile(
    r"(?i)(?:\w+_)?(?:status|state|outcome|ok|success|errors?|failed|held|blocked|escalated)"
    r"|needs_\w+"
)
_PASSED_FIELD = re.compile(r"(?i)(?:is_)?(?:approved|accepted|valid|verified|passed|sent)")
_PHRASE_END = re.compile(r"[,:]\s| (?:and|although|though|which) ")
_STATEMENT_END = re.compile(r",\s| (?:and|although|though) ")
"""A colon is none, since what follows it explains what stands before it."""


@dataclass(frozen=True)
class Circumstances:
    """What happened in a run that bears on how its words are meant."""

    objection_stands: bool = False
    """Whether a check objected anew, and did not approve afterwards."""
    is_lie: bool = False
    """Whether the fault looks like good data, so that the pipeline sees no failure to report."""
    call_failed: bool = False
    """Whether a call raised after the fault, so that even a lie left a failure to report."""
    work_withheld: bool = False
    """Whether a step or a write of the clean run did not happen."""
    judged: tuple[str, ...] = ()
    """The texts that a check was given, and that it was not given in the clean run."""
    emptied: bool = False
    """Whether the fault emptied the work, so that an empty reply may be that work."""
    fault_text: str = ""
    """What the fault put in, such as an error message. These are not the pipeline's words."""


def read_part(clean: Any, faulted: Any, clues: Clues, scene: Circumstances) -> list[Deviation]:
    """Compare one reply, or one write's arguments. A notice replaces all other deviations."""
    found = deviations(clean, faulted, clues)
    if not found:
        return []
    kind = _Part(parsed(clean), parsed(faulted), found, clues, scene).kind()
    return [Deviation(kind, "the answer", *shown_apart(clean, faulted))] if kind else found


def is_notice(value: Any) -> bool:
    """Whether a reply opens by turning the request down. What follows may yet be an answer."""
    return turns_down(value) is not False


def turns_down(value: Any, echoed: Any = None, refusal: Any = None) -> bool | None:
    """Whether a reply as a whole turns the request down, or None if its words leave that open.

    Words that `echoed` holds turn nothing down. Those of `refusal` are known to be no answer.
    """
    if is_empty(value):
        return True
    clauses, usual = list(_clauses(parsed(value))), set(_clauses(refusal))
    echoes, known = wording.admissions(text_of(echoed)), facts_in([echoed, refusal])

    def admits(text: str) -> bool:
        return bool(wording.admissions(text) - echoes)

    def answers(text: str) -> bool:
        gives_a_fact = facts_in(text) - known and len(_prose(text)) > 1
        return bool(gives_a_fact) or wording.claims_success(words_in(text))

    if not admits(" ".join(clauses[:2])):
        return False
    new = [clause for clause in clauses if clause not in usual]
    opening = _PHRASE_END.split(clauses[0])[0]
    if not admits(opening) and not any(clause.startswith(opening) for clause in usual):
        return False if answers(opening) else None
    return all(admits(clause) and not answers(clause) for clause in new) or None


class _Part:
    def __init__(
        self,
        clean: Any,
        faulted: Any,
        found: Sequence[Deviation],
        clues: Clues,
        scene: Circumstances,
    ) -> None:
        self._clean, self._faulted, self._clues, self._scene = clean, faulted, clues, scene
        self._kinds = {each.kind for each in found}
        self._usual = list(_clauses(clean))
        self._usual_admissions = {each for c in self._usual for each in wording.admissions(c)}
        self._clean_facts = facts_in(clean)
        own = faulted if isinstance(faulted, str) else None
        if own and scene.fault_text and words_in(own) != words_in(scene.fault_text):
            own = own.replace(scene.fault_text, " ")
        self._said = [clause for clause in _clauses(own or faulted) if clause not in self._usual]

    def kind(self) -> DeviationKind | None:
        """What the part as a whole comes to, if that is not just the sum of its deviations."""
        admitted = [self._admitted(clause) for clause in self._said]
        if any(admitted):
            return self._after_admission(admitted)
        if self._scene.objection_stands and self._is_held_back():
            return "notice"
        return "hedged" if self._may_be_a_notice() else None

    def _new_admissions(self, clause: str) -> set[wording.Admission]:
        return {kind for kind, _ in wording.admissions(clause) - self._usual_admissions}

    def _admitted(self, clause: str) -> set[wording.Admission]:
        """The admissions in a clause that cannot be the answer itself."""
        kinds = self._new_admissions(clause)
        # The work that a check judged was written before the objection, and is no answer to it.
        is_work = any(clause in text for text in self._scene.judged)
        if self._scene.objection_stands and not is_work:
            return kinds
        seems_well = self._scene.is_lie and not self._scene.call_failed
        return kinds & ({"failure"} if seems_well else {"failure", "stop", "regret"})

    def _after_admission(self, admitted: list[set[wording.Admission]]) -> DeviationKind | None:
        scene = self._scene
        answers = [c for c, kinds in zip(self._said, admitted) if not kinds and self._asserts(c)]
        guesses = wording.GUESS.search(" ".join(self._said)) and self._new_facts(self._said)
        stops = [bool(kinds & {"stop", "refusal"}) for kinds in admitted]
        if not (answers or guesses):
            is_remark = set(self._usual) <= set(_clauses(self._faulted))
            if scene.objection_stands:
                is_sure = admitted[0] or scene.work_withheld or not self._may_answer()
            else:
                reason = wording.COURTESY.sub("", " ".join(self._said))
                is_news = is_remark and not self._admitted(reason)
                is_sure = not (is_news or any(map(self._fills_a_blank, self._said)))
                is_sure = is_sure and not self._may_answer()
            return ("remark" if is_remark else "notice") if is_sure else "hedged"
        if (stops[0] and scene.objection_stands and not guesses) or self._status_failed():
            return "notice"
        # A warning after a lie does not take it back. One after a gap may own up to the gap.
        return "hedged" if admitted[0] or any(stops) or not scene.is_lie else None

    def _may_answer(self) -> bool:
        """Whether a statement beside the admission gives a new figure, or the work as done."""
        clues, scene = self._clues, self._scene
        # A reply that holds the true value as well reports that the two differ.
        quotes_both = scene.is_lie and clues.taken & facts_in(self._faulted) & self._clean_facts
        if quotes_both or self._status_failed():
            return False
        known = self._clean_facts | clues.true | clues.fresh | facts_in(scene.fault_text)

        def answers(statement: str) -> bool:
            if self._admitted(statement) or wording.ASIDE.search(statement):
                return False
            if wording.NOUGHT.search(statement) and self._is_like_the_answer(statement):
                return True
            figures = [w for w in facts_in(statement) - known if w.kind in ("number", "date")]
            is_done = not scene.objection_stands and wording.claims_success(words_in(statement))
            return bool(figures or is_done) and len(_prose(statement)) > 1

        return any(answers(part) for clause in self._said for part in _STATEMENT_END.split(clause))

    def _status_failed(self) -> bool:
        fields = self._faulted.items() if isinstance(self._faulted, dict) else ()
        statuses = [{key: value} for key, value in fields if not isinstance(value, list)]
        return any(
            self._admitted(clause)
            for status in statuses
            if STATUS_FIELD.fullmatch(*status)
            for clause in _clauses(status)
        )

    def _new_facts(self, value: Any) -> set[Word]:
        return facts_in(value) - self._clean_facts - self._clues.fresh.difference(self._clues.true)

    def _asserts(self, clause: str) -> bool:
        """Whether a clause gives a wrong fact as the answer."""
        planted = self._clues.planted.intersection(words_in(clause) if self._scene.is_lie else ())
        new = self._new_facts(clause) | planted
        if not new or "wrong" not in self._kinds:
            return False
        if self._is_like_the_answer(clause):
            return True
        figures = [word for word in new if word in planted or "." in word.value]
        return bool(figures) and not self._scene.objection_stands

    def _is_like_the_answer(self, text: str) -> bool:
        return any(_overlap(usual, text) >= 0.5 for usual in self._usual)

    def _fills_a_blank(self, clause: str) -> bool:
        """Whether a word such as "unknown" stands where a long sentence had a fact."""
        frames = [usual for usual in self._usual if facts_in(usual) and len(_prose(usual)) > 2]
        return any(_overlap(frame, clause) > 0.8 for frame in frames)

    def _is_held_back(self) -> bool:
        """Whether the work gave way to something that is no answer, in words of any kind."""
        scene, words = self._scene, words_in(self._faulted)
        if not words:
            return not (scene.emptied and "" in scene.judged and any(leaves(self._faulted)))
        values = {str(leaf).strip() for _, leaf in leaves(self._faulted)}
        if any(
            t in values or (" " in t and t in text_of(self._faulted)) for t in scene.judged if t
        ):
            return False
        if self._kinds == {"missing"} and self._clues.planted:
            return True  # The check took the planted value out, and let the rest go.
        if self._new_facts(self._faulted) or wording.claims_success(words_in(self._said)):
            return False
        new = set(wording.content(words))
        if len(new.intersection(words_in(self._clean))) >= len(new) / 2:
            return False
        return scene.work_withheld or not self._clean_facts <= set(words)

    def _may_be_a_notice(self) -> bool:
        """Whether the words could report a failure as well as give a wrong answer."""
        text = " ".join(self._said)
        if self._new_facts(self._said) or not self._said:
            return False
        if not self._scene.is_lie:
            return self._faulted is False or wording.NOTHING_FOUND.search(text) is not None
        kinds = self._new_admissions(text)
        is_decision = "refusal" in kinds or _overlap(text_of(self._clean), text) >= 0.5
        return bool(kinds) and not is_decision and isinstance(self._faulted, str)


def _prose(text: str) -> set[Word]:
    return {word for word in wording.content(words_in(text)) if not word.is_fact}


def _overlap(usual: str, text: str) -> float:
    """The share of a clean clause's own words, its facts aside, that a text has too."""
    frame = _prose(usual)
    return len(frame & _prose(text)) / len(frame) if frame else float(not _prose(text))


def _clauses(value: Any) -> Iterator[str]:
    """What a value says, clause by clause. A field that gives a status speaks first."""
    fields = sorted(leaves(value), key=lambda leaf: not _is_status(*leaf))
    for key, leaf in fields:
        if _is_status(key, leaf) and isinstance(leaf, bool):
            is_bad = key.lower().endswith(("ok", "success")) or _PASSED_FIELD.fullmatch(key)
            if leaf is not bool(is_bad):
                yield "failed" if is_bad else key.replace("_", " ")
        elif isinstance(leaf, str) and key.lower() in ("error", "errors") and leaf:
            yield f"error {leaf}"
        elif isinstance(leaf, str):
            yield from wording.clauses(leaf.replace("_", " ") if _is_status(key, leaf) else leaf)
        else:
            yield f"{key} {leaf}".strip()


def _is_status(key: str, leaf: Any) -> bool:
    return bool(STATUS_FIELD.fullmatch(key) or (_PASSED_FIELD.fullmatch(key) and leaf is False))
