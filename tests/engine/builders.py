"""A plain-Python subject whose runs misbehave on request, and a plan for it."""

import ctypes
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import psutil

from sabot.engine import JobResult, Settings
from sabot.errors import UsageError
from sabot.models.chat import ChatReply
from sabot.runtime.live import acting_as, current_run
from sabot.runtime.step import InterceptedStep
from sabot.runtime.tool_call import InterceptedTool
from sabot.scoring.folder import score_folder
from sabot.trace import (
    ActMapping,
    Anchor,
    Cell,
    Fault,
    Group,
    Manifest,
    ModelLabel,
    Rule,
    RunFolder,
    Site,
)

ROOT = Path(__file__).parents[2]
MAPPING = ActMapping(rules=(Rule("reject", name="rejected"),), checks=("reviewer",))


def manifest(**fingerprints):
    return Manifest("Test", ModelLabel("m"), {"python/default": MAPPING}, fingerprints=fingerprints)


def lie(planted):
    values = {"replacements": [["100", planted]]}
    return Fault("O1", Site("tool", "worker", "load"), "alter", values, (Anchor(planted, "100"),))


def group(seed, lies=("101", "900"), **fields):
    cells = tuple(Cell(f"g{seed}/lie{planted}", lie(planted)) for planted in lies)
    return Group(f"g{seed}", "python", "default", "T", seed, cells, **fields)


def groups(count):
    return [group(seed) for seed in range(count)]


def settings(out, **fields):
    return Settings(out=out, **{"progress": False, **fields})


def echo(request):
    return ChatReply(text=request.messages[-1].text)


def records(out):
    traces = out / "traces"
    ids = (path.relative_to(traces).with_suffix("").as_posix() for path in traces.rglob("*.json"))
    return {name: RunFolder(out).run(name) for name in sorted(ids) if not name.endswith("/group")}


def endings(out):
    return {name: record.ending for name, record in records(out).items()}


def scoreboard(out):
    return {key: score_folder(out).to_json()[key] for key in ("cells", "rows", "headline")}


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)
    return found


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def holding_replies(server, *, after):
    """GatewayAnswer no later request until the block ends, so that a test cannot be outrun."""
    released = threading.Event()

    def respond(request):
        if len(server.requests) > after:
            released.wait()
        return echo(request)

    server.respond = respond
    try:
        yield
    finally:
        released.set()


@dataclass(frozen=True)
class Pipeline:
    """Loads a total, has a model (if there is one) repeat it, and rejects one above 500."""

    log: Path | None = None
    """Gets a line with the run's id and process each time that one starts."""
    url: str | None = None
    quirks: dict = field(default_factory=dict)
    """By run id, the name of a function below, which is called after the load."""
    key: str = "x"

    @contextmanager
    def attach(self):
        self.note("attach")
        yield
        self.note("detach")

    def execute(self, job):
        self.note(job.id)
        run = current_run()
        with acting_as("worker"):
            step = InterceptedStep(run, "worker", job.group.id)
            self.ask(f"Plan for {job.group.id}")
            total = InterceptedTool(run, "load", {}).call(lambda: "100")
            if job.id in self.quirks:
                total = globals()[self.quirks[job.id]](self, job) or total
            draft = step.finish(self.ask(total))
        if draft.isdigit() and int(draft) > 500 and not job.checks_off:
            run.signal("rejected", "reviewer", f"{draft} is too much")
        return JobResult(passed=draft == "100", result=draft)

    def ask(self, text):
        if self.url is None:
            return text
        with httpx.Client(verify=False, trust_env=False, timeout=None) as client:
            response = client.post(
                f"{self.url}/chat/completions",
                json={"model": "m", "messages": [{"role": "user", "content": text}]},
                headers={"authorization": f"Bearer {self.key}"},
            )
        return response.raise_for_status().json()["choices"][0]["message"]["content"]

    def note(self, what, pid=None):
        if self.log:
            with self.log.open("a") as file:
                file.write(json.dumps([what, pid or os.getpid()]) + "\n")

    def notes(self):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [tuple(json.loads(line)) for line in lines]

    def started(self):
        return [what for what, _ in self.notes() if "/" in what and " " not in what]

    def pids(self, what):
        return [pid for noted, pid in self.notes() if noted == what]

    def is_now(self, state, job):
        """Whether the job's present attempt has said that it is `stuck`, or `slow`."""
        return not all(map(has_ended, self.pids(f"{state} {job.id}")))


class SendsEmail(Pipeline):
    def may_repeat(self, job):
        return job.fault is not None


class Unimportable(Pipeline):
    def attach(self):
        raise UsageError("Cannot import app. Check the name.")


class DiesOnImport(Pipeline):
    def attach(self):
        print("no such driver", file=sys.stderr)
        os._exit(7)


class LoadsOnlyOnce(Pipeline):
    def attach(self):
        if self.pids("attach"):
            os._exit(7)
        return super().attach()


def wrong(pipeline, job):
    return "99"


def crash(pipeline, job):
    raise KeyError("total")


def call_exit(pipeline, job):
    sys.exit(4)


def end_process(pipeline, job):
    os._exit(5)


def get_killed(pipeline, job):
    os.kill(os.getpid(), signal.SIGKILL)


def refuse(pipeline, job):
    raise UsageError("The check is misspelt.")


def read_input(pipeline, job):
    input("Approve? ")


def chatter(pipeline, job):
    print("chatter")
    os.write(1, b"raw chatter\n")


def name_the_session(pipeline, job):
    return str(os.getsid(0))


def dawdle(pipeline, job):
    time.sleep(0.5)
    pipeline.note(f"dawdled {job.id}")


def be_slow_at_first(pipeline, job):
    if len(pipeline.pids(job.id)) == 1:
        pipeline.note(f"slow {job.id}")
        while True:
            time.sleep(0.2)
            pipeline.ask("Still here")


def hang(pipeline, job):
    pipeline.note(f"stuck {job.id}")
    threading.Event().wait()


def hang_at_first(pipeline, job):
    if len(pipeline.pids(job.id)) == 1:
        hang(pipeline, job)


def hang_in_native_code(pipeline, job):
    pipeline.note(f"stuck {job.id}")
    ctypes.PyDLL(None).sleep(3600)  # It keeps the interpreter lock, as a runaway regex would.


def hang_with_a_child(pipeline, job):
    child = subprocess.Popen(["sleep", "3600"], start_new_session=True)
    pipeline.note("child", child.pid)
    hang_in_native_code(pipeline, job)


def ask_for_ever(pipeline, job):
    while True:
        pipeline.ask("Again")


def outage(pipeline, job):
    current_run().outage = "The line is down."


def outage_once(pipeline, job):
    if len(pipeline.started()) == 1:
        outage(pipeline, job)
        raise ConnectionError


def signal_from_a_bare_thread(pipeline, job):
    thread = threading.Thread(target=lambda: current_run().signal("seen", "thread"))
    thread.start()
    thread.join()


def tell_secrets(pipeline, job):
    secrets = f'{pipeline.key} and "sk-{"a" * 30}"'
    current_run().signal("told", "worker", secrets)
    return secrets


def tell_secrets_and_hang(pipeline, job):
    tell_secrets(pipeline, job)
    hang(pipeline, job)


def cut_an_emoji(pipeline, job):
    return "half \ud83d"


_COMMAND = """
import pickle, sys
from sabot.engine import run_plan
summary = run_plan(*pickle.load(sys.stdin.buffer))
print(summary.stopped)
"""


@contextmanager
def command(*arguments):
    """Call `run_plan` in a process that a test can signal."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _COMMAND], cwd=ROOT, **pipes) as process:
        process.stdin.write(pickle.dumps(arguments))
        process.stdin.close()
        try:
            yield process
        finally:
            process.kill()
