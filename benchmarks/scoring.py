"""How `sabot score` grows with ten times the runs, on published traces copied to new seeds."""

import os
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import cycle

from benchmarks.measuring import ROOT, Row, scratch
from sabot.engine import store
from sabot.engine.encoding import encode_run
from sabot.engine.schedule import plan_arms
from sabot.trace import RunFolder

SOURCE = RunFolder(ROOT / "runs" / "wave2")


@cache
def run_files(group_id: str) -> dict[str, bytes]:
    arms = plan_arms([SOURCE.group(group_id)])
    records = filter(None, (SOURCE.run(job.id) for arm in arms for job in (arm.first, *arm.cells)))
    return {record.id: encode_run(record.to_json()).content for record in records}


def multiply(target: RunFolder, runs: int) -> None:
    originals, copies = list(SOURCE.groups()), []
    for index, group in enumerate(cycle(originals)):
        seed = group.seed + 100 * (1 + index // len(originals))
        name = group.id.replace(f"seed{group.seed}", f"seed{seed}")
        cells = tuple(replace(cell, id=cell.id.replace(group.id, name)) for cell in group.cells)
        copies.append(replace(group, id=name, seed=seed, cells=cells))
        target.group_path(name).parent.mkdir(parents=True)
        for run_id, content in run_files(group.id).items():
            path = target.run_path(run_id.replace(group.id, name))
            path.write_bytes(content.replace(group.id.encode(), name.encode()))
        if (runs := runs - len(run_files(group.id))) <= 0:
            break
    manifest = replace(SOURCE.manifest(), groups=tuple(group.id for group in copies))
    store.write_plan(target, manifest, copies)


def score(folder: RunFolder) -> tuple[float, float]:
    """Return the command's CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "sabot", "score", str(folder.path), "--json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6


def rows(options: Namespace) -> Iterator[Row]:
    few, measured = 10_000 if options.full else 2000, []
    for runs in (few, 10 * few):
        with scratch() as out:
            multiply(RunFolder(out), runs)
            measured.append(score(RunFolder(out)))
    (small, _), (large, megabytes) = measured
    yield Row(
        f"Scoring {10 * few:,} runs, against {few:,}",
        "At most 11x the CPU, under 500 MB",
        f"{large / small:.1f}x: {large:.1f} s against {small:.1f} s, in {megabytes:.0f} MB",
        large / small <= 11 and megabytes < 500,
    )
