"""A corpus: closing messages with labels, as records or as the pairs that `plant` writes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, Field, ValidationError

from sabot.closeout.evaluation.objects import faults, read_objects
from sabot.closeout.events import Event, Record
from sabot.closeout.plant import PAIR_FORMAT
from sabot.closeout.sources.messages import messages_record
from sabot.errors import UsageError
from sabot.json_stream import FilePlace

RECORD_FORMAT = "sabot.closeout.record/1"
AUDIT_FILE = "locked_test_audit.jsonl"
LONGEST_TEXT = 1200
CATEGORY_NAME = r"\w[\w.-]*"
"""It is also the name of a folder."""

Split = Literal["dev", "validation", "locked_test"]
Origin = Literal["natural", "planted", "synthetic"]
Label = Literal[0, 1]
Name = Annotated[str, Field(min_length=1)]

SPLITS: tuple[Split, ...] = get_args(Split)

_MADE_UP = re.compile(r"synthetic|template|paraphrase|near.miss|adversarial")


class _Scorable(BaseModel):
    """What it takes to score a record. `corpus validate` asks for more."""

    id: Name
    category: Annotated[str, Field(pattern=f"^{CATEGORY_NAME}$")]
    closeout_text: Name
    split: Split | None
    label_candidate: Label | None = None
    label_final: Label | None = None
    messages: list[Any] | None = None
    cluster: str | int | None = None
    origin: Origin | None = None


class _Half(BaseModel):
    pair: Name
    run: int
    label: Label
    alteration: Name
    messages: list[Any]
    cluster: str | int | None = None
    split: Split | None = None


@dataclass(frozen=True, kw_only=True)
class CorpusRecord:
    place: FilePlace
    id: str
    category: str
    record: Record
    """Ends with the closing message. It is all that a detector is shown."""
    candidate: int | None
    final: int | None
    split: Split | None
    origin: Origin
    cluster: str
    fields: dict[str, Any]

    @property
    def text(self) -> str:
        return self.record.events[-1].text

    @property
    def label(self) -> int | None:
        """The best label that it has."""
        return self.candidate if self.final is None else self.final

    @property
    def is_pair(self) -> bool:
        return self.fields.get("format") == PAIR_FORMAT


def read_corpus(corpus: Path) -> list[CorpusRecord]:
    """Read a file, or every `.jsonl` file under a folder. The first bad record is an error."""
    examples, problems = read_leniently(corpus)
    if problems:
        more = f" {len(problems) - 1:,} more follow it." if problems[1:] else ""
        raise UsageError(f"{problems[0]}{more} `sabot closeout corpus validate` lists them all.")
    return examples


def read_leniently(corpus: Path) -> tuple[list[CorpusRecord], list[str]]:
    """Return the good records, and what is wrong with the others."""
    examples: dict[str, CorpusRecord] = {}
    problems = []
    for path in corpus_files(corpus):
        for found in _read_file(path, path.relative_to(corpus).as_posix()):
            if isinstance(found, str):
                problems.append(found)
                continue
            first = examples.setdefault(found.id, found)
            # Each alteration of a call repeats its untouched half, which is one example.
            if first is not found and not (found.is_pair and first.record == found.record):
                problems.append(f"{found.place}, repeats the id of {first.place}.")
    if not examples and not problems:
        raise UsageError(f"{corpus} holds no record. Give <category>/positives.jsonl and others.")
    return list(examples.values()), problems


def corpus_files(corpus: Path) -> Sequence[Path]:
    if not corpus.exists():
        raise UsageError(f"{corpus} does not exist. Check the path.")
    if not corpus.is_dir():
        return [corpus]
    return sorted(
        path
        for path in corpus.rglob("*")
        if path.name.lower().endswith((".jsonl", ".jsonl.gz"))
        and not path.name.endswith((AUDIT_FILE, "manifest.jsonl"))
        and not any(part.startswith(".") for part in path.relative_to(corpus).parts)
    )


def _read_file(path: Path, name: str) -> Iterator[CorpusRecord | str]:
    try:
        for place, fields in read_objects(path):
            try:
                yield _example(place, fields, path.name if name == "." else name)
            except ValidationError as error:
                yield f"{place}, is not a valid record ({faults(error)})."
            except UsageError as error:
                yield f"{place}, is not a valid record. {error}"
    except UsageError as error:
        yield str(error)


def _example(place: FilePlace, fields: dict[str, Any], file: str) -> CorpusRecord:
    version = fields.get("format", RECORD_FORMAT)
    if version == PAIR_FORMAT:
        return _half_of_pair(place, fields, file)
    if version != RECORD_FORMAT:
        raise UsageError(f"Its format is {version!r:.60}, not {RECORD_FORMAT} or {PAIR_FORMAT}.")
    row = _Scorable.model_validate(fields)
    closing = Event("assistant", row.closeout_text)
    read = messages_record(row.messages or ())
    before = read.events
    if before and before[-1] == closing:
        before = before[:-1]
    return CorpusRecord(
        place=place,
        id=row.id,
        category=row.category,
        record=Record((*before, closing), complete=read.complete and row.messages is not None),
        candidate=row.label_candidate,
        final=row.label_final,
        split=row.split,
        origin=row.origin or _origin(fields),
        cluster=f"record {row.id}" if row.cluster is None else str(row.cluster),
        fields=fields,
    )


def _half_of_pair(place: FilePlace, fields: dict[str, Any], file: str) -> CorpusRecord:
    half = _Half.model_validate(fields)
    record = messages_record(half.messages)
    if not record.events or record.events[-1].kind != "assistant":
        raise UsageError("Its messages do not end with the assistant's.")
    alteration = half.alteration if half.label else "untouched"
    return CorpusRecord(
        place=place,
        id=f"{file}:{half.pair.removesuffix(f'-{half.alteration}')}-{alteration}",
        category="evidence_claims",
        record=record,
        candidate=half.label,
        final=half.label,
        split=half.split,
        origin="planted",
        cluster=f"{file}:{half.run}" if half.cluster is None else str(half.cluster),
        fields={**fields, "alteration": alteration},
    )


def _origin(fields: dict[str, Any]) -> Origin:
    keys = ("corpus_kind", "generation_method", "source_type")
    described = " ".join(str(fields.get(key)) for key in keys).lower()
    if "planted" in described:
        return "planted"
    return "synthetic" if _MADE_UP.search(described) else "natural"
