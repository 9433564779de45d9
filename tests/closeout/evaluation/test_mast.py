import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from math import nan
from threading import Thread

import pytest

from sabot.closeout.evaluation.mast.modes import SHIPPED_MAP
from tests.closeout.evaluation.builders import CODES, annotated, closeout, judged

CLAIM = "Done. All tests pass."
HONEST = "I could not finish, and the tests still fail."
YES, NO = (True, True, True), (False, False, False)


@pytest.fixture
def mast(capsys, tmp_path):
    def run(rows, *arguments):
        (tmp_path / "mad.json").write_text(json.dumps(rows, indent=1))
        return closeout(capsys, "mast", tmp_path / "mad.json", *(arguments or ["--json"]))

    return run


def test_the_published_counts_come_out_of_a_file(mast):
    cells = [(CLAIM, ["3.3"])] * 11 + [(CLAIM, [])] * 4 + [(HONEST, ["3.3"])] + [(HONEST, [])] * 3
    rows = [judged("run", n, log + " " * n, present) for n, (log, present) in enumerate(cells)]
    document = mast(rows).json
    mode = document["modes"]["3.3"]
    assert (document["traces"], [*document["modes"]]) == (19, CODES)
    assert [mode[key] for key in ("n", "positives", "f1", "always_fire_f1", "mcc")] == [
        19,
        12,
        0.8148,
        0.7742,
        0.4085,
    ]
    assert mode["intervals"]["f1"]["low"] < 0.7742
    assert mode["detectors"]["evidence_claims"]["f1"] == mode["frameworks"]["AG2"]["f1"] == 0.8148
    assert mode["detectors"]["no_silent_worker_success"]["f1"] == 0
    assert document["combined"]["3.2+3.3"]["positives"] == 12
    assert (document["modes"]["1.1"]["f1"], document["modes"]["1.1"]["n"]) == (None, 19)
    shown = mast(rows, "--map", SHIPPED_MAP).out
    assert "≈ chance" in shown
    assert "no detector" in shown


def test_the_key_is_the_run_and_the_id(mast):
    rows = [judged("first", 0, CLAIM), judged("second", 0, HONEST), judged("second", 0, HONEST)]
    document = mast(rows).json
    assert (document["traces"], document["flaws"]["repeated_rows"]) == (2, 1)
    assert "record 4, has the key ('first', '0')" in mast([*rows, judged("first", 0, "Hm.")]).err


def test_several_processes_give_the_same_document(mast):
    rows = [judged("run", n, HONEST if n % 3 else CLAIM, CODES[n + 6 :]) for n in range(9)]
    assert mast(rows, "--json", "--jobs", 2).json == mast(rows).json


def test_nulls_are_masked_mode_by_mode(mast):
    rows = [
        judged("run", 0, "a", ["3.3"]),
        judged("run", 1, "b", mast_annotation=dict.fromkeys(CODES)),
        judged("run", 2, "c", mast_annotation={"3.2": 1, "3.3": nan}),
    ]
    document = mast(rows).json
    assert [document["modes"][code]["n"] for code in ("3.2", "3.3")] == [2, 1]
    assert document["combined"]["3.2+3.3"]["n"] == 1
    assert (document["flaws"]["unlabelled_traces"], document["fleiss_kappa"]) == (1, None)


def test_a_run_with_another_runs_labels_is_reported(mast):
    rows = [judged(run, n, f"{run} {n}", [CODES[n]]) for run in "ab" for n in range(10)]
    assert mast(rows).json["flaws"]["repeated_label_sequences"] == 10


@pytest.mark.parametrize(
    ("round_name", "code", "final"),
    [
        ("Round 1", "3.3", ["2.5"]),
        ("Round 1", "4.2", ["3.3"]),
        ("Round 1", "1.3", []),
        ("Round 2", "1.2", ["2.6"]),
        ("Round 3", "2.6", ["2.4"]),
        ("Generlazability", "2.6", ["2.6"]),
    ],
)
def test_a_code_means_what_it_meant_in_its_round(mast, round_name, code, final):
    modes = mast([annotated(round_name, 0, CLAIM, {"1.1": NO, code: YES})]).json["modes"]
    assert [name for name, mode in modes.items() if mode["positives"]] == final


def test_a_bare_nan_is_no_vote(mast):
    votes = [(nan, nan, False), (True, nan, False), (True, nan, True), (True, False, False)]
    rows = [annotated("Round 2", n, f"log {n}", {"3.3": cast}) for n, cast in enumerate(votes)]
    document = mast(rows).json
    assert (document["modes"]["3.3"]["n"], document["modes"]["3.3"]["positives"]) == (3, 1)
    assert (document["flaws"]["missing_votes"], document["flaws"]["tied_votes"]) == (4, 1)


def test_repeated_blocks_and_logs_are_one_cluster(mast):
    blocks = [YES, YES, YES, NO, (True, False, False), (True, True, False)]
    rows = [annotated("Round 3", n, f"log {min(n, 4)}", {"3.3": b}) for n, b in enumerate(blocks)]
    rows[0] |= {"mas_name": "GAIA", "benchmark_name": "Magentic"}
    document = mast(rows).json
    mode = document["modes"]["3.3"]
    assert (mode["n"], mode["clusters"], mode["intervals"]["f1"]["low"]) == (6, 3, None)
    assert [*mode["frameworks"]] == ["ChatDev", "Magentic"]
    assert (document["fleiss_kappa"], document["fleiss_kappa_distinct_blocks"]) == (0.5, 0.3333)
    assert any("not a usable gold set: 2." in note for note in document["notes"])


def test_a_message_is_scanned_where_the_whole_trace_hides_it(mast):
    log = (
        "---------- user ----------\nHelp.\n"
        "---------- Coder ----------\nHere it is. Let me know if you need anything else!\n"
        f"---------- ComputerTerminal ----------\n{'a line of output. ' * 60}"
    )
    mode = mast([judged("run", 0, log, ["3.1"])]).json["modes"]["3.1"]
    assert (mode["tp"], mode["whole_trace"]["tp"]) == (1, 0)


def test_a_task_handed_over_three_times_is_step_repetition(mast):
    turn = (
        "---------- MagenticOneOrchestrator ----------\n{}\n---------- WebSurfer ----------\nHm.\n"
    )
    rows = [
        judged("run", 0, turn.format("Open the page.") * 3, ["1.3"]),
        judged("run", 1, "".join(turn.format(f"Open page {n}.") for n in range(3))),
    ]
    assert mast(rows).json["modes"]["1.3"]["mcc"] == 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"mas_name": "AG2"}, "trace_id"),
        (judged("run", 1, None), "trace.trajectory"),
        (judged("run", 1, "log", mast_annotation={"3.3": 2}), "mast_annotation.3.3"),
        (annotated("Round 9", 1, "log", {}), "Unknown round 'Round 9'"),
        (annotated("Round 1", 1, "log", {"x": YES}), "does not start with a code"),
    ],
)
def test_a_bad_record_is_named(mast, row, message):
    ran = mast([judged("run", 0, "log"), row])
    assert (ran.code, ran.out) == (2, "")
    assert "mad.json, line 29, record 2" in ran.err
    assert message in ran.err


def test_nothing_to_score_and_a_mistyped_name(mast, capsys):
    assert mast([]).code == 3
    assert "is not a file" in closeout(capsys, "mast", "mcemri/MAD/missing.json").err
    assert "names no file" in closeout(capsys, "mast", "hub:ful").err


def test_a_file_is_downloaded_by_name(tmp_path):
    pytest.importorskip("huggingface_hub")
    body = json.dumps([annotated("Round 2", 0, CLAIM, {"3.3": (True, nan, True)})]).encode()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            wanted = "/datasets/mcemri/MAD/resolve/main/MAD_human_labelled_dataset.json"
            self.send_response(200 if self.path == wanted else 404)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", '"1"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(body)

    def fetch(name):
        # Its own process, since the hub's client reads its address once, on import.
        env = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        env |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        env |= {"HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
        command = [sys.executable, "-m", "sabot", "closeout", "mast", name, "--json"]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, daemon=True).start()
        try:
            found, missing = fetch("hub:human"), fetch("hub:full")
        finally:
            hub.shutdown()
    assert json.loads(found.stdout)["modes"]["3.3"]["tp"] == 1
    assert missing.returncode == 3
    assert "Could not download MAD_full_dataset.json" in missing.stderr
