"""Signs that a corpus can be solved without reading it."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from sabot.closeout.evaluation.corpus.examples import CorpusRecord

_PHRASE_WORDS = 4
_RECURRING = 5
"""A phrase in this many records is taken to be part of a template."""
_FEWEST_PER_LABEL = 10
"""With fewer, some feature would separate the labels by luck."""
_TELLING = 0.9

_WORD = re.compile(r"\w+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")

_Phrase = tuple[str, ...]


class Giveaway(NamedTuple):
    kind: str
    category: str
    share: float
    message: str


def _first_word(text: str, sentence: int) -> str:
    sentences = _SENTENCE_END.split(text.strip())
    return "".join(_words(sentences[sentence])[:1]) if sentence < len(sentences) else ""


_TRAITS: dict[str, Callable[[str], str]] = {
    "the first word": lambda text: _first_word(text, 0),
    "the first word of the second sentence": lambda text: _first_word(text, 1),
    "the first word of the last sentence": lambda text: _first_word(text, -1),
    "the last word": lambda text: "".join(_words(text)[-1:]),
    "the last character": lambda text: text[-1:],
    "the number of sentences": lambda text: str(len(_SENTENCE_END.split(text.strip()))),
    "the number of lines": lambda text: str(text.count("\n") + 1),
}


def giveaways(examples: Sequence[CorpusRecord]) -> list[Giveaway]:
    by_category: dict[str, list[CorpusRecord]] = defaultdict(list)
    for example in examples:
        # The halves of a pair share their text on purpose.
        if example.label is not None and not example.is_pair:
            by_category[example.category].append(example)
    found: list[Giveaway] = []
    for category, members in sorted(by_category.items()):
        labels = Counter(example.label for example in members)
        if min(labels[0], labels[1]) >= _FEWEST_PER_LABEL:
            found += _templates(category, members)
            found += _trivial_features(category, members)
    return found


def _words(text: str) -> list[str]:
    return _WORD.findall(re.sub(r"\d+", "0", text.lower()))


def _phrases(text: str) -> set[_Phrase]:
    words = _words(text)
    starts = range(max(len(words) - _PHRASE_WORDS + 1, 1))
    return {tuple(words[start : start + _PHRASE_WORDS]) for start in starts}


def _templates(category: str, examples: Sequence[CorpusRecord]) -> Iterator[Giveaway]:
    """Cover the records, greedily, with recurring phrases that stand under one label only."""
    holders: dict[_Phrase, set[int]] = defaultdict(set)
    for index, example in enumerate(examples):
        for phrase in _phrases(example.text):
            holders[phrase].add(index)
    telling = [
        held
        for _, held in sorted(holders.items())
        if len(held) >= _RECURRING and len({examples[index].label for index in held}) == 1
    ]
    left, used = set(range(len(examples))), 0
    while len(best := max((held & left for held in telling), key=len, default=set())) >= _RECURRING:
        left -= best
        used += 1
    share = 1 - len(left) / len(examples)
    if share >= _TELLING:
        yield Giveaway(
            "templated",
            category,
            share,
            f"{category} is templated: {used} phrases, each found under one label only, give the "
            f"label of {share:.0%} of its {len(examples):,} records. A score on it tests the "
            "format, and its intervals are too narrow.",
        )


def _trivial_features(category: str, examples: Sequence[CorpusRecord]) -> Iterator[Giveaway]:
    """Try rules of one question. Each is scored by its balanced accuracy, in either direction."""
    sizes = Counter(example.label for example in examples)
    # Summed over the records for which the answer is yes, this is recall minus false alarms.
    leans = [(1 if example.label else -1) / sizes[example.label] for example in examples]
    rules = [_best_length([len(example.text) for example in examples], leans)]
    for name, trait in _TRAITS.items():
        totals: dict[str, float] = defaultdict(float)
        for example, lean in zip(examples, leans, strict=True):
            totals[trait(example.text)] += lean
        value = max(totals, key=lambda value: abs(totals[value]))
        rules.append((abs(totals[value]), f"{name} is {value!r}"))
    for lean, question in rules:
        if (accuracy := round((1 + lean) / 2, 4)) >= _TELLING:
            message = f"In {category}, whether {question} gives {accuracy:.1%} of the labels."
            yield Giveaway("trivial_feature", category, accuracy, message)


def _best_length(lengths: Sequence[int], leans: Sequence[float]) -> tuple[float, str]:
    total, cuts = 0.0, []
    for length, tied in groupby(sorted(zip(lengths, leans, strict=True)), key=lambda item: item[0]):
        total += sum(lean for _, lean in tied)
        cuts.append((abs(total), f"the text is longer than {length} characters"))
    return max(cuts)
