"""Workers that outlast a plan, and workers that are forked from the first."""

import os
import signal
import socket
import struct
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from sabot.engine import Engine, reaper, run_plan
from tests.engine.builders import (
    Pipeline,
    SendsEmail,
    command,
    endings,
    group,
    groups,
    has_ended,
    manifest,
    records,
    settings,
    wait_until,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")
LIBRARY = []


@dataclass(frozen=True)
class Imports(Pipeline):
    """Loads a library once in each interpreter, which may leave something behind."""

    leaves: str | None = None

    @contextmanager
    def attach(self):
        if not LIBRARY:
            self.note("import")
            LIBRARY.append(globals()[self.leaves]() if self.leaves else None)
        yield


def thread_of_a_library():
    threading.Thread(target=threading.Event().wait, daemon=True).start()


def thread_of_a_discarded_module():
    start = "threading.Thread(target=threading.Event().wait, daemon=True).start()"
    exec(start, {"__name__": "discarded", "threading": threading})


def connection():
    return socket.socketpair()


def listener():
    return socket.create_server(("127.0.0.1", 0))


class NeverDetaches(SendsEmail):
    def may_detach(self):
        return False


def forking(out, **fields):
    return settings(out, **{"fork": True, "isolation": "process", "concurrency": 2, **fields})


@pytest.mark.parametrize(
    ("leaves", "fields", "imports"),
    [
        (None, {}, 1),
        ("thread_of_a_discarded_module", {}, 1),
        ("listener", {}, 1),
        ("thread_of_a_library", {}, 2),
        ("connection", {}, 2),
        (None, {"fork": False}, 2),
        (None, {"isolation": "fresh_process"}, 2),
    ],
)
def test_workers_are_forked_only_where_that_is_safe(out, log, leaves, fields, imports):
    pipeline = Imports(log, quirks={"g0/baseline": "dawdle"}, leaves=leaves)
    run_plan(manifest(), [group(0, ()), group(1, ())], pipeline, forking(out, **fields))
    assert list(endings(out).values()) == ["finished"] * 2
    assert pipeline.pids("g0/baseline") != pipeline.pids("g1/baseline")
    assert len(pipeline.pids("import")) == imports


def test_forked_workers_are_ended_and_replaced_like_any_other(out, log, only_hangs_take_time):
    quirks = {"g0/lie1": "end_process", "g0/lie2": "hang_with_a_child", "g0/lie3": "end_process"}
    pipeline = Imports(log, quirks=quirks)
    run_plan(manifest(), [group(0, "1234")], pipeline, forking(out, concurrency=1))
    made = records(out)
    assert [run.ending for run in made.values()] == [
        *("finished", "crashed", "timed_out", "crashed", "finished")
    ]
    assert made["g0/lie2"].fault_event
    assert made["g0/lie3"].error == "The pipeline ended its process with exit code 5."
    assert len(pipeline.pids("import")) == 1
    wait_until(lambda: all(has_ended(pid) for _, pid in pipeline.notes()))


def test_forked_workers_end_when_the_main_process_is_killed(out, log):
    pipeline = Imports(log, quirks=dict.fromkeys(["g0/lie101", "g0/lie900"], "hang_with_a_child"))
    with command(manifest(), groups(1), pipeline, forking(out)):
        wait_until(lambda: len(pipeline.pids("child")) == 2)
    wait_until(lambda: all(has_ended(pid) for _, pid in pipeline.notes()))


def test_one_worker_serves_each_plans_own_subject(tmp_path, log):
    first, second = Pipeline(log), Pipeline(log, quirks={"g0/baseline": "wrong"})
    with Engine(progress=False) as engine:
        for name, subject in (("a", first), ("b", second)):
            engine.run_plan(manifest(), [group(0, ())], subject, settings(tmp_path / name))
    assert [records(tmp_path / name)["g0/baseline"].result for name in "ab"] == ["100", "99"]
    assert [what for what, _ in first.notes()] == ["attach", "g0/baseline", "detach"] * 2
    assert len({pid for _, pid in first.notes()}) == 1


def test_a_worker_that_cannot_detach_is_replaced_and_no_run_is_made_twice(tmp_path, log):
    with Engine(progress=False) as engine:
        for key in "ab":
            subject = NeverDetaches(log, key=key)
            engine.run_plan(manifest(), [group(0, ())], subject, forking(tmp_path / key))
            assert endings(tmp_path / key) == {"g0/baseline": "finished"}
    assert len(subject.started()) == len(set(subject.pids("g0/baseline"))) == 2


def test_a_worker_that_dies_between_plans_costs_no_run(tmp_path, log):
    subject = SendsEmail(log)
    with Engine(progress=False) as engine:
        engine.run_plan(manifest(), [group(0, ())], subject, settings(tmp_path / "a"))
        os.kill(subject.pids("attach")[0], signal.SIGKILL)
        wait_until(lambda: not engine._pool.inbox.empty())
        engine.run_plan(manifest(), [group(0, ())], subject, settings(tmp_path / "b"))
    assert endings(tmp_path / "b") == {"g0/baseline": "finished"}


def test_the_limits_of_a_windows_job_have_the_documented_layout():
    limits = reaper.job_limits()
    assert len(limits) == 144
    assert struct.unpack_from("I", limits, 16) == (0x2000,)
