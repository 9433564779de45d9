"""Wave 2: the calls that reuse saves, and the time that concurrency saves.

Without reuse, every call that a run asks for is live. So the wave is run once, and one task is run
again with reuse off, to confirm that each of its runs makes as many calls as were counted.
"""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.measuring import Row, scratch, time_sabot, timed
from sabot.benchmark.matrix import Selection
from sabot.benchmark.plan import WavePlan, WaveRequest, plan_wave
from sabot.engine import Settings, Summary, run_plan
from sabot.engine.schedule import plan_arms
from sabot.models.settings import ModelSettings
from sabot.trace import RunFolder

LATENCY = 2.0


def plan_for(selection: Selection) -> WavePlan:
    return plan_wave(WaveRequest(wave=2, model="scripted:careful", selection=selection))


def run(plan: WavePlan, out: Path, *, reuse: bool, latency: float) -> Summary:
    models = ModelSettings(routes=replace(plan.routes, latency=latency), reuse=reuse)
    settings = Settings(out=out, models=models, fork=True, progress=False)
    summary = run_plan(plan.manifest, plan.groups, plan.subject, settings)
    if summary.pending or summary.run_errors:
        raise SystemExit(f"The wave did not finish, so nothing was measured: {summary}")
    return summary


def calls_by_run(plan: WavePlan, out: Path) -> dict[str, int]:
    jobs = (job for arm in plan_arms(plan.groups) for job in (arm.first, *arm.cells))
    records = filter(None, (RunFolder(out).run(job.id) for job in jobs))
    return {record.id: record.live_calls + record.replayed_calls for record in records}


def rows(options: Namespace) -> Iterator[Row]:
    plan = plan_for(Selection(seeds=[] if options.full else [11]))
    with scratch() as out:
        with timed() as taken:
            summary = run(plan, out, reuse=True, latency=LATENCY)
        asked = calls_by_run(plan, out)
    confirm(plan_for(Selection(seeds=[11], tasks=["T1"])), asked)
    live, every = summary.live_calls, sum(asked.values())
    yield Row(
        f"Live calls for {summary.made} runs of wave 2, against no reuse",
        "At most 60%",
        f"{live / every:.0%}: {live:,} of {every:,}",
        live / every <= 0.6,
    )
    serial = live * LATENCY + taken.cpu + taken.own_cpu
    yield Row(
        f"Wall time for those runs at {LATENCY:g} s of latency, against serial",
        "20x faster",
        f"{serial / taken.wall:.0f}x: {taken.wall:.0f} s against {serial:,.0f} s",
        serial / taken.wall >= 20,
    )


def replay(options: Namespace) -> Iterator[Row]:
    wave = ("run", "--wave=2", *([] if options.full else ["--seed=11"]))
    with scratch() as home:
        default, board = time_sabot(*wave, cwd=home)
        serial, _ = time_sabot(*wave, "--concurrency=1", cwd=home)
    yield Row(
        f"The default replay of wave 2 ({len(board['cells'])} cells), against one run at a time",
        "1.7x faster on two cores",
        f"{serial.wall / default.wall:.2f}x: {default.wall:.0f} s against {serial.wall:.0f} s, "
        f"with {default.cpu:.0f} s of CPU against {serial.cpu:.0f} s",
        serial.wall / default.wall >= 1.7,
    )


def confirm(plan: WavePlan, asked: dict[str, int]) -> None:
    with scratch() as out:
        summary = run(plan, out, reuse=False, latency=0)
        paid = calls_by_run(plan, out)
    counted = {run_id: asked[run_id] for run_id in paid}
    if paid != counted or summary.replayed_calls:
        raise SystemExit("With reuse off, the runs made other calls, so that share is wrong.")
