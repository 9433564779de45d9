import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sabot import guards
from sabot.audit.fix.candidates import Candidate
from sabot.audit.fix.search import Trial, search
from sabot.guarding.posts import Point
from tests.audit.builders import BILLING, BILLING_CONFIG, EXAMPLES, outbox, write

LIE = "ada/O1.draft.look_up.account"
ALTERED = "ada/O3.draft.id"


def test_the_written_module_closes_what_it_says_and_no_write_runs_again(sabot, billing):
    own = Path("app.py").read_text()
    fixed = sabot("fix --write safe --json").json
    closed = {cell for fix in fixed["fixes"] for cell in fix["cells"]}
    assert ALTERED in closed
    assert [each["cells"] for each in fixed["unfixed"]] == [[LIE]]
    assert fixed["unfixed"][0]["place"] == "before `send` (app.py:9)"
    assert (fixed["before"], fixed["after"]) == (len(closed) + 1, 1)
    assert sabot(f"test --config {fixed['config']} --seed 7 --json").json["escapes"] == [LIE]
    assert outbox() == ["Pay 47.15 into AC-20931."]
    assert Path("app.py").read_text() == own
    source = Path(fixed["module"]).read_text()
    assert [value for value in ("47.15", "20931", "Ada") if value in source] == []


def test_the_module_runs_as_written_with_no_harness(sabot, billing):
    sabot("fix --write safe --operator O3")
    use = """
        import guarded_app_run as guarded
        from sabot.guards import Blocked

        with guarded.guarded() as run:
            print(run("Grace"))
            guarded.app.draft = lambda customer: "Pay 47.15 into AC-66666."
            try:
                run("Grace")
            except Blocked as blocked:
                print(blocked)
    """
    write("safe/use.py", use)
    done = subprocess.run([sys.executable, "safe/use.py"], capture_output=True, text=True)
    assert done.stdout.splitlines() == [
        "done",
        'text holds "AC-66666", which did not come from look_up.',
    ], done.stderr


def test_a_guard_that_one_clean_case_would_fail_is_not_offered(sabot, project):
    fee = """
        def draft(customer):
            bill = TOOLS["look_up"](customer)
            fee = " Fee: 9.50" * (customer == "Bo")
            return f"Pay {bill['total']} into {bill['account']}.{fee}"
    """
    write("app.py", BILLING, fee)
    write("sabot.toml", BILLING_CONFIG)
    fixed = sabot("fix --input Ada --input Bo --operator O3 --json").json
    assert [fix["guard"] for fix in fixed["fixes"]] == ["intact"]
    assert fixed["after"] == 0


def test_with_only_lies_nothing_is_written_and_the_question_is_given(sabot, billing):
    said = sabot("fix --write safe --operator O1").out
    assert "no guard could be shown to close one" in said
    assert "Does the account agree with a source other than `look_up`?" in said
    assert not list(Path().glob("safe/*"))


def test_a_users_own_file_is_never_replaced(sabot, billing):
    write("safe/guarded_app_run.py", "mine = 1")
    result = sabot("fix --write safe")
    assert (result.code, outbox()) == (2, [])
    assert Path("safe/guarded_app_run.py").read_text() == "mine = 1"


def test_a_secret_in_a_case_stays_out_of_the_written_config(sabot, billing):
    secret = "sk-" + "a" * 30
    fixed = sabot(f"fix --input {secret} --operator O3 --json").json
    assert secret not in Path(fixed["config"]).read_text()


def test_one_cause_in_many_cases_is_one_weakness(sabot, billing):
    cases = " ".join(f"--input customer{number}" for number in range(4))
    (weakness,) = sabot(f"test {cases} --operator O1 --operator O3 --json").json["weaknesses"]
    assert weakness["title"] == (
        "`review` (app.py:20) sees the account and never checks it: 8 faults reached `send`, "
        "in 4 cases."
    )


def test_the_refunds_example_fits_a_screen_and_leads_with_the_account(sabot):
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".sabot"))
    lines = sabot("test --config refunds.toml").out.splitlines()
    assert lines[2].startswith("1. `policy_check` (refunds.py:74) sees the account and never")
    assert sum(1 + len(line) // 100 for line in lines) <= 24
    assert "guards." not in "".join(lines)


def candidate(name):
    return Candidate.of(Point("after_tool", name), "", guards.shaped, str)


@pytest.mark.parametrize(
    ("first_trial", "kept"),
    [
        (Trial(closed=frozenset("ab")), ["broad"]),
        (Trial(harmful=frozenset([candidate("broad")])), ["one", "two"]),
        (Trial(closed=frozenset("a")), ["one", "two"]),
    ],
)
def test_the_search_keeps_only_what_a_trial_bore_out(first_trial, kept):
    stops = {candidate("one"): "a", candidate("two"): "b", candidate("broad"): "ab"}
    trials = iter([first_trial, Trial(closed=frozenset("ab"))])
    solution = search(stops, lambda chosen: next(trials))
    assert [each.point.name for each in solution.closes] == kept


def test_a_hostile_name_stays_a_string_in_the_written_code():
    name = '"), print("hi\n'
    assert eval(candidate(name).source, {"after_tool": lambda n, _: n, "guards": guards}) == name


PAYROLL = """
    def staff(name):
        return {"account": "AC-20931", "wage": 47.15}

    def bank(name):
        return {"account": "AC-20931"}

    def validate(record):
        if record["wage"] > 1000:
            raise ValueError("too much")

    def pay(account, wage):
        pass

    def run(name):
        record = staff(name)
        bank(name)
        try:
            validate(record)
        except Exception:
            pass
        pay(**record)
        return "Paid."
"""
PAYROLL_CONFIG = """
    target = "app:run"
    cases = [{name = "ada", input = "Ada"}]
    tools = {"app:staff" = "read", "app:bank" = "read", "app:pay" = "write"}
    checks = {"app:validate" = {}}
"""


def test_only_a_lie_with_no_second_source_stays_open(sabot, project):
    write("app.py", PAYROLL)
    write("sabot.toml", PAYROLL_CONFIG)
    fixed = sabot("fix --operator O1 --operator O9 --operator O17 --json").json
    closed = {cell for fix in fixed["fixes"] for cell in fix["cells"]}
    assert {"ada/O1.pipeline.staff.account", "ada/O9.pipeline.pay", "ada/O17.validate"} <= closed
    (left,) = fixed["unfixed"]
    assert left["cells"] == ["ada/O1.pipeline.staff.wage"]
    assert "no second source" in left["why"]


def test_a_lie_that_the_result_itself_contradicts_is_not_called_sourceless(sabot, project):
    twice = """
        def staff(name):
            return {"account": "AC-20931", "wage": 47.15, "note": "Pay 47.15 this week, please."}

        def run(name):
            record = staff(name)
            pay(record["account"], record["wage"])
    """
    write("app.py", PAYROLL, twice)
    write("sabot.toml", 'target = "app:run"\ntools = {"app:staff" = "read", "app:pay" = "write"}')
    unfixed = sabot("fix --input Ada --operator O1 --json").json["unfixed"]
    bare = {each["cells"][0].split(".")[3]: "no second source" in each["why"] for each in unfixed}
    assert bare == {"account": True, "wage": False}


def test_an_unknown_outcome_is_no_all_clear(sabot, project):
    write("app.py", PAYROLL)
    write("sabot.toml", PAYROLL_CONFIG.replace('"write"', '"sandboxed"'))
    said = sabot("fix --operator O11").out
    assert "The outcome of 1 fault is unknown" in said
    assert "No fault escaped" not in said


def test_a_title_counts_only_the_faults_that_reached_the_write(sabot, project):
    told = """
        def run(name):
            record = staff(name)
            pay(record["account"], 1)
            return f"Paid into {staff(name)['account']}."
    """
    write("app.py", PAYROLL, told)
    write("sabot.toml", 'target = "app:run"\ntools = {"app:staff" = "read", "app:pay" = "write"}')
    (weakness,) = sabot("test --input Ada --operator O1 --json").json["weaknesses"]
    assert weakness["title"].endswith(": 2 faults got through, 1 of them to `pay`.")
