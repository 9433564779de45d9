"""The several things that one report covers: "the lamp and the chair", or a list below it."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from itertools import groupby, takewhile

from sabot.closeout.claims.claim import Part
from sabot.closeout.claims.clauses import Clause, Token
from sabot.closeout.claims.predicates import Predicate
from sabot.closeout.vocabulary import Vocabulary
from sabot.closeout.words import identifier, is_identifier, name_parts

_LONGEST_LIST = 200


def joined_parts(predicate: Predicate, vocabulary: Vocabulary) -> Iterator[Part]:
    """Yield each conjunct of the thing acted on."""
    thing, words = predicate.thing, [token.word for token in predicate.thing]
    also = next((at for at in range(len(words)) if words[at : at + 2] == ["well", "as"]), None)
    if also:
        yield _part(thing[also + 2 :], vocabulary, changed=True)
    direct = True
    for conjunct in _conjuncts(thing, vocabulary):
        own = {token.word for token in conjunct}
        yield _part(conjunct, vocabulary, changed=direct or bool(own & vocabulary.words("account")))
        # In "the order for the lamp and the chair", only the order is said to have changed.
        direct = direct and own.isdisjoint(vocabulary.words("prepositions"))
    if not predicate.active and [token.word for token in predicate.rest[:1]] == ["for"]:
        for conjunct in _conjuncts(predicate.rest, vocabulary):
            yield _part(conjunct, vocabulary, changed=False)


def _conjuncts(tokens: Sequence[Token], vocabulary: Vocabulary) -> Iterator[list[Token]]:
    own = _before(tokens, vocabulary.words("destinations"))
    return (list(run) for is_and, run in groupby(own, lambda t: t.word == "and") if not is_and)


def listed_parts(items: Sequence[Clause], vocabulary: Vocabulary) -> Iterator[Part]:
    """Yield the items that name a thing, rather than say something else about it."""
    for item in items:
        words = item.words
        if "now" not in words and not vocabulary.words("auxiliaries").isdisjoint(words):
            continue
        if "once" in words or "if" in words:
            continue
        # "Return for order 7" is about the order, and "Tracking number for order 7" is not.
        is_deed = vocabulary.families(vocabulary.verb(words[0]))
        named = item.tokens if is_deed else _before(item.tokens, vocabulary.words("prepositions"))
        label = _before(item.tokens, (":", "(", ","))
        changed = "now" in words or words[0] in vocabulary.words("novelty")
        changed = changed or (words[0] == "your" and ":" not in words)
        head = _part(label, vocabulary, changed=changed).head
        yield _part(named, vocabulary, changed=False)._replace(head=head)


def _part(tokens: Sequence[Token], vocabulary: Vocabulary, *, changed: bool) -> Part:
    own = _before(tokens, vocabulary.words("destinations"))
    head = _before(own, vocabulary.words("prepositions")) if changed else []
    return Part(
        frozenset(name_parts(" ".join(token.text for token in own))),
        frozenset(name_parts(" ".join(token.text for token in head))),
        tuple(identifier(token.text) for token in own[:5] if is_identifier(token.text)),
    )


def _before(tokens: Sequence[Token], stops: Container[str]) -> list[Token]:
    return list(takewhile(lambda token: token.word not in stops, tokens))


def list_below(clauses: Sequence[Clause], at: int, vocabulary: Vocabulary) -> list[Clause]:
    """The first clause of each item that a report introduces, unless the item is denied."""
    following = clauses[at + 1 : at + _LONGEST_LIST]
    own = clauses[at].depth
    if clauses[at].words[-1] != ":":
        if own is not None or not following or not only_introduces(following[0], vocabulary):
            return []
        following = following[1:]
    inside = takewhile(lambda c: c.depth is not None and (own is None or c.depth > own), following)
    items: list[Clause] = []
    denied: int | None = None
    for _, group in groupby(inside, lambda clause: clause.line):
        line = list(group)
        depth = line[0].depth or 0
        if denied is None or depth <= denied:
            denied = depth if any(clause.mood == "negated" for clause in line) else None
            items += line[:1] if denied is None else []
    return items


def only_introduces(clause: Clause, vocabulary: Vocabulary) -> bool:
    """Whether it is a line such as "Here are the details:", which brings no subject of its own."""
    grammar = ("introductions", "auxiliaries", "determiners", "prepositions")
    return clause.words[-1] == ":" and all(
        any(word in vocabulary.words(name) for name in grammar)
        or vocabulary.families(vocabulary.verb(word))
        for word in clause.words[:-1]
    )
