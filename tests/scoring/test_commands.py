import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sabot.cli.main import main as sabot_main
from sabot.scoring import script
from sabot.scoring.publish import FILES
from sabot.trace import ModelLabel
from tests.scoring.builders import LIE, clean, folder, group, lied, one_group, save
from tests.scoring.test_original import INJECTION, write_run

REPOSITORY = Path(__file__).resolve().parents[2]


@pytest.fixture
def offline(capsys):
    def run(*arguments, wave=2, **options):
        code = script.main("about", wave=wave, arguments=list(map(str, arguments)), **options)
        return (code, *capsys.readouterr())

    return run


@pytest.fixture
def sabot(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            sabot_main(list(map(str, arguments)))
        return (stopped.value.code, *capsys.readouterr())

    return run


def stored(path):
    return {file.name: file.read_bytes() for file in path.iterdir() if file.name in FILES}


def test_a_script_rebuilds_the_files_and_check_writes_nothing(tmp_path, offline):
    one_group(tmp_path)
    code, out, _ = offline(tmp_path, "--check")
    assert (code, stored(tmp_path)) == (1, {})
    assert f"{tmp_path}/cells.csv is missing. `sabot score --write` builds it.\n" in out
    code, out, _ = offline(tmp_path)
    assert (code, set(stored(tmp_path))) == (0, set(FILES))
    assert out.encode() == stored(tmp_path)["scoreboard.md"]
    agreed = f"What {tmp_path} stores matches its traces.\n"
    assert offline(tmp_path, "--check") == (0, agreed, "")
    document = stored(tmp_path)["scoreboard.json"].decode()
    assert offline(tmp_path, "--check", "--json") == (0, document, agreed)


def test_check_shows_the_difference_and_ignores_line_ends(tmp_path, offline):
    offline(one_group(tmp_path))
    page = tmp_path / "scoreboard.md"
    text = page.read_text(encoding="utf-8")
    page.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert offline(tmp_path, "--check")[0] == 0
    page.write_text(text.replace("2 valid cells.", "3 valid cells.", 1), encoding="utf-8")
    assert offline(tmp_path, "--check")[:2] == (
        1,
        f"{page} differs from line 5 (- stored, + recomputed):\n-3 valid cells.\n+2 valid cells.\n",
    )
    offline(tmp_path)
    assert page.read_text(encoding="utf-8") == text


@pytest.mark.parametrize(
    ("page", "heading"), [("strict.md", "## Strict floor"), ("uncertainty.md", "## Intervals")]
)
def test_a_page_script_takes_any_wave_and_writes_only_its_page(tmp_path, offline, page, heading):
    code, out, _ = offline(one_group(tmp_path, wave=3), wave=None, page=page)
    assert (code, stored(tmp_path)) == (0, {page: out.encode()})
    assert heading in out and "What got through" not in out
    assert offline(tmp_path, "--check", wave=None, page=page)[0] == 0


def test_a_score_under_other_rules_never_replaces_the_folders(tmp_path, offline, sabot):
    runs = one_group(tmp_path / "runs")
    empty = {"rules": []}
    mapping = {"framework": "langgraph", "native": empty, "configs": {"default": empty}}
    save(tmp_path / "mapping.json", {"format": "sabot.adapter/1", **mapping})
    save(tmp_path / "seeds.json", {"seeds": [12]})
    code, out, _ = offline(runs, "--mapping", tmp_path / "mapping.json", "--json")
    assert (code, json.loads(out)["headline"]["point"]) == (0, 0)
    assert offline(runs, "--seeds-file", tmp_path / "seeds.json")[0] == 3
    assert sabot("score", runs, "--write", "--mapping", tmp_path / "mapping.json")[0] == 2
    assert stored(runs) == {}


def test_a_script_refuses_another_wave_and_says_when_none_is_published(
    tmp_path, offline, monkeypatch
):
    assert offline(one_group(tmp_path / "wave2"), wave=1) == (
        2,
        "",
        f"sabot: {tmp_path}/wave2 holds wave 2, not wave 1. `sabot score` takes any folder.\n",
    )
    assert "holds a user's own pipeline" in offline(one_group(tmp_path / "own", wave=None))[2]
    monkeypatch.setattr(script, "standard_dir", {"runs": tmp_path}.get)
    assert offline()[0] == offline(wave=None)[0] == 0
    assert offline(wave=1) == (
        3,
        "",
        f"sabot: Wave 1 is not published in this checkout: {tmp_path}/wave1 has no manifest. "
        "Give a run folder, or make one with `python -m sabot.run --wave 1`.\n",
    )
    assert "Paired effect" in offline("--wave1", one_group(tmp_path / "first", wave=1))[1]


def test_a_script_finds_its_wave_in_the_originals_repository_and_writes_nothing(tmp_path, offline):
    for name in ("matrix", "wave2"):
        write_run(tmp_path / "runs" / name, None)
        write_run(tmp_path / "runs" / name, "O1", INJECTION)
    save(tmp_path / "runs/matrix/crewai/default/T1/O1/seed11/cellverdict.json", {"reacted": True})
    before = sorted(tmp_path.rglob("*"))
    assert [json.loads(offline(tmp_path, "--json", wave=n)[1])["wave"] for n in (1, 2)] == [1, 2]
    assert offline(tmp_path, "--check", wave=1)[0] == 1
    assert sorted(tmp_path.rglob("*")) == before


def test_a_file_that_cannot_be_written_is_named(tmp_path, offline):
    (one_group(tmp_path) / "cells.csv").mkdir()
    code, _, err = offline(tmp_path)
    assert code == 2 and f"Cannot write {tmp_path}/cells.csv: Is a directory." in err


def test_an_incomplete_folder_is_shown_and_exits_3(tmp_path, offline, sabot):
    one_group(tmp_path, {"baseline": clean(), "O1": lied(), "O9": lied()})
    for code, out, err in (offline(tmp_path, "--json"), sabot("score", tmp_path, "--json")):
        assert (code, json.loads(out)["pending"]) == (3, ["langgraph/default/T1/seed11/O6"])
        assert f"not scored: {tmp_path}/traces/langgraph/default/T1/seed11/O9.json\n" in err
        assert "sabot: Incomplete: 1 planned run" in err


def test_score_only_reads_unless_told_to_write(tmp_path, sabot):
    one_group(tmp_path)
    assert sabot("score", tmp_path, "--check")[0] == 1
    assert stored(tmp_path) == {}
    assert sabot("score", tmp_path, "--write")[0] == sabot("score", tmp_path, "--check")[0] == 0
    for flag, name in (("--json", "json"), ("--markdown", "md"), ("--csv", "csv")):
        assert sabot("score", tmp_path, flag)[1].encode() == stored(tmp_path)[f"scoreboard.{name}"]
    assert "cannot be combined" in sabot("score", tmp_path, "--json", "--csv")[2]


def test_the_terminal_leads_with_escapes_and_keeps_the_appendix_for_full(waves, sabot):
    short, full = (sabot("score", waves / "wave2", *flags)[1] for flags in ([], ["--full"]))
    assert short.index("What got through") < short.index("By row") < short.index("Headline: 33.3%")
    assert len(short.splitlines()) < 55
    assert "Excluded cells" not in short and "Excluded cells" in full


def test_text_stays_text_in_the_terminal_and_long_tables_say_that_they_are_cut(tmp_path, sabot):
    groups = [
        (group(LIE, row=f"f/[red]{index}"), {"baseline": clean(), "O1": lied()})
        for index in range(22)
    ]
    folder(tmp_path, *groups, title="[bold]\x1b[2J:smile:", model=ModelLabel("s", scripted=True))
    out = sabot("score", tmp_path)[1]
    assert out.startswith("[bold]\ufffd[2J:smile:\nmodel s; scripted, so not a finding")
    assert "f/[red]19" in out and "... and 2 more." in out


def test_compare_in_every_format(waves, sabot):
    folders = (waves / "wave1", waves / "wave2")
    assert json.loads(sabot("compare", *folders, "--json")[1])["pairs"] == 31
    for flags in ([], ["--markdown"], ["--csv"]):
        code, out, _ = sabot("compare", *folders, *flags)
        assert code == 0 and "langgraph/default/T1/seed11/O1" in out


def test_a_scripts_help_explains_every_option(capsys):
    with pytest.raises(SystemExit):
        script.main("What it does.", wave=1, arguments=["--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert "[DIR] What it does. positional arguments: DIR default: runs/wave1 option" in text
    assert text.endswith(
        "--seeds-file FILE score only the seeds in this file "
        "--mapping FILE a file like adapters/*.json "
        "--wave1 DIR the first wave, if it is not beside the second "
        "--check write nothing; exit 1 if a stored table differs "
        "--json print the JSON document"
    )
    with pytest.raises(SystemExit, match="2"):
        script.main("", arguments=["--che"])


def oldest_python():
    """Python 3.9 where there is one: SABOT_PYTHON39, or `python3.9` on the path."""
    found = os.environ.get("SABOT_PYTHON39") or shutil.which("python3.9")
    works = found and subprocess.run([found, "-V"], capture_output=True).returncode == 0
    return found if works else sys.executable


def test_the_scripts_rebuild_every_byte_with_nothing_installed(waves, tmp_path, sabot):
    shutil.copytree(waves, tmp_path, dirs_exist_ok=True)
    bare = [oldest_python(), "-I", "-S"]
    for name in ("wave1", "wave2"):
        sabot("score", tmp_path / name, "--write")
    for name, wave in [("wave1", 1), ("wave2", 2), ("strict", 2), ("uncertainty", 2)]:
        command = [*bare, REPOSITORY / f"scripts/score_{name}.py", f"wave{wave}", "--check"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
