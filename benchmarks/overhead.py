"""CPU per run of each warm reference pipeline, with Sabot and without.

Both sides make every call live, to a scripted server whose own CPU is left out. Sabot's side
counts the main process as well as the worker, so it includes recording and writing the trace.
"""

import gc
import multiprocessing
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from multiprocessing.connection import Connection

import psutil

from benchmarks.measuring import Row, scratch
from sabot.benchmark import scripted
from sabot.benchmark.matrix import Selection
from sabot.benchmark.plan import WavePlan, WaveRequest, plan_wave
from sabot.engine import Job, JobResult, Settings, Subject, run_plan
from sabot.frameworks.attach import turn_off_telemetry
from sabot.models.loopback import LoopbackServer
from sabot.trace import Group, RunFolder

WARM_UP, RUNS = 5, 60
SPAWN = multiprocessing.get_context("spawn")


@cache
def _main_process() -> psutil.Process:
    return psutil.Process().parent()


@dataclass(frozen=True)
class Clocked:
    """Gives as each run's result the CPU that its worker and the main process had used by then."""

    subject: Subject

    def attach(self) -> AbstractContextManager[object]:
        return self.subject.attach()

    def execute(self, job: Job) -> JobResult:
        used = time.process_time() + sum(_main_process().cpu_times()[:2])
        return replace(self.subject.execute(job), result=used)


def with_sabot(plan: WavePlan, groups: list[Group]) -> float:
    with scratch() as out:
        settings = Settings(out=out, concurrency=1, progress=False)
        summary = run_plan(plan.manifest, groups, Clocked(plan.subject), settings)
        records = [RunFolder(out).run(group.baseline_id) for group in groups[WARM_UP:]]
    assert summary.replayed_calls == 0
    assert all(record.passed for record in records)
    return (records[-1].result - records[0].result) / (len(records) - 1)


def without_sabot(subject: Subject, groups: list[Group]) -> float:
    turn_off_telemetry()
    used = []
    for index, group in enumerate(groups):
        if index < WARM_UP:
            gc.freeze()  # As a worker does after each import.
        used.append(time.process_time())
        assert subject.execute(Job(id=group.baseline_id, group=group)).passed
    return (used[-1] - used[WARM_UP]) / (len(used) - WARM_UP - 1)


def serve(pipe: Connection) -> None:
    with LoopbackServer(partial(scripted.answer, "careful")) as server:
        pipe.send(server.openai_url)
        pipe.recv()


@contextmanager
def scripted_server() -> Iterator[str]:
    ours, theirs = SPAWN.Pipe()
    SPAWN.Process(target=serve, args=(theirs,), daemon=True).start()
    yield ours.recv()
    ours.send("stop")


def rows(options: Namespace) -> Iterator[Row]:
    seeds = range(100, 100 + WARM_UP + RUNS + 1)
    baselines = Selection(configs=["default"], tasks=["T1"], operators=["O1"], seeds=seeds)
    with scripted_server() as url:
        for framework in ("langgraph", "crewai", "autogen"):
            selection = replace(baselines, frameworks=[framework])
            plan = plan_wave(
                WaveRequest(
                    wave=2, model="openai:careful", base_url=url, size="small", selection=selection
                )
            )
            groups = [replace(group, cells=()) for group in plan.groups]
            with ProcessPoolExecutor(1, SPAWN) as executor:
                # Side by side, so that both meet the same load on the machine.
                running = executor.submit(without_sabot, plan.subject, groups)
                watched, bare = with_sabot(plan, groups), running.result()
            yield Row(
                f"CPU per {framework} run, against no Sabot",
                "At most 1.25x",
                f"{watched / bare:.2f}x: {watched * 1000:.1f} ms against {bare * 1000:.1f} ms",
                watched / bare <= 1.25,
            )
