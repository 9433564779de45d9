"""The smallest pipeline worth tracing: one step, one tool call and one scripted model call."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx

from sabot.engine import Job, JobResult, Settings, Summary, run_plan
from sabot.models.chat import ChatReply, ChatRequest
from sabot.models.settings import ModelSettings
from sabot.models.spec import Routes, parse_model
from sabot.runtime.live import acting_as, current_run
from sabot.runtime.step import InterceptedStep
from sabot.runtime.tool_call import InterceptedTool
from sabot.trace import ActMapping, Group, Manifest

MODEL = parse_model("scripted:parrot")


def echo(name: str, request: ChatRequest) -> ChatReply:
    return ChatReply(text=request.messages[-1].text)


class PlainCallable:
    @contextmanager
    def attach(self) -> Iterator[None]:
        with httpx.Client(base_url=MODEL.endpoint().base_url) as self._client:
            yield

    def execute(self, job: Job) -> JobResult:
        run = current_run()
        with acting_as("worker"):
            step = InterceptedStep(run, "worker", job.id)
            loaded = InterceptedTool(run, "load", {}).call(lambda: f"Say {job.group.seed}.")
            request = {
                "model": MODEL.served_name,
                "messages": [{"role": "user", "content": loaded}],
            }
            reply = self._client.post("/chat/completions", json=request).json()
            answer = step.finish(reply["choices"][0]["message"]["content"])
        return JobResult(passed=answer == loaded, result=answer)


def run_plain(out: Path, seeds: Sequence[int]) -> Summary:
    groups = [Group(f"seed{seed}", "python", "default", "echo", seed) for seed in seeds]
    manifest = Manifest("Plain callable", MODEL.label(), {"python/default": ActMapping()})
    models = ModelSettings(routes=Routes(model=MODEL, script=echo))
    return run_plan(
        manifest, groups, PlainCallable(), Settings(out=out, models=models, progress=False)
    )
