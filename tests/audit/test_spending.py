"""What a test spends: the cap, the dry run, resuming, and what happens when it is cut short."""

import errno
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from filelock import FileLock

from sabot import crash_test
from sabot.audit.cap import choose_cells
from sabot.models.chat import ChatReply
from sabot.models.loopback import LoopbackServer
from sabot.trace import Cell, Fault, Group, Site
from tests.audit.builders import BILLING, BILLING_CONFIG, outbox, write

FOLDER = Path(".sabot/test-app_run")
ASKING = """
    import httpx
    from pathlib import Path

    def ask(text):
        message = {"role": "user", "content": Path("prompt.txt").read_text() + text}
        with httpx.Client(verify=False, trust_env=False) as client:
            reply = client.post(URL, json={"model": "m", "messages": [message]})
        return reply.raise_for_status().json()["choices"][0]["message"]["content"]

    def run(customer):
        with open("runs.txt", "a") as runs:
            print(customer, file=runs)
        ask("Good morning")
        bill = draft(customer)
        ask(bill)
        sent = TOOLS["send"](bill)
        return ask(f"{sent}: {bill}")
"""
LIES = "test --operator O1 --json --concurrency 1"


@pytest.fixture
def many_cases(project):
    write("app.py", BILLING)
    cases = ", ".join(f'{{ name = "c{n}", input = "{n}" }}' for n in range(6))
    write("sabot.toml", BILLING_CONFIG.replace('{ name = "ada", input = "Ada" }', cases))


@pytest.fixture
def server(project):
    with LoopbackServer(lambda request: ChatReply(text=request.messages[-1].text)) as server:
        write("app.py", BILLING, f"URL = '{server.openai_url}/chat/completions'", ASKING)
        write("sabot.toml", BILLING_CONFIG)
        write("prompt.txt", "")
        yield server


def runs_made():
    made = len(Path("runs.txt").read_text().splitlines())
    Path("runs.txt").unlink()
    return made


def ids(result):
    return {cell["id"] for cell in result.json["cells"]}


def spots(result):
    return Counter((cell["operator"], json.dumps(cell["site"])) for cell in result.json["cells"])


def test_a_cap_covers_each_site_and_operator_before_any_twice(sabot, many_cases):
    operators = "test --json --operator O1 --operator O3 --operator O10"
    whole = sabot(operators)
    places, variants = len(spots(whole)), len(whole.cells)
    assert 1 < places < variants
    once = sabot(f"{operators} --max-cells {places}")
    assert spots(once) == dict.fromkeys(spots(whole), 1)
    assert len({cell.partition("/")[0] for cell in ids(once)}) == min(places, 6)
    assert set(once.json["left_out"]) == ids(whole) - ids(once)
    assert f"The cap left out {6 * variants - places} cells" in once.err
    assert sabot(f"{operators} --max-cells {variants}").cells.keys() == whole.cells.keys()
    fewer = sabot(f"{operators} --max-cells {places - 1}")
    assert "the cap left it out of every case" in {reason for _, reason in fewer.gaps}


def test_the_default_cap_never_narrows_a_gate(sabot, many_cases, monkeypatch):
    monkeypatch.setattr("sabot.audit.cap.DEFAULT_CAP", 1)
    capped, whole = sabot(LIES), sabot(f"{LIES} --max-cells all")
    assert len(ids(whole)) == 6 * len(ids(capped))
    assert ids(sabot(f"{LIES} --fail-under 0")) == ids(whole)
    assert len(crash_test(operators=["O1"]).cells) == len(ids(whole))
    assert ids(sabot(f"{LIES} --known-escapes known.txt --accept")) == ids(whole)
    gated = sabot(f"{LIES} --known-escapes known.txt --max-cells 1")
    assert ids(gated) >= set(whole.json["escapes"]) != set()
    assert "no gate speaks for them" in gated.err


@pytest.mark.parametrize("cap", ["0", "-3", "many", "1.5"])
def test_a_cap_that_is_no_count_is_refused(sabot, billing, cap):
    result = sabot(f"test --max-cells={cap}")
    assert result.code == 2
    assert f"at max_cells: Give a number above 0, or all, not '{cap}'" in result.err


def test_a_dry_run_foretells_the_test_and_leaves_the_last_one_alone(sabot, server):
    prices = {"format": "sabot.prices/1", "models": {"m": {"input": 1e6, "output": 0}}}
    write("prices.json", json.dumps(prices))
    dry = sabot(f"{LIES} --dry-run --prices prices.json").json
    assert (runs_made(), len(server.requests), len(outbox())) == (1, 3, 1)
    real = sabot(LIES)
    assert (dry["cells"], dry["calls"]) == (len(real.cells), real.json["model_calls"]["live"])
    assert dry["cost"] == dry["input_tokens"] > 0
    assert len(outbox()) == 1
    assert sabot(f"{LIES} --samples 2 --dry-run").json["calls"] == dry["calls"] + 3 * 3
    before = (FOLDER / "scoreboard.json").read_bytes()
    assert "2 cells in 1 case (O1: 2)." in sabot("test --operator O1 --dry-run").out
    assert (FOLDER / "scoreboard.json").read_bytes() == before


@pytest.mark.parametrize(
    ("edit", "resumes"),
    [
        (lambda: None, True),
        (lambda: write("lazy/helper.py", "LIMIT = 2"), False),
        (lambda: write("sabot.toml", BILLING_CONFIG, "time_limit = 99"), False),
        (lambda: write("prompt.txt", "Please: "), False),
    ],
    ids=["nothing", "code", "config", "prompt"],
)
def test_an_unfinished_test_resumes_unless_something_changed(
    sabot_with_workers, server, edit, resumes
):
    assert sabot_with_workers(f"{LIES} --max-calls 5").code == 3
    runs_made()
    edit()
    again = sabot_with_workers(LIES)
    assert (again.code, len(again.cells)) == (0, 2)
    assert (runs_made(), "kept 2 runs" in again.err) == ((2, True) if resumes else (4, False))
    if resumes:
        assert sabot_with_workers(LIES).json["cells"] == again.json["cells"]
        assert runs_made() == 4


@pytest.mark.parametrize("edited", [None, "at_import.json", "in_run.txt"])
def test_an_edit_to_a_file_that_no_model_sees_stops_a_resume(sabot, edited):
    app = """
        import os, pathlib

        with open("at_import.json") as file:
            RULES = file.read()

        def price():
            return {"price": 47.15}

        def run(item):
            pathlib.Path("in_run.txt").read_text()
            with open("log.txt", "a") as log:
                print(item, file=log)
            pathlib.Path("log.txt").read_text()
            os.chdir("elsewhere")
            return price()
    """
    write("app.py", app)
    for name in ("at_import.json", "in_run.txt", "elsewhere/empty.txt"):
        write(name, "1")
    command = "test app:run --input tea --tool price=read --operator O1 --out out --json"
    [(cell_id, cell)] = sabot(command).cells.items()
    assert cell["outcome"] == "escaped"
    next(Path("out/traces").rglob(f"{cell_id}.json")).unlink()
    if edited:
        write(edited, "22")
    assert ("Resumed" in sabot(command).err) == (edited is None)


def test_a_second_command_is_refused_before_it_touches_anything(sabot, server):
    sabot(LIES)
    runs_made()
    with FileLock(FOLDER / ".lock"):
        before = {path: path.read_bytes() for path in FOLDER.rglob("*") if path.is_file()}
        for flags in ("--fresh --rerun-writes", "--misses --fresh"):
            command = [sys.executable, "-m", "sabot", "test", *flags.split()]
            second = subprocess.run(command, capture_output=True, text=True)
            assert (second.returncode, "Another Sabot process" in second.stderr) == (2, True)
        assert {path: path.read_bytes() for path in before} == before
    assert (len(outbox()), Path("runs.txt").exists()) == (1, False)


def test_an_outage_after_a_write_never_advises_repeating_it(sabot, server):
    server.fail(500, after=2)
    first = sabot("test --operator O1")
    server.fail(429)
    for result in (first, sabot("test --operator O1")):
        assert result.code == 3
        assert "run the same command" in result.err.lower()
        assert "--rerun-writes" not in result.out + result.err
    server.recover()
    assert (sabot(LIES).code, len(outbox())) == (0, 1)


@pytest.mark.parametrize("name", ["manifest.json", "baseline.json", "scoreboard.json", "junit.xml"])
def test_a_full_disk_is_one_line_and_exit_3(sabot_with_workers, billing, monkeypatch, name):
    def write_bytes(path, content):
        if name in path.name and "first" not in path.parts:
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        return original(path, content)

    original = Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    result = sabot_with_workers(f"{LIES} --junit junit.xml")
    [line] = result.err.splitlines()
    assert (result.code, "No space left on device" in line) == (3, True)


def test_a_write_that_cannot_be_recorded_is_not_made(sabot, billing, monkeypatch):
    def append(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("sabot.audit.effects.record.WriteRecord._append", append)
    result = sabot(LIES)
    assert (result.code, outbox()) == (3, [])
    assert "The record of writes could not be saved: No space left on device" in result.err


def test_a_cap_tries_a_fault_on_a_rare_path_before_it_repeats_a_common_one():
    def group(name, *tools):
        faults = [Fault("O10", Site("tool", "clerk", tool), "skip") for tool in tools]
        cells = tuple(Cell(f"{name}/O10.{fault.site.name}", fault) for fault in faults)
        return Group(name, "python", "default", name, 0, cells)

    usual = [group(f"c{number}", "look_up") for number in range(20)]
    chosen = choose_cells([*usual, group("abroad", "look_up", "convert")], 3)
    assert chosen == {"c0/O10.look_up", "abroad/O10.convert", "abroad/O10.look_up"}
