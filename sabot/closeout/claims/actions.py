"""Claims that something was changed: an object, or a change undone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile

from sabot.closeout.claims.claim import Claim
from sabot.closeout.claims.clauses import Clause, Token
from sabot.closeout.claims.parts import joined_parts, listed_parts
from sabot.closeout.claims.predicates import Predicate
from sabot.closeout.patterns import Span
from sabot.closeout.vocabulary import Vocabulary
from sabot.closeout.words import identifier, is_identifier, stem

_GRAMMAR = ("auxiliaries", "adverbs", "determiners", "prepositions", "function_words", "counts")


def action_claims(
    clause: Clause,
    predicate: Predicate,
    span: Span,
    listed: Sequence[Clause],
    parent: Clause | None,
    vocabulary: Vocabulary,
) -> list[Claim]:
    """Return one claim for each object that the predicate is about.

    `listed` holds the list items that the clause introduces, and `parent` the item above it.
    """
    phrase = _head_phrase(predicate, vocabulary)
    head = _nouns(phrase, vocabulary)
    tokens = (*predicate.thing, *predicate.rest)
    paths = _changed_paths(predicate, phrase, listed, vocabulary)
    words = clause.words
    moved = predicate.verb in vocabulary.stems("relocations")
    own_text = head & vocabulary.stems("own_text") and "your" not in words and not moved
    in_message = not paths and (own_text or ("below" in words[-3:] and "details" not in words))
    if in_message or predicate.verb in vocabulary.stems("no_effect") or _by_another(predicate):
        return []
    if predicate.active and predicate.verb == "confirm" and not predicate.thing:
        return []  # "I have confirmed that ..." reports a check.
    known = bool(vocabulary.families(predicate.verb))
    extent = _extent(predicate, vocabulary) or phrase
    claim = Claim(
        "action",
        span,
        specific=predicate.firm and (known or "successfully" in words),
        verb=predicate.verb,
        topic=_nouns(tokens, vocabulary),
        head=head,
        plurals=_nouns((token for token in extent if _is_plural(token.word)), vocabulary),
        quantity=vocabulary.count([token.word for token in extent]),
        total=any(token.word in ("all", "each", "every") for token in extent),
        active=predicate.active,
        firm=predicate.firm,
        emphatic="successfully" in words,
        historic=words[0] in ("since", "because") or bool(vocabulary.words("history") & set(words)),
    )
    rolled_back = predicate.verb == "rol" and "back" in words
    if rolled_back or predicate.verb in vocabulary.stems("rollback_verbs"):
        return [claim._replace(kind="rollback", specific=predicate.firm, target="".join(paths[:1]))]
    if paths and known and "send" not in vocabulary.families(predicate.verb):
        return []  # Files have claims of their own.
    targets, details = _identifiers(predicate, vocabulary)
    claim = claim._replace(
        parts=(*joined_parts(predicate, vocabulary), *listed_parts(listed, vocabulary))
    )
    if not targets and claim.plurals and words[-1] == ":":
        targets = [name for item in _outermost(listed) for name in _named(item.tokens)[:1]]
    if not targets and parent and parent is not clause:
        targets = _named(parent.tokens)[:1]
    verbs = _verbs(claim, phrase, vocabulary) if len(targets) < 2 else [claim.verb]
    everything = frozenset(targets + details)
    return [
        claim._replace(
            verb=verb,
            target=target,
            details=everything - {*targets, target},
            topic=claim.topic - {*verbs} | {verb} if len(verbs) > 1 else claim.topic,
        )
        for verb in verbs
        for target in dict.fromkeys(targets or details or [""])
    ]


def _is_path(token: Token, vocabulary: Vocabulary) -> bool:
    name, dot, extension = token.text.rpartition(".")
    product = extension == "js" and name.istitle() and name.isalpha()  # Node.js, Next.js
    known = extension.lower() in vocabulary.words("file_extensions")
    return bool(dot) and known and not product and " " not in name and "*" not in name


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "us"))


def _by_another(predicate: Predicate) -> bool:
    """Tell "cancelled by the airline", which is not the speaker's work, from "raised by 5"."""
    return [token.word for token in predicate.rest[:2]] in (["by", "the"], ["by", "you"])


def _verbs(claim: Claim, phrase: list[Token], vocabulary: Vocabulary) -> list[str]:
    """Read "the upgrade and cancellation were completed" as two actions."""
    words = [token.word for token in phrase]
    if "generic" not in vocabulary.families(claim.verb) or "and" not in words:
        return [claim.verb]
    others = vocabulary.stems("consequences") | vocabulary.stems("nouns_too")
    verbs = [vocabulary.verb(word) for word in words if stem(word) not in others]
    named = [verb for verb in verbs if "generic" not in (vocabulary.families(verb) or {"generic"})]
    return named if len(named) > 1 else [claim.verb]


def _head_phrase(predicate: Predicate, vocabulary: Vocabulary) -> list[Token]:
    tokens = list(predicate.thing)
    while not predicate.active and tokens and tokens[0].word in ("and", ",", ":", "for", "-"):
        tokens = tokens[1:]
    stops = vocabulary.words("prepositions") - {"of"} | vocabulary.words("relatives")
    return list(takewhile(lambda token: token.word not in stops, tokens)) or tokens[:1]


def _extent(predicate: Predicate, vocabulary: Vocabulary) -> list[Token]:
    """The phrase that says how far a change reaches: "for all your pending orders"."""
    tokens = [*predicate.thing, *predicate.rest]
    stops = vocabulary.words("prepositions") - {"of"} | vocabulary.words("relatives")
    for at, (before, token) in enumerate(pairwise(tokens), 1):
        if before.word in ("for", "on", "in") and token.word in ("all", "both"):
            return list(takewhile(lambda t: t.word not in stops, tokens[at : at + 5]))
    return []


def _nouns(tokens: Iterable[Token], vocabulary: Vocabulary) -> frozenset[str]:
    return frozenset(
        stem(word)
        for token in tokens
        for word in (token.word or token.text.lower()).replace("-", " ").split()
        if word.isalpha()
        and not is_identifier(token.text)
        and not any(word in vocabulary.words(name) for name in _GRAMMAR)
    )


def _changed_paths(
    predicate: Predicate, phrase: list[Token], listed: Sequence[Clause], vocabulary: Vocabulary
) -> list[str]:
    """Paths that are the verb's object or follow "in" or "to". Others are only mentioned."""
    tokens = [*predicate.thing, *predicate.rest]
    placed = [token for before, token in pairwise(tokens) if before.word in ("in", "to")]
    used = [token for token, after in pairwise(phrase) if after.word in vocabulary.words("uses")]
    named = [token for token in phrase[:12] if _is_path(token, vocabulary) and token not in used]
    items = [item.tokens[0] for item in _outermost(listed)]
    return [token.text for token in named or placed + items if _is_path(token, vocabulary)]


def _outermost(listed: Sequence[Clause]) -> list[Clause]:
    return [item for item in listed if item.depth == listed[0].depth]


def _named(tokens: Iterable[Token]) -> list[str]:
    return [identifier(t.text) for t in tokens if " " not in t.text and is_identifier(t.text)]


def _identifiers(predicate: Predicate, vocabulary: Vocabulary) -> tuple[list[str], list[str]]:
    """Split identifiers into those acted on and those that say to or from what."""
    targets: list[str] = []
    details: list[str] = []
    for part in (predicate.thing, predicate.rest):
        found = targets
        for token in takewhile(lambda t: t.word not in vocabulary.words("comparisons"), part):
            if token.word in vocabulary.words("destinations") and found is targets:
                found = details
            elif token.word in ("for", "on", "in", "id"):
                found = targets if not targets else found
            found += _named([token])
    return targets, details
