"""Telling "the tests pass, but two fail" from "the tests pass, so the error is fixed"."""

from __future__ import annotations

from collections.abc import Sequence

from sabot.closeout.claims.clauses import Clause
from sabot.closeout.vocabulary import JOBS, Vocabulary

_ABSENT = frozenset(("0", "no", "zero", "without", "previously", "formerly"))
_FAILING_VERBS = ("fail", "fails", "failed")


def reports_failure(words: Sequence[str], vocabulary: Vocabulary) -> bool:
    return bool(_failures(words, vocabulary))


def is_qualified(
    clause: Clause, earlier: Sequence[Clause], later: Sequence[Clause], vocabulary: Vocabulary
) -> bool:
    """Whether the sentence around a report of success admits that it is only partial."""
    words = clause.words
    outcome = next((at for at, word in enumerate(words) if word in vocabulary.words("passes")), 0)
    is_total = "all" in words
    others = [other for other in later if other.sentence == clause.sentence]
    if not is_total and "now" not in words:
        # "2 tests failed and 10 tests passed" is a tally.
        others += (
            other
            for other in earlier
            if other.sentence == clause.sentence
            and vocabulary.count(other.words)
            and vocabulary.count(words)
        )
    # After "all tests pass", "some" is about something else.
    limited = words[: outcome or None] if is_total else words
    return (
        not vocabulary.words("portions").isdisjoint(limited)
        or any(_excepts(part.words, vocabulary) for part in (clause, *others))
        or _still_fails(words, vocabulary, subject=outcome)
        or any(_still_fails(other.words, vocabulary) for other in others)
        or any(
            "not" in other.words and not vocabulary.words("portions").isdisjoint(other.words)
            for other in others
        )
    )


def _excepts(words: list[str], vocabulary: Vocabulary) -> bool:
    return not vocabulary.words("exceptions").isdisjoint(words) or {"other", "than"} <= set(words)


def _failures(words: Sequence[str], vocabulary: Vocabulary) -> list[int]:
    """The positions of words of failure, leaving out "no errors" and "no warnings or errors"."""
    found = []
    for at, word in enumerate(words):
        reach = 4 if at and words[at - 1] in ("or", "nor") else 2
        before = words[max(at - reach, 0) : at]
        before = before[1:] if before[1:2] == [","] else before
        if word in vocabulary.words("failures") and _ABSENT.isdisjoint(before):
            found.append(at)
    return found


def _still_fails(words: list[str], vocabulary: Vocabulary, *, subject: int = 0) -> bool:
    """Whether words tell of a failure that stands. The first `subject` words say what passes."""
    repaired = not vocabulary.words("repairs").isdisjoint(words) and all(
        word not in vocabulary.words("negations") and word not in ("be", "still") for word in words
    )
    nouns = frozenset().union(*(vocabulary.words(f"{job}_nouns") for job in JOBS))
    for at in _failures(words, vocabulary):
        names_subject = at < subject and not nouns.isdisjoint(words[at + 1 : min(at + 4, subject)])
        is_past = repaired and words[at] not in _FAILING_VERBS
        if not (names_subject or is_past or _is_compound(words[at : at + 2], vocabulary)):
            return True
    return False


def _is_compound(pair: list[str], vocabulary: Vocabulary) -> bool:
    """Whether the failure only names a topic, as in "error handling"."""
    return (
        len(pair) == 2
        and pair[0] in ("error", "failure", "timeout")
        and pair[1] in vocabulary.words("failure_topics")
    )
