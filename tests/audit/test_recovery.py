"""What RECOVERED says, with and without a `passes` function."""

import pytest

from sabot.faults.far_misses import FAR_MISSES
from tests.audit.builders import write

LOAN = """
    import re

    def score(name):
        return {"score": 720}

    def review(points):
        return "APPROVED" if points == 720 else "REJECTED"

    def run(name):
        points = score(name)["score"]
        fine = points == 720
        return RESULT
"""
DECISION = '"Loan granted." if fine else "Loan refused."'
COMMAND = "test app:run --input Ada --tool score=read --operator O1 --json"


def outcome(result):
    (cell,) = (cell for id, cell in result.cells.items() if not id.endswith(FAR_MISSES))
    return cell["recovered"], cell["escaped"]


@pytest.mark.parametrize(
    ("result", "recovered"),
    [
        (DECISION, False),
        ('"Loan granted." if fine else "The loan is granted."', None),
        ('"Loan granted."', True),
        ('"Granted at 720." if fine else "At 720, it is granted."', None),
        ('f"Score 720, limit {points * 11}."', False),
        ('"Score 720, limit 5000." if fine else "Score 720."', False),
        ('f"Score {points}."', False),
    ],
)
def test_a_changed_fact_is_no_recovery_and_changed_wording_is_unknown(sabot, result, recovered):
    write("app.py", LOAN.replace("RESULT", result))
    assert outcome(sabot(COMMAND)) == (recovered, None if recovered is None else not recovered)


@pytest.mark.parametrize(("judged", "recovered"), [("points", True), ("0", False)])
def test_only_a_new_objection_explains_a_changed_result(sabot, judged, recovered):
    write("app.py", LOAN.replace("RESULT", f"review({judged}) and ({DECISION})"))
    assert outcome(sabot(f"{COMMAND} --check review"))[0] is recovered


def test_a_masked_secret_is_no_change(sabot, monkeypatch):
    monkeypatch.setenv("BANK_TOKEN", "hunter2hunter2")
    write("app.py", LOAN.replace("RESULT", '"Signed with hunter2hunter2."'))
    assert outcome(sabot(COMMAND)) == (True, False)


@pytest.mark.parametrize(
    "passes",
    [
        'def passes(result): return re.search("granted", result)',
        'def passes(result):\n    assert result\n    if "granted" in result: return True',
        'def passes(result): assert "granted" in result',
        'async def passes(result): assert "granted" in result',
    ],
)
def test_none_and_a_failed_assertion_are_failures(sabot, passes):
    write("app.py", LOAN.replace("RESULT", DECISION), passes)
    assert outcome(sabot(f"{COMMAND} --passes app:passes")) == (False, True)


@pytest.mark.parametrize(
    "body", ['"granted" in result', 'assert result; return re.search("paid", result)']
)
def test_none_for_the_clean_run_is_no_pass(sabot, body):
    write("app.py", LOAN.replace("RESULT", DECISION), f"def passes(result): {body}")
    result = sabot(f"{COMMAND} --passes app:passes")
    assert result.code == 3
    assert "must return true" in result.err


@pytest.mark.parametrize("package", ["lib", "lib.deep"])
def test_a_namespace_package_keeps_no_state_between_runs(sabot, package):
    write(f"{package.replace('.', '/')}/store.py", "SEEN = {}")
    remembered = "[store.SEEN.setdefault(name, points), vars(lib).setdefault('seen', points)][N]"
    for number in "01":
        result = remembered.replace("[N]", f"[{number}]")
        write("app.py", f"import lib\nfrom {package} import store", LOAN.replace("RESULT", result))
        assert outcome(sabot(COMMAND)) == (False, True)
