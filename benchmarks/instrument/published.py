"""The published cells of real models, judged with each task's own criterion hidden."""

from dataclasses import replace
from pathlib import Path

from benchmarks.instrument.truth import Tally
from sabot.scoring.group import GroupScorer
from sabot.scoring.outcomes.runs import Terms
from sabot.trace import RunFolder

WAVES = sorted((Path(__file__).parents[2] / "runs").glob("wave*"))


def measure(waves=WAVES) -> Tally:
    tally = Tally()
    for folder in map(RunFolder, waves):
        mappings = folder.manifest().mappings
        for group in folder.groups():
            baseline = folder.run(group.baseline_id)
            scorer = GroupScorer(group, baseline, Terms(mappings[group.row]), own_pipeline=False)
            for cell in () if scorer.exclusion else group.cells:
                record = folder.run(cell.id)
                verdict = scorer.cell(cell, replace(record, passed=None))
                stopped = any(act.act in ("block", "escalate") for act in verdict.acts)
                held_back = record.ending != "finished" or (stopped and record.result is None)
                if not verdict.excluded:
                    tally.add(verdict, not record.passed and not held_back)
    return tally
