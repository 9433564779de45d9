"""Wave 2 on `scripted:careful`: the calls that reuse saves, and the time that concurrency saves."""

import argparse
from dataclasses import replace

from benchmarks.measuring import Taken, scratch, state, timed
from sabot.benchmark.matrix import Selection
from sabot.benchmark.plan import WavePlan, WaveRequest, plan_wave
from sabot.engine import Settings, Summary, run_plan
from sabot.models.settings import ModelSettings

LATENCY = 2.0


def run(plan: WavePlan, *, reuse: bool, latency: float) -> tuple[Summary, Taken]:
    models = ModelSettings(routes=replace(plan.routes, latency=latency), reuse=reuse)
    with scratch() as out, timed() as taken:
        summary = run_plan(
            plan.manifest, plan.groups, plan.subject, Settings(out=out, models=models)
        )
    if summary.pending or summary.run_errors:
        raise SystemExit(f"The wave did not finish, so nothing was measured: {summary}")
    return summary, taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, action="append", default=[], help="default: all five")
    selection = Selection(seeds=parser.parse_args().seed)
    plan = plan_wave(WaveRequest(wave=2, model="scripted:careful", selection=selection))

    reusing, taken = run(plan, reuse=True, latency=LATENCY)
    serial = reusing.live_calls * LATENCY + taken.cpu
    state(
        f"Wall time of {reusing.made} runs at {LATENCY:g} s latency",
        f"{taken.wall:.0f} s against {serial:.0f} s serial ({reusing.live_calls} live calls and "
        f"{taken.cpu:.0f} s of CPU), {serial / taken.wall:.1f}x faster",
        met=serial / taken.wall >= 20,
    )
    print(f"Replayed calls: {reusing.replayed_calls}.", flush=True)

    paying, _ = run(plan, reuse=False, latency=0)
    share = reusing.live_calls / paying.live_calls
    state(
        "Live calls",
        f"{reusing.live_calls} against {paying.live_calls} without reuse, {share:.0%}",
        met=share <= 0.6,
    )


if __name__ == "__main__":
    main()
