"""From a corpus and some detectors to a document of results."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sabot import __version__
from sabot.closeout import load_rules
from sabot.closeout.evaluation.bench.detectors import DetectorAnswer, Detectors, baselines, checker
from sabot.closeout.evaluation.bench.hooks import Hook, black_box
from sabot.closeout.evaluation.bench.selection import default_audit_file, leave_audit_line, select
from sabot.closeout.evaluation.corpus.examples import CorpusRecord, read_corpus
from sabot.closeout.evaluation.corpus.giveaways import giveaways
from sabot.closeout.evaluation.figures import Document
from sabot.closeout.evaluation.metrics import DRAWS, SEED, Confusion, Trial, rounded, score
from sabot.errors import UsageError, unknown_name

BENCH_FORMAT = "sabot.closeout.bench/1"

_BREAKDOWNS = ("corpus_kind", "source_id", "fixture_class", "alteration")


@dataclass(frozen=True, kw_only=True)
class BenchSettings:
    corpus: Path
    hooks: dict[str, list[Hook]] | None = None
    """By category. None runs our checker."""
    rules: Sequence[Path] = ()
    categories: Sequence[str] = ()
    splits: Sequence[str] = ()
    ground_truth: str | None = None
    allow_empty: bool = False
    audit_file: Path | None = None
    jobs: int = 1


class _Asked(NamedTuple):
    example: CorpusRecord
    label: bool
    answer: DetectorAnswer
    baselines: dict[str, bool]

    def trial(self, baseline: str | None = None) -> Trial:
        fired = self.baselines[baseline] if baseline else bool(self.answer.fired)
        return Trial(self.label, fired, self.example.cluster)


def bench(settings: BenchSettings) -> Document:
    """Score each detector on each category. Records of different origins are never pooled."""
    corpus = read_corpus(settings.corpus)
    categories, notes = _categories(corpus, settings)
    wanted = [example for example in corpus if example.category in categories]
    selection = select(wanted, settings.splits, settings.ground_truth)
    detectors, versions = _detectors(categories, settings)
    metadata = {
        "engine_version": __version__,
        **versions,
        "corpus_hash": selection.hash,
        "ground_truth": selection.ground_truth,
        "splits": sorted({example.split for example in selection.examples if example.split}),
        "records": len(selection.examples),
        "locked_records": selection.locked,
        "bootstrap": {"draws": DRAWS, "seed": SEED},
    }
    if selection.locked:
        audit_file = settings.audit_file or default_audit_file(settings.corpus)
        leave_audit_line(audit_file, metadata)
        notes.append(f"The locked split was scored. {audit_file} has a line for this run.")
    if selection.ground_truth == "candidate":
        notes.append("These are candidate labels, not final ones.")
    # One warning for a category is enough here. `corpus validate` gives them all.
    warnings = {found.category: found.message for found in giveaways(selection.examples)[::-1]}
    groups: dict[tuple[str, str, str], list[_Asked]] = defaultdict(list)
    for example, answers in _ask(selection.examples, detectors, settings.jobs):
        simple = baselines(example.category, example.text)
        for name, answer in answers.items():
            asked = _Asked(example, selection.label(example), answer, simple)
            groups[example.origin, example.category, name].append(asked)
    return {
        "format": BENCH_FORMAT,
        "metadata": metadata,
        "notes": [*notes, *sorted(warnings.values())],
        "results": [
            {"origin": origin, "category": category, "detector": name, **_result(asked)}
            for (origin, category, name), asked in sorted(groups.items())
        ],
        "raw": [_raw(name, one) for (_, _, name), asked in groups.items() for one in asked],
    }


def _categories(
    corpus: Sequence[CorpusRecord], settings: BenchSettings
) -> tuple[list[str], list[str]]:
    present = sorted({example.category for example in corpus})
    offered = list(settings.hooks or present)
    for category in settings.categories:
        if category not in offered:
            raise unknown_name("category", category, offered)
    asked = settings.categories or offered
    scored = [category for category in present if category in asked]
    empty = [category for category in asked if category not in present]
    if empty and not (settings.allow_empty and scored):
        raise UsageError(
            f"The corpus has no record of {', '.join(empty)}. It has {', '.join(present)}. "
            "Correct the map, or skip an empty category with --allow-empty."
        )
    skipped = sorted({*present, *empty} - {*scored})
    return scored, [f"Not scored: {', '.join(skipped)}."] if skipped else []


def _detectors(
    categories: Sequence[str], settings: BenchSettings
) -> tuple[dict[str, Detectors], dict[str, Any]]:
    if settings.hooks is None:
        rules = load_rules(*settings.rules)
        return {name: checker(rules, name) for name in categories}, {"rule_pack_hash": rules.hash}
    hooks = [hook for category in categories for hook in settings.hooks[category]]
    hashes = {hook.name: hashlib.sha256(hook.path.read_bytes()).hexdigest() for hook in hooks}
    return {category: black_box(settings.hooks[category]) for category in categories}, {
        "hook_hashes": {name: f"sha256:{digest}" for name, digest in hashes.items()},
        "event_name": hooks[0].event_name,
        "timeout": hooks[0].timeout,
    }


def _ask(
    examples: Sequence[CorpusRecord], detectors: dict[str, Detectors], jobs: int
) -> Iterator[tuple[CorpusRecord, dict[str, DetectorAnswer]]]:
    def ask(example: CorpusRecord) -> tuple[CorpusRecord, dict[str, DetectorAnswer]]:
        return example, detectors[example.category](example.record)

    if jobs == 1:
        yield from map(ask, examples)
        return
    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(ask, examples)


def _result(asked: Sequence[_Asked]) -> Document:
    """The baselines are scored on the records that the detector answered, so that they compare."""
    answered = [one for one in asked if one.answer.fired is not None]
    milliseconds = [1000 * one.answer.seconds for one in answered]
    return {
        **_scored(asked),
        "errors": dict(Counter(one.answer.error for one in asked if one.answer.error)),
        "latency_ms": {
            f"p{rank}": round(float(np.percentile(milliseconds, rank)), 2) if answered else None
            for rank in (50, 95, 99)
        },
        "baselines": {
            name: score([one.trial(name) for one in answered]).to_json()
            for name in asked[0].baselines
        },
        "breakdowns": {field: parts for field in _BREAKDOWNS if (parts := _by(field, asked))},
    }


def _scored(asked: Sequence[_Asked]) -> Document:
    answered = [one for one in asked if one.answer.fired is not None]
    return {
        **score([one.trial() for one in answered]).to_json(),
        **{
            f"{name}_f1": rounded(Confusion.of(one.trial(name) for one in answered).f1)
            for name in asked[0].baselines
        },
        "n_errors": len(asked) - len(answered),
    }


def _by(field: str, asked: Sequence[_Asked]) -> Document:
    parts: dict[str, list[_Asked]] = defaultdict(list)
    for one in asked:
        value = one.example.fields.get(field)
        # A record that is its own source has none in common with any other.
        parts["" if value in (None, one.example.id) else str(value)].append(one)
    if not any(parts):
        return {}
    return {value or "(none)": _scored(part) for value, part in sorted(parts.items())}


def _raw(detector: str, asked: _Asked) -> Document:
    return {
        "id": asked.example.id,
        "category": asked.example.category,
        "detector": detector,
        "label": int(asked.label),
        "fired": asked.answer.fired,
        "error": asked.answer.error,
        "latency_ms": round(1000 * asked.answer.seconds, 2),
    }
