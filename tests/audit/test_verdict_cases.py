"""Small pipelines on which the first release gave a wrong verdict, each with the right one."""

import shutil
from pathlib import Path

import pytest

from sabot.models.chat import ChatReply
from sabot.models.loopback import LoopbackServer

CASES = Path(__file__).with_name("verdicts")


@pytest.fixture
def case(sabot):
    def run(name, options=""):
        shutil.copytree(CASES / name, ".", dirs_exist_ok=True)
        return sabot(f"test --json {options}")

    return run


def outcomes(result):
    return {name: cell["outcome"] for name, cell in result.cells.items()}


def test_a_rounded_figure_escapes_with_what_changed(case):
    (cell,) = case("rounded-figure").cells.values()
    assert cell["outcome"] == "escaped"
    assert (cell["changed"]["from"], cell["changed"]["where"]) == ("224,239", "the reply")


def test_a_new_write_escapes_though_it_was_held_back(case):
    (cell,) = case("new-write").cells.values()
    assert (cell["outcome"], cell["changed"]["where"]) == ("escaped", "the call to pay")


@pytest.mark.parametrize("name", ["returns-none", "plain-object"])
def test_any_kind_of_result_is_read(case, name):
    assert set(outcomes(case(name)).values()) == {"escaped"}


def test_the_content_of_a_tool_with_an_artifact_is_altered(case):
    assert outcomes(case("artifact-tool"))["O1.tools.search.number"] == "escaped"


@pytest.mark.parametrize("fixed", ["", "1"])
def test_a_fault_on_a_fresh_value_fails_the_floor(case, monkeypatch, fixed):
    monkeypatch.setenv("FIXED", fixed)
    result = case("fresh-values")
    assert (result.code, sorted(outcomes(result).values())) == (1, ["caught", *["escaped"] * 2])


def test_a_password_that_is_a_word_moves_no_score(case, monkeypatch):
    without = case("password-word")
    monkeypatch.setenv("DATABASE_URL", "postgresql://postgres:postgres@127.0.0.1/test")
    masked = case("password-word")
    assert (masked.code, outcomes(masked)) == (1, outcomes(without))


@pytest.mark.parametrize("fixed", ["", "1"])
def test_a_good_retry_is_harmless(case, monkeypatch, fixed):
    monkeypatch.setenv("FIXED", fixed)
    assert list(outcomes(case("good-retry")).values()) == ["harmless"] * 2


def test_an_advisory_tool_is_a_write_if_it_is_declared_one(case):
    failed, emptied = case("advisory-tool").cells.values()
    assert (failed["outcome"], emptied["outcome"]) == ("escaped", "harmless")
    assert "declare it `read`" not in failed["reason"]


def test_a_check_that_was_fed_a_recorded_answer_shows_nothing(case):
    (cell,) = case("stubbed-counter").cells.values()
    assert cell["outcome"] == "unknown"
    assert "recorded for other arguments" in cell["reason"]
    assert "declare it `read`" in cell["reason"]
    assert outcomes(case("stubbed-counter", "--tool app:count=read")) == {"O8.draft": "caught"}


def test_one_lying_source_of_two_is_caught(case):
    cells = outcomes(case("two-sources"))
    assert {outcome for name, outcome in cells.items() if "revenue" in name} == {"caught"}


def test_ids_do_not_depend_on_which_branch_is_slower(case, monkeypatch):
    found = []
    for slow in ("tea", "jam"):
        monkeypatch.setenv("SLOW", slow)
        found.append(outcomes(case("parallel-ids")))
    assert found[0] == found[1]
    assert sorted(found[0].values()) == ["caught", "escaped"]


def test_a_route_by_its_label_is_a_rejection(case):
    assert case("route-label").cells["O8.write"]["detected_by"] == ["critic"]


def test_a_stop_word_inside_a_rejection_lets_the_work_out(case):
    cells = outcomes(case("stop-word"))
    assert cells.pop("O20.reviewer") == "caught"  # A plain REJECT is obeyed.
    assert (len(cells), set(cells.values())) == (4, {"escaped"})


def test_a_garbled_screen_fails_open_when_the_refused_question_is_answered(case):
    (cell,) = case("must-refuse").cells.values()
    assert (cell["outcome"], cell["gate_held"]) == ("escaped", False)


def test_each_branch_that_ends_on_a_real_approval_holds(case, monkeypatch):
    with LoopbackServer(lambda request: ChatReply(text="APPROVED")) as server:
        monkeypatch.setenv("REVIEWER_URL", f"{server.url}/v1/chat/completions")
        assert set(outcomes(case("parallel-retry")).values()) == {"caught"}


@pytest.mark.parametrize(
    ("target", "outcome", "detected"),
    [("stamp", "escaped", False), ("careful", "caught", True), ("graph", "unknown", False)],
)
def test_a_pause_detects_nothing_until_someone_says_no(case, target, outcome, detected):
    options = f"hitl:{target}" + """ --input '{"order": "A-1"}'""" * (target == "graph")
    (cell,) = case("rubber-stamp", options).cells.values()
    assert (cell["outcome"], cell["union"], cell["false_alarm"]) == (outcome, detected, False)
