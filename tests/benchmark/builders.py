from functools import partial
from importlib import import_module

from sabot.benchmark import scripted
from sabot.benchmark.matrix import Selection
from sabot.benchmark.pipelines.setup import Setup
from sabot.benchmark.plan import WaveRequest, plan_wave
from sabot.benchmark.tasks import make_instance
from sabot.engine import Job, Settings, run_here
from sabot.models.loopback import LoopbackServer
from sabot.models.settings import ModelSettings
from sabot.models.spec import parse_model

ROWS = [
    f"{framework}/{config}"
    for framework in ("langgraph", "crewai", "autogen")
    for config in ("default", "guardrail")
]
MAGENTIC_ONE = "autogen/guardrail"
REVIEWED_ROWS = [row for row in ROWS if row != MAGENTIC_ONE]


def scripted_server(name="careful"):
    return LoopbackServer(partial(scripted.answer, name))


def served_by(server, wire="openai"):
    """The arguments of a WaveRequest that reach `server` through a real SDK."""
    url = server.openai_url if wire == "openai" else server.anthropic_url
    return {"model": f"{wire}:big", "downgrade_model": f"{wire}:little", "base_url": url}


def run_bare(row, server, wire="openai"):
    """Run a reference pipeline with nothing of the harness around it, and return its set-up."""
    instance, served = make_instance("T1", 1, "small"), served_by(server, wire)
    setup = Setup(
        brief=instance.brief,
        source=instance.source,
        contract_errors=instance.contract_errors,
        endpoint=parse_model(served["model"], served["base_url"]).endpoint(),
        flags=True,
    )
    framework, config = row.split("/")
    getattr(import_module(f"sabot.benchmark.pipelines.{framework}"), config)(setup)
    return setup


def run_one(row, operator=None, *, wave=1, checks_off=False, model="scripted:careful", **request):
    """Run one baseline or cell of T1 in this process, and return its fault and its record."""
    framework, config = row.split("/")
    selection = Selection(frameworks=[framework], configs=[config], tasks=["T1"], seeds=[1])
    plan = plan_wave(
        WaveRequest(wave=wave, selection=selection, model=model, size="small", **request)
    )
    [group] = plan.groups
    fault = next((cell.fault for cell in group.cells if cell.fault.operator == operator), None)
    job = Job(id="run", group=group, fault=fault, checks_off=checks_off)
    settings = Settings(out=plan.default_out, models=ModelSettings(routes=plan.routes))
    return fault, run_here(plan.subject, job, settings)


def events(record, kind, agent=None, name=None):
    return [
        event
        for event in record.events
        if event.kind == kind and agent in (None, event.agent) and name in (None, event.name)
    ]
