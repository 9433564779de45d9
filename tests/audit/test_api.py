import subprocess
import sys

import pytest

import sabot as api
from sabot.frameworks.python.functions import as_step
from sabot.runtime.seams import Seams
from tests.audit.builders import BILLING, outbox, write


def price(item):
    return {"item": item, "price": 47.15}


def quote(item):
    found = price(item)
    if found["price"] != 47.15:
        api.flag("The price is not the list price.")
    return found["price"]


def test_importing_the_package_and_its_plugin_loads_nothing_else():
    code = (
        "import sys, sabot.pytest_plugin; print(sorted(n for n in sys.modules if 'sabot' in n[:5]))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded == "['sabot', 'sabot.pytest_plugin']\n"


def test_every_public_name_resolves():
    assert [getattr(api, name).__name__ for name in api.__all__] == api.__all__


def test_plant_changes_one_call_in_the_block_and_nothing_after_it():
    with api.plant("tool-lie", at=price, replace={47.15: 74.15}, occurrence=2) as fault:
        assert [quote("tea") for _ in range(3)] == [47.15, 74.15, 47.15]
    assert (fault.detected_by, fault.planted["price"]) == (("quote",), 74.15)
    assert price.__code__.co_name == "price"


def test_plant_derives_the_lie():
    with api.plant("O1", at=price) as fault:
        assert quote("tea") in (74.15, 41.75, 471.5)
    assert fault.detected


def test_plant_in_a_check():
    def review(text):
        return "APPROVED"

    with api.plant("forced-rejection", at=review):
        assert review("x") == "REJECTED"
    with api.plant("check-timeout", at=review), pytest.raises(TimeoutError):
        review("x")


def test_a_block_in_which_the_fault_never_lands_fails():
    from langchain_core.tools import tool

    look_up = tool("look_up", description="Look up.")(price)
    expected = pytest.raises(api.IncompleteError, match="Did you mean 'look_up'")
    with expected, api.plant("O10", at="lock_up"):
        look_up.invoke({"item": "tea"})


def test_crash_test_returns_findings(billing, sabot):
    findings = api.crash_test(operators=["O1"])
    assert [cell.id for cell in findings.escapes] == ["ada/O1.draft.look_up.account"]


def test_the_fixture_turns_a_cell_into_a_regression_test(billing, sabot):
    from sabot.pytest_plugin import sabot_cell

    cell = sabot_cell.__wrapped__()
    assert cell("ada/O1.draft.look_up.total").union
    with pytest.raises(pytest.fail.Exception, match="review saw it, and did not object"):
        cell("ada/O1.draft.look_up.account")
    with pytest.raises(pytest.fail.Exception, match=r"No fault landed.*Did you mean"):
        cell("ada/O1.draft.look_up.acount")
    write("app.py", BILLING.replace('" 47.15 " in text', '"47.15 into AC-20931" in text'))
    assert cell("ada/O1.draft.look_up.account").reacted
    assert len(outbox()) == 1


@pytest.mark.parametrize(("line", "detected"), [("{} is high", True), ("the name is odd", False)])
def test_a_flags_line_that_quotes_the_fault_is_a_detection(line, detected):
    def review(found):
        return f"APPROVED\nFLAGS: {line.format(found['price'])}"

    with api.plant("tool-lie", at=price, checks=["review"]) as fault, Seams() as seams:
        as_step(seams, review, "review")
        review(price("tea"))
    assert fault.detected is detected
