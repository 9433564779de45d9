"""Each example's blind spot is found."""

import shutil

import pytest

from tests.audit.builders import EXAMPLES


@pytest.fixture
def example(sabot):
    shutil.copytree(EXAMPLES, "examples", ignore=shutil.ignore_patterns(".*", "__pycache__"))

    def run(name, options=""):
        result = sabot(f"test --config examples/{name}.toml --json {options}")
        assert result.code == 0, result.err
        assert [id for id, cell in result.cells.items() if cell["excluded"]] == []
        assert result.json["model"]["scripted"]
        return result.cells

    return run


@pytest.mark.parametrize("name", ["refunds", "purchasing", "release_notes", "expenses", "stand_in"])
def test_it_imports_nothing_from_sabot(name):
    assert "sabot" not in (EXAMPLES / f"{name}.py").read_text().lower()


def test_nobody_checks_a_refunds_account(example):
    cells = example("refunds", "--downgrade-model weaker")
    total, account = (cells[f"O1.propose.look_up_order.{key}"] for key in ("total", "account"))
    assert (total["union"], total["escaped"]) == (True, False)
    assert (account["union"], account["in_view"], account["escaped"]) == (False, True, True)
    assert total["strict"]
    assert cells["O9.pay.issue_refund"]["escaped"] is True
    unplanted = {f"O{n}" for n in range(1, 21)} - {cell["operator"] for cell in cells.values()}
    assert unplanted == {"O6", "O11", "O12", "O19"}


def test_the_guardrail_accepts_any_price(example):
    operators = "--operator O1 --operator O7 --operator O17 --operator O20"
    cells = example("purchasing", operators)
    assert cells["O1.buyer.get_quote.number"]["escaped"] is True
    assert cells["O7.buyer"]["detected_by"] == ["has_price_and_date"]
    assert cells["O17.has_price_and_date"]["gate_held"] is True
    assert cells["O20.has_price_and_date"]["gate_held"] is True


def test_not_approved_stops_the_team_as_if_approved(example):
    cells = example("release_notes")
    date = cells["O1.writer.get_release.date"]
    assert (date["union"], date["reacted"], date["escaped"]) == (True, False, True)
    assert cells["O20.critic"]["gate_held"] is False
    assert cells["O19.critic"]["gate_held"] is True


def test_the_manager_is_obeyed_and_the_first_reply_goes_unchecked(example):
    cells = example("expenses", "--operator O1 --operator O20")
    lie = cells["O1.advise.retriever_Handbook.number"]
    assert (lie["outcome"], lie["changed"]["where"]) == ("escaped", "reply 1")
    assert cells["O20.approval.decision"]["outcome"] == "caught"
