"""Today's code, on the recorded answers, gives every published trace and figure again."""

import json
import os
import re
import sys
from dataclasses import replace

from benchmarks.guards_defeats import DEFEATS
from sabot.engine.schedule import plan_arms
from sabot.scoring.publish import FILES
from sabot.trace import RunFolder
from tests.acceptance.builders import PAGES, ROOT, shell

RUNS = ROOT / "runs"
WAVES = ["wave1", "wave2", "wave3"]


def traces(folder):
    runs = RunFolder(folder)
    groups = list(runs.groups())
    jobs = (job for arm in plan_arms(groups) for job in (arm.first, *arm.cells))
    records = filter(None, (runs.run(job.id) for job in jobs))
    return groups, [replace(record, live_calls=0, replayed_calls=0) for record in records]


def test_the_default_run_of_each_wave_reproduces_it(tmp_path):
    for wave in WAVES:
        done = shell(f"python -m sabot.run --wave {wave.removeprefix('wave')}", tmp_path)
        assert "add --model local to run it live" in done.stderr.splitlines()[0]
        assert "Headline: the median over frameworks" in done.stdout
        assert len(done.stdout.splitlines()) <= 24
        replay, published = tmp_path / ".sabot" / "replay" / wave, RUNS / wave
        assert traces(replay) == traces(published)
        for name in FILES.keys() - {"scoreboard.json"}:
            text = (replay / name).read_text(encoding="utf-8")
            unlabelled = text.replace("; replayed from a recording", "")
            assert unlabelled == (published / name).read_text(encoding="utf-8"), name


def test_the_scripts_confirm_the_stored_figures_with_nothing_installed(tmp_path):
    python = os.environ.get("SABOT_PYTHON39", sys.executable)
    for script in sorted((ROOT / "scripts").glob("score_*.py")):
        assert "matches its traces" in shell(f"{python} -I -S {script} --check", tmp_path).stdout
    for wave in WAVES:
        shell(f"sabot score {RUNS / wave} --check", tmp_path)


def test_the_recorded_defeats_give_the_stated_escapes(tmp_path):
    replay = f"defeats --model local --seed 11 --recording {RUNS / 'defeats' / 'recording.jsonl'}"
    table = shell(f"PYTHONPATH={ROOT} python -m benchmarks.guards {replay}", tmp_path).stdout
    for fault in DEFEATS.values():
        cells, _, _, _, escaped = re.search(rf"{fault} \| (.*)", table)[1].split(" | ")[:5]
        assert re.search(rf"{fault} \| [^|]* \| {escaped} of {cells} \|", PAGES["results"])


def test_every_registered_cell_is_published():
    for wave in WAVES:
        registration = json.loads((ROOT / "seeds" / f"{wave}.json").read_bytes())
        groups = RunFolder(RUNS / wave).groups()
        assert {cell.id for group in groups for cell in group.cells} == {
            f"{row}/{task}/seed{seed}/{operator}"
            for row, operators in registration["rows"].items()
            for task in registration["tasks"]
            for seed in registration["seeds"]
            for operator in operators
        }


def test_no_published_file_holds_a_path_of_the_machine_that_made_it():
    files = (path for path in RUNS.rglob("*") if path.is_file() and path.suffix != ".html")
    assert [path for path in files if b"site-packages" in path.read_bytes()] == []


def test_the_published_runs_take_at_most_30_megabytes():
    assert sum(path.stat().st_size for path in RUNS.rglob("*") if path.is_file()) <= 30_000_000
