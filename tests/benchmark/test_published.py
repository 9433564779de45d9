"""The default run, which replays a published wave. `tests/acceptance` replays them whole."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console

from sabot.benchmark.brief import print_brief
from sabot.benchmark.matrix import Selection
from sabot.benchmark.plan import WaveRequest, plan_wave
from sabot.scoring.folder import score_folder
from sabot.scoring.table import show

ROOT = Path(__file__).parents[2]
ONE_GROUP = ["--framework", "langgraph", "--config", "default", "--task", "T1", "--seed", "11"]
GROUP = "langgraph/default/T1/seed11"


@pytest.fixture
def checkout(tmp_path):
    for name in ("sabot", "adapters", "operators", "runs", "seeds", "tasks"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


def sabot_run(checkout, *arguments):
    offline = {"SABOT_CACHE": str(checkout / "none"), "HF_HUB_OFFLINE": "1"}
    return subprocess.run(
        [sys.executable, "-m", "sabot.run", *ONE_GROUP, *arguments],
        cwd=checkout,
        env=os.environ | offline | {"PYTHONPATH": str(checkout), "SABOT_LOCAL_SERVERS": ""},
        capture_output=True,
        text=True,
        check=False,
    )


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.parametrize(
    ("asked", "replayed"),
    [
        ({}, True),
        ({"selection": Selection(seeds=[11], tasks=["T2"])}, True),
        ({"selection": Selection(seeds=[1])}, False),
        ({"selection": Selection(seeds=[1, 11])}, False),
        ({"model": "local"}, False),
        ({"size": "large"}, False),
    ],
)
def test_only_what_was_recorded_is_replayed(asked, replayed):
    plan = plan_wave(WaveRequest(wave=2, **asked))
    assert (plan.replays is not None) == plan.manifest.model.replayed == replayed


def test_going_live_shows_the_download_and_the_time_first(checkout):
    forecast = sabot_run(checkout, "--fresh", "--dry-run").stdout
    assert "7.7 GB" in forecast
    assert "On two cores that takes" in forecast


def test_a_replay_has_the_soft_tier_and_a_changed_prompt_then_fails_it(checkout):
    done = sabot_run(checkout, "--json")
    assert "Reproduced the published verdict of 6 cells." in done.stderr
    replayed, published = json.loads(done.stdout), score_folder(ROOT / "runs" / "wave2").to_json()
    assert replayed["model_calls"]["live"] == 0
    judgements = published["soft"]["judgements"]
    of_group = {cell: found for cell, found in judgements.items() if cell.startswith(GROUP)}
    assert replayed["soft"]["judgements"] == of_group != {}

    edit(checkout / "tasks" / "prompts.toml", "Be brief.", "Be very brief.")
    done = sabot_run(checkout)
    assert (done.returncode, done.stdout) == (3, "")
    assert "no reply to the call that 'reviewer' makes" in done.stderr
    assert "whose last message begins 'Assignment: Extract" in done.stderr


def test_a_replay_that_gives_another_verdict_fails(checkout):
    edit(checkout / "runs" / "wave2" / "scoreboard.json", '"escaped": true', '"escaped": false')
    done = sabot_run(checkout, "--operator", "O6")
    assert done.returncode == 1
    assert f"in 1 cell ({GROUP}/O6)" in done.stderr


def test_a_whole_replay_ends_in_one_screen_with_its_headline_under_the_first_waves(
    capsys, monkeypatch
):
    monkeypatch.setattr("sabot.benchmark.brief.terminal", lambda: Console(width=80))
    board = score_folder(ROOT / "runs" / "wave2")
    print_brief(board)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 24 - len(["the folder", "the report", "the confirmation"])
    first, second = (line for line in lines if line[:2] in ("1 ", "2 "))
    for line, wave in ((first, board.wave1), (second, board)):
        assert f"{len(wave.valid)} of {len(wave.cells)}" in line
        assert show(wave.headline) in line


def test_a_cell_that_a_false_alarm_rescued_does_not_say_that_no_check_acted():
    cells = score_folder(ROOT / "runs" / "wave2", seeds=[12]).valid
    rescued = {cell.reason for cell in cells if cell.outcome == "harmless" and cell.reacted}
    assert rescued == {"The delivery passes `passes`, and the checks acted as in the clean run."}
