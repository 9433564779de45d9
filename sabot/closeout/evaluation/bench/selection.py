"""Which records are scored and against which labels, and the lock on the test split."""

import hashlib
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from sabot.closeout.evaluation.corpus.examples import AUDIT_FILE, SPLITS, CorpusRecord
from sabot.closeout.evaluation.objects import as_lines
from sabot.errors import IncompleteError, UsageError, unknown_name

AUDIT_FORMAT = "sabot.closeout.audit/1"
GROUND_TRUTHS = ("candidate", "final")


class CorpusSelection(NamedTuple):
    examples: list[CorpusRecord]
    ground_truth: str

    def label(self, example: CorpusRecord) -> bool:
        return bool(getattr(example, self.ground_truth))

    @property
    def locked(self) -> int:
        return sum(example.split == "locked_test" for example in self.examples)

    @property
    def hash(self) -> str:
        rows = [{"id": e.id, "label": self.label(e), "record": e.record} for e in self.examples]
        return f"sha256:{hashlib.sha256(as_lines(rows)).hexdigest()}"


def select(
    examples: Sequence[CorpusRecord], splits: Collection[str], ground_truth: str | None
) -> CorpusSelection:
    """No split means all, the locked one included. No ground truth means final if all have it."""
    for split in splits:
        if split not in SPLITS:
            raise unknown_name("split", split, SPLITS)
    if ground_truth not in (None, *GROUND_TRUTHS):
        raise unknown_name("ground truth", ground_truth, GROUND_TRUTHS)
    chosen = [example for example in examples if not splits or example.split in splits]
    if not chosen:
        raise IncompleteError(f"No record is in {' or '.join(splits)}. Choose another --split.")
    is_final = all(example.final is not None for example in chosen)
    selection = CorpusSelection(chosen, ground_truth or ("final" if is_final else "candidate"))
    if selection.locked and selection.ground_truth != "final":
        raise UsageError(
            f"{selection.locked:,} of these records are in locked_test, which is scored against "
            "final labels only. Give them all a label_final and use --ground-truth final, or "
            "leave the split out with --split dev --split validation."
        )
    for example in chosen:
        if getattr(example, selection.ground_truth) is None:
            raise UsageError(
                f"{example.place}, has no label_{selection.ground_truth}. "
                "Label it, or choose another --ground-truth."
            )
    return selection


def default_audit_file(corpus: Path) -> Path:
    return (corpus if corpus.is_dir() else corpus.parent) / AUDIT_FILE


def leave_audit_line(path: Path, metadata: dict[str, Any]) -> None:
    """Call this before scoring: a run that is cut short has seen the records too."""
    line = {"format": AUDIT_FORMAT, "time": datetime.now(UTC).isoformat("T", "seconds"), **metadata}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab", buffering=0) as file:
            file.write(as_lines([line]))
    except OSError as error:
        raise UsageError(
            f"Cannot add the audit line to {path}: {error.strerror}. The locked split is not "
            "scored without one, so name a writable file with --audit-locked-test."
        ) from error
