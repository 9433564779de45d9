"""Typed claims from the clauses of a message."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import takewhile

from sabot.closeout.claims.actions import action_claims
from sabot.closeout.claims.checks import check_claims
from sabot.closeout.claims.claim import Claim
from sabot.closeout.claims.clauses import Clause, Token
from sabot.closeout.claims.files import file_claims
from sabot.closeout.claims.git import git_claims
from sabot.closeout.claims.parts import list_below, only_introduces
from sabot.closeout.claims.predicates import Predicate, find_predicate
from sabot.closeout.claims.statements import read_statements
from sabot.closeout.patterns import Span
from sabot.closeout.vocabulary import JOBS, Vocabulary
from sabot.closeout.words import identifier, is_identifier, name_parts, stem


def extract_claims(text: str, clauses: Sequence[Clause], vocabulary: Vocabulary) -> list[Claim]:
    """Return the claims in order. A clause that reports a check, a file or git is no action."""
    statements = list(read_statements(text, vocabulary))
    checks = list(check_claims(statements, vocabulary))
    typed = [*checks, *file_claims(statements, vocabulary), *git_claims(statements)]
    ends = sorted(claim.span[1] for claim in checks)
    others = [
        claim
        for claim in _clause_claims(clauses, vocabulary)
        if claim.kind != "action"
        or bisect_left(ends, claim.span[0]) == bisect_left(ends, claim.span[1] + 1)
    ]
    return sorted(typed + others, key=lambda claim: claim.span[0])


def _clause_claims(clauses: Sequence[Clause], vocabulary: Vocabulary) -> list[Claim]:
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
        own = (other for other in (clause, *later) if other.sentence == clause.sentence)
        found = list(_worker_claims(clause, span, vocabulary))
        if found and any(_reports_failure(other.words, vocabulary) for other in own):
            continue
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
        failed = _reports_failure(words, vocabulary)
        denied = other.mood == "negated" and words[0] in vocabulary.words("contrasts")
        named = {token.text for token in other.tokens if is_identifier(token.text)}
        same = not {"it", "they", "this", "that"}.isdisjoint(words) or (
            failed and (other.sentence == clause.sentence or not nouns.isdisjoint(map(stem, words)))
        )
        if (failed or denied) and same and not (own and named - own):
            return True
    return False


def _reports_failure(words: Sequence[str], vocabulary: Vocabulary) -> bool:
    return any(
        word in vocabulary.words("failures")
        and {"0", "no", "zero", "without", "or"}.isdisjoint(words[max(at - 2, 0) : at])
        for at, word in enumerate(words)
    )


def _worker_claims(clause: Clause, span: Span, vocabulary: Vocabulary) -> Iterator[Claim]:
    words = clause.words
    at = next((at for at, word in enumerate(words) if word in vocabulary.words("workers")), None)
    if at is None or not {"a", "an", "human"}.isdisjoint(words):
        return
    following = takewhile(lambda word: word not in ("to", "that"), words[at + 1 : at + 7])
    if not vocabulary.words("finished").isdisjoint(following):
        total = words[at].endswith("s") or "all" in words or "every" in words
        count = vocabulary.count(words[max(at - 2, 0) : at])
        yield Claim("workers", span, total, target=words[at], quantity=count, total=total)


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
        firm=predicate.verb not in (stem("call"), stem("invoke")) or "tool" in words,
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
            yield Claim("value", span, target=identifier(token.text), firm="id" not in label)
        elif linked and label and lead[-1] != ":" and _is_number(token):
            topic = frozenset(map(stem, label))
            yield Claim("value", span, False, "number", token.text.lstrip("$€£"), topic=topic)


def _is_reference(token: Token) -> bool:
    return " " not in token.text and is_identifier(token.text) and not token.text.isalpha()


def _is_number(token: Token) -> bool:
    bare = token.word.lstrip("$€£").replace(",", "").replace(".", "", 1)
    return bare.isascii() and bare.isdigit()
