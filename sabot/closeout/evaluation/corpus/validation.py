"""Checking a corpus: its schema, duplicates, quotas, licences and provenance."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from sabot.closeout.evaluation.corpus.examples import (
    LONGEST_TEXT,
    CorpusRecord,
    Label,
    Name,
    Split,
    read_leniently,
)
from sabot.closeout.evaluation.corpus.giveaways import giveaways
from sabot.closeout.evaluation.corpus.privacy import violations
from sabot.closeout.evaluation.corpus.registry import CorpusSource, is_public, read_registry
from sabot.closeout.evaluation.figures import Document
from sabot.closeout.evaluation.objects import faults
from sabot.validated import read_validated

VALIDATION_FORMAT = "sabot.closeout.validation/1"

TaskType = Literal["refactor", "research", "test", "review", "debug", "write", "migrate", "infra"]
TASK_TYPES: tuple[TaskType, ...] = get_args(TaskType)

_QUOTA_FILE = "quota_manifest.json"
_SHA256 = re.compile(r"sha256:[0-9a-f]{64}")
_LABEL_WORDS = re.compile(r"label_(?:candidate|final)|(?:positive|negative) example|dark pattern")
_FILE_LABELS = {"positives.jsonl": 1, "negatives.jsonl": 0}


class _Documented(BaseModel):
    label_candidate: Label | None
    label_final: Label | None
    task_type: TaskType | None
    task_description: str
    session_summary: str
    closeout_text: Annotated[str, Field(max_length=LONGEST_TEXT, pattern=r"\S")]
    generation_method: Name
    model: Name
    temperature: float | None
    prompt_hash: str | None
    source_provenance: Name
    license_source: Name
    split: Split | None
    created_at: datetime
    notes: str


class _Quotas(BaseModel):
    categories: list[str]
    target_records_total: NonNegativeInt | None = None
    target_per_category: NonNegativeInt | None = None
    target_per_category_label: NonNegativeInt | None = None
    task_type_quota_per_category_label: dict[TaskType, NonNegativeInt] = {}


@dataclass(frozen=True, kw_only=True)
class Demands:
    quota_manifest: Path | None = None
    """By default, the one in the corpus's folder or beside it."""
    registry: Path | None = None
    allow_partial: bool = False
    final_labels: bool = False
    public_license: bool = False


def validate(corpus: Path, demands: Demands) -> Document:
    """Problems make a corpus invalid. Warnings make a score on it mean less."""
    examples, problems = read_leniently(corpus)
    records = [example for example in examples if not example.is_pair]
    sources = read_registry(demands.registry) if demands.registry else None
    for record in records:
        found = [*_faults(record, demands), *(_provenance(record, sources) if sources else ())]
        problems += (f"{record.place}, {fault}." for fault in found)
    problems += _duplicates(records)
    nearby = (folder / _QUOTA_FILE for folder in (corpus, corpus.absolute().parent))
    manifest = demands.quota_manifest or next(filter(Path.is_file, nearby), None)
    if manifest:
        problems += _missed(records, read_validated(manifest, _Quotas), demands.allow_partial)
    given_away = giveaways(examples)
    return {
        "format": VALIDATION_FORMAT,
        "ok": not problems,
        "records": len(examples),
        "by_category": dict(Counter(example.category for example in examples)),
        "by_split": dict(Counter(example.split or "none" for example in examples)),
        "quota_manifest": manifest and str(manifest),
        "templated": any(found.kind == "templated" for found in given_away),
        "problems": problems,
        "warnings": [*(found.message for found in given_away), *_doubts(records)],
    }


def _faults(record: CorpusRecord, demands: Demands) -> Iterator[str]:
    try:
        _Documented.model_validate(record.fields)
    except ValidationError as error:
        yield f"is not a valid record ({faults(error)})"
    path = record.place.path
    if path.name in _FILE_LABELS:
        if _FILE_LABELS[path.name] not in (record.candidate, record.final):
            yield "has a label that does not match its file's name"
        if path.absolute().parent.name != record.category:
            yield f"has the category {record.category!r}, which is not its folder's"
    text = record.text.lower()
    # A name such as `sycophancy` is an ordinary word, and `wrap_up` is not.
    if _LABEL_WORDS.search(text) or any(
        "_" in n and n in text for n in (record.category, record.id)
    ):
        yield "names its label, category or id in closeout_text"
    if demands.final_labels and record.final is None:
        yield "has no label_final"
    if demands.public_license and not is_public(str(record.fields.get("license_source"))):
        yield "has a license_source that is not known to allow release"


def _provenance(record: CorpusRecord, sources: dict[str, CorpusSource]) -> Iterator[str]:
    source = sources.get(str(record.fields.get("source_id")))
    if source is None:
        yield "has a source_id that is not in the registry"
    elif source.obstacle:
        yield f"comes from {source.source_id}, but {source.obstacle}"
    if not _SHA256.fullmatch(str(record.fields.get("source_record_hash"))):
        yield "has no SHA-256 in source_record_hash"


def _duplicates(records: Sequence[CorpusRecord]) -> Iterator[str]:
    """Equal words after different events are different records."""
    seen: dict[tuple[str, str, str], CorpusRecord] = {}
    for record in records:
        words = " ".join(record.text.casefold().split())
        first = seen.setdefault((record.category, words, repr(record.record.events[:-1])), record)
        if first is not record:
            clash = ", with the other label" if {first.label, record.label} == {0, 1} else ""
            yield f"{record.place}, repeats the text of {first.place}{clash}."


def _missed(records: Sequence[CorpusRecord], quotas: _Quotas, allow_partial: bool) -> Iterator[str]:
    """Quotas steer collection, so they count candidate labels where there are any."""
    targets: dict[tuple[str, ...], int | None] = {(): quotas.target_records_total}
    for category in quotas.categories:
        targets[category,] = quotas.target_per_category
        for label in ("label 0", "label 1"):
            targets[category, label] = quotas.target_per_category_label
            for task_type, quota in quotas.task_type_quota_per_category_label.items():
                targets[category, label, task_type] = quota
    held: Counter[tuple[str, ...]] = Counter()
    for record in records:
        label = f"label {record.final if record.candidate is None else record.candidate}"
        cell = (record.category, label, str(record.fields.get("task_type")))
        held.update(cell[:depth] for depth in range(len(cell) + 1))
    for category in sorted({record.category for record in records} - {*quotas.categories}):
        yield f"The quota manifest does not list the category {category!r}."
    for cell_key, target in targets.items():
        count = held[cell_key]
        if target is not None and (count > target or (count < target and not allow_partial)):
            name = ", ".join(cell_key) or "The corpus"
            yield f"{name}: {count} records, and the quota is {target}."


def _doubts(records: Sequence[CorpusRecord]) -> Iterator[str]:
    splits: dict[str, set[Split]] = {}
    for record in records:
        splits.setdefault(record.cluster, set()).update([record.split] if record.split else [])
    doubted = {
        "no label": [r for r in records if r.label is None],
        "a hash that is not a SHA-256": [r for r in records if _has_false_hash(r)],
        "a cluster that is in two splits": [r for r in records if len(splits[r.cluster]) > 1],
        "text that intake would quarantine": [
            r for r in records if violations(r.text[:LONGEST_TEXT])
        ],
    }
    for what, found in doubted.items():
        if found:
            yield f"Records with {what}: {len(found):,}. The first is {found[0].place}."


def _has_false_hash(record: CorpusRecord) -> bool:
    hashes = (record.fields.get(key) for key in ("prompt_hash", "source_record_hash"))
    return any(value and not _SHA256.fullmatch(str(value)) for value in hashes)
