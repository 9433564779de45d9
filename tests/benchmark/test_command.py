"""`sabot run`, as a user meets it."""

import json
import socket
import subprocess
import sys

import pytest

from sabot.benchmark.replay import replay_cells
from sabot.errors import SabotError
from sabot.models.local import PLUMBING, serve
from sabot.trace import RunFolder
from tests.benchmark.builders import scripted_server

ONE_GROUP = ["--framework", "langgraph", "--config", "default", "--task", "T1", "--seed", "1"]
GROUP = "langgraph/default/T1/seed1"


@pytest.fixture
def sabot_run(tmp_path, monkeypatch):
    for variable in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(variable, raising=False)

    def run(*arguments):
        command = [sys.executable, "-m", "sabot.run", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return run


def test_a_hosted_run_is_recorded_without_its_key_and_replays_with_the_server_gone(
    sabot_run, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "a-secret-of-no-known-shape")
    with scripted_server() as server:
        hosted = ["--model", "openai:big", "--base-url", server.openai_url, "--operator", "O3"]
        done = sabot_run(*ONE_GROUP, *hosted, "--out", "live", "--json")
        calls = len(server.requests) - sum("models" in request.path for request in server.requests)
    assert json.loads(done.stdout)["model_calls"]["live"] == calls > 0
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"a-secret" not in stored

    cell = f"{GROUP}/O3"
    summary = replay_cells(tmp_path / "live", [cell], tmp_path / "again")
    assert (summary.made, summary.live_calls) == (2, 0)
    live, again = (RunFolder(tmp_path / name).run(cell) for name in ("live", "again"))
    assert again.events == live.events


def test_a_dry_run_estimates_and_writes_nothing(sabot_run, tmp_path):
    estimate = json.loads(sabot_run("--model", "local", "--dry-run", "--json").stdout)
    assert (estimate["runs"], estimate["cost"]) == (975, 0)
    assert estimate["calls"] > 975
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--framework", "crew"], 2, "Did you mean 'crewai'"),
        (["--model", "anthropic:big"], 2, "ANTHROPIC_API_KEY"),
        (["--model", "openai:big", "--base-url", "{closed}"], 3, "No server"),
        (["--model", "scripted:blind", "--reuse", "nowhere"], 2, "nowhere is not a run folder"),
    ],
)
def test_bad_input_gets_one_message_and_no_traceback(sabot_run, arguments, code, message):
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{never_listening.getsockname()[1]}/v1"
        done = sabot_run("--operator", "O1", *(word.format(closed=closed) for word in arguments))
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_real_model_is_served_called_and_recorded(sabot_run, tmp_path, monkeypatch):
    monkeypatch.setenv("SABOT_LOCAL_THREADS", "1")
    try:
        with serve(PLUMBING):
            pass
    except SabotError as error:
        pytest.skip(f"the 135M model is not available: {error}")
    sabot_run(*ONE_GROUP, "--operator", "O6", "--model", f"local:{PLUMBING.path}", "--out", "out")
    baseline = RunFolder(tmp_path / "out").run(f"{GROUP}/baseline")
    calls = [event for event in baseline.events if event.kind == "model"]
    assert baseline.live_calls == len(calls) > 0
    assert calls[0].data["served"].startswith("smollm2-135m")
    assert calls[0].text or calls[0].data["tool_calls"]
