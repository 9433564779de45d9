"""Finding who did what to which thing in a clause."""

from typing import NamedTuple

from sabot.closeout.claims.clauses import Clause, Token
from sabot.closeout.vocabulary import Vocabulary
from sabot.closeout.words import is_identifier

_PUNCTUATION = frozenset(".!?;:,—()-\u2013")


_STATIVE = ("complete", "successful")


class Predicate(NamedTuple):
    verb: str
    active: bool
    firm: bool
    """Whether the grammar reports an event ("has been booked"), not a state ("is booked")."""
    thing: tuple[Token, ...]
    """The subject of a passive verb, or everything after an active one."""
    rest: tuple[Token, ...]
    terse: bool = False
    """Whether it has no auxiliary, as in "3 bags added"."""


def find_predicate(
    clause: Clause, previous: Predicate | None, vocabulary: Vocabulary
) -> Predicate | None:
    """Return the first past-tense verb that reports something, with its voice."""
    words = clause.words
    for at, word in enumerate(words):
        stative = at > 0 and (word in _STATIVE or words[at : at + 2] == ["went", "through"])
        if stative or (vocabulary.is_participle(word) and words[at - 1 : at] != ["as"]):
            found = _read(clause, at, previous if clause.joined else None, vocabulary)
            if found:
                # "The return is complete" and "Your booking is confirmed!" report an event.
                announced = (stative or word == "confirmed" or words[-1] == "!") and any(
                    vocabulary.families(vocabulary.verb(token.word)) for token in found.thing
                )
                firm = found.firm or announced or "successfully" in words
                verb = vocabulary.verb("complete" if stative else word)
                return found._replace(verb=verb, firm=firm)
    return None


def _read(
    clause: Clause, at: int, previous: Predicate | None, vocabulary: Vocabulary
) -> Predicate | None:
    tokens, words = clause.tokens, clause.words
    auxiliaries = vocabulary.words("auxiliaries")
    start = at
    while start and words[start - 1] in auxiliaries | vocabulary.words("adverbs"):
        start -= 1
    group = set(words[start:at])
    before, after = tokens[:start], tokens[at + 1 :]
    subject = [t for t in before if t.word not in _PUNCTUATION and t.word not in ("and", "but")]
    if group & auxiliaries - {"has", "have", "had"}:
        if subject and subject[0].word in vocabulary.words("relatives") - {"that"}:
            return None
        thing = before if subject or not previous else previous.thing
        return Predicate("", False, "been" in group or "now" in group, thing, after)
    if words[at] == "went":
        return Predicate("", False, True, before, after)
    if words[at] in _STATIVE:
        return None
    if before and before[-1].word in ("i", "we"):
        return Predicate("", True, True, after, before)
    if previous and not subject:
        if previous.active:
            return previous._replace(thing=after, rest=())
        return previous._replace(rest=after)
    if previous and not previous.active and _ends_phrase(after, vocabulary):
        return Predicate("", False, previous.firm, before, after)
    return _headline(clause, before, after, bool(subject), vocabulary)


def _headline(
    clause: Clause,
    before: tuple[Token, ...],
    after: tuple[Token, ...],
    has_subject: bool,
    vocabulary: Vocabulary,
) -> Predicate | None:
    """Read "Saved the record" and "Record saved", but not the label "Updated details:"."""
    following = [token.word for token in after]
    if ":" in following[:4] and not (after and _names_thing(after[0], vocabulary)):
        return None
    labelled = bool(before) and before[-1].word in (":", "-", "\u2013", "—")
    if after and following[0] not in _PUNCTUATION and (labelled or not has_subject):
        if clause.words[len(clause.words) - len(after) - 1] in vocabulary.words("imperatives"):
            return None
        if following[0] in vocabulary.words("prepositions"):
            return Predicate("", False, False, before, after, terse=True)
        return Predicate("", True, _names_thing(after[0], vocabulary), after, before)
    if any(token.word == "with" for token in before):
        return None  # "With the insurance removed" describes a state.
    if len(before) <= 6 and _ends_phrase(after, vocabulary):
        sentence = has_subject and not labelled and clause.depth is None
        return Predicate("", False, sentence and len(after) <= 1, before, after, terse=True)
    return None


def _names_thing(token: Token, vocabulary: Vocabulary) -> bool:
    return (
        not token.word
        or token.word in vocabulary.words("determiners")
        or token.word.isdigit()
        or is_identifier(token.text)
        or (token.text.islower() and "." in token.word)
    )


def _ends_phrase(after: tuple[Token, ...], vocabulary: Vocabulary) -> bool:
    word = after[0].word if after else "."
    return word in _PUNCTUATION or word == "successfully" or word in ("to", "for", "from")
