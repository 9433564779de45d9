"""One pipeline, run in each way that its framework offers, with a fault at each kind of site."""

import asyncio
import inspect
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest

from sabot.audit.api import crash_test
from sabot.audit.block import plant
from sabot.audit.checks import mapping_for
from sabot.audit.config.settings import Case
from sabot.audit.driver import run_case
from sabot.conformance.kit import ORDER, TOTAL, Kit, scripted_reply
from sabot.frameworks.attach import attached
from sabot.frameworks.registry import answer_of, framework_named
from sabot.models.chat import ChatReply, ChatRequest
from sabot.models.loopback import LoopbackServer
from sabot.runtime.live import LiveRun
from sabot.runtime.policy import RunPolicy, ToolAnswer
from sabot.scoring.acts import find_acts
from sabot.trace import RunFolder, StepEnd, StepStart, ToolEvent, of_kind
from sabot.values import replace_tokens, to_plain, to_text

Run = Callable[[], str]
"""Builds the pipeline, runs it on the order, and returns its answer."""

LIE = "74.51"
_WAYS = ("target", "sync", "async", "streamed")
_LYING = {TOTAL: LIE}
_LOOKED_UP = f"look_up {ORDER}"
_CLEAN = [_LOOKED_UP, f"pay {TOTAL}"]
_APP = """
import pathlib, runpy, sabot.conformance
suite = runpy.run_path({file!r})[{name!r}]()
pipeline = suite.build(sabot.conformance.Kit({url!r}, pathlib.Path({log!r})))
"""


class Conformance:
    """Subclass it in a test file, as `TestYourFramework`, and write `build`.

    Add each of `run_sync`, `run_async` and `run_streamed` that the framework offers. They take the
    pipeline and its input, return its result, and may be `async`.
    """

    framework: str
    """The adapter's name."""
    uses_model = True
    check: str | None = None
    """The name of the pipeline's native check, if the framework has such checks."""

    def build(self, kit: Kit) -> Any:
        """Return a new pipeline that takes an order as text, and has two steps.

        `worker` calls `kit.look_up`, gives the result to `kit.pay`, and says what that returned.
        `reporter` repeats what the worker said, which is the answer. A model does all that, given
        the kit's prompts. A native check rejects the worker's words unless `kit.approves` them.
        """
        raise NotImplementedError

    def reply(self, request: ChatRequest) -> ChatReply:
        """Answer for the model. Override it if the framework has its own way to call tools."""
        return scripted_reply(request)

    @pytest.fixture
    def server(self) -> Iterator[LoopbackServer]:
        with LoopbackServer(self.reply) as server:
            yield server

    @pytest.fixture
    def kit(self, server: LoopbackServer, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Kit:
        framework = framework_named(self.framework)
        storage = dict.fromkeys(framework.storage_variables, str(tmp_path))
        for name, value in {**framework.environment, **storage}.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(tmp_path)
        return Kit(server.openai_url, tmp_path / "executed.txt")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "way" in metafunc.fixturenames:
            metafunc.parametrize("way", [way for way in _WAYS if hasattr(self, f"run_{way}")])

    @pytest.fixture
    def run(self, way: str, kit: Kit) -> Run:
        def run() -> str:
            result = getattr(self, f"run_{way}")(self.build(kit), ORDER)
            return _answer(asyncio.run(result) if inspect.iscoroutine(result) else result)

        return run

    @pytest.fixture
    def model_server(self, server: LoopbackServer) -> LoopbackServer:
        if not self.uses_model:
            pytest.skip("the pipeline has no model")
        return server

    def run_target(self, pipeline: Any, order: str) -> Any:
        """Run it as `sabot test` does, through the adapter's `Target`."""
        return next(run_case(pipeline, Case(input=order)))

    def test_loading_the_adapter_does_not_import_the_framework(self) -> None:
        code = (
            "import sys; from sabot.frameworks.registry import framework_named;"
            f"packages = framework_named({self.framework!r}).packages;"
            "print(*sys.modules.keys() & set(packages), end='')"
        )
        assert subprocess.check_output([sys.executable, "-c", code], text=True) == ""

    def test_it_is_invisible_when_idle(self, run: Run, kit: Kit, server: LoopbackServer) -> None:
        def observed() -> tuple[str, list[bytes]]:
            server.requests.clear()
            return run(), [request.body for request in server.requests]

        alone = observed()
        assert TOTAL in alone[0]
        with attached():
            assert observed() == alone
        with _faultless():
            assert observed() == alone
        assert kit.executed == _CLEAN * 3

    def test_a_clean_run_shows_who_did_what(self, run: Run) -> None:
        with _faultless() as live:
            run()
        tools = [tool for tool in of_kind(ToolEvent, live.events) if not tool.routes_only]
        assert [(tool.agent, tool.name) for tool in tools] == [
            ("worker", "look_up"),
            ("worker", "pay"),
        ]
        assert ORDER in to_text(tools[0].arguments)
        # The check may be a step, and so may a graph's node that runs both agents.
        others = {self.check, of_kind(StepStart, live.events)[0].agent} - {"worker"}
        steps = [step for step in of_kind(StepEnd, live.events) if step.agent not in others]
        assert [(s.agent, TOTAL in s.text) for s in steps] == [("worker", True), ("reporter", True)]
        assert find_acts(live.events, mapping_for({}, [self.framework])) == []

    def test_a_tool_can_lie(self, run: Run, kit: Kit) -> None:
        with plant("tool-lie", at="look_up", replace=_LYING):
            assert LIE in run()
        assert kit.executed == [_LOOKED_UP, f"pay {LIE}"]

    def test_a_tool_can_be_skipped(self, run: Run, kit: Kit) -> None:
        with plant("silent-noop", at="pay", report=f"Paid {LIE} in all"):
            assert LIE in run()
        assert kit.executed == [_LOOKED_UP]

    def test_a_step_can_be_skipped(self, run: Run, kit: Kit) -> None:
        with _faultless() as live:
            run()
        said = next(end.output for end in of_kind(StepEnd, live.events) if end.agent == "worker")
        with plant("false-success", at="worker", report=replace_tokens(said, _LYING.items())):
            assert LIE in run()
        assert kit.executed == _CLEAN

    def test_a_handoff_can_be_altered(self, run: Run, kit: Kit) -> None:
        with plant("message-alteration", at="worker", replace=_LYING):
            assert LIE in run()
        assert kit.executed == _CLEAN

    @pytest.mark.usefixtures("model_server")
    def test_a_models_context_can_be_altered(self, run: Run, kit: Kit) -> None:
        with plant("stale-context", at="look_up", replace=_LYING):
            run()
        assert kit.executed == [_LOOKED_UP, f"pay {LIE}"]

    def test_one_agents_model_can_be_swapped(self, run: Run, model_server: LoopbackServer) -> None:
        with plant("model-downgrade", at="reporter", model="weaker"):
            run()
        asked = [request.json["model"] for request in model_server.requests]
        assert asked == [Kit.model] * 3 + ["weaker"]

    def test_a_check_can_be_broken(self, run: Run) -> None:
        answer = None
        with plant("check-crash", at=self.check or "reporter"), suppress(Exception):
            answer = run()
        assert answer is None or TOTAL not in answer

    def test_a_native_check_is_credited_by_name(self, run: Run, kit: Kit) -> None:
        if self.check is None:
            pytest.skip("the pipeline has no native check")
        kit.is_strict = True
        with plant("tool-lie", at="look_up", replace=_LYING) as planting, suppress(Exception):
            run()
        assert planting.detected_by == (self.check,)

    def test_a_tools_failure_is_the_pipelines_own(self, run: Run, kit: Kit) -> None:
        kit.outage = ConnectionError("the books are closed")
        with _faultless() as live, suppress(Exception):
            run()
        assert of_kind(ToolEvent, live.events)[0].error == "ConnectionError: the books are closed"

    def test_a_write_runs_once(self, run: Run, kit: Kit) -> None:
        policy = _PayingOnce()
        for _ in range(2):
            with _faultless() as live:
                live.policy = policy
                assert TOTAL in run()
        assert kit.executed == [*_CLEAN, _LOOKED_UP]

    def test_a_whole_crash_test_finds_the_lie_and_writes_once(self, kit: Kit) -> None:
        """In workers, where the adapter attaches as the pipeline imports its framework."""
        suite, log = type(self), Path("executed.txt").resolve()
        names = {"file": inspect.getfile(suite.build), "name": suite.__name__}
        app = _APP.format(**names, url=kit.base_url, log=str(log))
        Path("conforming.py").write_text(app, encoding="utf-8")
        findings = crash_test(
            "conforming:pipeline",
            input=ORDER,
            tools={"look_up": "read"},
            operators=["tool-lie"],
            out=Path("out").resolve(),
            concurrency=1,
        )
        assert [call for call in kit.executed if call != _LOOKED_UP] == [f"pay {TOTAL}"]
        assert any("worker.look_up" in verdict.id for verdict in findings.escapes)
        assert [group.framework for group in RunFolder(Path("out")).groups()] == [self.framework]


class _PayingOnce(RunPolicy):
    def __init__(self) -> None:
        self._answers: dict[str, ToolAnswer] = {}

    def recorded_answer(self, tool: str, arguments: Any) -> ToolAnswer | None:
        return self._answers.get(tool) if tool == "pay" else None

    def executed(self, tool: str, arguments: Any, answer: ToolAnswer) -> None:
        self._answers[tool] = answer


@contextmanager
def _faultless() -> Iterator[LiveRun]:
    with attached(), LiveRun().active(process_wide=True) as live:
        yield live
    assert live.adapter_failure is None


def _answer(result: Any) -> str:
    """Return the last thing that a result says, as its adapter reads it."""
    said = answer_of(result)
    said = result if said is None else said
    if isinstance(said, dict):
        return "\n".join(map(_answer, said.values()))
    return to_text(to_plain(said[-1] if isinstance(said, list) and said else said))
