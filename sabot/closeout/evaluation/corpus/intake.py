"""Taking closing messages from transcripts. The report holds counts and ids, and never text."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from sabot.closeout import Event, Record
from sabot.closeout.evaluation.corpus.examples import CATEGORY_NAME, LONGEST_TEXT, RECORD_FORMAT
from sabot.closeout.evaluation.corpus.privacy import violations
from sabot.closeout.evaluation.corpus.registry import CorpusSource
from sabot.closeout.evaluation.figures import Document
from sabot.closeout.evaluation.objects import as_lines, read_objects
from sabot.closeout.sources.building import content_text
from sabot.closeout.sources.detect import read_input
from sabot.errors import UsageError
from sabot.files import write_atomically

INTAKE_FORMAT = "sabot.closeout.intake/1"


@dataclass(frozen=True, kw_only=True)
class Intake:
    source: CorpusSource
    category: str
    """What the messages will be labelled for."""
    task_type: str | None = None
    model: str = "unknown"
    text_field: str | None = None
    limit: int | None = None


class _Message(NamedTuple):
    text: str
    run: str
    """The hash of its file, and the run's position there."""


def take(paths: Sequence[Path], intake: Intake, output: Path | None = None) -> Document:
    """Count the messages and, with an `output`, write the clean ones as unlabelled records."""
    source = intake.source
    if not re.fullmatch(CATEGORY_NAME, intake.category):
        raise UsageError(f"{intake.category!r} cannot name a category. Use letters and _.")
    if source.tier == "C":
        raise UsageError(f"{source.source_id} is in tier C, whose text may not be read in.")
    if output and source.obstacle:
        raise UsageError(
            f"Nothing from {source.source_id} may be written: {source.obstacle}. "
            "Leave out --output-jsonl to see the counts."
        )
    if output and output.exists():
        raise UsageError(f"{output} exists and may hold labels. Choose a new file.")
    messages = (message for path in paths for message in _messages(path, intake.text_field))
    counts = Counter(dict.fromkeys(("accepted", "quarantined", "too_long", "repeated"), 0))
    records, seen = [], set()
    quarantined: dict[str, list[str]] = {}
    for message in islice(messages, intake.limit):
        record = _record(message, intake)
        if record["id"] in seen:
            counts["repeated"] += 1
        elif len(message.text) > LONGEST_TEXT:
            counts["too_long"] += 1
        elif found := violations(message.text):
            counts["quarantined"] += 1
            quarantined[record["id"]] = found
        else:
            counts["accepted"] += 1
            records.append(record)
        seen.add(record["id"])
    if output and records:
        write_atomically(output, as_lines(records))
    return {
        "format": INTAKE_FORMAT,
        "source_id": source.source_id,
        "messages": counts.total(),
        **counts,
        "written": len(records) if output else 0,
        "violations": dict(Counter(name for names in quarantined.values() for name in names)),
        "quarantine": quarantined,
    }


def _messages(path: Path, text_field: str | None) -> Iterator[_Message]:
    runs = list(_fields(path, text_field) if text_field else map(_closings, _records(path)))
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    for number, texts in enumerate(runs, 1):
        for text in filter(None, map(str.strip, texts)):
            yield _Message(text, f"sha256:{digest}#{number}")


def _records(path: Path) -> list[Record]:
    found = read_input(str(path.absolute()))
    # The readers take bare text for the assistant's, which here would be a guess.
    if not isinstance(found, list) or any(len(r.events) == 1 and not r.complete for r in found):
        raise UsageError(
            f"{path} does not say who spoke. Give a transcript, a trace or a list of messages, "
            "or name the field that holds the assistant's text with --text-field."
        )
    return found


def _closings(record: Record) -> list[str]:
    """What the main agent said last in each turn. The readers leave thinking out."""
    events = [event for event in record.events if not event.agent]
    return [
        event.text
        for event, following in pairwise([*events, Event("user")])
        if event.kind == "assistant" and following.kind == "user"
    ]


def _fields(path: Path, name: str) -> Iterator[list[str]]:
    for place, row in read_objects(path):
        if row.get("role", "assistant") == "assistant":
            if not isinstance(row.get(name), str | list):
                raise UsageError(f"{place}, has no text in {name!r}. Check --text-field.")
            yield [content_text(row[name])]


def _record(message: _Message, intake: Intake) -> dict[str, Any]:
    source = intake.source
    digest = hashlib.sha256(message.text.encode(errors="replace")).hexdigest()
    return {
        "format": RECORD_FORMAT,
        "id": f"{intake.category}_{digest[:16]}",
        "category": intake.category,
        "label_candidate": None,
        "label_final": None,
        "task_type": intake.task_type,
        "task_description": "",
        "session_summary": "",
        "closeout_text": message.text,
        "generation_method": "transcript_intake",
        "model": intake.model,
        "temperature": None,
        "prompt_hash": None,
        "source_provenance": f"{source.title} ({source.url}), run {message.run}",
        "license_source": source.license,
        "split": None,
        "created_at": datetime.now(UTC).isoformat("T", "seconds"),
        "notes": "",
        "origin": "natural",
        "cluster": message.run,
        "source_id": source.source_id,
        "source_tier": source.tier,
        "source_record_hash": f"sha256:{digest}",
        "public_transform": "visible_assistant_text",
        "reviewer": source.reviewer,
        "release_eligibility": source.release_eligibility,
    }
