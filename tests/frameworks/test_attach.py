import asyncio
import os
import sqlite3
import subprocess
import sys

import pytest

from sabot import Case, plant
from sabot.audit.driver import run_case
from sabot.errors import UsageError
from sabot.frameworks.attach import attached


def test_importing_sabot_imports_no_framework():
    code = (
        "import sys, sabot, sabot.operators, sabot.frameworks.attach, sabot.benchmark.plan;"
        "sabot.frameworks.attach.attached().__enter__();"
        "print([name for name in sys.modules if name.startswith(('lang', 'crewai', 'autogen'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_patches_last_until_the_outermost_block_ends():
    from langchain_core.tools import BaseTool

    original = BaseTool.run
    with attached("langgraph"):
        with attached("langgraph"):
            pass
        assert BaseTool.run is not original
    assert BaseTool.run is original


def test_a_changed_private_seam_names_the_version_and_leaves_nothing_patched(monkeypatch):
    from langgraph.pregel import _runner

    original = _runner.run_with_retry
    monkeypatch.setattr(_runner, "arun_with_retry", lambda job: None)
    message = r"does not fit .*langgraph \d.*arun_with_retry does not take task"
    with pytest.raises(UsageError, match=message), attached("langgraph"):
        pass
    assert _runner.run_with_retry is original


def test_an_unknown_framework_gets_the_nearest_name():
    with pytest.raises(UsageError, match="Did you mean 'crewai'"), attached("crew-ai"):
        pass


def test_a_planted_block_gives_the_callers_tracing_back(monkeypatch):
    from langsmith.utils import tracing_is_enabled

    def price():
        return 47.15

    monkeypatch.setenv("LANGSMITH_TRACING_V2", "true")
    monkeypatch.delenv("OTEL_SDK_DISABLED")
    before = dict(os.environ)
    with attached("langgraph"), plant("tool-lie", at=price):
        price()
        assert not tracing_is_enabled()
    assert os.environ == before
    assert tracing_is_enabled()
    monkeypatch.undo()
    with attached("langgraph"):  # LangSmith must not remember this test's variables.
        pass


def test_synchronous_code_keeps_its_thread_and_may_start_a_loop():
    database = sqlite3.connect(":memory:")

    def pipeline(number):
        doubled = database.execute("select 2 * ?", [number]).fetchone()[0]
        return asyncio.run(asyncio.sleep(0, doubled))

    assert list(run_case(pipeline, Case(input=21))) == [42]
