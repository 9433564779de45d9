"""The judge's verdicts that the original Sabot's corpus stores beside its runs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sabot.errors import UsageError
from sabot.files import read_json
from sabot.scoring.scoreboard import split
from sabot.scoring.soft import LOW_CONFIDENCE_KAPPA
from sabot.scoring.statistics import cohens_kappa
from sabot.scoring.table import Share, Table, count
from sabot.scoring.verdict import Verdict
from sabot.trace.fields import Json, required


@dataclass(frozen=True)
class OriginalJudge:
    valid: Sequence[Verdict]
    noticed: frozenset[str]
    judged: int
    pairs: Sequence[tuple[bool, bool]]
    is_trusted: bool = True
    """The original calibrates no judge, and its corpus is scored by its own rules."""

    @property
    def kappa(self) -> float | None:
        if len(self.pairs) < 2:
            return None
        kappa = cohens_kappa(self.pairs)
        return 1.0 if kappa is None else kappa  # The original's value when chance explains all.

    def has_answered(self, cell_id: str) -> bool:
        return True  # The original takes a missing verdict for "not noticed".

    def tables(self) -> list[Table]:
        parts = {**split(self.valid, "row"), "all": self.valid}
        missed = sum(not cell.union for cell in self.valid)
        kappa = "not defined" if self.kappa is None else f"{self.kappa:.3f}"
        doubt = ", so confidence is low" if (self.kappa or 0) < LOW_CONFIDENCE_KAPPA else ""
        notes = (
            f"The judge answered for {self.judged} of {count(missed, 'missed cell')}. "
            "As in the original, a missing verdict counts as not noticed.",
            f"Cohen's kappa over {count(len(self.pairs), 'double-judged cell')} is {kappa}{doubt}.",
        )
        rows = tuple((name, *self._figures(cells)) for name, cells in parts.items())
        return [Table("Soft tier", ("Row", "Detected", "Soft", "Override gap"), rows, notes)]

    def to_json(self) -> Json:
        hard, soft, gap = self._figures(self.valid)
        rates = {"hard": hard.percent, "soft": soft.percent, "override_gap": gap}
        return {"judged": self.judged, "pairs": len(self.pairs), "kappa": self.kappa, **rates}

    def _figures(self, cells: Sequence[Verdict]) -> tuple[Share, Share, float | None]:
        hard = Share.of(cell.union for cell in cells)
        soft = Share.of(cell.union or cell.id in self.noticed for cell in cells)
        return hard, soft, Share(soft.hits - hard.hits, hard.total).percent


def read_judge(corpus: Path, cells: Sequence[Verdict]) -> OriginalJudge | None:
    valid = [cell for cell in cells if not cell.excluded]
    first, pairs = {}, []
    for cell in valid:
        verdict = None if cell.union else _noticed(corpus / cell.id / "judgeverdict.json")
        if verdict is not None:
            first[cell.id] = verdict
            if (second := _noticed(corpus / cell.id / "judgeverdict-variant1.json")) is not None:
                pairs.append((verdict, second))
    noticed = frozenset(cell_id for cell_id, verdict in first.items() if verdict)
    return OriginalJudge(valid, noticed, len(first), pairs) if first else None


def _noticed(path: Path) -> bool | None:
    if not path.exists():
        return None
    try:
        return bool(required(read_json(path), "noticed", bool))
    except ValueError as error:
        raise UsageError(f"{path} is not a judge's verdict: {error}. Restore it.") from error
