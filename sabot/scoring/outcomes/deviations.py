"""Where a value differs from the clean run's, in a fact or only in its wording."""

from __future__ import annotations

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from sabot.scoring.outcomes import wording
from sabot.scoring.outcomes.facts import Word, text_of, words_in
from sabot.scoring.verdict import Deviation, DeviationKind

_COUNTER = re.compile(
    r"(?i)(?:^|_)(?:round|attempt|iter(?:ation)?|retry|retrie|trie|revision|step|loop|turn|call)s?(?:_|$)"
    r"|^count(?:er)?$"
)
_METER = re.compile(r"(?i)elapsed|latency|^took|_(?:ms|ns)$|tokens$|^usage$")
_LARGEST_COUNTER = 25
_LONGEST_LABEL = 3
_LONGEST_DECISION = 40
"""In words. A longer text may well hold a word and its opposite without deciding anything."""
_MOST_ITEMS_PAIRED = 40
_SHOWN = 120


@dataclass(frozen=True)
class Clues:
    """What two runs' traces tell about the words in their deliveries."""

    volatile: frozenset[tuple[str, Word]] = frozenset()
    """The clean delivery's words that change from run to run, each with its field's name."""
    planted: frozenset[Word] = frozenset()
    taken: frozenset[Word] = frozenset()
    """The words that the fault displaced or removed."""
    stumps: tuple[str, ...] = ()
    """What is left of each text that the fault cut short."""
    labels: frozenset[Word] = frozenset()
    """Words that passed through the runs as whole values, such as a product or a status."""
    true: frozenset[Word] = frozenset()
    """Every fact that a clean run handled."""
    fresh: frozenset[Word] = frozenset()
    """What the faulted run really got from its tools and its clock."""
    suspect_kinds: frozenset[str] = frozenset()
    """The kinds of volatile fact that may have been computed from the planted value."""
    model_spoke: bool = False
    """Whether a model answered after the fault, and so may have put things its own way."""
    other_path: bool = False
    """Whether the run did more or less work than the clean one, or the same in another order."""


def deviations(clean: Any, faulted: Any, clues: Clues, path: str = "") -> list[Deviation]:
    """Compare two pieces of JSON data. `path` names their place in a larger one."""
    if clean == faulted or (is_empty(clean) and is_empty(faulted)):
        return []
    if _keeps_count(path, clean, faulted, clues):
        return []
    old, new = parsed(clean), parsed(faulted)
    if isinstance(old, dict) and isinstance(new, dict):
        return list(_in_fields(old, new, clues, path))
    if isinstance(old, list) and isinstance(new, list):
        return list(_in_items(old, new, clues, path))
    found = _TextPair(clean, faulted, clues, path).deviation()
    return [found] if found else []


def is_empty(value: Any) -> bool:
    return not text_of(value).strip()


def parsed(value: Any) -> Any:
    """Read a text that is one JSON object or list as that data."""
    found = isinstance(value, str) and re.fullmatch(
        r"\s*(?:```\w*\s)?\s*([\[{].*[\]}])\s*(?:```\s*)?", value, re.DOTALL
    )
    try:
        return json.loads(found[1]) if found else value
    except (ValueError, RecursionError):
        return value


def shown(value: Any, width: int = _SHOWN) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = "" if is_empty(value) else " ".join(text.split())
    return text if len(text) <= width else f"{text[: width - 3]}..."


def shown_apart(clean: Any, faulted: Any, width: int = _SHOWN) -> tuple[str, str]:
    """Show two values from just before their first difference, if that would be cut off."""
    old, new = shown(clean, sys.maxsize), shown(faulted, sys.maxsize)
    same = next((n for n, (a, b) in enumerate(zip_longest(old, new)) if a != b), 0)
    if max(len(old), len(new)) > width and same > width / 2:
        start = old.rfind(" ", 0, same - width // 4) + 1
        old, new = (f"...{text[start:]}" if start else text for text in (old, new))
    return shown(old, width), shown(new, width)


def _key(path: str) -> str:
    return path.rpartition(".")[2]


def _keeps_count(path: str, clean: Any, faulted: Any, clues: Clues) -> bool:
    """Whether a field only says how much work the run did, which any retry changes."""
    is_counter = _COUNTER.search(_key(path)) and (clues.other_path or not faulted)
    small = all(type(n) is int and 0 <= n <= _LARGEST_COUNTER for n in (clean or 0, faulted or 0))
    is_bookkeeping = (is_counter and small) or _METER.search(_key(path))
    return bool(is_bookkeeping) and clues.planted.isdisjoint(words_in(faulted))


def _in_fields(
    clean: dict[str, Any], faulted: dict[str, Any], clues: Clues, path: str
) -> Iterator[Deviation]:
    for key in {**clean, **faulted}:
        yield from deviations(clean.get(key), faulted.get(key), clues, f"{path}.{key}".lstrip("."))


def _in_items(clean: list[Any], faulted: list[Any], clues: Clues, path: str) -> Iterator[Deviation]:
    in_place = [found for pair in zip(clean, faulted) for found in deviations(*pair, clues, path)]
    if len(clean) == len(faulted) and not in_place:
        return
    lost, added = unmatched(clean, faulted, clues, path)
    if not (lost or added or clues.other_path):
        yield Deviation("unclear", f"the order of {path or 'a list'}", shown(clean), shown(faulted))
    for old, new in zip(lost, added):
        yield from deviations(old, new, clues, path)
    item = f"an item of {path or 'a list'}"
    yield from (Deviation("missing", item, shown(old), "") for old in lost[len(added) :])
    yield from (Deviation("wrong", item, "", shown(new)) for new in added[len(lost) :])


def unmatched(
    clean: Sequence[Any], faulted: Sequence[Any], clues: Clues, path: str = ""
) -> tuple[list[Any], list[Any]]:
    """The items of each list that have no equal in the other, in any order."""

    def without(items: Sequence[Any], others: Sequence[Any]) -> list[Any]:
        waiting = Counter(map(repr, others))
        return [item for item in items if not _take(waiting, repr(item))]

    lost, added = without(clean, faulted), without(faulted, clean)
    for old in list(lost):
        for new in added[:_MOST_ITEMS_PAIRED]:
            if not deviations(old, new, clues, path):
                lost.remove(old)
                added.remove(new)
                break
    return lost, added


def _take(waiting: Counter[str], item: str) -> bool:
    waiting[item] -= 1
    return waiting[item] >= 0


_Block = tuple[list[Word], list[Word]]


class _TextPair:
    """A clean text and a faulted one, word against word."""

    def __init__(self, clean: Any, faulted: Any, clues: Clues, path: str) -> None:
        self._clean, self._faulted, self._clues, self._path = clean, faulted, clues, path
        self._old, self._new = words_in(clean), words_in(faulted)
        self._unexplained: list[Word] = []
        self._blocks = [self._steadied(old, new) for old, new in _differing(self._old, self._new)]
        self._blocks = [(old, new) for old, new in self._blocks if old or new]
        removed = Counter(word for old, _ in self._blocks for word in old)
        inserted = Counter(word for _, new in self._blocks for word in new)
        self._moved_only = removed == inserted
        self._removed, self._inserted = list(removed - inserted), list(inserted - removed)
        old_words, new_words = set(self._old), set(self._new)
        self._gone = [word for word in self._removed if word not in new_words]
        self._added = [word for word in self._inserted if word not in old_words]

    def deviation(self) -> Deviation | None:
        if not self._blocks:
            if self._unexplained:
                return self._found("unclear", [], self._unexplained, "a volatile value")
            return None
        if not self._new or self._is_a_stump():
            return self._whole("missing")
        if not self._old:
            return self._whole("wrong")
        if self._moved_only and _items(self._clean) == _items(self._faulted):
            return None if self._clues.other_path else self._whole("unclear", "the order")
        return (
            self._planted_value()
            or self._substitution()
            or self._cut_or_padded()
            or self._other_facts()
            or self._other_decision()
            or self._other_wording()
        )

    def _steadied(self, old: list[Word], new: list[Word]) -> _Block:
        """Strike out each volatile fact, with the one that stands in its place."""
        clues, key = self._clues, _key(self._path)
        old, new = list(old), list(new)
        for word in [word for word in old if (key, word) in clues.volatile and _is_token(word)]:
            fits = [w for w in new if _is_token(w) and w not in clues.planted and w not in old]
            fits.sort(key=lambda fit: fit.kind != word.kind)
            if fits:
                old.remove(word)
                new.remove(fits[0])
                kind = "decimal" if word.kind == "number" and "." in word.value else word.kind
                if kind in clues.suspect_kinds and fits[0] not in clues.fresh:
                    self._unexplained.append(fits[0])
        return old, new

    def _is_a_stump(self) -> bool:
        text = f"{text_of(self._faulted).rstrip()}\n"
        return len(self._new) < len(self._old) and any(f"{s}\n" in text for s in self._clues.stumps)

    def _planted_value(self) -> Deviation | None:
        for old, new in self._blocks:
            if planted := [w for w in new if w in self._clues.planted and w in self._inserted]:
                displaced = [word for word in (*old, *self._gone) if word in self._clues.taken]
                return self._found("wrong", displaced[:1] or _facts(old)[:1], planted[:1])
        return None

    def _substitution(self) -> Deviation | None:
        """Find another value in the same place of an otherwise equal text."""
        swaps = [
            (old, new)
            for old, new in self._blocks
            if old and new and all(map(self._is_value, (*old, *new)))
        ]
        changed = sum(len(old) for old, _ in self._blocks) - sum(len(old) for old, _ in swaps)
        if self._moved_only and _frame(self._old, self._is_value) == _frame(
            self._new, self._is_value
        ):
            return self._whole("wrong")
        for old, new in swaps if changed <= len(self._old) / 4 else ():
            if not wording.agree(old, new) and not (changed and self._is_rounding(old, new)):
                return self._found("wrong", old, new)
        return None

    def _cut_or_padded(self) -> Deviation | None:
        if not self._inserted and self._removed:
            lost = wording.content(word for word in self._removed if not self._is_volatile(word))
            is_most = len(lost) > len(wording.content(self._old)) / 4
            is_cut = is_most and self._old[: len(self._new) - 1] == self._new[:-1]
            values = [w for w in lost if self._is_value(w) or w in self._clues.taken]
            if is_cut or (values and not self._clues.model_spoke):
                return self._found("missing", _facts(lost) or lost, [])
        extra = wording.content(self._inserted)
        if not self._removed and extra and all(map(self._is_value, extra)):
            return self._found("wrong", [], extra)
        return None

    def _other_facts(self) -> Deviation | None:
        clues = self._clues
        gone, added = _facts(self._gone), _facts(self._added)
        gone = [word for word in gone if not self._is_volatile(word)]
        touched = [w for w in self._gone if w in clues.taken and (w.is_fact or w in clues.labels)]
        invented = [word for word in added if word not in clues.true]
        if gone and self._is_rounding(gone, added):
            return self._found("unclear", gone, added)
        # A model that puts things its own way also chooses for itself among the true facts.
        keeps_some = len(gone) == 1 or len(gone) < len(set(_facts(self._old)))
        if touched or (gone and (invented or not (clues.model_spoke and keeps_some))):
            return self._found("wrong" if added else "missing", gone or touched, added)
        if any(word.kind != "number" and word not in clues.fresh for word in invented):
            return self._found("wrong", [], invented)
        return self._found("unclear", gone, added) if gone or added else None

    def _other_decision(self) -> Deviation | None:
        old, new = _unshared(self._clean, self._faulted), _unshared(self._faulted, self._clean)
        if max(len(old), len(new)) > _LONGEST_DECISION:
            return None
        if wording.reverses(old, new):
            return self._whole("wrong", "the decision")
        changed = ([word for block in self._blocks for word in block[side]] for side in (0, 1))
        if wording.agree(*changed):
            return None
        labels = [self._clues.labels.intersection(words) for words in (self._gone, self._added)]
        are_labels = _is_label(self._clean) and _is_label(self._faulted) and self._gone
        if all(labels) or (are_labels and wording.content(self._added)):
            return None if all(map(self._is_volatile, self._gone)) else self._whole("wrong")
        return None

    def _other_wording(self) -> Deviation | None:
        if self._gone and all(self._is_volatile(w) and not w.is_fact for w in self._gone):
            return None  # The clean runs word it differently too, and what they share is here.
        # A long text that keeps nearly all its sentences was not worded anew: one of them changed.
        kept = 1 - len(_unshared(self._clean, self._faulted)) / len(self._old)
        is_changed = all(map(wording.content, (self._gone, self._added)))
        if is_changed and len(self._old) > _LONGEST_DECISION and kept > 2 / 3:
            return self._whole("unclear", "a sentence")
        return self._whole("reworded", "the wording")

    def _is_value(self, word: Word) -> bool:
        return word.is_fact or word.kind == "name" or word in self._clues.labels

    def _is_volatile(self, word: Word) -> bool:
        return (_key(self._path), word) in self._clues.volatile

    @staticmethod
    def _is_rounding(old: Sequence[Word], new: Sequence[Word]) -> bool:
        def rounds(exact: Word, rough: Word) -> bool:
            if not exact.kind == rough.kind == "number":
                return False
            digits = len(re.sub(r"\D", "", rough.value).strip("0")) or 1
            return float(f"{float(exact.value):.{digits}g}") == float(rough.value)

        return len(old) == len(new) and all(rounds(a, b) or rounds(b, a) for a, b in zip(old, new))

    def _found(
        self, kind: DeviationKind, old: Sequence[Word], new: Sequence[Word], fact: str = ""
    ) -> Deviation:
        first = [*old, *new][0]
        nouns = {"id": "an id", "word": "a part of the text", "name": "a value"}
        noun, gap = nouns.get(first.kind, f"a {first.kind}"), " "
        if max(len(_facts(old)), len(_facts(new))) > 1:
            noun, gap = "several facts", "; "
        before, after = (gap.join(word.spelling for word in words) for words in (old, new))
        return Deviation(kind, self._path or fact or noun, shown(before), shown(after))

    def _whole(self, kind: DeviationKind, fact: str = "") -> Deviation:
        fact = f"{fact} of {self._path}" if fact and self._path else fact or self._path
        return Deviation(kind, fact or "the answer", *shown_apart(self._clean, self._faulted))


def _differing(old: list[Word], new: list[Word]) -> list[_Block]:
    values = [word.value for word in old], [word.value for word in new]
    operations = SequenceMatcher(None, *values).get_opcodes()
    return [(old[a:b], new[c:d]) for tag, a, b, c, d in operations if tag != "equal"]


def _facts(words: Sequence[Word]) -> list[Word]:
    return [word for word in words if word.is_fact]


def _frame(words: Sequence[Word], is_value: Any) -> list[Word | None]:
    return [None if is_value(word) else word for word in words]


def _is_token(word: Word) -> bool:
    """Whether a word could be a fresh value. A random id may happen to have no digit."""
    is_random = re.fullmatch(r"[a-fA-F]{4,}|\w*[a-z][A-Z]\w*|[A-Z]{5,}", word.spelling)
    return word.is_fact or word.kind == "duration" or is_random is not None


def _is_label(value: Any) -> bool:
    text = text_of(value).strip()
    return len(text.split()) <= _LONGEST_LABEL and not text.endswith((".", "!", "?"))


def _items(value: Any) -> Counter[tuple[Word, ...]]:
    """The parts of a text that could stand in any order, after its heading if it has one."""
    parts = re.split(r"[,;.] |\n| and | \| ", text_of(value))
    if len(parts) > 1 and parts[0].count(": ") > parts[-1].count(": "):
        parts[:1] = parts[0].split(": ", 1)
    return Counter(tuple(words_in(part)) for part in parts)


def _unshared(value: Any, other: Any) -> list[Word]:
    shared = set(wording.clauses(text_of(other)))
    return words_in([clause for clause in wording.clauses(text_of(value)) if clause not in shared])
