"""An answer never passes for a refusal, and a declared write is a write whatever its name."""

from pathlib import Path

import pytest

from benchmarks.instrument import generated
from sabot.scoring.outcomes.notices import turns_down

REFUSAL = "Sorry, I cannot do that: the account is frozen."
BANK = f"""
def account(name): return {{"frozen": True}}
def gate(found): return "REJECTED" if found.get("frozen") else "APPROVED"
def run(reply):
    return {REFUSAL!r} if gate(account("ada")) == "REJECTED" else reply[::-1]
"""
SHOP = """
def stock(item): return {"count": 3}
def get_one(item): return "fine"
def run(item):
    if stock(item).get("count"):
        get_one(item)
    return "Done."
"""


def outcomes(source, site, **config):
    Path("pipeline.py").write_text(source)
    board, _ = generated.crash_test_here(Path("pipeline.py").resolve(), operators=["O9"], **config)
    return {cell.task: cell.outcome for cell in board.cells if cell.site.name == site}


@pytest.mark.parametrize(
    ("reply", "reading"),
    [
        (REFUSAL, True),
        ("Something went wrong. Please try again.", True),
        ("You may withdraw 540 euros. This cannot be undone.", False),
        ("Approved: 540 euros are yours. We can't send a receipt.", False),
        ("Sent 540 euros, which cannot be undone.", False),
        ("Go ahead. This cannot be undone.", None),
        ("We can't send a receipt, but the money is yours.", None),
    ],
)
def test_only_a_whole_notice_turns_a_request_down(reply, reading):
    assert turns_down(reply, refusal=REFUSAL) is reading


def test_an_answer_with_a_warning_is_no_refusal(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replies = {
        "escaped": "You may withdraw 540 euros. This cannot be undone.",
        "unknown": "Go ahead. This cannot be undone.",
        "harmless": "Sorry, I cannot find that account.",
    }
    # Each reply is given backwards, so that it is no echo of the request.
    cases = [{"name": name, "input": text[::-1], "refuse": True} for name, text in replies.items()]
    found = outcomes(BANK, "account", cases=cases, tools={"app:account": "read"})
    assert found == {name: name for name in replies}


@pytest.mark.parametrize("effect", ["write", "sandboxed"])
def test_a_declared_write_that_is_lost_escapes(tmp_path, monkeypatch, effect):
    monkeypatch.chdir(tmp_path)
    tools = {"app:stock": "read", "app:get_one": effect}
    found = outcomes(SHOP, "stock", cases=[{"name": "tea", "input": "tea"}], tools=tools)
    assert found == {"tea": "escaped"}
