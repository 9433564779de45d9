"""A real Dask scheduler and two workers, all on loopback."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from sabot.engine import run_plan
from sabot.errors import UsageError
from sabot.models.settings import ModelSettings
from tests.engine.builders import (
    ROOT,
    Pipeline,
    command,
    endings,
    groups,
    has_ended,
    manifest,
    scoreboard,
    settings,
    wait_until,
)

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address. Each worker starts in a folder of its own."""
    options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", processes=True, dashboard_address="127.0.0.1:0"
    ) as local:
        address = local.scheduler_address
        workers = [
            subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "distributed.cli.dask_worker",
                    address,
                    *options,
                    "--dashboard-address",
                    "127.0.0.1:0",
                ],
                cwd=tmp_path_factory.mktemp("machine"),
                env={**os.environ, "PYTHONPATH": str(ROOT)},
                stderr=subprocess.DEVNULL,
            )
            for _ in range(2)
        ]
        try:
            wait_until(lambda: len(local.scheduler.workers) == 2)
            yield address
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_machines_share_one_budget(out, log, server, cluster):
    pipeline = Pipeline(log, server.openai_url)
    config = settings(out, scheduler=cluster, concurrency=16, models=ModelSettings(max_calls=17))
    summary = run_plan(manifest(), groups(12), pipeline, config)
    assert len(pipeline.pids("attach")) == 2
    assert len(server.requests) == summary.live_calls == 17
    assert summary.pending


def test_the_time_limit_reaches_other_machines(out, cluster):
    pipeline = Pipeline(quirks={"g0/baseline": "hang_in_native_code"})
    run_plan(manifest(), groups(1), pipeline, settings(out, scheduler=cluster, time_limit=1))
    assert endings(out) == {"g0/baseline": "timed_out"}


def test_no_remote_process_outlives_a_killed_command(out, log, cluster):
    pipeline = Pipeline(log, quirks={"g0/baseline": "hang"})
    with command(manifest(), groups(1), pipeline, settings(out, scheduler=cluster)):
        [pid] = wait_until(lambda: pipeline.pids("g0/baseline"))
    wait_until(lambda: has_ended(pid))


def test_a_machine_killed_mid_run_changes_no_result(out, log, server, cluster, unbroken):
    server.delay = 0.3
    pipeline = Pipeline(log, server.openai_url, {"g0/lie101": "hang_at_first"})
    config = settings(out, scheduler=cluster)
    with ThreadPoolExecutor() as executor:
        running = executor.submit(run_plan, manifest(), groups(12), pipeline, config)
        [pid] = wait_until(lambda: pipeline.pids("stuck g0/lie101"))
        psutil.Process(pid).parent().kill()
        assert running.result().pending == 0
    assert len(pipeline.pids("g0/lie101")) == 2
    wait_until(lambda: has_ended(pid))
    assert scoreboard(out) == unbroken


def test_a_missing_scheduler_is_named(out, monkeypatch):
    monkeypatch.setattr("sabot.engine.cluster._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(UsageError, match=f"No Dask scheduler answers at {address}"):
            run_plan(manifest(), groups(1), Pipeline(), settings(out, scheduler=address))
