"""Judging a run folder: making the judgements that it lacks."""

import sys
import time
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from itertools import product
from pathlib import Path

from sabot.engine.encoding import encode
from sabot.engine.store import locked, remove_if_own
from sabot.errors import IncompleteError, UsageError
from sabot.files import write_atomically
from sabot.judge.choose import compare_lineage
from sabot.judge.client import Ask, connect
from sabot.judge.judgement import HOSTED, LOCAL, Inquiry, Limits
from sabot.judge.packing import unpack_judgements
from sabot.judge.prompts import PROMPTS_HASH
from sabot.judge.questions import Question, plan_questions
from sabot.models.spec import ModelSpec
from sabot.scoring.folder import score_folder
from sabot.scoring.judgements import READINGS, JudgeFolder, JudgeLabel, Judgement
from sabot.scoring.publish import write_scoreboard
from sabot.scoring.soft import SoftTier, read_soft
from sabot.scoring.table import count
from sabot.scoring.verdict import Verdict
from sabot.trace import RunFolder

_SAMPLED = tuple(reading for reading in READINGS if reading != "first")
_HOSTED_CONCURRENCY = 4
_PROBE_TOKENS = 16
_SECONDS_BETWEEN_LINES = 15.0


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
            cells = _resume(store, judge, label, fresh=fresh)
            try:
                _judge_cells(store, judge, cells, concurrency)
            finally:
                # Also after an outage, or it would go on naming judgements that are gone.
                write_scoreboard(score_folder(store.runs.path), store.runs.path)
        except KeyboardInterrupt:
            raise IncompleteError("Interrupted. Run `sabot judge` again to resume.") from None
        except OSError as error:
            raise IncompleteError(
                f"Cannot write to {store.path}: {error.strerror}. "
                "Make room there, and run `sabot judge` again to resume."
            ) from error
    soft = read_soft(store.runs.path, cells)
    assert soft is not None
    return soft


def _stored_files(store: JudgeFolder) -> list[Path]:
    own = [file for name in READINGS for file in (store.path / name).rglob("*.json")]
    return [*own, store.pack_path] if store.pack_path.exists() else own


def _require_an_answer(judge: ModelSpec) -> None:
    """A wrong key or address must not cost the judgements that this judge was to replace."""
    with connect(judge) as ask:
        ask("Reply in JSON.", [{"role": "user", "content": "Are you there?"}], _PROBE_TOKENS)


def _resume(
    store: JudgeFolder, judge: ModelSpec, label: JudgeLabel, *, fresh: bool
) -> Sequence[Verdict]:
    """Claim the folder for this judge, and return its cells."""
    made = _stored_files(store)
    if fresh:
        if made:
            _require_an_answer(judge)
        for file in (*made, store.label_path):
            remove_if_own(file)
    elif made and (earlier := store.label()) != label:
        other = earlier.name if earlier else "an unknown judge"
        whose = "made with other prompts" if other == label.name else f"by {other}"
        raise UsageError(
            f"{store.path} holds judgements {whose}, which cannot be mixed with new ones. "
            "`sabot judge --fresh` discards them. To keep them, copy the folder first."
        )
    unpack_judgements(store.runs)
    board = score_folder(store.runs.path)
    if not board.valid:
        raise IncompleteError(
            f"Nothing to judge: {store.runs.path} has no valid cell. `sabot score` says why."
        )
    write_atomically(store.label_path, encode(label.to_json(), indent=True))
    return board.cells


def _judge_cells(
    store: JudgeFolder, judge: ModelSpec, cells: Sequence[Verdict], concurrency: int | None
) -> None:
    planned = plan_questions(store, cells)
    questions = [each for each in planned if not store.judgement(each.reading, each.cell_id)]
    if spoken := [question for question in questions if question.remarks]:
        _ask_all(store, judge, spoken, concurrency)
    # Last, so that a folder whose calibration was cut short still has misses to judge.
    for question in questions:
        if not question.remarks:
            _store(store, question, Judgement(False, silent=True))
    _drop_earlier_samples(store, cells, planned)


def _drop_earlier_samples(
    store: JudgeFolder, cells: Sequence[Verdict], planned: Sequence[Question]
) -> None:
    """A folder that has grown draws new samples, and the old ones may repeat their questions."""
    kept = {(question.reading, question.cell_id) for question in planned}
    for reading, cell in product(_SAMPLED, cells):
        if (reading, cell.id) not in kept:
            remove_if_own(store.judgement_path(reading, cell.id))


def _ask_all(
    store: JudgeFolder, judge: ModelSpec, questions: Sequence[Question], concurrency: int | None
) -> None:
    alike: dict[Hashable, list[Question]] = {}
    for question in questions:
        alike.setdefault(question.wording, []).append(question)
    print(f"Asking {judge} {count(len(alike), 'question')}.", file=sys.stderr)
    limits, workers = (LOCAL, 1) if judge.local else (HOSTED, concurrency or _HOSTED_CONCURRENCY)
    due = time.monotonic() + _SECONDS_BETWEEN_LINES
    with connect(judge) as ask, ThreadPoolExecutor(workers) as pool:
        try:
            futures = [pool.submit(_answer, store, ask, limits, same) for same in alike.values()]
            for done, future in enumerate(as_completed(futures), start=1):
                future.result()
                if time.monotonic() >= due:
                    due = time.monotonic() + _SECONDS_BETWEEN_LINES
                    print(f"{done:,}/{len(alike):,} judged", file=sys.stderr)
        finally:
            pool.shutdown(cancel_futures=True)


def _answer(store: JudgeFolder, ask: Ask, limits: Limits, alike: Sequence[Question]) -> None:
    """Ask once, and give each of the cells that read alike its judgement."""
    asked = alike[0]
    inquiry = Inquiry(ask=ask, limits=limits, prompt=asked.prompt, fault=asked.fault)
    judgement = inquiry.judge(asked.remarks)
    for question in alike:
        twins = zip(asked.remarks, question.remarks, strict=True)
        seq = next((own.seq for quoted, own in twins if quoted.seq == judgement.seq), None)
        _store(store, question, replace(judgement, seq=seq))


def _store(store: JudgeFolder, question: Question, judgement: Judgement) -> None:
    path = store.judgement_path(question.reading, question.cell_id)
    stored = replace(judgement, subject=question.subject).to_json()
    write_atomically(path, encode(stored, indent=True))
