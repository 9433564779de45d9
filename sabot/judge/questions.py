"""What a judge is asked about a run folder."""

import hashlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sabot.judge.prompts import FIRST, SECOND, Prompt, describe
from sabot.judge.transcript import Remark, remarks_after
from sabot.scoring.judgements import JudgeFolder, Reading, subject_hash
from sabot.scoring.soft import missed, strictly_detected
from sabot.scoring.verdict import Verdict
from sabot.trace import Fault

_ONE_IN = 5
"""Of the distinct misses, this share is judged twice."""
_CALIBRATION_CELLS = 40
"""The most strict detections that are read, and the most decoys."""


@dataclass(frozen=True, kw_only=True)
class Question:
    reading: Reading
    cell_id: str
    fault: Fault
    remarks: Sequence[Remark]
    subject: str

    @property
    def prompt(self) -> Prompt:
        return SECOND if self.reading == "second" else FIRST

    @property
    def wording(self) -> Hashable:
        """Equal for two questions that the judge cannot tell apart."""
        return self.prompt, describe(self.fault), *map(str, self.remarks)


def plan_questions(store: JudgeFolder, cells: Sequence[Verdict]) -> list[Question]:
    """Calibration comes first, so that no rate rests on a part of it.

    The questions of one prompt stay together, so that a server finds it in its prefix cache.
    """
    misses = missed(cells)
    if not misses:
        return []
    detected = [cell for cell in cells if cell.is_valid and cell.union]
    # Decoys stand for the misses, so their faults are those of the misses while these last.
    faults = (*reversed(_shuffled(misses)), *_shuffled(detected))
    decoys = (_question(store, "decoy", cell_id) for cell_id in faults)
    known = (_question(store, "known", cell_id) for cell_id in _shuffled(strictly_detected(cells)))
    first = {cell.id: _question(store, "first", cell.id) for cell in misses}
    second = [*_distinct(replace(first[key], reading="second") for key in _shuffled(misses))]
    return [
        *islice(_distinct(known), _CALIBRATION_CELLS),
        *islice(_distinct(decoys), _CALIBRATION_CELLS),
        *first.values(),
        *second[: -(-len(second) // _ONE_IN)],
    ]


def _question(store: JudgeFolder, reading: Reading, cell_id: str) -> Question:
    fault, record = store.subject(reading, cell_id)
    return Question(
        reading=reading,
        cell_id=cell_id,
        fault=fault,
        remarks=remarks_after(fault, record),
        subject=subject_hash(fault, record),
    )


def _distinct(questions: Iterable[Question]) -> Iterator[Question]:
    """The questions that test a judge. A repeat, or one with nothing to read, would flatter it."""
    seen = set()
    for question in questions:
        if question.remarks and question.wording not in seen:
            seen.add(question.wording)
            yield question


def _shuffled(cells: Sequence[Verdict]) -> list[str]:
    """Every fifth cell in the plan's order would keep landing on the same operators."""
    ids = (cell.id for cell in cells)
    return sorted(ids, key=lambda cell_id: hashlib.sha256(cell_id.encode()).digest())
