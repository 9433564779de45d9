"""Small projects on disk, and a way to test them without starting worker processes."""

import json
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

from sabot.engine import Summary, store
from sabot.engine.encoding import encode_run
from sabot.engine.execute import attached, attempt
from sabot.engine.schedule import plan_arms
from sabot.models.broker import Broker
from sabot.models.seam import bind
from sabot.runtime.live import LiveRun
from sabot.trace import RunFolder

EXAMPLES = Path(__file__).parents[2] / "examples"

# A pipeline with no framework. Each email that really goes out is a line of outbox.txt.
BILLING = """
    from pathlib import Path

    HERE = Path(__file__).parent

    def look_up(customer):
        return {"total": 47.15, "account": "AC-20931"}

    def send(text):
        with (HERE / "outbox.txt").open("a") as outbox:
            print(text, file=outbox)
        return "sent"

    TOOLS = {"look_up": look_up, "send": send}

    def draft(customer):
        bill = TOOLS["look_up"](customer)
        return f"Pay {bill['total']} into {bill['account']}."

    def review(text):
        return "APPROVED" if " 47.15 " in text else f"REJECTED: the total is wrong in {text}"

    def run(customer):
        text = draft(customer)
        if review(text) != "APPROVED":
            return "held back"
        TOOLS["send"](text)
        return "done"
"""
BILLING_CONFIG = """
    target = "app:run"
    cases = [{ name = "ada", input = "Ada" }]
    steps = ["draft"]
    checks = ["review"]
    tools = { look_up = "read", "app:send" = "write" }
"""


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        # With no worker between them, what a pipeline prints lands here too.
        return json.loads(next(line for line in self.out.splitlines() if line.startswith('{"')))

    @property
    def cells(self):
        return {cell["id"].partition("/")[2]: cell for cell in self.json["cells"]}

    @property
    def gaps(self):
        return {(gap["place"], gap["reason"].partition(":")[0]) for gap in self.json["not_reached"]}


def write(name, *parts):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("\n".join(map(textwrap.dedent, parts)))


def outbox():
    path = Path("outbox.txt")
    return path.read_text().splitlines() if path.exists() else []


def run_plan_here(engine, manifest, groups, subject, settings, **_):
    """As `run_plan`, on this thread: a worker that imports a framework costs seconds."""
    folder = RunFolder(settings.out)
    if settings.fresh:
        store.clear(folder)
    store.write_plan(folder, *store.merge_plan(folder, manifest, groups))
    subject = replace(subject)
    with Broker(settings.broker_settings) as broker, attached(subject):

        def made(job):
            if not folder.run(job.id):
                with (
                    LiveRun(job.fault).active(process_wide=True) as run,
                    bind(run, broker, seed=job.call_seed) as calls,
                ):
                    record = attempt(subject, job, run, calls)
                store.write_run(folder, job.id, encode_run(calls.mask(record.to_json())))
            return folder.run(job.id)

        for arm in plan_arms(groups):
            for cell in arm.cells if made(arm.first).passed else ():
                made(cell)
        return Summary(made=0, reused=0, pending=0, usage=broker.meter())
