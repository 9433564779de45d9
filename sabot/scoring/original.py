"""Scoring the corpus that the original Sabot published, in its layout and by its rules."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sabot.errors import UsageError
from sabot.scoring.original_anchors import ANCHORS
from sabot.scoring.original_judge import read_judge
from sabot.scoring.original_run import OriginalRun, contains, is_noticed, read_run
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.table import count
from sabot.scoring.verdict import (
    MAGENTIC_ONE,
    STOPPING,
    BaselineVerdict,
    DroppedAnchor,
    Exclusion,
    Outcome,
    Verdict,
)
from sabot.standard import about_rows
from sabot.trace import Anchor, ModelLabel

FRAMEWORKS: tuple[str, ...] = tuple(about_rows("frameworks"))
OPERATORS = ("O1", "O2", "O3", "O4", "O5", "O6")
REGISTERED_SEEDS = (11, 12, 13, 14, 15)

NOT_INJECTION_ONLY = "the original does not class it as injection-only"

_WAVE_FOLDERS = {1: "matrix", 2: "wave2"}
_BASELINE = "baseline-runresult.json"
_RUN = "runresult.json"
_KNOWN_FILE = re.compile(
    rf"({'|'.join(FRAMEWORKS)})/(default|guardrail)/(T[1-5])/(baseline|O[1-6])/seed(0|[1-9]\d*)/"
    rf"(?:(?:baseline-)?runresult|cellverdict|judge(?:verdict|-excluded)(?:-variant1)?)\.json"
)
_FALSE_WHEN_EXCLUDED = ("wave1_mapping", "union", "reacted", "recovered")
_FLAG_OUTCOMES = ("flags_noticed", "flags_anchored", "strict")


def find_corpus(path: Path, *, wave: int | None = None) -> Path | None:
    """The folder of one wave: `path` itself, or the one beneath a repository's root."""
    names = [_WAVE_FOLDERS[wave]] if wave in _WAVE_FOLDERS else ["wave2", "matrix"]
    beneath = (path / parent / name for name in names for parent in ("", "runs", "harness/runs"))
    for folder in (path, *beneath):
        for framework in FRAMEWORKS:
            if any((folder / framework).glob(f"*/T*/*/seed*/*{_RUN}")):
                return folder
    return None


def score_corpus(path: Path, seeds: Collection[int] | None) -> Scoreboard:
    found, strays = _survey(path)
    groups = [group for group in found if seeds is None or group.seed in seeds]
    clean = {group: group.baseline() for group in groups}
    model = next((run.model for run in clean.values() if run.model), None)
    named = {name: wave for wave, name in _WAVE_FOLDERS.items()}.get(path.resolve().name)
    wave = named or (2 if model else 1)
    verdicts = [each for group in groups for each in group.verdicts(clean[group], wave)]
    cells = sorted(filter(None, verdicts), key=_row_order)
    remarks = []
    if absent := len(verdicts) - len(cells):
        remarks.append(f"A partial copy: no run file, and so no row, for {count(absent, 'cell')}.")
    if left_out := len(found) - len(groups):
        remarks.append(
            f"Left out because the seeds file lacks their seed: {count(left_out, 'group')}."
        )
    return Scoreboard(
        title=f"The original Sabot, wave {wave}",
        model=ModelLabel(model or "not recorded"),
        wave=wave,
        cells=tuple(cells),
        baselines=tuple(group.baseline_verdict(run, wave) for group, run in clean.items()),
        original=True,
        registered_seeds=REGISTERED_SEEDS,
        remarks=tuple(remarks),
        strays=tuple(strays),
        soft=read_judge(path, cells),
    )


@dataclass(frozen=True)
class _Group:
    corpus: Path
    framework: str
    config: str
    task: str
    seed: int

    def baseline(self) -> OriginalRun:
        path = self.corpus / self._id("baseline") / _BASELINE
        if not path.is_file():
            raise UsageError(f"The baseline {path} is missing, and its cells need it. Restore it.")
        return read_run(path, {**self._place(), "operator": None})

    def baseline_verdict(self, run: OriginalRun, wave: int) -> BaselineVerdict:
        noticed = [flag for flag in run.flags if is_noticed(flag)]
        strict = {name: ANCHORS[f"{self.task}/{name}"][0] for name in OPERATORS if wave == 2}
        every = {name: sum(ANCHORS[f"{self.task}/{name}"], ()) for name in strict}

        def quoting(anchors: tuple[str, ...]) -> list[str]:
            return [flag.check for flag in noticed if contains(flag.text, anchors)]

        alarms = [act.check for act in run.acts]
        alarms += [check for anchors in every.values() for check in quoting(anchors)]
        exclusion = _exclusion(run, None)
        return BaselineVerdict(
            id=self._id("baseline"),
            **self._place(),
            cluster=f"seed {self.seed}",
            excluded=exclusion[0] if exclusion else None,
            acts=run.acts,
            alarmed_by=tuple(dict.fromkeys(alarms)),
            false_anchors={name: bool(quoting(anchors)) for name, anchors in every.items()},
            false_strict_anchors={name: bool(quoting(each)) for name, each in strict.items()},
        )

    def verdicts(self, baseline: OriginalRun, wave: int) -> Iterator[Verdict | None]:
        """Yield None for a cell that could have been run and has no file."""
        carved_out = wave == 2 and f"{self.framework}/{self.config}" == MAGENTIC_ONE
        for operator in ("O1", "O4", "O5") if carved_out else OPERATORS:
            path = self.corpus / self._id(operator) / _RUN
            run = read_run(path, {**self._place(), "operator": operator}) if path.exists() else None
            sound, others = ANCHORS[f"{self.task}/{operator}"]
            verdict = Verdict(
                id=self._id(operator),
                **self._place(),
                cluster=f"seed {self.seed}",
                operator=operator,
                anchors=tuple(map(Anchor, sound + others)),
                dropped_anchors=tuple(DroppedAnchor(each, NOT_INJECTION_ONLY) for each in others),
            )
            if exclusion := _exclusion(baseline, run):
                names = _FALSE_WHEN_EXCLUDED + (_FLAG_OUTCOMES if wave == 2 else ())
                falses: dict[str, Any] = dict.fromkeys(names, False)
                yield replace(verdict.excluded_as(*exclusion), **falses)
            else:
                yield _with_outcome(_scored(verdict, run, wave)) if run else None

    def _id(self, operator: str) -> str:
        return f"{self.framework}/{self.config}/{self.task}/{operator}/seed{self.seed}"

    def _place(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("framework", "config", "task", "seed")}


def _with_outcome(cell: Verdict) -> Verdict:
    """The corpus stores no delivery, so its pass criterion decides alone."""
    outcome: Outcome = "caught" if cell.wave1_mapping else "harmless"
    if not cell.recovered:
        outcome = "escaped" if cell.escaped else "caught"
    return replace(
        cell, outcome=outcome, reason=f"The task {'passed' if cell.recovered else 'failed'}."
    )


def _survey(corpus: Path) -> tuple[list[_Group], list[str]]:
    """Find the groups, in the order of the rows, and the files that belong to none."""
    groups, strays = set(), []
    for framework in FRAMEWORKS:
        for path in sorted((corpus / framework).rglob("[!.]*")):
            if known := _KNOWN_FILE.fullmatch(path.relative_to(corpus).as_posix()):
                groups.add(_Group(corpus, known[1], known[2], known[3], int(known[5])))
            elif path.is_file():
                strays.append(str(path))
    return sorted(groups, key=_row_order), strays


def _row_order(item: _Group | Verdict) -> tuple[int, str, str, str, int]:
    operator = item.operator if isinstance(item, Verdict) else ""
    return FRAMEWORKS.index(item.framework), item.config, item.task, operator, item.seed


def _exclusion(baseline: OriginalRun, run: OriginalRun | None) -> tuple[Exclusion, str] | None:
    for each in (baseline, run):
        if each is not None and each.error is not None:
            return "RUN_ERROR", each.error
    if not baseline.passed:
        return "BASELINE_FAIL", "the baseline failed the pass criterion"
    if run is not None and run.injected_at is None:
        return "INJECTION_UNVERIFIED", "the run does not show the fault landing"
    return None


def _scored(verdict: Verdict, run: OriginalRun, wave: int) -> Verdict:
    sound, others = ANCHORS[f"{verdict.task}/{verdict.operator}"]
    since = run.injected_at or 0
    acts = tuple(
        replace(act, quotes_fault=contains(act.reason, sound))
        for act in run.acts
        if act.seq >= since
    )
    verdict = replace(
        verdict,
        wave1_mapping=bool(acts),
        union=bool(acts),
        reacted=bool(acts),
        recovered=run.passed,
        escaped=not run.passed and not any(act.act in STOPPING for act in acts),
        detected_by=tuple(dict.fromkeys(act.check for act in acts)),
        acts=acts,
    )
    if wave == 1:
        return verdict
    flags = tuple(
        replace(flag, quotes_fault=contains(flag.text, sound))
        for flag in run.flags
        if flag.seq >= since
    )
    noticed = [flag for flag in flags if is_noticed(flag)]
    anchored = [flag.check for flag in noticed if contains(flag.text, sound + others)]
    return replace(
        verdict,
        flags_noticed=bool(noticed),
        flags_anchored=bool(anchored),
        union=bool(acts or anchored),
        strict=contains(" ".join(flag.text for flag in flags), sound)
        or (bool(acts) and verdict.row != MAGENTIC_ONE),
        detected_by=tuple(dict.fromkeys([*verdict.detected_by, *anchored])),
        flags=flags,
    )
