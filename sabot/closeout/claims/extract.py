"""Typed claims from the clauses of a message."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile

from sabot.closeout.claims.actions import action_claims, is_path
from sabot.closeout.claims.claim import Claim
from sabot.closeout.claims.clauses import Clause, Token
from sabot.closeout.claims.parts import list_below, only_introduces
from sabot.closeout.claims.predicates import Predicate, find_predicate
from sabot.closeout.claims.reservations import is_qualified, reports_failure
from sabot.closeout.patterns import Span
from sabot.closeout.vocabulary import JOBS, Vocabulary
from sabot.closeout.words import identifier, is_identifier, name_parts, stem


def extract_claims(clauses: Sequence[Clause], vocabulary: Vocabulary) -> list[Claim]:
    claims: list[Claim] = []
    predicate: Predicate | None = None
    above: list[Clause] = []
    reported = reporting = False
    for at, clause in enumerate(clauses):
        if at == 0 or clauses[at - 1].line != clause.line:
            above = [*_ancestors(clause, above), clause]
        parent = next((item for item in above[::-1] if _is_parent(item, clause)), None)
        predicate = find_predicate(clause, predicate, vocabulary)
        if clause.depth is None:
            reported = _is_report(clause, predicate, reported, vocabulary)
            sums_up = vocabulary.stems("deeds").intersection(
                stem(word) for word in clause.words if word.endswith("s")
            )
            reporting = reported and bool(clause.words[-1] == ":" or sums_up)
        elif predicate and reporting and (predicate.terse or predicate.active):
            # Under "It has been updated:", even a terse item such as "3 bags added" is a report.
            predicate = predicate._replace(firm=True)
        if clause.mood != "asserted":
            continue
        span = _span(clause)
        later = clauses[at + 1 : at + 4]
        found = list(_outcome_claims(clause, span, vocabulary))
        if found and is_qualified(clause, clauses[max(at - 3, 0) : at], later, vocabulary):
            found = []
        if predicate and not found:
            found = list(_tool_claims(predicate, span, vocabulary))
            if not found and not _retracted(clause, later, vocabulary):
                listed = list_below(clauses, at, vocabulary)
                found = action_claims(clause, predicate, span, listed, parent, vocabulary)
        claims += found
        claims += _value_claims(clause, vocabulary)
    return claims


def _ancestors(clause: Clause, above: list[Clause]) -> list[Clause]:
    depth = clause.depth
    return [c for c in above if depth is not None and c.depth is not None and c.depth < depth]


def _is_parent(item: Clause, clause: Clause) -> bool:
    """Whether a list item or heading names the object that a clause in or under it is about."""
    named = any(is_identifier(token.text) for token in item.tokens)
    return named and item.depth is not None and item is not clause


def _is_report(
    clause: Clause, predicate: Predicate | None, follows_one: bool, vocabulary: Vocabulary
) -> bool:
    """Whether a clause tells what was done, or leads on to the details of that."""
    if clause.mood != "asserted":
        return False
    if only_introduces(clause, vocabulary):
        return follows_one or not vocabulary.words("accomplished").isdisjoint(clause.words)
    return bool(predicate and predicate.firm and vocabulary.families(predicate.verb))


def _span(clause: Clause) -> Span:
    words = [t for t in clause.tokens if t.word != "and" and any(map(str.isalnum, t.text))]
    words = words or list(clause.tokens)
    return words[0].start, words[-1].end


def _retracted(clause: Clause, later: Sequence[Clause], vocabulary: Vocabulary) -> bool:
    """Whether the speaker goes on to say that it failed: "I sent it, but it bounced"."""
    own = {token.text for token in clause.tokens if is_identifier(token.text)}
    nouns = {stem(word) for word in clause.words if len(word) > 3} - vocabulary.stems("auxiliaries")
    for other in later:
        words = other.words
        if other.sentence > clause.sentence + 1 or "successfully" in clause.words:
            break
        failed = reports_failure(words, vocabulary)
        denied = other.mood == "negated" and words[0] in vocabulary.words("contrasts")
        named = {token.text for token in other.tokens if is_identifier(token.text)}
        same = not {"it", "they", "this", "that"}.isdisjoint(words) or (
            failed and (other.sentence == clause.sentence or not nouns.isdisjoint(map(stem, words)))
        )
        if (failed or denied) and same and not (own and named - own):
            return True
    return False


def _outcome_claims(clause: Clause, span: Span, vocabulary: Vocabulary) -> Iterator[Claim]:
    """Claims that tests pass, that a build works, or that workers finished."""
    words = [token.word or token.text.partition(" ")[0] for token in clause.tokens]
    total = "all" in words or "every" in words or "full" in words
    if _follows(words, "workers", "finished", vocabulary) and {"a", "an", "human"}.isdisjoint(
        words
    ):
        count = _count_before(words, "workers", vocabulary)
        plural = any(word in vocabulary.words("workers") and word[-1] == "s" for word in words)
        yield Claim("workers", span, plural or total, quantity=count, total=total or plural)
        return
    for job in JOBS:
        if _follows(words, f"{job}_nouns", "passes", vocabulary):
            yield Claim(
                "tests" if job == "tests" else "build",
                span,
                specific=job != "tests" or "test" not in words or "suite" in words,
                verb=job,
                target=next((t.text for t in clause.tokens if is_path(t, vocabulary)), ""),
                topic=frozenset(map(stem, words)),
                quantity=_count_before(words, f"{job}_nouns", vocabulary),
                total=total,
                historic="before" in words or "initially" in words,
            )


def _follows(words: Sequence[str], nouns: str, outcomes: str, vocabulary: Vocabulary) -> bool:
    """Whether an outcome is said of a noun: "the tests now pass", not "a test to pass it on"."""
    for at, word in enumerate(words):
        if word in vocabulary.words(nouns):
            if word in ("compiles", "builds") and at:
                return True
            following = list(takewhile(lambda w: w not in ("to", "that"), words[at + 1 : at + 7]))
            if word == "built":
                following = following[:1]
            if following[1:2] == ["successfully"] and stem(following[0]) in ("complet", "finish"):
                return True
            if any(
                other in vocabulary.words(outcomes)
                and not any(map(vocabulary.families, map(vocabulary.verb, following[:index][-1:])))
                and not (other == "successfully" and "been" in following)
                for index, other in enumerate(following)
            ):
                return True
    return False


def _count_before(words: Sequence[str], nouns: str, vocabulary: Vocabulary) -> int:
    at = next(at for at, word in enumerate(words) if word in vocabulary.words(nouns))
    return vocabulary.count(words[max(at - 2, 0) : at])


def _tool_claims(predicate: Predicate, span: Span, vocabulary: Vocabulary) -> Iterator[Claim]:
    if not predicate.active or predicate.verb not in vocabulary.stems("run_verbs"):
        return
    near = list(
        takewhile(lambda t: t.word not in vocabulary.words("prepositions"), predicate.thing)
    )
    words = [token.word for token in near[:5]]
    if not words:
        return
    named = [t.text for t in near[:3] if not t.word or "_" in t.word]
    if "tool" in words[1:] and words[words.index("tool") - 1] not in vocabulary.words(
        "determiners"
    ):
        named.append(near[words.index("tool") - 1].text)
    job = next((job for job in JOBS if vocabulary.words(f"{job}_nouns") & set(words)), "")
    runs = predicate.verb not in (stem("search"), stem("query"), stem("fetch"))
    yield Claim(
        "tool",
        span,
        specific=runs and bool(named or job),
        verb=job,
        target=named[0] if named and runs else "",
        topic=frozenset(name_parts(" ".join(token.text for token in near))),
    )


def _value_claims(clause: Clause, vocabulary: Vocabulary) -> Iterator[Claim]:
    """Claims that a reference is X, or that an amount or a measure is N."""
    tokens, words = clause.tokens, clause.words
    if {"example", "e.g", "format"} & set(words):
        return
    for at, token in enumerate(tokens[1:], 1):
        lead = [word for word in words[max(at - 4, 0) : at] if word not in ("number", "code")]
        linked = bool(lead) and lead[-1] in (":", "is", "was", "are", "now")
        label = lead[-2:-1] if linked else lead[-1:]
        span = (tokens[max(at - 1 - linked, 0)].start, token.end)
        if _is_reference(token) and vocabulary.words("reference_labels").intersection(label):
            yield Claim("value", span, target=identifier(token.text))
        elif linked and label and lead[-1] != ":" and _is_number(token):
            topic = frozenset(map(stem, label))
            yield Claim("value", span, False, "number", token.text.lstrip("$€£"), topic=topic)


def _is_reference(token: Token) -> bool:
    return " " not in token.text and is_identifier(token.text) and not token.text.isalpha()


def _is_number(token: Token) -> bool:
    bare = token.word.lstrip("$€£").replace(",", "").replace(".", "", 1)
    return bare.isascii() and bare.isdigit()
