"""Judging a run folder: which judgements it needs, and making those that are missing."""

import hashlib
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import get_args

from sabot.engine.encoding import encode
from sabot.engine.store import locked, remove_if_own
from sabot.errors import IncompleteError, UsageError
from sabot.files import write_atomically
from sabot.judge.choose import compare_lineage
from sabot.judge.client import Ask, connect
from sabot.judge.judgement import HOSTED, LOCAL, Inquiry, Limits
from sabot.judge.prompts import FIRST, PROMPTS_HASH, SECOND
from sabot.judge.transcript import remarks_after, without_verdicts
from sabot.models.spec import ModelSpec
from sabot.scoring.folder import score_folder
from sabot.scoring.judgements import JudgeFolder, JudgeLabel, Reading, subject_hash
from sabot.scoring.publish import write_scoreboard
from sabot.scoring.soft import SoftTier, missed, read_soft, strictly_detected
from sabot.scoring.table import count
from sabot.scoring.verdict import Verdict
from sabot.trace import RunFolder

_ONE_IN = 5
"""Of the missed cells, this share is judged twice, and as many get a decoy."""
_CALIBRATION_CELLS = 40
"""The most strict detections that are read. At least as many decoys are."""
_HOSTED_CONCURRENCY = 4
_SECONDS_BETWEEN_LINES = 15.0

_Question = tuple[Reading, str]


def judge_folder(
    path: Path,
    judge: ModelSpec,
    *,
    same_lineage: bool = False,
    fresh: bool = False,
    concurrency: int | None = None,
) -> SoftTier:
    """Judge what has not been judged yet, and rewrite the folder's scoreboard.

    An outage raises IncompleteError and loses nothing. `fresh` discards earlier judgements.
    """
    store = JudgeFolder(RunFolder(Path(path)))
    lineage = compare_lineage(judge, store.runs.manifest().model, allow_same=same_lineage)
    label = JudgeLabel(str(judge), PROMPTS_HASH, lineage)
    with locked(store.runs):
        try:
            cells = _resume(store, label, fresh=fresh)
            questions = [asked for asked in _plan(store, cells) if not store.judgement(*asked)]
            if questions:
                _ask_all(store, judge, questions, concurrency)
        except KeyboardInterrupt:
            raise IncompleteError("Interrupted. Run `sabot judge` again to resume.") from None
        except OSError as error:
            raise IncompleteError(
                f"Cannot write to {store.path}: {error.strerror}. "
                "Make room there, and run `sabot judge` again to resume."
            ) from error
        write_scoreboard(score_folder(store.runs.path), store.runs.path)
    soft = read_soft(store.runs.path, cells)
    assert soft is not None
    return soft


def _resume(store: JudgeFolder, label: JudgeLabel, *, fresh: bool) -> Sequence[Verdict]:
    """Claim the folder for this judge, and return its cells."""
    made = [file for name in get_args(Reading) for file in (store.path / name).rglob("*.json")]
    if fresh:
        for file in (*made, store.label_path):
            remove_if_own(file)
    elif made and (earlier := store.label()) != label:
        other = earlier.name if earlier else "an unknown judge"
        whose = "made with other prompts" if other == label.name else f"by {other}"
        raise UsageError(
            f"{store.path} holds judgements {whose}, which cannot be mixed with new ones. "
            "Use `sabot judge --fresh` to discard them, or judge a copy of the folder."
        )
    board = score_folder(store.runs.path)
    if not board.valid:
        raise IncompleteError(
            f"Nothing to judge: {store.runs.path} has no valid cell. `sabot score` says why."
        )
    write_atomically(store.label_path, encode(label.to_json(), indent=True))
    return board.cells


def _plan(store: JudgeFolder, cells: Sequence[Verdict]) -> Iterator[_Question]:
    misses = missed(cells)
    if not misses:
        return
    sample = -(-len(misses) // _ONE_IN)
    others = [cell for cell in cells if cell.is_valid and cell.union]
    pool = (*reversed(_shuffled(misses)), *_shuffled(others))
    decoys = (cell_id for cell_id in pool if _has_decoy(store, cell_id))
    known = _shuffled(strictly_detected(cells))[:_CALIBRATION_CELLS]
    # Grouped by prompt, which a server then finds in its prefix cache.
    yield from (("first", cell.id) for cell in misses)
    yield from (("known", cell_id) for cell_id in known)
    yield from (("decoy", cell_id) for cell_id in islice(decoys, max(sample, len(known))))
    yield from (("second", cell_id) for cell_id in _shuffled(misses)[:sample])


def _shuffled(cells: Sequence[Verdict]) -> list[str]:
    """Every fifth cell in the plan's order would keep landing on the same operators."""
    ids = (cell.id for cell in cells)
    return sorted(ids, key=lambda cell_id: hashlib.sha256(cell_id.encode()).digest())


def _has_decoy(store: JudgeFolder, cell_id: str) -> bool:
    fault, baseline = store.subject("decoy", cell_id)
    return baseline.event_at(fault.site) is not None


def _ask_all(
    store: JudgeFolder, judge: ModelSpec, questions: Sequence[_Question], concurrency: int | None
) -> None:
    print(f"Asking {judge} {count(len(questions), 'question')}.", file=sys.stderr)
    limits, workers = (LOCAL, 1) if judge.local else (HOSTED, concurrency or _HOSTED_CONCURRENCY)
    due = time.monotonic() + _SECONDS_BETWEEN_LINES
    with connect(judge) as ask, ThreadPoolExecutor(workers) as pool:
        try:
            futures = [pool.submit(_answer, store, ask, limits, asked) for asked in questions]
            for done, future in enumerate(as_completed(futures), start=1):
                future.result()
                if time.monotonic() >= due:
                    due = time.monotonic() + _SECONDS_BETWEEN_LINES
                    print(f"{done:,}/{len(questions):,} judged", file=sys.stderr)
        finally:
            pool.shutdown(cancel_futures=True)


def _answer(store: JudgeFolder, ask: Ask, limits: Limits, question: _Question) -> None:
    fault, record = store.subject(*question)
    prompt = SECOND if question[0] == "second" else FIRST
    inquiry = Inquiry(ask=ask, limits=limits, prompt=prompt, fault=fault)
    remarks = remarks_after(fault, record)
    judgement = inquiry.judge(without_verdicts(remarks) if question[0] == "known" else remarks)
    stored = replace(judgement, subject=subject_hash(fault, record)).to_json()
    write_atomically(store.judgement_path(*question), encode(stored, indent=True))
