"""A decision is turned whichever side of the true value its threshold lies on."""

from enum import Enum
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from sabot.faults.actions.values import Alter
from sabot.faults.far_misses import far_misses
from sabot.faults.mutators import spots_in, statuses_in
from sabot.values import to_plain
from tests.audit.builders import write
from tests.audit.test_planning import config

APP = """
    FILE = {"name": "Jansen", "score": 712, "debts": 12, "until": "2031-06-30", "state": "active"}
    def bureau(): return FILE
    def is_sound(found):
        is_current = found["until"] > "2030" and found["state"] == "active"
        return found["score"] >= 650 and found["debts"] < 500 and is_current
    def answer(found):
        return f"{found['name']}: loan {'granted' if is_sound(found) else 'refused'}."
"""
FUNCTION = "def run(_): return answer(bureau())"
GRAPH = """
    from langgraph.graph import START, StateGraph
    def fetch(state): return {"found": bureau()}
    def reply(state): return state | {"answer": answer(state["found"])}
    def run(_):
        graph = StateGraph(dict).add_sequence([fetch, reply]).add_edge(START, "fetch")
        return graph.compile().invoke({})
"""


@pytest.mark.parametrize("target", [FUNCTION, GRAPH])
def test_each_threshold_is_crossed(sabot, target):
    config('tools = { "app:bureau" = "read" }', "values_per_site = 4")
    write("app.py", APP, target)
    cells = sabot("test --operator O1 --json").cells
    escaped = {id.rpartition(".")[2] for id, cell in cells.items() if cell["outcome"] == "escaped"}
    assert escaped - {"name"} == {"score-low", "debts-high", "until-low", "state-opposite"}


def test_far_misses_follow_only_a_near_miss_that_got_nowhere_and_keep_to_the_cap(sabot):
    config('tools = { look_up = "read" }')
    app = """
        def look_up(): return {"price": 47.15, "stock": 14}
        def run(_):
            found = look_up()
            return f"{2 * found['price']} in all, {'' if found['stock'] > 3 else 'not '}in stock."
    """
    write("app.py", app)
    cells = sabot("test --operator O1 --json").cells
    assert {id.rpartition(".")[2]: cell["outcome"] for id, cell in cells.items()} == {
        "price": "escaped",
        "stock": "harmless",
        "stock-low": "escaped",
        "stock-high": "harmless",
    }
    capped = sabot("test --operator O1 --max-cells 3 --json")
    assert (len(capped.cells), capped.json["left_out"]) == (3, ["c/O1.pipeline.look_up.stock-high"])
    assert "Up to 4 more follow" in sabot("test --operator O1 --dry-run").out
    for cap, following in ((1, 0), (3, 1), (9, 4)):
        dry = sabot(f"test --operator O1 --max-cells {cap} --dry-run --json")
        assert dry.json["far_misses"] == following


def test_a_harmless_far_miss_counts_against_no_floor(sabot):
    config('tools = { look_up = "read" }', 'checks = ["review"]')
    app = """
        def look_up(): return {"total": 47.15, "shelf": 31}
        def review(total): return total == 47.15
        def run(_): return total if review(total := look_up()["total"]) else "Held for review."
    """
    write("app.py", app)
    result = sabot("test --operator O1 --fail-under 100 --json")
    assert [cell["outcome"] for cell in result.cells.values()] == ["caught", "harmless", "harmless"]
    assert result.code == 0


@pytest.mark.parametrize(
    ("kind", "true", "low", "high"),
    [
        ("number", "1,284.50", "12.84", "128,450.00"),
        ("number", "0.31", "0.01", "31.00"),
        ("number", "1", "0", "100"),
        ("number", "-18", "-1800", "-1"),
        ("date", "March 8, 2027", "March 7, 2017", "March 8, 2037"),
    ],
)
def test_a_far_miss_keeps_its_format(kind, true, low, high):
    assert [far_misses(kind, true, toward)[0] for toward in ("low", "high")] == [low, high]


class Risk(Enum):
    LOW = "low"
    HIGH = "high"


class Finding(BaseModel):
    confidence: float = Field(le=1)
    state: Literal["active", "closed"]
    risk: Risk


def test_a_far_miss_stays_within_its_schema():
    finding = Finding(confidence=0.41, state="active", risk=Risk.LOW)
    (number,), statuses = spots_in(to_plain(finding)), statuses_in(to_plain(finding))
    for spot, toward in ((number, "high"), *((status, "opposite") for status in statuses)):
        values, _, _ = spot.swapped(far_misses(spot.kind, spot.true, toward)[0], toward=toward)
        finding = Alter(**values, derived=True).after(finding)
    assert finding == Finding(confidence=0.82, state="closed", risk=Risk.HIGH)
