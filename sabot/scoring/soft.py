"""The soft tier: what a judge found in the cells that the hard tier missed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sabot.errors import IncompleteError
from sabot.scoring.calibration import Calibration
from sabot.scoring.judgements import JudgeFolder, JudgeLabel, Judgement, Reading
from sabot.scoring.scoreboard import counts, listed, split
from sabot.scoring.statistics import Interval, bootstrap, cohens_kappa, tally
from sabot.scoring.table import Share, Table, count
from sabot.scoring.verdict import Verdict
from sabot.trace import RunFolder
from sabot.trace.fields import Json

LOW_CONFIDENCE_KAPPA = 0.7

_LINEAGE_NOTES = {
    "other": "",
    "same": " It shares a lineage with the pipeline's model, and may favour its words.",
    "unknown": " Whether it shares a lineage with the pipeline's model could not be checked.",
}


@dataclass(frozen=True)
class SoftRates:
    hard: Interval
    noticed_among_missed: Share
    soft: Interval
    override_gap: Interval
    corrected: Interval
    """The soft rate, corrected for the judge's own errors."""

    def to_json(self) -> Json:
        return {
            "hard": self.hard.to_json(),
            "judged": self.noticed_among_missed.total,
            "noticed": self.noticed_among_missed.hits,
            "soft": self.soft.to_json(),
            "override_gap": self.override_gap.to_json(),
            "corrected": self.corrected.to_json(),
        }


@dataclass(frozen=True)
class SoftTier:
    """Each mapping of judgements is by cell id."""

    label: JudgeLabel
    valid: Sequence[Verdict]
    judgements: dict[str, Judgement]
    second: dict[str, Judgement]
    decoys: dict[str, Judgement]
    known: dict[str, Judgement]

    @cached_property
    def calibration(self) -> Calibration:
        found = Share.of(judgement.noticed for judgement in self.known.values())
        return Calibration(found, self.decoy_false_positives)

    @property
    def is_trusted(self) -> bool:
        return self.calibration.passed

    @property
    def judge(self) -> str:
        return self.label.name

    @property
    def noticed(self) -> frozenset[str]:
        return frozenset(key for key, found in self.judgements.items() if found.noticed)

    @property
    def pending(self) -> list[str]:
        return [cell.id for cell in missed(self.valid) if cell.id not in self.judgements]

    @property
    def exclusions(self) -> dict[str, str]:
        return {key: found.excluded for key, found in self.judgements.items() if found.excluded}

    @property
    def pairs(self) -> list[tuple[bool, bool]]:
        both = (
            (self.judgements[key].noticed, second.noticed)
            for key, second in self.second.items()
            if key in self.judgements
        )
        return [(one, other) for one, other in both if one is not None and other is not None]

    @property
    def kappa(self) -> float | None:
        return cohens_kappa(self.pairs)

    @property
    def low_confidence(self) -> bool:
        return self.kappa is None or self.kappa < LOW_CONFIDENCE_KAPPA

    @property
    def decoy_false_positives(self) -> Share:
        return Share.of(found.noticed for found in self.decoys.values())

    @cached_property
    def overall(self) -> SoftRates:
        return self._rates(self.valid)

    @cached_property
    def rows(self) -> dict[str, SoftRates]:
        return {row: self._rates(cells) for row, cells in split(self.valid, "row").items()}

    def has_answered(self, cell_id: str) -> bool:
        return cell_id in self.judgements and not self.judgements[cell_id].excluded

    def require_usable(self, folder: Path) -> None:
        misses = [found for found in self.judgements.values() if not found.silent]
        replies = misses or [*self.known.values(), *self.decoys.values()]
        if replies and all(found.excluded for found in replies):
            raise IncompleteError(
                f"No reply of {self.judge} was usable, so there is no soft rate. The replies are "
                f"in {folder / 'judge'}. Try another judge, with `sabot judge --fresh`."
            )

    def _rates(self, cells: Sequence[Verdict]) -> SoftRates:
        hard, misses = counts(cells, "union"), missed(cells)
        judged = [(cell, self.judgements[cell.id]) for cell in misses if cell.id in self.judgements]
        share = Share.of(found.noticed for _, found in judged)
        read = [(cell, found) for cell, found in judged if not found.silent]
        if not misses:
            soft, gap = bootstrap(hard), bootstrap(hard, combine=lambda _: 0.0)
        elif len(judged) < len(misses) or not self.is_trusted:
            soft = gap = Interval(None)
        elif share.total == len(misses):
            noticed = self.noticed
            soft = bootstrap(counts(cells, lambda cell: cell.union or cell.id in noticed))
            gap = bootstrap(counts(cells, lambda cell: cell.id in noticed))
        else:
            # Only misses can be excluded, so dropping them would raise the rate by itself.
            spoken = tally((cell.cluster, not found.silent) for cell, found in judged)
            usable = tally((cell.cluster, found.noticed) for cell, found in read)
            soft = bootstrap(hard, spoken, usable, combine=lambda rates: rates[0] + _gap(rates))
            gap = bootstrap(hard, spoken, usable, combine=_gap)
        detected = bootstrap(hard)
        corrected = soft
        if read and soft.point is not None:
            # The judge can have erred only where there was something to read.
            among_read = self.calibration.corrected(Share.of(found.noticed for _, found in read))
            corrected = _on_top_of(detected, 100 * len(read) / len(misses), among_read)
        return SoftRates(detected, share, soft, gap, corrected)

    def tables(self) -> list[Table]:
        if not missed(self.valid):
            return [self._rates_table()]
        if not self.is_trusted:
            return [self._calibration_table("Soft tier: no rate", self._notes())]
        return [self._rates_table(), self._calibration_table("The judge's calibration", ())]

    def _calibration_table(self, title: str, notes: Iterable[str]) -> Table:
        row = (self.judge, self.calibration.sensitivity, self.calibration.false_positive_rate)
        columns = ("Judge", "Known notices found, %", "False notices, %")
        return Table(title, columns, (row,), tuple(notes))

    def _rates_table(self) -> Table:
        headings = ("Row", "Detected", "Misses noticed", "Soft notice rate", "Corrected")
        rows = tuple(
            (
                name,
                rates.hard,
                rates.noticed_among_missed,
                rates.soft,
                rates.corrected,
                rates.override_gap,
            )
            for name, rates in {**self.rows, "all": self.overall}.items()
        )
        return Table("Soft tier", (*headings, "Override gap"), rows, tuple(self._notes()))

    def _notes(self) -> Iterable[str]:
        yield (
            f"Model-labelled by {self.judge}; the headline does not use it."
            + _LINEAGE_NOTES[self.label.lineage]
        )
        if self.pairs:
            kappa = "not defined" if self.kappa is None else f"{self.kappa:.2f}"
            agreed = sum(one == other for one, other in self.pairs)
            yield (
                f"Two prompts agreed on {agreed} of {count(len(self.pairs), 'cell')}. Cohen's "
                f"kappa is {kappa}{', so confidence is low' if self.low_confidence else ''}."
            )
        if missed(self.valid):
            yield self._calibration_note()
        if silent := sum(found.silent for found in self.judgements.values()):
            yield f"Unnoticed because nothing was said after the fault: {count(silent, 'cell')}."
        if discounted := self._discounted():
            claims = count(discounted, "claim")
            yield f"Not counted for lack of a quote that shows a notice: {claims}."
        if self.exclusions:
            codes = sorted(Counter(self.exclusions.values()).items())
            yield (
                f"Unusable replies: {', '.join(f'{number} {code}' for code, number in codes)} "
                f"({listed(list(self.exclusions), 3)}). The other misses stand in for them."
            )
        if self.pending:
            yield f"Still to be judged: {count(len(self.pending), 'cell')}. Run `sabot judge`."

    def _calibration_note(self) -> str:
        found, imagined = self.calibration.found, self.calibration.imagined
        failed = "has not passed calibration" if self.pending else "failed calibration"
        result = "passed calibration" if self.is_trusted else f"{failed}, so there is no soft rate"
        if not found.total:
            return (
                f"The judge {result}: it has answered for no strict detection here, and nothing "
                "shows that it can find a notice."
            )
        return (
            f"The judge {result}: it found {found.hits} of {count(found.total, 'known notice')}, "
            f"and imagined one in {imagined.hits} of {count(imagined.total, 'clean decoy')}."
        )

    def _discounted(self) -> int:
        return sum(bool(found.discounted) for found in self.judgements.values())

    def to_json(self) -> Json:
        fields = ("noticed", "component", "quote", "seq", "excluded", "discounted")
        return {
            "judge": self.judge,
            "lineage": self.label.lineage,
            **self.overall.to_json(),
            "rows": {row: rates.to_json() for row, rates in self.rows.items()},
            "calibration": self.calibration.to_json(),
            "pairs": len(self.pairs),
            "kappa": self.kappa,
            "low_confidence": self.low_confidence,
            "decoys": self.decoy_false_positives.total,
            "decoy_false_positive_rate": self.calibration.false_positive_rate.to_json(),
            "discounted": self._discounted(),
            "exclusions": self.exclusions,
            "pending": self.pending,
            "judgements": {
                key: {name: getattr(found, name) for name in fields}
                for key, found in self.judgements.items()
            },
        }


def missed(cells: Iterable[Verdict]) -> list[Verdict]:
    """The valid cells that the hard tier did not detect: the ones that a judge reads."""
    return [cell for cell in cells if cell.is_valid and not cell.union]


def read_soft(folder: Path, cells: Sequence[Verdict]) -> SoftTier | None:
    """Return the soft tier of these cells, or None if no judge has been run on the folder."""
    store = JudgeFolder(RunFolder(folder))
    label = store.label()
    if label is None:
        return None

    def read(reading: Reading, among: Iterable[Verdict]) -> dict[str, Judgement]:
        stored = ((cell.id, store.judgement(reading, cell.id)) for cell in among)
        return {key: found for key, found in stored if found}

    valid = [cell for cell in cells if cell.is_valid]
    misses, known = missed(cells), strictly_detected(cells)
    readings = (read("first", misses), read("second", misses), read("decoy", valid))
    return SoftTier(label, valid, *readings, read("known", known))


def strictly_detected(cells: Iterable[Verdict]) -> list[Verdict]:
    """The valid cells in which a check is known to have noticed the fault, since it quoted it."""
    return [cell for cell in cells if cell.is_valid and cell.strict]


def _on_top_of(hard: Interval, spoken: float, noticed: Interval) -> Interval:
    """Add the noticed misses to the detections, low end to low end and high to high."""
    ends = (hard.point, noticed.point), (hard.low, noticed.low), (hard.high, noticed.high)
    point, low, high = (
        None if detected is None or share is None else detected + _gap((detected, spoken, share))
        for detected, share in ends
    )
    return Interval(point, low, high)


def _gap(rates: Sequence[float]) -> float:
    """Of all cells, the share that was missed, had something said in it, and was noticed."""
    hard, spoken, noticed = rates
    return (100 - hard) * spoken * noticed / 100**2
