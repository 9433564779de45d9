"""Scoring a run folder, one group at a time."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sabot.errors import UsageError
from sabot.scoring.group import GroupScorer, baseline_exclusion, harmful, worst_of
from sabot.scoring.original import find_corpus, score_corpus
from sabot.scoring.outcomes.runs import Terms
from sabot.scoring.outcomes.writes import Effects
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.soft import read_soft
from sabot.scoring.table import count
from sabot.scoring.verdict import MAGENTIC_ONE, BaselineVerdict, Verdict
from sabot.trace import ActMapping, Group, Manifest, RunFolder, RunRecord
from sabot.trace.delivery import Criterion
from sabot.trace.folder import checks_off_id, sample_id

_MOST_CLEAN_RUNS = 10
"""Volatile values are learnt from this many samples, or the work would grow with their square."""


def score_folder(
    path: Path,
    *,
    mappings: dict[str, ActMapping] | None = None,
    seeds: Collection[int] | None = None,
    wave1: Path | None = None,
) -> Scoreboard:
    """Score a run folder, or a folder in the layout of the original Sabot's corpus.

    `mappings` replace the manifest's, by row. `seeds` keeps only those seeds. A second wave is
    paired with the folder `wave1`, or else with the first wave beside it, if model and size agree.
    """
    path = Path(path)
    if not path.is_dir():
        raise UsageError(f"{path} is not a folder. Give the folder that holds the runs.")
    corpus = None if RunFolder(path).manifest_path.exists() else find_corpus(path)
    board = score_corpus(corpus, seeds) if corpus else _score_runs(path, mappings or {}, seeds)
    if corpus and mappings:
        raise UsageError(f"{path} stores acts and no signals, so no other mapping applies to it.")
    if wave1 is not None:
        first = score_folder(find_corpus(wave1, wave=1) or wave1, mappings=mappings, seeds=seeds)
        if (first.wave, board.wave, first.original) != (1, 2, board.original):
            raise UsageError(
                f"{wave1} and {path} are not waves 1 and 2 of one benchmark. "
                "`sabot compare` pairs any two folders."
            )
        return replace(board, wave1=first)
    if board.wave == 2 and (sibling := _first_wave(corpus or path, board)):
        return replace(board, wave1=score_folder(sibling, mappings=mappings, seeds=seeds))
    return board


def _first_wave(path: Path, board: Scoreboard) -> Path | None:
    path = path.resolve()
    if board.original:
        return find_corpus(path.with_name("matrix"), wave=1)
    sibling = RunFolder(path.with_name(path.name.replace("wave2", "wave1")))
    if sibling.path == path or not sibling.manifest_path.is_file():
        return None
    manifest = sibling.manifest()
    found = (manifest.wave, manifest.model.name, manifest.wave_details.size)
    downgrades = {manifest.model.downgrade, board.model.downgrade} - {None}
    alike = found == (1, board.model.name, board.size) and len(downgrades) < 2
    return sibling.path if alike else None


def _score_runs(
    path: Path, mappings: dict[str, ActMapping], seeds: Collection[int] | None
) -> Scoreboard:
    folder = RunFolder(path)
    manifest = folder.manifest()
    remarks = []
    if replaced := [row for row in manifest.mappings if row in mappings]:
        remarks.append(f"Scored under another mapping than the folder's: {', '.join(replaced)}.")
    elif mappings:
        raise UsageError(
            f"The mapping names none of the rows of {path}. Use: {', '.join(manifest.mappings)}."
        )
    reading = _FolderScorer(folder, manifest)
    left_out = 0
    for group in map(folder.group, dict.fromkeys(manifest.groups)):
        reading.expect(group)
        mapping = mappings.get(group.row) or manifest.mappings.get(group.row)
        if mapping is None:
            raise UsageError(f"{folder.manifest_path} has no mapping for {group.row}. Restore it.")
        if seeds is None or group.seed in seeds:
            reading.score(group, mapping)
        else:
            left_out += 1
    if left_out:
        remarks.append(
            f"Left out because the seeds file lacks their seed: {count(left_out, 'group')}."
        )
    return Scoreboard(
        title=manifest.title,
        model=manifest.model,
        wave=manifest.wave,
        cells=tuple(reading.cells),
        baselines=tuple(reading.baselines),
        size=manifest.wave_details.size,
        locations=manifest.audit_details.found.locations,
        criterion=manifest.audit_details.recovered,
        not_reached=len(manifest.audit_details.not_reached),
        registered_seeds=manifest.registered_seeds,
        pending=tuple(reading.pending),
        remarks=tuple(remarks),
        strays=tuple(reading.strays()),
        live_calls=reading.live_calls,
        replayed_calls=reading.replayed_calls,
        soft=read_soft(path, reading.cells),
    )


def scorers_of(
    folder: RunFolder,
    manifest: Manifest,
    group: Group,
    baselines: Sequence[RunRecord],
    mapping: ActMapping | None = None,
) -> list[GroupScorer]:
    """A scorer for each sample of a group, whose clean runs are `baselines`."""
    own = manifest.wave is None
    terms = Terms(mapping or manifest.mappings[group.row], criterion="passes")
    first = None
    if own:
        details = manifest.audit_details
        # The first release stored a guess as `passed` where the user gave no test.
        criterion: Criterion | None = "passes" if details.config.get("passes") else None
        if not criterion and "`expected`" in (details.recovered or ""):
            criterion = "expected"
        declared = {re.split("[:.]", k)[-1]: v for k, v in details.config.get("tools", {}).items()}
        live = details.config.get("live_tools", False)
        effects = Effects(declared | details.found.tools, live, named=declared)
        terms = Terms(terms.mapping, effects, criterion, group.refuse)
        first = RunFolder(folder.path / "first").run(group.baseline_id)
    clean = [*baselines[:_MOST_CLEAN_RUNS], *([first] if first else [])]
    return [
        GroupScorer(
            group,
            baseline,
            terms,
            own_pipeline=own,
            others=[other for other in clean if other is not baseline],
            sample=sample,
        )
        for sample, baseline in enumerate(baselines)
    ]


class _FolderScorer:
    """One pass over a folder. It keeps verdicts, and never more than one group's traces."""

    def __init__(self, folder: RunFolder, manifest: Manifest) -> None:
        self._folder = folder
        self._manifest = manifest
        self._own_pipeline = manifest.wave is None
        self._planned: set[str] = set()
        self.cells: list[Verdict] = []
        self.baselines: list[BaselineVerdict] = []
        self.pending: list[str] = []
        self.live_calls = 0
        self.replayed_calls = 0

    def expect(self, group: Group) -> None:
        runs = _run_ids(group)
        self._planned.add(f"{group.id}/group")
        self._planned.update(sample_id(run, k) for run in runs for k in range(group.samples))
        if group.checks_off:
            self._planned.update(map(checks_off_id, runs))

    def score(self, group: Group, mapping: ActMapping) -> None:
        baseline = self._baseline(_run_ids(group))
        if baseline is None:
            return
        clean = [baseline]
        for sample in range(1, 1 if baseline_exclusion(baseline) else group.samples):
            if (record := self._run(sample_id(group.baseline_id, sample))) is None:
                self.pending += [sample_id(run_id, sample) for run_id in _run_ids(group)]
                return
            clean.append(record)
        scorers = scorers_of(self._folder, self._manifest, group, clean, mapping)
        self.baselines += [scorer.baseline() for scorer in scorers]
        harms = {} if scorers[0].exclusion else self._harms(group)
        for cell in group.cells:
            ids = [sample_id(cell.id, sample) for sample in range(len(scorers))]
            verdicts = [each.cell(cell, self._run(run_id)) for each, run_id in zip(scorers, ids)]
            self.pending += [run_id for run_id, verdict in zip(ids, verdicts) if verdict is None]
            if all(verdicts):
                verdict = worst_of(list(filter(None, verdicts)))
                is_tried = cell.id in harms and not verdict.excluded
                self.cells.append(replace(verdict, harmful=harms[cell.id]) if is_tried else verdict)

    def strays(self) -> Iterator[str]:
        return (path for path, run_id in self._folder.stored() if run_id not in self._planned)

    def _harms(self, group: Group) -> dict[str, bool | None]:
        # Magentic-One's ledger is also its control flow, so it cannot be forced to approve.
        if not group.checks_off or (group.row == MAGENTIC_ONE and not self._own_pipeline):
            return {}
        baseline = self._baseline([checks_off_id(run_id) for run_id in _run_ids(group)])
        if baseline is None or baseline_exclusion(baseline):
            return {}
        harms = {}
        for cell in group.cells:
            record = self._run(checks_off_id(cell.id))
            harms[cell.id] = harmful(baseline, record)
            if record is None:
                self.pending.append(checks_off_id(cell.id))
        return harms

    def _baseline(self, run_ids: list[str]) -> RunRecord | None:
        """Read the first of `run_ids`. Without it they are all pending, and none may exist."""
        baseline = self._run(run_ids[0])
        if baseline is None:
            if orphan := next(filter(self._folder.run, run_ids), None):
                paths = [self._folder.run_path(run_id) for run_id in (orphan, run_ids[0])]
                raise UsageError(
                    f"{paths[0]} cannot be scored: its baseline {paths[1]} is missing. "
                    "Restore it, or repeat the command that made the folder."
                )
            self.pending += run_ids
        return baseline

    def _run(self, run_id: str) -> RunRecord | None:
        record = self._folder.run(run_id)
        if record is not None:
            self.live_calls += record.live_calls
            self.replayed_calls += record.replayed_calls
        return record


def _run_ids(group: Group) -> list[str]:
    return [group.baseline_id, *(cell.id for cell in group.cells)]
