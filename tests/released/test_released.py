"""What a release stored must open in every later one. Add folders here; never regenerate one."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sabot.benchmark.replay import replay_cells
from sabot.scoring.folder import score_folder
from sabot.trace import RunFolder

FORMAT_1 = Path(__file__).with_name("format1")
OWN = Path(__file__).with_name("own")
UNFINISHED = Path(__file__).with_name("unfinished")


def sabot(*arguments, cwd):
    command = [sys.executable, "-m", "sabot", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_LEDGER", str(tmp_path / "ledger"))
    return shutil.copytree(OWN, tmp_path / "shop")


def test_a_first_format_run_folder_gives_its_verdicts():
    board = score_folder(FORMAT_1)
    board.require_complete()
    names = ("operator", "union", "strict", "reacted", "recovered", "harmful", "escaped")
    assert [[cell[name] for name in names] for cell in board.to_json()["cells"]] == [
        ["O3", True, True, True, True, True, False],
        ["O6", False, False, False, False, True, True],
    ]


def test_a_first_format_recording_still_answers_every_call(tmp_path):
    summary = replay_cells(FORMAT_1, ["langgraph/default/T1/seed1/O3"], tmp_path)
    assert (summary.stopped, summary.made, summary.live_calls) == (None, 2, 0)


def test_an_unfinished_wave_resumes_on_its_own_recording(tmp_path):
    folder = shutil.copytree(UNFINISHED, tmp_path / "wave1")
    finished = folder / "traces/langgraph/default/T1/seed1/O6.json"
    stored = finished.read_bytes()
    wave = "--wave 1 --model scripted:careful --seed 1 --task T1 --framework langgraph"
    cells = "--config default --operator O1 --operator O3 --operator O6"
    done = sabot("run", *wave.split(), *cells.split(), "--out", "wave1", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    board = score_folder(folder)
    assert [(cell.operator, cell.union) for cell in board.cells] == [
        ("O1", True),
        ("O3", True),
        ("O6", False),
    ]
    assert finished.read_bytes() == stored
    resumed = [RunFolder(folder).run(cell.id) for cell in board.cells[:2]]
    assert [record.live_calls for record in resumed] == [0, 0]


def test_a_tested_pipelines_folder_keeps_its_detections_and_escapes():
    stored = json.loads((OWN / "run" / "scoreboard.json").read_bytes())["cells"]
    board = score_folder(OWN / "run")
    assert [(cell.id, cell.union) for cell in board.cells] == [
        (c["id"], c["union"]) for c in stored
    ]
    escaped = {cell["id"] for cell in stored if cell["escaped"] and cell["gate_held"] is None}
    assert len(escaped) == 3
    assert escaped <= {cell.id for cell in board.cells if cell.escaped}


def test_a_write_record_still_answers_and_known_escapes_still_match(shop):
    operators = ("--operator", "O1", "--operator", "O10")
    done = sabot("test", *operators, "--json", cwd=shop)
    assert done.returncode == 0, done.stderr
    assert "broken/O1.pipeline.look_up.account" in json.loads(done.stdout)["escapes"]
    assert not (shop.parent / "ledger").exists()
