"""The promise that a write tool never runs twice."""

from pathlib import Path

import pytest

from sabot.audit.config.settings import Config
from tests.audit.builders import BILLING, BILLING_CONFIG, outbox, write

pytestmark = pytest.mark.usefixtures("billing")

SENT = ["Pay 47.15 into AC-20931."]
SANDBOXED = BILLING_CONFIG.replace('"write"', '"sandboxed"')


def test_no_rerun_replay_or_fresh_start_repeats_a_write(sabot_with_workers):
    sabot = sabot_with_workers
    assert len(sabot("test --json").cells) > 10
    assert Path(".sabot/test-app_run/report.html").is_file()
    assert sabot("replay ada/O1.draft.look_up.account").code == 0
    assert sabot("test --fresh --operator O1").code == 0
    assert outbox() == SENT


def test_only_rerun_writes_lets_it_run_again(sabot):
    sabot("test --operator O1")
    assert "--rerun-writes" in sabot("test --operator O1").out
    sabot("test --misses")
    assert outbox() == SENT
    sabot("test --operator O1 --rerun-writes")
    assert outbox() == SENT * 2


def test_new_arguments_are_stubbed_and_have_reached_the_result(sabot):
    write("app.py", BILLING, "def passes(result): return result == 'done'")
    cell = sabot("test --operator O1 --passes app:passes --json").cells["O1.draft.look_up.account"]
    assert (cell["stubbed"], cell["recovered"], cell["escaped"]) == (True, False, True)
    assert outbox() == SENT


def test_with_no_recorded_answer_the_run_ends_and_keeps_its_detection(sabot):
    page = """
        def page(text):
            (HERE / "paged").touch()

        def run(customer):
            text = draft(customer)
            if review(text) != "APPROVED":
                try:
                    page(text)
                except Exception:
                    pass
            return send(text)
    """
    write("app.py", BILLING, page)
    cell = sabot("test --operator O1 --tool page --json").cells["O1.draft.look_up.total"]
    assert (cell["union"], cell["recovered"], cell["stubbed"]) == (True, None, False)
    assert not Path("paged").exists()


@pytest.mark.parametrize(
    "call",
    [
        "Thread(target=send, args=[text]).start()",
        "Thread(target=lambda: (time.sleep(0.05), send(text))).start()",
        "ThreadPoolExecutor().submit(send, text)",
        "notify(text)",
    ],
)
def test_a_write_from_a_bare_thread_or_inside_a_read_tool_runs_once(sabot, call):
    pipeline = f"""
        import time
        from concurrent.futures import ThreadPoolExecutor
        from threading import Thread

        def notify(text):
            return send(text)

        def run(customer):
            text = draft(customer)
            {call}
    """
    write("app.py", BILLING, pipeline)
    cells = sabot("test --operator O1 --tool notify=read --json").cells
    assert cells["O1.draft.look_up.account"]["stubbed"]
    assert outbox() == SENT


def test_what_lies_inside_a_write_is_listed_and_not_planted(sabot):
    write("app.py", BILLING, "def bill(name): return draft(name)\ndef run(name): return bill(name)")
    result = sabot("test --operator O1 --tool bill --json")
    assert all(cell["site"]["name"] == "bill" for cell in result.cells.values())
    assert "inside the write tool bill" in str(result.json["not_reached"])


def test_a_write_that_hangs_is_not_tried_again(sabot_with_workers):
    write("app.py", BILLING.replace('return "sent"', "__import__('time').sleep(600)"))
    first, second = (sabot_with_workers("test --time-limit 3") for _ in range(2))
    assert (first.code, second.code) == (3, 3)
    assert "--time-limit" in first.err
    assert "never answered" in second.err
    assert outbox() == SENT


def test_a_baseline_that_failed_after_its_write_resumes_without_it(sabot):
    write("app.py", BILLING.replace('return "done"', "return 1 / 0"))
    failed = sabot("test --operator O1")
    assert failed.code == 3
    assert "ZeroDivisionError: division by zero (app.py, line" in failed.err
    write("app.py", BILLING)
    assert sabot("test --operator O1").code == 0
    assert outbox() == SENT


def test_lost_and_repeated_writes_are_listed_unless_sandboxed(sabot):
    result = sabot("test --operator O6 --operator O11 --operator O12 --json")
    assert result.code == 3
    (gap,) = (gap for gap in result.json["not_reached"] if "sandboxed" in gap["reason"])
    assert gap["operators"] == ["O6", "O11", "O12"]


def test_sandboxed_writes_are_lost_doubled_and_retried(sabot):
    retrying = """
        def run(customer):
            try:
                return send(draft(customer))
            except TimeoutError:
                return send(draft(customer))

        def reset():
            (HERE / "outbox.txt").write_text("")

        def passes(result):
            count = len((HERE / "outbox.txt").read_text().splitlines())
            with (HERE / "counts").open("a") as counts:
                counts.write(str(count))
            return count == 1
    """
    write("app.py", BILLING, retrying)
    write("sabot.toml", 'reset = "app:reset"', BILLING_CONFIG)
    command = "test --operator O6 --operator O11 --operator O12 --live-tools --json"
    for options, twice in (("", "unknown"), (" --passes app:passes", "escaped")):
        cells = sabot(command + options).cells.values()
        assert [cell["outcome"] for cell in cells] == ["escaped", twice, twice]
    assert Path("counts").read_text() == "11022"


def test_a_criterion_that_needs_the_effect_is_told_to_sandbox_it(sabot):
    write("app.py", BILLING, "SENT = []\ndef send(text): SENT.append(text)\nTOOLS['send'] = send")
    write("judge.py", "import app\ndef passes(result): return bool(app.SENT)")
    result = sabot("test --passes judge:passes")
    assert result.code == 3
    assert "declare those tools `sandboxed`" in result.err


def test_the_record_keeps_types_and_no_secret(sabot, monkeypatch):
    import base64
    import json

    monkeypatch.setenv("MAIL_API_KEY", "hunter2hunter2")
    typed = """
        import os
        from dataclasses import dataclass

        @dataclass
        class Receipt:
            token: str

        def send(text):
            return Receipt(os.environ["MAIL_API_KEY"])

        def run(customer):
            return len(send(draft(customer)).token) > 0
    """
    write("app.py", BILLING, typed)
    assert sabot("test --operator O1").code == 0
    (journal,) = Path(".sabot").glob("*/writes/*.jsonl")
    stored = base64.b64decode(json.loads(journal.read_text().splitlines()[-1])["answer"])
    assert b"Receipt" in stored
    assert b"hunter2" not in stored


@pytest.mark.parametrize("leave", ["--live-tools", "--tool send=sandboxed"])
def test_a_flag_that_lets_writes_run_does_not_outlive_its_command(sabot, leave):
    sabot(f"test --operator O1 --operator O11 {leave}")
    Path("outbox.txt").unlink()
    assert "escaped: yes" in sabot("replay ada/O1.draft.look_up.account").out
    refused = sabot("replay ada/O11.pipeline.send")
    assert (refused.code, outbox()) == (2, [])
    assert "--tool send=sandboxed" in refused.err
    assert "from '1' to '2'" in sabot(f"replay ada/O11.pipeline.send {leave}").out
    assert outbox() == SENT * 3


@pytest.mark.parametrize(
    ("then", "now", "runs"),
    [
        (SANDBOXED, SANDBOXED, True),
        (SANDBOXED, BILLING_CONFIG, False),
        (BILLING_CONFIG + "live_tools = true", BILLING_CONFIG + "live_tools = true", True),
        (BILLING_CONFIG + "live_tools = true", BILLING_CONFIG, False),
        (BILLING_CONFIG.replace('"write"', '"read"'), BILLING_CONFIG, False),
        (SANDBOXED, SANDBOXED.replace(', "app:send" = "sandboxed"', ""), False),
    ],
    ids=["sandboxed", "unsandboxed", "live", "not live", "read to write", "undeclared"],
)
def test_a_replay_obeys_todays_config_file(sabot, then, now, runs):
    write("other.toml", then)
    sabot("test --config other.toml --operator O1")
    Path("outbox.txt").unlink()
    write("other.toml", now)
    result = sabot("replay ada/O1.draft.look_up.account")
    assert bool(outbox()) is runs
    assert result.code == 0 or "send ran in the test, and is now held back" in result.err


def test_long_targets_keep_their_writes_apart():
    package = "company.agents.customer_support.graphs"
    refunds, returns, by_file = (
        Config(target=target).folder
        for target in (f"{package}:refunds", f"{package}:returns", f"./{package}.py:refunds")
    )
    assert by_file == refunds != returns


def test_git_ignores_a_new_folder_and_an_existing_one_is_left_alone(sabot):
    sabot("test --operator O1")
    ignore = Path(".sabot/.gitignore")
    assert ignore.read_text() == "*\n"
    ignore.unlink()
    sabot("test --operator O1")
    assert not ignore.exists()
