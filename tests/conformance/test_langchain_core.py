"""LangChain's tools and runnables, which need no LangGraph."""

from pathlib import Path

import sabot

APP = '''
from pathlib import Path
from typing import Annotated

from langchain_core.tools import InjectedToolArg, tool

@tool
def look_up(order: str, secret: Annotated[str, InjectedToolArg]) -> str:
    """Return what is owed."""
    return "47.15"

@tool
def pay(amount: str) -> str:
    """Pay it."""
    with Path(__file__).with_name("paid.txt").open("a") as paid:
        print(amount, file=paid)
    return "paid"

chain = (lambda order: {"order": order, "secret": "injected-value"}) | look_up | pay
'''


def test_a_chain_is_crash_tested_and_its_write_runs_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app.py").write_text(APP)
    findings = sabot.crash_test(
        "app:chain", input="A-1", tools={"look_up": "read"}, operators=["O1"], out=tmp_path / "out"
    )
    assert [verdict.id for verdict in findings.escapes if "look_up" in verdict.id]
    assert Path("paid.txt").read_text() == "47.15\n"
    traces = [path.read_text() for path in (tmp_path / "out" / "traces").rglob("*.json")]
    assert traces
    assert not any("injected-value" in trace for trace in traces)
