"""Running some of a wave's cells again, on the model calls that its folder recorded."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

from sabot.benchmark.matrix import Selection
from sabot.benchmark.plan import WaveRequest, plan_wave
from sabot.engine import Settings, Summary, run_plan
from sabot.errors import UsageError
from sabot.models.settings import ModelSettings
from sabot.trace import RunFolder
from sabot.trace.fields import Json


def replay_cells(folder: Path, ids: Collection[str], out: Path) -> Summary:
    """Make these cells and their baselines again in `out`. No model is called."""
    source = RunFolder(folder)
    manifest = source.manifest()
    if manifest.wave is None:
        raise UsageError(f"{folder} holds no wave. Give a folder that `sabot run` wrote.")
    groups = [source.group(name) for name in sorted({cell.rpartition("/")[0] for cell in ids})]
    selection = Selection(
        frameworks=[group.framework for group in groups],
        configs=[group.config for group in groups],
        tasks=[group.task for group in groups],
        seeds=[group.seed for group in groups],
        operators=[
            cell.fault.operator for group in groups for cell in group.cells if cell.id in ids
        ],
    )
    asked: Json = asdict(manifest.wave_details) | {"model": manifest.wave_details.model or "local"}
    plan = plan_wave(WaveRequest(wave=manifest.wave, selection=selection, **asked))
    models = ModelSettings(
        routes=plan.routes, layers=(Settings(out=folder).recording,), replay_only=True
    )
    only = {*ids, *(group.baseline_id for group in groups)}
    return run_plan(
        plan.manifest, groups, plan.subject, Settings(out=out, models=models), only=only
    )
