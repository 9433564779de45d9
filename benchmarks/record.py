"""Record whole seeds on the real local model, and publish each under runs/ once it is whole.

    python benchmarks/record.py [--seed N ...] [--runs DIR] [STAGE ...]

It can be stopped at any moment. Each answer goes straight into `runs/waveN/recording.jsonl`, and
the next start rebuilds the traces from there before it goes on.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from sabot.benchmark.matrix import Selection
from sabot.benchmark.plan import WaveRequest, plan_wave
from sabot.benchmark.published import wave_recordings
from sabot.benchmark.waves import load_wave
from sabot.engine import Settings, run_plan, store
from sabot.errors import IncompleteError, SabotError
from sabot.judge import choose_judge, judge_folder
from sabot.judge.packing import pack_judgements
from sabot.models.recording import RECORDING_FILE
from sabot.models.settings import ModelSettings
from sabot.scoring.folder import score_folder
from sabot.scoring.publish import write_scoreboard
from sabot.standard import standard_dir
from sabot.trace import RunFolder

STAGES = ("wave2", "judge", "wave1", "wave3")


def record(wave: int, seed: int, runs: Path) -> None:
    published = RunFolder(runs / f"wave{wave}")
    done = (
        {group.seed for group in published.groups()} if published.manifest_path.exists() else set()
    )
    if seed in done:
        return
    selection = Selection(seeds=sorted({*done, seed}))
    plan = plan_wave(WaveRequest(wave=wave, selection=selection, model="local", checks_off=True))
    recording = published.path / RECORDING_FILE
    others = [path for path in wave_recordings(runs) if path != recording]
    models = ModelSettings(routes=plan.routes, recording=recording, layers=tuple(others))
    with TemporaryDirectory() as scratch:
        settings = Settings(out=Path(scratch), models=models)
        summary = run_plan(plan.manifest, plan.groups, plan.subject, settings)
        if summary.pending or summary.run_errors:
            raise IncompleteError(f"Wave {wave} is unfinished. {summary.stopped or 'Start again.'}")
        made = RunFolder(settings.out)
        store.pack(made)
        shutil.copytree(made.path / "traces", published.path / "traces", dirs_exist_ok=True)
        # Last, because the manifest is what makes the wave a published one.
        shutil.copy(made.manifest_path, published.manifest_path)
    # Every wave, because one's scoreboard pairs it with its neighbours.
    for manifest in sorted(runs.glob("wave*/manifest.json")):
        write_scoreboard(score_folder(manifest.parent), manifest.parent)


def judge(folder: Path) -> None:
    runs = RunFolder(folder)
    judge_folder(folder, choose_judge("local", runs.manifest().model))
    pack_judgements(runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"Default: {' '.join(STAGES)}")
    parser.add_argument("--seed", type=int, action="append", help="Default: the registered ones")
    parser.add_argument("--runs", type=Path, default=standard_dir("runs"))
    arguments = parser.parse_args()
    if unknown := set(arguments.stages) - set(STAGES):
        parser.error(f"{unknown.pop()!r} is no stage. Choose from: {', '.join(STAGES)}")
    try:
        for stage in arguments.stages or STAGES:
            if stage == "judge":
                judge(arguments.runs / "wave2")
            else:
                wave = load_wave(int(stage.removeprefix("wave")))
                for seed in arguments.seed or wave.seeds:
                    record(wave.wave, seed, arguments.runs)
    except SabotError as error:
        parser.exit(error.exit_code, f"{error}\n")


if __name__ == "__main__":
    main()
