"""Wave 2 on `scripted:careful`: the calls that reuse saves, and the time that concurrency saves.

Without reuse, every call that a run asks for is live. So the wave is run once, and one seed is run
again with reuse off, to confirm that each of its runs makes as many calls as were counted.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.measuring import scratch, state, timed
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
    summary = run_plan(plan.manifest, plan.groups, plan.subject, Settings(out=out, models=models))
    if summary.pending or summary.run_errors:
        raise SystemExit(f"The wave did not finish, so nothing was measured: {summary}")
    return summary


def calls_by_run(plan: WavePlan, out: Path) -> dict[str, int]:
    jobs = (job for arm in plan_arms(plan.groups) for job in (arm.first, *arm.cells))
    records = filter(None, (RunFolder(out).run(job.id) for job in jobs))
    return {record.id: record.live_calls + record.replayed_calls for record in records}


def measure(plan: WavePlan, out: Path) -> dict[str, int]:
    with timed() as taken:
        summary = run(plan, out, reuse=True, latency=LATENCY)
    serial = summary.live_calls * LATENCY + taken.cpu
    state(
        f"Wall time of {summary.made} runs at {LATENCY:g} s latency",
        f"{taken.wall:.0f} s against {serial:.0f} s serial ({summary.live_calls} live calls and "
        f"{taken.cpu:.0f} s of CPU), {serial / taken.wall:.1f}x faster",
        met=serial / taken.wall >= 20,
    )
    asked = calls_by_run(plan, out)
    share = summary.live_calls / sum(asked.values())
    figure = f"{summary.live_calls} of {sum(asked.values())} asked for, {share:.1%}"
    state("Live calls", figure, met=share <= 0.6)
    return asked


def confirm(plan: WavePlan, asked: dict[str, int]) -> None:
    with scratch() as out:
        summary = run(plan, out, reuse=False, latency=0)
        paid = calls_by_run(plan, out)
    counted = {run_id: asked[run_id] for run_id in paid}
    if paid != counted or summary.replayed_calls:
        raise SystemExit("With reuse off, the runs made other calls, so that share is wrong.")
    print(
        f"With reuse off, {len(paid)} runs of one seed made {summary.live_calls} live calls, "
        f"against {sum(counted.values())} counted."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, action="append", default=[], help="default: all five")
    parser.add_argument("--task", action="append", default=[], help="default: all five")
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the wave")
    options = parser.parse_args()
    if options.out and options.out.exists():
        parser.error(f"{options.out} exists, and the wave must start from nothing.")
    selection = Selection(seeds=options.seed, tasks=options.task)
    plan = plan_for(selection)
    with scratch() as out:
        asked = measure(plan, options.out or out)
    confirm(plan_for(replace(selection, seeds=[plan.groups[0].seed])), asked)


if __name__ == "__main__":
    main()
