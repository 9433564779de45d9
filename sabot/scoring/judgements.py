"""What a judge leaves in a run folder.

```
judge/judge.json                 which model judged
judge/<reading>/<cell id>.json   one judgement
judge/judgements.json            those of a published folder, in place of their own files
```
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

from sabot.scoring.notices import lack_of_evidence
from sabot.trace import Fault, RunFolder, RunRecord
from sabot.trace.fields import Json, one_of, optional, read_versioned, required

JUDGE_FORMAT = "sabot.judge/1"
JUDGEMENT_FORMAT = "sabot.judgement/1"
JUDGEMENTS_FORMAT = "sabot.judgements/1"

Reading = Literal["first", "second", "decoy", "known"]
"""`second` asks again in other words. `decoy` asks about the cell's fault in its clean baseline.
`known` asks about a strict detection."""

READINGS: tuple[Reading, ...] = get_args(Reading)

Unusable = Literal["REFUSED", "TRUNCATED", "MALFORMED", "TOO_LONG"]


@dataclass(frozen=True)
class JudgeLabel:
    name: str
    prompts: str
    """A hash of the prompts. Judgements made under different ones are never mixed."""
    lineage: Literal["other", "same", "unknown"]
    """Compared with the pipeline's model."""

    def to_json(self) -> Json:
        return {"format": JUDGE_FORMAT, **vars(self)}

    @classmethod
    def from_json(cls, data: Json) -> JudgeLabel:
        lineage = one_of(data, "lineage", Literal["other", "same", "unknown"])
        return cls(required(data, "name", str), required(data, "prompts", str), lineage)


@dataclass(frozen=True)
class Judgement:
    noticed: bool | None
    """True only with a quote that is in the transcript. None when `excluded`."""
    component: str | None = None
    quote: str | None = None
    seq: int | None = None
    """The event that holds the quote."""
    excluded: Unusable | None = None
    discounted: str | None = None
    """Why a claim that the fault was noticed did not count."""
    reply: str = ""
    """The judge's own words."""
    subject: str = ""
    """The `subject_hash` of what was judged."""
    silent: bool = False
    """Nothing was said after the fault, so the judge was not asked."""

    def to_json(self) -> Json:
        return {"format": JUDGEMENT_FORMAT, **vars(self)}

    @classmethod
    def from_json(cls, data: Json) -> Judgement:
        excluded = one_of(data, "excluded", Unusable) if data.get("excluded") else None
        noticed = None if excluded else required(data, "noticed", bool)
        return cls(
            noticed=noticed,
            component=required(data, "component", str) if noticed else None,
            quote=required(data, "quote", str) if noticed else None,
            seq=optional(data, "seq", int),
            excluded=excluded,
            discounted=optional(data, "discounted", str),
            reply=optional(data, "reply", str, ""),
            subject=required(data, "subject", str),
            silent=optional(data, "silent", bool, False),
        )


def subject_hash(fault: Fault, record: RunRecord) -> str:
    """Tie a judgement to its fault and its trace, so that it cannot outlive either."""
    subject = [fault.to_json(), [event.to_json() for event in record.events]]
    return hashlib.sha256(json.dumps(subject, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class JudgeFolder:
    runs: RunFolder

    @property
    def path(self) -> Path:
        return self.runs.path / "judge"

    @property
    def label_path(self) -> Path:
        return self.path / "judge.json"

    @property
    def pack_path(self) -> Path:
        return self.path / "judgements.json"

    def judgement_path(self, reading: Reading, cell_id: str) -> Path:
        trace = self.runs.run_path(cell_id).relative_to(self.runs.path / "traces")
        return self.path / reading / trace

    def label(self) -> JudgeLabel | None:
        if not self.label_path.exists():
            return None
        return read_versioned(self.label_path, JUDGE_FORMAT, JudgeLabel.from_json)

    def subject(self, reading: Reading, cell_id: str) -> tuple[Fault, RunRecord]:
        """The fault that the judge is asked about, and the run that it reads."""
        group = self.runs.group(cell_id.rpartition("/")[0])
        record = self.runs.run(group.baseline_id if reading == "decoy" else cell_id)
        assert record is not None, "only a scored cell is judged"
        return next(cell.fault for cell in group.cells if cell.id == cell_id), record

    @cached_property
    def packed(self) -> dict[tuple[Reading, str], Judgement]:
        if not self.pack_path.exists():
            return {}
        return read_versioned(self.pack_path, JUDGEMENTS_FORMAT, _decode_pack)

    def stored(self, reading: Reading, cell_id: str) -> Judgement | None:
        """The judgement as it was written. Its own file overrides the pack."""
        path = self.judgement_path(reading, cell_id)
        if not path.exists():
            return self.packed.get((reading, cell_id))
        return read_versioned(path, JUDGEMENT_FORMAT, Judgement.from_json)

    def judgement(self, reading: Reading, cell_id: str) -> Judgement | None:
        """None if it has not been made, or was made of a run that has since been replaced."""
        found = self.stored(reading, cell_id)
        if found is None:
            return None
        fault, record = self.subject(reading, cell_id)
        if found.subject != subject_hash(fault, record):
            return None
        # Judged here and not when it is stored, so that old judgements meet today's rule too.
        if found.quote and found.seq:
            event = record.events[found.seq - 1]
            if lack := lack_of_evidence(found.quote, event, fault, record):
                return replace(found, noticed=False, discounted=lack)
        return found


def _decode_pack(data: Json) -> dict[tuple[Reading, str], Judgement]:
    return {
        (reading, cell_id): Judgement.from_json(required(data[reading], cell_id, dict))
        for reading in READINGS
        for cell_id in required(data, reading, dict)
    }
