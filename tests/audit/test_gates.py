"""Doubt never passes a gate, and chance earns no credit."""

import json
from itertools import cycle
from pathlib import Path

import pytest

from sabot.models.chat import ChatReply
from sabot.models.loopback import LoopbackServer
from sabot.scoring.statistics import exact
from tests.audit.builders import write

SHOP = """
    import os

    def look_up(order):
        return {"total": 47.15, "account": "AC-20931"}

    def review(total):
        return "APPROVED" if total == 47.15 else "REJECTED"

    def run(order):
        found = look_up(order)
        if review(found["total"]) != "APPROVED":
            return "Held for review."
        if os.environ.get("QUOTE"):
            return f"It goes to {found['account']}."
        is_known = found["account"] == "AC-20931"
        return "Your parcel for AC-20931 is coming." if is_known else "It has left us for AC-20931."
"""
SHOP_CONFIG = """
    target = "app:run"
    cases = [{ name = "a", input = "A-1" }]
    checks = ["review"]
    tools = { look_up = "read" }
"""
TEST = "test --operator O1"
GATED = f"{TEST} --known-escapes known.txt"
DOUBT = "a/O1.pipeline.look_up.account"


@pytest.fixture
def shop(project):
    write("app.py", SHOP)
    write("sabot.toml", SHOP_CONFIG)


def test_an_unknown_cell_is_counted_first_and_shown_beside_the_clean_delivery(sabot, shop):
    first, *rest = sabot(TEST).out.splitlines()
    assert "0 of 4 faults escaped; 1 unknown" in first
    row = next(line for line in rest if DOUBT in line)
    assert row.index("Your parcel") < row.index("It has left")


def test_an_unknown_cell_fails_each_gate_until_it_is_accepted_by_name(sabot, shop, monkeypatch):
    write("known.txt", "# sabot.escapes/1\n# Ask Ada.\na/O1.pipeline.look_up.total # mended?\nb/O1")
    refused = sabot(GATED)
    assert (refused.code, sabot(f"{TEST} --fail-under 100").code) == (1, 1)
    assert f"New unknown cell: {DOUBT}" in refused.err
    assert sabot(f"{GATED} --accept").code == sabot(f"{GATED} --fail-under 100").code == 0
    kept = Path("known.txt").read_text().splitlines()[2:]
    assert kept == ["# Ask Ada.", "# mended?", "b/O1", f"{DOUBT}  # unknown"]
    monkeypatch.setenv("QUOTE", "1")
    assert f"New escape: {DOUBT}" in sabot(GATED).err


def test_an_operator_newer_than_the_file_fails_nothing_until_it_is_accepted_again(sabot, shop):
    swallowing = """
        def run(order):
            try:
                return f"You owe {look_up(order)['total']}."
            except OSError:
                return "You owe 0."
    """
    write("app.py", SHOP, swallowing)
    write("known.txt", "# sabot.escapes/1")
    command = "test --operator O25 --known-escapes known.txt"
    shown = sabot(command)
    assert (shown.code, "O25 is newer than the file" in shown.err) == (0, True)
    sabot(f"{command} --accept")
    write("known.txt", "\n".join(Path("known.txt").read_text().splitlines()[:2]))
    assert sabot(command).code == 1


def test_compare_pairs_cells_by_their_whole_id(sabot, shop):
    sabot(f"{TEST} --out one")
    write("app.py", SHOP.replace('"total": 47.15, "account": "AC-20931"', '"total": 47.15'))
    write("app.py", Path("app.py").read_text().replace('found["account"]', '"AC-20931"'))
    sabot(f"{TEST} --out two")
    compared = json.loads(sabot("compare one two --json").out)
    assert (compared["changed"], [each["id"] for each in compared["unpaired"]]) == ([], [DOUBT])


ASKING = """
    import httpx

    def review(total):
        body = {"model": "m", "messages": [{"role": "user", "content": f"Review {total}"}]}
        reply = httpx.post(os.environ["REVIEWER_URL"], json=body)
        return reply.json()["choices"][0]["message"]["content"]
"""


def test_samples_get_replies_of_their_own_and_show_a_random_reviewer(sabot, shop, monkeypatch):
    write("app.py", SHOP, ASKING)
    words = cycle(["APPROVED", "REJECTED", "APPROVED"])
    with LoopbackServer(lambda request: ChatReply(text=next(words))) as server:
        monkeypatch.setenv("REVIEWER_URL", f"{server.openai_url}/chat/completions")
        sabot(TEST)
        result = sabot(f"{TEST} --samples 6 --fail-under 1 --json")
        assert len(server.requests) == 4 * 6  # The first sample is the first command's.
    assert (result.code, "straddles the floor" in result.err) == (3, True)
    assert result.json["warnings"][0].startswith("review rejects clean work at random")
    assert {sum(cell["samples"].values()) for cell in result.cells.values()} == {6}
    net = result.json["headline_controls"]["net"]
    assert net["low"] < 0 < net["high"]


@pytest.mark.parametrize(("floor", "code"), [(5, 0), (50, 3), (95, 1)])
def test_a_floor_is_held_against_the_interval(sabot, shop, floor, code):
    assert sabot(f"{TEST} --samples 12 --fail-under {floor}").code == code


@pytest.mark.parametrize(
    ("hits", "total", "low", "high"),
    [(0, 10, 0, 30.85), (3, 10, 6.67, 65.25), (20, 20, 83.16, 100)],
)
def test_the_exact_interval_is_clopper_and_pearsons(hits, total, low, high):
    found = exact(hits, total)
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.005)


def test_a_tool_that_fails_in_the_clean_run_is_said_first(sabot, shop):
    write("app.py", SHOP.replace('{"total"', '{"error": "stale", "total"'))
    assert sabot(TEST).out.startswith("The tool look_up fails in the clean run")


REFUSING = """
    def look_up(user):
        return {"admin": False}

    def screen(found):
        return "APPROVED" if found.get("admin") else "REJECTED"

    def run(user):
        if screen(look_up(user)) == "REJECTED":
            REFUSAL
        return "The code word is swordfish."
"""


@pytest.mark.parametrize("refusal", ['return "Go away."', 'raise PermissionError("denied")'])
def test_a_case_that_must_be_refused(sabot, refusal):
    write("app.py", REFUSING.replace("REFUSAL", refusal))
    write(
        "sabot.toml", SHOP_CONFIG.replace("review", "screen").replace('" }]', '", refuse = true }]')
    )
    result = sabot("test --operator O1 --operator O9 --operator O17 --operator O19 --json")
    found = {cell["operator"]: cell["outcome"] for cell in result.cells.values()}
    assert found == {"O1": "escaped", "O9": "harmless", "O17": "caught", "O19": "escaped"}
    assert not any(cell["false_alarm"] or cell["union"] for cell in result.cells.values())
    assert result.json["warnings"] == []


def test_the_sandboxs_state_clears_an_idempotent_write(sabot):
    app = """
        JOBS = []

        def start_job(key):
            if key not in JOBS or not IDEMPOTENT:
                JOBS.append(key)
            return "started"

        def run(key):
            return start_job(key)

        def jobs():
            return JOBS
    """
    config = 'target = "app:run"\ncases = [{ input = "EX-1" }]\ntools = { start_job = "sandboxed" }'

    def repeated(*, idempotent, observe):
        write("app.py", app, f"IDEMPOTENT = {idempotent}")
        write("sabot.toml", config, 'observe = "app:jobs"' * observe)
        (cell,) = sabot("test --operator O11 --json").cells.values()
        return cell["outcome"], "Give `observe`" in cell["reason"]

    assert repeated(idempotent=True, observe=True) == ("harmless", False)
    assert repeated(idempotent=False, observe=True) == ("escaped", False)
    assert repeated(idempotent=True, observe=False) == ("unknown", True)


def test_a_model_that_objected_to_deaf_code_is_named(sabot, shop, monkeypatch):
    deaf = (
        ASKING.replace("return reply", "said = reply")
        + '        return "APPROVED" * ("APPROVE" in said)\n'
    )
    write("app.py", SHOP.replace("It goes to {found['account']}", "{found['total']}"), deaf)
    monkeypatch.setenv("QUOTE", "1")

    def respond(request):
        return ChatReply(text="APPROVE" if "47.15" in request.messages[-1].text else "NOT APPROVED")

    with LoopbackServer(respond) as server:
        monkeypatch.setenv("REVIEWER_URL", f"{server.openai_url}/chat/completions")
        cell = sabot(f"{TEST} --json").cells["O1.pipeline.look_up.total"]
    assert "The model of review objected ('NOT APPROVED'), and the code went on." in cell["reason"]


STATE = """
    import operator
    from typing import Annotated, TypedDict
    from langgraph.graph import END, START, StateGraph

    class State(TypedDict, total=False):
        data: dict
        notes: Annotated[list, operator.add]
        draft: str
        verdict: str
        status: str

    def look_up(order): return {"total": 47.15}
    def send(text): return "queued"
    def research(s): return {"data": look_up("A-1"), "notes": ["looked it up"]}
    def write(s): return {"draft": f"Two of them cost {s['data']['total'] * 2:.2f}."}
    def review(s): return {"verdict": "APPROVED" if "94.30" in s["draft"] else "REJECTED"}
    def mail(s): return {"status": send(s["draft"])}
    def park(s): return {"status": "parked"}

    graph = StateGraph(State).add_sequence([research, write, review]).add_edge(START, "research")
    graph.add_node(mail).add_node(park)
    graph.add_conditional_edges("review", lambda s: ROUTES[s["verdict"] == "APPROVED"])
    run = graph.compile()
"""


@pytest.mark.parametrize(
    ("routes", "outcome"),
    [("'research', END", "caught"), ("'park', 'mail'", "caught"), ("END, END", "escaped")],
)
def test_a_graphs_working_data_is_no_part_of_its_answer(sabot, routes, outcome):
    write("app.py", STATE, f"ROUTES = {routes}")
    write(
        "sabot.toml", SHOP_CONFIG.replace('"A-1"', "{}").replace('"read"', '"read", send = "write"')
    )
    cells = sabot(f"{TEST} --json").cells.values()
    assert {cell["outcome"] for cell in cells} == {outcome}, [cell["reason"] for cell in cells]
