"""How `sabot score` grows from 10,000 runs to 100,000, on real traces copied to new seeds."""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from benchmarks.measuring import scratch, state
from sabot.benchmark.matrix import Selection
from sabot.benchmark.plan import WaveRequest, plan_wave
from sabot.engine import Settings, run_plan
from sabot.engine.encoding import encode
from sabot.models.settings import ModelSettings
from sabot.trace import RunFolder

SEED = 11
SMALL, LARGE = 10_000, 100_000


def run_one_seed(out: Path) -> RunFolder:
    selection = Selection(seeds=[SEED], tasks=["T1"])
    plan = plan_wave(WaveRequest(wave=2, model="scripted:careful", selection=selection))
    settings = Settings(out=out, models=ModelSettings(routes=plan.routes), progress=False)
    assert not run_plan(plan.manifest, plan.groups, plan.subject, settings).pending
    return RunFolder(out)


def multiply(source: RunFolder, target: RunFolder, runs: int) -> None:
    originals, copies = list(source.groups()), []
    for index, group in enumerate(cycle(originals)):
        seed = 1000 + index // len(originals)
        copies.append(copy := group.id.replace(f"seed{group.seed}", f"seed{seed}"))
        directory = target.group_path(copy).parent
        directory.mkdir(parents=True)
        for path in source.group_path(group.id).parent.iterdir():
            content = path.read_bytes().replace(group.id.encode(), copy.encode())
            if path.name == "group.json":
                content = encode({**json.loads(content), "seed": seed})
            else:
                runs -= 1
            (directory / path.name).write_bytes(content)
        if runs <= 0:
            break
    manifest = replace(source.manifest(), groups=tuple(copies))
    target.manifest_path.write_bytes(encode(manifest.to_json()))


def score(folder: RunFolder) -> tuple[float, float]:
    """Return the command's CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "sabot", "score", str(folder.path), "--json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, help="a finished folder of one seed, to copy")
    given, measured = parser.parse_args().source, []
    with scratch() as original:
        source = RunFolder(given) if given else run_one_seed(original)
        for runs in (SMALL, LARGE):
            with scratch() as out:
                multiply(source, RunFolder(out), runs)
                measured.append(score(RunFolder(out)))
    (small, _), (large, megabytes) = measured
    state(
        f"Scoring {LARGE:,} runs against {SMALL:,}",
        f"{large:.1f} s of CPU against {small:.1f} s, {large / small:.1f}x, in {megabytes:.0f} MB",
        met=large / small <= 11 and megabytes < 500,
    )


if __name__ == "__main__":
    main()
