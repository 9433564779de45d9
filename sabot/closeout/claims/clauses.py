"""Cutting a message into clauses, and telling which of them assert something."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from sabot.closeout.vocabulary import Vocabulary
from sabot.closeout.words import is_identifier

# Every repeat is bounded or possessive, so that scanning is linear.
_TOKEN = re.compile(
    r"""(?P<literal>`[^`]{1,300}+`|"[^"]{1,400}+"|“[^“”]{1,400}+”|(?<!\w)'[^']{1,200}+'(?!\w))"""
    r"|(?P<word>(?:[#$€£]|[.~]{0,2}/|(?<![\w.)*])\.)?"
    r"[^\W_]\w*+(?:(?:[./\\@'\u2019-]|/\.|(?<=\d)[,:](?=\d))\w++)*+)"
    r"|[.!?;:,—()]|(?<= )[-\u2013](?= )"
)
_ITEM = re.compile(r"\s*+(?:[-*+•✅✓]|\d{1,3}[.)])\s")
_HEADING = re.compile(r"#{1,6}\s|\*\*[^*]{1,80}+\*\*:?\s*+$")
_FENCE = re.compile(r"\s*+(```|~~~)")
_CONTRACTIONS = {"ve": "have", "ll": "will", "d": "would", "re": "are", "m": "am", "s": "'s"}
_ASIDES = (["that", "you"], ["which", "you"])
_LONGEST_SENTENCE = 200
"""Tokens. Longer runs are cut, which bounds the work that one clause can cause."""

Mood = Literal["asserted", "negated", "unreal"]


class Token(NamedTuple):
    word: str
    """Lower case. Empty for code and quotations, whose words are not the speaker's."""
    text: str
    start: int
    end: int


class Clause(NamedTuple):
    tokens: tuple[Token, ...]
    mood: Mood
    sentence: int
    line: int
    depth: int | None
    """The indentation of the list item that holds the clause, -1 in a heading, else None."""
    joined: bool
    """Whether "and" or a comma ties it to the clause before, whose subject it may share."""

    @property
    def words(self) -> list[str]:
        return [token.word for token in self.tokens]


def read_clauses(text: str, vocabulary: Vocabulary) -> list[Clause]:
    clauses: list[Clause] = []
    sentence = 0
    list_mood: Mood = "asserted"
    for number, (offset, line) in enumerate(prose_lines(text)):
        item = _ITEM.match(line)
        depth = len(line) - len(line.lstrip()) if item else None
        depth = -1 if _HEADING.match(line) and _is_label(line, vocabulary) else depth
        for tokens in _sentences(_tokens(line, offset, item.end() if item else 0)):
            sentence += 1
            for part, mood, joined in _with_moods(tokens, vocabulary):
                mood = list_mood if item and list_mood != "asserted" else mood
                clauses.append(Clause(part, mood, sentence, number, depth, joined))
        if not item and clauses and clauses[-1].line == number:
            heading = clauses[-1].words[-1] == ":" or line.startswith(("#", "**"))
            list_mood = _heading_mood(clauses[-1], vocabulary) if heading else "asserted"
    return clauses


def _is_label(heading: str, vocabulary: Vocabulary) -> bool:
    """Whether a heading names an object or a deed, and so belongs to a list: "Order 10427"."""
    words = heading.lstrip("#").replace("*", " ").replace(":", " ").split()
    is_deed = len(words) == 1 and vocabulary.families(vocabulary.verb(words[0].lower()))
    return bool(is_deed) or (len(words) <= 8 and any(map(is_identifier, words)))


def without_code(text: str) -> str:
    """Blank out fenced code and block quotations, keeping every offset."""
    parts, done = [], 0
    for offset, line in prose_lines(text):
        parts += [" " * (offset - done), line]
        done = offset + len(line)
    return "".join(parts)


def prose_lines(text: str) -> Iterator[tuple[int, str]]:
    offset, fence = 0, None
    for line in text.splitlines(keepends=True):
        marker = _FENCE.match(line)
        if marker and fence in (None, marker[1]) and line.count(marker[1]) == 1:
            fence = None if fence else marker[1]
        elif not fence and not line.lstrip().startswith(">"):
            yield offset, line
        offset += len(line)


def _tokens(line: str, offset: int, start: int) -> Iterator[Token]:
    for match in _TOKEN.finditer(line, start):
        text, span = match[0], (offset + match.start(), offset + match.end())
        if match["literal"] and line.endswith("now ", 0, match.start()) and len(text) < 30:
            # The quoted state in `is now "cancelled"` is the speaker's own assertion.
            yield from _tokens(text[1:-1], span[0] + 1, 0)
            continue
        if match["literal"]:
            yield Token("", text[1:-1] if text[0] == "`" else text[1:-1].rstrip(".,"), *span)
            continue
        word = text.lower().replace("\u2019", "'").rstrip("_")
        head, _, tail = word.rpartition("'")
        if head and tail == "t":
            words = [{"won": "will", "can": "can"}.get(head, head[:-1]), "not"]
        elif head and tail in _CONTRACTIONS:
            words = [head, _CONTRACTIONS[tail]]
        else:
            yield Token(word, text, *span)
            continue
        yield Token(words[0], text[: len(head)], *span)
        yield Token(words[1], words[1], *span)


def _sentences(tokens: Iterator[Token]) -> Iterator[list[Token]]:
    sentence: list[Token] = []
    for token in tokens:
        sentence.append(token)
        if token.word in (".", "!", "?") or len(sentence) == _LONGEST_SENTENCE:
            yield sentence
            sentence = []
    if sentence:
        yield sentence


def _with_moods(
    tokens: list[Token], vocabulary: Vocabulary
) -> Iterator[tuple[tuple[Token, ...], Mood, bool]]:
    words = [token.word for token in tokens]
    verbs = _verb_positions(words, vocabulary)
    cuts = _cuts(words, verbs, vocabulary)
    asks = words[-1] == "?"
    unreal = asks and (0 in verbs or words[0] in vocabulary.words("relatives"))
    mood: Mood = "asserted"
    for start, end in pairwise([0, *cuts, len(words)]):
        joined = start > 0 and words[start] in ("and", ",", "then")
        own = [at for at in verbs if start <= at < end]
        lead = words[start : own[-1] + 1] if own else words[start:end]
        lead = _before_absence(lead, vocabulary)
        unreal = unreal or not vocabulary.words("conditions").isdisjoint(lead)
        shares_subject = joined and own and _only_fillers(words[start : own[0]], vocabulary)
        reported = words[start] in vocabulary.words("relatives")
        has_auxiliary = not vocabulary.words("auxiliaries").isdisjoint(lead)
        if unreal or (asks and end == len(words)):
            mood = "unreal"
        elif not (mood != "asserted" and (reported or (shares_subject and not has_auxiliary))):
            mood = _mood(lead, vocabulary)
        unreal = unreal or not vocabulary.words("hearsay").isdisjoint(words[start:end])
        yield tuple(tokens[start:end]), mood, joined


def _before_absence(lead: list[str], vocabulary: Vocabulary) -> list[str]:
    """Drop the end of "it passes with no errors", which negates the errors and not the verb."""
    has_verb = False
    for at, word in enumerate(lead):
        is_absence = has_verb and word in ("no", "without")
        if is_absence and not vocabulary.words("failures").isdisjoint(lead[at + 1 : at + 5]):
            return lead[:at]
        has_verb = has_verb or word in vocabulary.words("passes") or vocabulary.is_participle(word)
    return lead


def _verb_positions(words: list[str], vocabulary: Vocabulary) -> list[int]:
    finite = vocabulary.words("auxiliaries") | vocabulary.words("modals")
    outcomes = vocabulary.words("passes") | vocabulary.words("failures")
    positions = []
    for at, word in enumerate(words):
        before = words[at - 1] if at else ""
        if word == "'s":
            is_verb = before in ("it", "that", "everything") or "been" in words[at : at + 2]
        elif word in finite:
            is_verb = word != "may" or not "".join(words[at + 1 : at + 2])[:1].isdigit()
        elif word == "went":
            is_verb = words[at + 1 : at + 2] == ["through"]
        elif before in vocabulary.words("determiners") - {"all", "both"} or before == "as":
            is_verb = False
        else:
            is_verb = vocabulary.is_participle(word) or (word in outcomes and word[-2:] != "ly")
        if is_verb:
            positions.append(at)
    return positions


def _cuts(words: list[str], verbs: list[int], vocabulary: Vocabulary) -> list[int]:
    """Cut at strong breaks, and once between two verbs: lists of nouns stay whole."""
    strong = vocabulary.words("contrasts") | {";", "—"}
    cuts = {at for at, word in enumerate(words) if word in strong}
    for left, right in pairwise(verbs):
        between = range(left + 1, right)
        if not cuts.isdisjoint(between):
            continue
        candidates = (
            [at for at in between if words[at : at + 2] == [",", "and"]]
            or [at for at in between if words[at] in (":", "-", "\u2013")][-1:]
            or [at for at in between if words[at] == "and"]
            or [at for at in between if words[at] in vocabulary.words("relatives")]
            or [at for at in between if words[at] in (",", "(", "then")][-1:]
            or [at for at in between if words[at] in vocabulary.words("conditions")]
            or [at for at in between if words[at] in vocabulary.words("plans")]
            or [at for at in between if words[at] in ("as", "since")]
        )
        cuts.update(candidates[:1])
    return sorted(cuts - {0})


def _only_fillers(words: list[str], vocabulary: Vocabulary) -> bool:
    return all(word in ("and", ",") or word in vocabulary.words("adverbs") for word in words)


def _mood(lead: list[str], vocabulary: Vocabulary) -> Mood:
    """Judge a clause by the words up to its verb, leaving out an opening phrase."""
    if "," in lead[1:-1]:
        lead = lead[len(lead) - lead[::-1].index(",") :]
    # In "the lamp that you no longer need has been returned", the aside sets no mood.
    aside = next((at for at in range(1, len(lead)) if lead[at : at + 2] in _ASIDES), None)
    if aside:
        verb = next(
            (at for at in range(aside + 3, len(lead)) if lead[at] in ("has", "have")), aside
        )
        lead = lead[:aside] + lead[verb:]
    if not vocabulary.words("negations").isdisjoint(lead):
        return "negated"
    if "may" in lead[:-1] and lead[lead.index("may") + 1][:1].isdigit():
        lead = [word for word in lead if word != "may"]
    if "next" in lead[1:] or "remaining" in lead[1:]:
        lead = [word for word in lead if word not in ("next", "remaining")]
    planned = not vocabulary.words("plans").isdisjoint(lead) or "be" in lead or "being" in lead
    return "unreal" if planned or not vocabulary.words("hearsay").isdisjoint(lead) else "asserted"


def _heading_mood(clause: Clause, vocabulary: Vocabulary) -> Mood:
    return "negated" if clause.words[0] in vocabulary.words("failures") else clause.mood
