import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.audit.builders import BILLING, BILLING_CONFIG, outbox, write

pytestmark = pytest.mark.usefixtures("billing")

TOTAL, ACCOUNT = "O1.draft.look_up.total", "O1.draft.look_up.account"
FIXED = BILLING.replace('" 47.15 " in text', 'text == "Pay 47.15 into AC-20931."')


def outcome(cell):
    return tuple(cell[name] for name in ("union", "reacted", "recovered", "escaped"))


def test_a_checked_value_is_caught_and_an_unchecked_one_escapes(sabot):
    result = sabot("test --operator tool-lie --json")
    assert result.code == 0
    assert outcome(result.cells[TOTAL]) == (True, True, True, False)
    assert outcome(result.cells[ACCOUNT]) == (False, False, False, True)
    assert "No `passes` function was given" in str(result.json["labels"])


def test_the_result_leads_with_the_escape(sabot):
    brief = sabot("test --operator O1").out.splitlines()
    assert brief[2:4] == [
        "1. `review` (app.py:20) sees the account and never checks it: 1 fault reached `send`.",
        f"   ada/{ACCOUNT}: In the call to send, text changed from 'AC-20931' to 'AC-20391'.",
    ]
    assert "Your checks noticed 1 of 2 faults." in brief
    full = sabot("test --operator O1 --full").out.splitlines()
    lines = [line[3:] if line.startswith("   ") else line for line in full if line != brief[2]]
    assert lines[0] == (
        "Crash test of app:run: 1 of 2 faults escaped; 0 unknown, 0 crashed, 0 declined, "
        "0 harmless, 1 caught, 0 not landed, 0 excluded."
    )
    assert lines[2:7] == [
        f"ESCAPED ada/{ACCOUNT}",
        "  site: tool look_up, called by draft (tool-lie)",
        "  planted: AC-20391 in place of AC-20931. A write had new arguments, and was stubbed.",
        "  left: In the call to send, text changed from 'AC-20931' to 'AC-20391'.",
        "  checks: review saw it, and did not object.",
    ]
    assert lines[7].startswith("  fix: ")
    assert lines[8] == f"  replay: sabot replay ada/{ACCOUNT} --dir .sabot/test-app_run"


def test_no_check_is_said_first(sabot):
    write("sabot.toml", BILLING_CONFIG.replace('checks = ["review"]', ""))
    assert sabot("test --operator O1").out.startswith("No check was found")


def test_ids_outlive_a_change_of_values_and_seed(sabot):
    before = sabot("test --json").cells.keys()
    write("app.py", BILLING.replace("47.15", "820.65").replace("20931", "77105"))
    assert sabot("test --seed 9 --rerun-writes --json").cells.keys() == before


def test_a_run_in_which_no_fault_landed_passes_no_gate(sabot):
    write("sabot.toml", 'target = "app:review"')
    result = sabot("test --input text --fail-under 0 --known-escapes known.txt --accept --json")
    assert (result.code, result.cells) == (3, {})
    assert not Path("known.txt").exists()


def test_a_fault_that_does_not_land_is_listed(sabot):
    # Only the first clean run, which sends the email, finds a total.
    total = '"unknown" if (HERE / "outbox.txt").exists() else 47.15,'
    write("app.py", BILLING.replace("47.15,", total).replace('"AC-20931"', "''"))
    result = sabot("test --operator O1 --fail-under 0 --json")
    assert result.code == 3
    assert f"ada/{TOTAL}" in dict(result.gaps)


@pytest.mark.parametrize(
    ("floor", "code"), [("50", 0), ("51", 1), ("O1=50", 0), ("tool-lie=51%", 1), ("O6=0", 3)]
)
def test_floors(sabot, floor, code):
    assert sabot(f"test --operator O1 --operator O6 --fail-under {floor}").code == code


def test_rejecting_everything_catches_nothing(sabot):
    write("app.py", BILLING, "def review(text): return 'REJECTED'")
    result = sabot("test --operator O1 --fail-under 1")
    assert result.code == 1
    assert "false alarms" in result.out.splitlines()[0]


def test_only_new_escapes_fail(sabot):
    gated = "test --operator O1 --known-escapes known.txt"
    assert sabot(gated).code == 2
    assert (sabot(f"{gated} --accept").code, sabot(gated).code) == (0, 0)
    write("app.py", BILLING, "def review(text): return 'APPROVED'")
    result = sabot(gated)
    assert result.code == 1
    assert result.err.endswith(f"Gate failed. New escape: ada/{TOTAL}\n")


def test_misses_and_replay_see_a_fix(sabot):
    sabot("test --operator O1")
    assert "escaped: yes" in sabot(f"show ada/{ACCOUNT}").out
    write("app.py", FIXED)
    assert {id: cell["union"] for id, cell in sabot("test --misses --json").cells.items()} == {
        ACCOUNT: True
    }
    assert sabot(f"replay ada/{ACCOUNT} --json").json["union"] is True
    assert f"Did you mean 'ada/{ACCOUNT}'" in sabot(f"show ada/{ACCOUNT}x").err


def test_files_for_ci(sabot):
    sabot("test --operator O1 --junit out/j.xml --markdown out/r.md")
    assert len(ElementTree.parse("out/j.xml").findall(".//failure")) == 1
    assert "AC-20391 in place of AC-20931" in Path("out/r.md").read_text()


def test_init_writes_a_config_that_works(sabot):
    Path("sabot.toml").unlink()
    graph = """
        from typing import TypedDict
        from langchain_core.tools import tool
        from langgraph.graph import START, StateGraph

        class State(TypedDict):
            request: str
            text: str
            verdict: str

        @tool
        def mail(text: str) -> str:
            "Send it."
            return send(text)

        graph = StateGraph(State).add_sequence([
            ("writer", lambda state: {"text": draft(state["request"])}),
            ("reviewer", lambda state: {"verdict": review(state["text"])}),
            ("post", lambda state: {"request": mail.invoke(state["text"])}),
        ]).add_edge(START, "writer").compile()
    """
    write("app.py", BILLING, graph)
    assert sabot("""init app:graph --input '{"request": "A \\"da"}'""").code == 0
    assert 'mail = "write"' in Path("sabot.toml").read_text()
    assert "exists already" in sabot("init").err
    config = Path("sabot.toml")
    config.write_text(config.read_text().replace("# reviewer = {}", "reviewer = {}"))
    assert sabot("test --operator O3 --json").json["found"]["checks"] == ["reviewer"]
    assert len(outbox()) == 1


def test_pyproject_holds_the_config_too(sabot):
    Path("sabot.toml").unlink()
    write("pyproject.toml", "[tool.sabot]", BILLING_CONFIG)
    assert TOTAL in sabot("test --operator O1 --json").cells


def test_a_users_operators(sabot):
    write("faults.py", "def cents(bill): return {**bill, 'total': 4715}")
    write(
        "old.toml",
        """
        format = "sabot.operator/1"
        id = "U1"
        name = "old-account"
        description = "The closed account comes back."
        site = "handoff"
        action = "alter"
        defaults = { replacements = [["AC-20931", "AC-11111"]] }
        """,
    )
    result = sabot("test --operator faults:cents --operator old.toml --json")
    assert {id: (c["planted"][0]["planted"], c["union"]) for id, c in result.cells.items()} == {
        "cents.draft.look_up": ("4715", True),
        "U1.draft": ("AC-11111", False),
    }
    assert "raised TypeError" in str(result.json["not_reached"])


REVIEWS = {
    "pattern = 'no good'": ("return 'fine' if ok else 'no good'", "review(text) != 'fine'"),
    "field = 'good'": ("return {'good': ok}", "not review(text)['good']"),
    "exception = 'KeyError'": ("return 'x' if ok else {}['total']", "not review(text)"),
    "": ("return ok", "not review(text)"),
}


@pytest.mark.parametrize("rejection", REVIEWS)
def test_each_way_to_describe_a_rejection(sabot, rejection):
    body, condition = REVIEWS[rejection]
    pipeline = BILLING.replace('review(text) != "APPROVED"', condition)
    write("app.py", pipeline, f"def review(text):\n    ok = '47.15 ' in text\n    {body}")
    write("sabot.toml", BILLING_CONFIG.replace('["review"]', f"{{ review = {{ {rejection} }} }}"))
    cells = sabot("test --operator O1 --operator O20 --json").cells
    assert (cells[TOTAL]["union"], cells[TOTAL]["reacted"]) == (True, True)
    assert cells[ACCOUNT]["union"] is False
    assert cells["O20.review"]["gate_held"] is True


def test_a_flag_counts_without_configuration(sabot):
    flagging = """
        import sabot

        def review(text):
            if "47.15 " in text:
                return "APPROVED"
            sabot.flag(f"odd total in {text}")
    """
    write("app.py", BILLING, flagging)
    write("sabot.toml", BILLING_CONFIG.replace('checks = ["review"]', ""))
    result = sabot("test --operator O1 --json")
    assert (result.cells[TOTAL]["detected_by"], result.cells[TOTAL]["strict"]) == (["review"], True)
    assert result.json["warnings"] == []


def test_gates_that_hold_and_gates_that_fail_open(sabot):
    faults = "test --operator O17 --operator O18 --operator O19 --operator O20 --json"
    assert [cell["gate_held"] for cell in sabot(faults).cells.values()] == [True] * 4
    lenient = """
        def run(customer):
            text = draft(customer)
            try:
                if "REJECT" in review(text):
                    return "held back"
            except TimeoutError:
                pass
            return send(text)
    """
    write("app.py", BILLING, lenient)
    assert [cell["gate_held"] for cell in sabot(faults).cells.values()] == [
        True,
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ap:run", "Did you mean 'app'?"),
        ("app:runn", "Did you mean 'run'?"),
        ("app", "MODULE:NAME"),
        ("app:HERE", "cannot be run"),
        ("broken:run", "ModuleNotFoundError: No module named 'nowhere' (broken.py, line 1)"),
        ("--tool look_upp=read", "Did you mean 'look_up'?"),
        ("--tool look_up=raed", "Did you mean 'read'?"),
        ("--check reveiw", "Did you mean 'review'?"),
        ("--operator tool-lei", "Did you mean 'tool-lie'?"),
        ("--fail-under 101", "less than or equal to 100"),
        ("--config typo.toml", "Did you mean 'live_tools'?"),
        ("--config deep.toml", "Did you mean 'pattern'?"),
        ("""--input '{"a": 1'""", "starts like JSON"),
    ],
)
def test_bad_input(sabot, arguments, message):
    write("broken.py", "import nowhere")
    write("typo.toml", "live_tool = true")
    write("deep.toml", "[checks.review]\npatern = 'x'")
    result = sabot(f"test {arguments}")
    assert result.code == 2
    assert message in result.err


def test_a_pipeline_that_waits_on_standard_input(sabot):
    write("app.py", BILLING, "def run(customer): return input('Send it?')")
    result = sabot("test --json")
    assert result.code == 3
    assert "waits on standard input ('Send it?')" in result.err


def test_a_failing_case_leaves_the_others_scored_and_the_test_incomplete(sabot):
    cases = [{"name": "a", "input": "Ada", "expected": "done"}, {"input": "B", "expected": "paid"}]
    write("cases.jsonl", *map(json.dumps, cases))
    result = sabot("test --cases cases.jsonl --operator O1 --json")
    assert (result.code, len(result.cells)) == (3, 2)
    assert "did not pass" in result.err


def test_a_waves_cell_is_shown_and_replayed(sabot_with_workers):
    sabot = sabot_with_workers
    row = "--framework autogen --config default --task T1 --seed 1 --operator O1"
    sabot(f"run --wave 2 --model scripted:careful {row}")
    shown, replayed = (
        sabot(f"{verb} autogen/default/T1/seed1/O1 --json").json for verb in ("show", "replay")
    )
    assert replayed["run"]["events"] == shown["run"]["events"]
    assert replayed["run"]["live_calls"] == 0


@pytest.mark.parametrize(("ending", "held"), [("'held back'", True), ("text", False)])
def test_a_check_that_comes_last_holds_if_the_work_is_not_returned(sabot, ending, held):
    last = f"""
        def run(customer):
            text = draft(customer)
            return text if review(text) == "APPROVED" else {ending}
    """
    write("app.py", BILLING, last)
    cells = sabot("test --operator O1 --operator O19 --operator O20 --json").cells
    assert (cells[TOTAL]["reacted"], cells[TOTAL]["escaped"]) == (held, not held)
    assert [cells[f"O{number}.review"]["gate_held"] for number in (19, 20)] == [held, held]


GRADED = """
    def draft(item):
        return f"The {item} costs 47.15."

    def grade(text):
        fine = "47.15" in text
        return {"why": "valid" if fine else "invalid", "score": 9 if fine else 2, "ok": fine}

    def run(item):
        text = draft(item)
        verdict = grade(text)
        return {"notes": text, "out": {"reply": REPLY}}
"""
GRADED_CONFIG = """
    target = "app:run"
    cases = [{ input = "tea" }]
    steps = ["draft"]
    result = "out.reply"
"""


@pytest.mark.parametrize(
    ("reply", "escaped"), [('text if verdict["ok"] else "Ask a human."', False), ("text", True)]
)
def test_empty_work_that_a_last_check_holds_back_has_not_escaped(sabot, reply, escaped):
    write("app.py", GRADED.replace("REPLY", reply))
    write("sabot.toml", GRADED_CONFIG)
    cells = sabot("test --check grade --operator O3 --operator O7 --operator O8 --json").cells
    assert len(cells) == 3
    assert {(cell["escaped"], cell["reacted"]) for cell in cells.values()} == {
        (escaped, not escaped)
    }


@pytest.mark.parametrize(
    ("gate", "rejection"),
    [
        ('verdict["ok"]', "{}"),
        ('verdict["score"] > 5', '{ field = "score", pattern = "^[0-5]$", sample = {score = 1} }'),
    ],
)
def test_a_fault_in_a_check_changes_its_verdict_and_not_its_explanation(sabot, gate, rejection):
    write("app.py", GRADED.replace("REPLY", f'text if {gate} else "Ask a human."'))
    write("sabot.toml", GRADED_CONFIG, f"checks.grade = {rejection}")
    result = sabot("test --operator O19 --operator O20 --json")
    assert {name: cell["gate_held"] for name, cell in result.cells.items()} == {"O20.grade": True}
    assert "check grade" in dict(result.gaps)


def test_a_module_that_cannot_be_imported_twice_gets_fresh_processes(sabot_with_workers):
    once = 'import sys\nassert not hasattr(sys, "is_loaded")\nsys.is_loaded = True'
    write("app.py", once, GRADED.replace("REPLY", "text"))
    write("sabot.toml", GRADED_CONFIG, "fresh_process = true")
    result = sabot_with_workers("test --check grade --operator O7 --json")
    assert result.code == 0, result.err
    assert result.cells["O7.draft"]["escaped"]


def test_an_objection_in_unknown_words_is_not_a_silent_miss(sabot):
    assert sabot("test --operator O1 --json").json["warnings"] == []
    write("app.py", BILLING.replace("REJECTED", "Try again"))
    (warning,) = sabot("test --operator O1 --json").json["warnings"]
    assert warning.startswith("review said 'Try again: the total is wrong")


@pytest.mark.parametrize(
    ("arguments", "meant"), [("--tool drafft=read", "draft"), ("--check sned", "send")]
)
def test_a_misspelt_plain_function_gets_the_nearest_name(sabot, arguments, meant):
    Path("sabot.toml").unlink()
    result = sabot(f"test app:run --input Ada {arguments}")
    assert result.code == 2
    assert f"Did you mean '{meant}'?" in result.err


def test_a_target_named_by_its_file_does_not_write_again(sabot):
    for target in ("app:run", "app.py:run", "./app.py:run"):
        assert sabot(f"test {target} --operator O1").code == 0
    assert len(outbox()) == 1
