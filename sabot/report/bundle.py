"""Some cells of one group with their baseline, packed for the page to open on demand."""

import base64
import gzip
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from sabot.report.changes import Pieces, align, as_text, changed_words, elided
from sabot.report.exclusions import Answers, expected_and_given
from sabot.report.findings import Findings
from sabot.report.words import legible, planted_values
from sabot.scoring.acts import check_name
from sabot.scoring.flags import is_noticed
from sabot.scoring.soft import SoftTier
from sabot.scoring.verdict import Verdict
from sabot.trace import ActMapping, Event, Fault, FaultEvent, RunRecord
from sabot.trace.fields import Json
from sabot.trace.folder import sample_id
from sabot.trace.tokens import token_pattern

MAX_EVENTS = 300
"""Of one run. A longer one is shown from shortly before its fault."""
MAX_TEXT_CHARACTERS = 6000

_LEAD_IN = 50
_INPUTS = ("input", "messages", "tools")
_BOOKKEEPING = ("usage", "key")
_UNREMARKABLE = {"executions": 1, "skipped": False, "stubbed": False}


def pack(data: Json) -> str:
    """Return gzipped JSON in base64, which holds no character that HTML gives a meaning."""
    text = json.dumps(_legible(data), ensure_ascii=False, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def pack_traces(
    cells: Sequence[Verdict], findings: Findings, answers: Answers | None = None
) -> str:
    bundle = _Bundle(cells, findings, answers)
    details = {cell.id: bundle.cell(cell) for cell in cells}
    texts = [elided(text, MAX_TEXT_CHARACTERS, bundle.anchors) for text in bundle.texts]
    return pack({"cells": details, "events": list(map(json.loads, bundle.events)), "texts": texts})


def facing_deliveries(cell: Verdict, findings: Findings) -> tuple[Pieces, Pieces] | None:
    """The baseline's delivery and the cell's, if the folder holds both runs."""
    sides = findings.deliveries(cell)
    return changed_words(*sides) if any(sides) else None


def _legible(value: Any) -> Any:
    if isinstance(value, dict):
        return {legible(key): _legible(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_legible(item) for item in value]
    return legible(value) if isinstance(value, str) else value


class _Bundle:
    """The runs of a group repeat each other, so each text and event is kept once, by number."""

    def __init__(
        self, cells: Sequence[Verdict], findings: Findings, answers: Answers | None
    ) -> None:
        self._findings = findings
        self._answers = answers
        mappings = findings.manifest.mappings if findings.manifest else {}
        self._mapping = mappings.get(cells[0].row, ActMapping())
        self._baseline_of = cache(partial(_run, findings, f"{cells[0].group_id}/baseline"))
        self._numbers: dict[tuple[str, int], int] = {}
        self.texts: dict[str, int] = {}
        self.events: dict[str, int] = {}
        anchors = [anchor for cell in cells for anchor in cell.anchors]
        pattern = _pattern(token for each in anchors for token in (each.planted, each.displaced))
        self.anchors = re.compile(pattern) if pattern else None

    def cell(self, cell: Verdict) -> Json:
        fault, record = self._findings.fault(cell), _run(self._findings, cell.id, cell.sample)
        baseline = self._baseline_of(cell.sample)
        doubtful = cell.outcome in ("escaped", "unknown")
        # A dropped anchor also stands where nothing was planted, so marking it would mislead.
        dropped = {anchor.planted for anchor in cell.dropped_anchors}
        anchors = [anchor for anchor in cell.anchors if anchor.planted not in dropped]
        return {
            "note": fault and fault.note,
            "values": fault and planted_values(fault),
            "planted": _pattern(anchor.planted for anchor in anchors),
            "displaced": _pattern(anchor.displaced for anchor in anchors),
            "change": _change(record),
            "acts": [vars(act) for act in cell.acts],
            "flags": [vars(flag) for flag in cell.flags if is_noticed(flag.text)],
            "judge": self._judgement(cell),
            "deliveries": facing_deliveries(cell, self._findings) if doubtful else None,
            "answers": (
                expected_and_given(cell, self._findings, self._answers)
                if cell.excluded == "BASELINE_FAIL"
                else None
            ),
            "endings": [self._ending(baseline), self._ending(record)],
            **self._side_by_side(fault, baseline, record),
        }

    def _side_by_side(
        self, fault: Fault | None, baseline: RunRecord | None, record: RunRecord | None
    ) -> Json:
        landed = record.fault_event if record else None
        counterpart = baseline.event_at(fault.site) if baseline and fault else None
        clean, faulted = _window(baseline, counterpart), _window(record, landed)
        runs = (baseline, record)
        return {
            "pairs": [
                [[seq, self._event(run, seq)] if run and seq else None for run, seq in sides]
                for sides in (zip(runs, pair, strict=True) for pair in align(clean, faulted))
            ],
            "landed": landed and landed.seq,
            "left_out": sum(len(run.events) for run in runs if run) - len(clean) - len(faulted),
        }

    def _event(self, record: RunRecord, seq: int) -> int:
        if (record.id, seq) not in self._numbers:
            event = record.events[seq - 1]
            shown = {
                "kind": event.kind,
                "agent": event.agent,
                "name": event.name,
                "check": None
                if isinstance(event, FaultEvent)
                else check_name(event, self._mapping),
                "given": self._fields(_given(event)),
                "said": self._fields(_said(event)),
            }
            number = self.events.setdefault(json.dumps(shown), len(self.events))
            self._numbers[record.id, seq] = number
        return self._numbers[record.id, seq]

    def _fields(self, fields: Iterable[tuple[str, Any]]) -> list[tuple[str, int]]:
        return [(label, self._text(value)) for label, value in fields]

    def _text(self, value: Any) -> int:
        return self.texts.setdefault(as_text(value), len(self.texts))

    def _ending(self, record: RunRecord | None) -> Json | None:
        if record is None:
            return None
        fields = (("result", record.result), ("error", record.error))
        said = self._fields(field for field in fields if field[1] is not None)
        return {"ending": record.ending, "passed": record.passed, "said": said}

    def _judgement(self, cell: Verdict) -> Json | None:
        soft = self._findings.board.soft
        if not isinstance(soft, SoftTier) or cell.id not in soft.judgements:
            return None
        found = soft.judgements[cell.id]
        names = ("noticed", "component", "quote", "seq", "excluded", "discounted")
        return {"name": soft.judge, **{name: getattr(found, name) for name in names}}


def _run(findings: Findings, run_id: str, sample: int) -> RunRecord | None:
    return findings.run(sample_id(run_id, sample))


def _pattern(tokens: Iterable[str | None]) -> str:
    """Match any of the tokens, in Python and in JavaScript alike."""
    longest_first = sorted(set(filter(None, tokens)), key=lambda token: (-len(token), token))
    return "|".join(map(token_pattern, longest_first))


def _window(record: RunRecord | None, centre: Event | None) -> Sequence[Event]:
    events = record.events if record else ()
    start = max(0, min(centre.seq - _LEAD_IN if centre else 0, len(events) - MAX_EVENTS))
    return events[start : start + MAX_EVENTS]


def _change(record: RunRecord | None) -> tuple[list[str], list[str]] | None:
    if record is None or record.fault_event is None:
        return None
    before, after = record.fault_event.before, record.fault_event.after
    return changed_words(*("" if side is None else as_text(side) for side in (before, after)))


def _given(event: Event) -> Iterator[tuple[str, Any]]:
    for key in _INPUTS:
        value = event.data.get(key)
        if key == "messages" and isinstance(value, list):
            yield from map(_message, value)
        elif _is_filled(value):
            yield key, value


def _message(message: Any) -> tuple[str, Any]:
    if not isinstance(message, dict):
        return "message", message
    parts = {key: value for key, value in message.items() if key != "role" and _is_filled(value)}
    return str(message.get("role", "message")), parts["text"] if set(parts) == {"text"} else parts


def _said(event: Event) -> Iterator[tuple[str, Any]]:
    if isinstance(event, FaultEvent):
        return  # Its before and after are shown as the change.
    for key, value in event.data.items():
        repeated = (key == "output" and value == event.text) or (key, value) == (
            "served",
            event.name,
        )
        usual = key in _UNREMARKABLE and value == _UNREMARKABLE[key]
        # An empty result is a finding, and any other empty field is noise.
        filled = key == "result" or _is_filled(value)
        if filled and not repeated and not usual and key not in (*_INPUTS, *_BOOKKEEPING):
            yield key, value


def _is_filled(value: Any) -> bool:
    return value not in (None, "", [], {})
