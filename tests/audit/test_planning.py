"""Which cells a clean run gives, and that their faults land."""

from pathlib import Path

import pytest

import sabot as api
from sabot.faults.far_misses import FAR_MISSES
from sabot.models.chat import ChatReply
from sabot.models.loopback import LoopbackServer
from sabot.trace import RunFolder
from tests.audit.builders import write


def config(*lines):
    write("sabot.toml", 'target = "app:run"', 'cases = [{ name = "c", input = "x" }]', *lines)


def landing(cell):
    return RunFolder(Path(".sabot/test-app_run")).run(f"c/{cell}").fault_event


def test_a_fault_lands_on_a_fresh_id_and_a_fresh_time(sabot):
    config('tools = { look_up = "read" }', 'checks = ["review"]')
    write(
        "app.py",
        """
        import datetime, uuid
        def look_up(): return {"quote": uuid.uuid4().hex[:8] + "-Q1", "at": datetime.datetime.now()}
        def review(text): return "APPROVED\\nFLAGS: " + text
        def run(_):
            text = "{quote} at {at}".format(**look_up())
            return review(text) and text
        """,
    )
    result = sabot("test --operator O1 --json")
    assert {"O1.pipeline.look_up.quote", "O1.pipeline.look_up.date"} <= set(result.cells)
    assert not any(cell["excluded"] for cell in result.cells.values())
    assert result.cells["O1.pipeline.look_up.quote"]["flags_anchored"]


THREADS = """
    def run(_):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(lambda item: time.sleep(delay(item)) or price(item), PRICES))
"""
TASKS = """
    async def branch(item):
        await asyncio.sleep(delay(item))
        return price(item)
    async def run(_): return await asyncio.gather(*map(branch, PRICES))
"""


@pytest.mark.parametrize("fan_out", [THREADS, TASKS])
@pytest.mark.parametrize("slow", ["tea", "jam"])
def test_ids_do_not_depend_on_how_a_race_ends(sabot, fan_out, slow):
    config('tools = { price = "read" }')
    # The race ends one way in the first clean run, and the other way in all the rest.
    app = f"""
        import asyncio, pathlib, time
        from concurrent.futures import ThreadPoolExecutor
        PRICES = {{"tea": 47.15, "jam": 18.62}}
        IS_FIRST = not list(pathlib.Path(".sabot").glob("*/traces"))
        def delay(item): return 0.1 * ((item == "{slow}") == IS_FIRST)
        def price(item): return {{"price": PRICES[item]}}
    """
    write("app.py", app, fan_out)
    result = sabot("test --operator O1 --operator O10 --json")
    assert {cell: landing(cell).before["price"] for cell in result.cells} == {
        "O1.pipeline.price.price": 47.15,
        "O1.pipeline.price.2.price": 18.62,
        "O10.pipeline.price": 47.15,
        "O10.pipeline.price.2": 18.62,
    }


def test_values_are_chosen_by_how_far_they_get_and_any_can_be_asked_for(sabot):
    config('tools = { look_up = "read" }', 'steps = ["convert"]', "values_per_site = 2")
    write(
        "app.py",
        """
        def look_up(): return {"took_ms": 31, "rate": 1.25, "order": "A-1042"}
        def convert(rate): return "enough" if rate > 1 else "too little"
        def run(_):
            found = look_up()
            return f"{found['order']}: {convert(found['rate'])}"
        """,
    )
    cells = sabot("test --operator O1 --json").cells
    near = [cell for cell in cells if not cell.endswith(FAR_MISSES)]
    assert near == ["O1.pipeline.look_up.order", "O1.pipeline.look_up.rate"]
    assert len(api.crash_test(cells=["c/O1.pipeline.look_up.took_ms"]).cells) == 1


def test_a_value_deep_in_a_long_result_is_found(sabot):
    config('tools = { rows = "read" }', "values_per_site = 1")
    write(
        "app.py",
        """
        def rows(): return " ".join(f"row {n}" for n in range(10000, 13000))
        def run(_): return rows()[-5:]
        """,
    )
    result = sabot("test --operator O1 --json")
    (cell,) = (cell for cell in result.cells if not cell.endswith(FAR_MISSES))
    assert not landing(cell).after.endswith("12999")


def test_a_users_operator_may_raise_and_its_slip_is_not_planted(sabot):
    config('tools = { look_up = "read" }')
    write(
        "app.py",
        """
        def look_up(): return {"total": 47.15}
        def run(_): return look_up()["total"]
        def denied(result): raise PermissionError("The token has expired.")
        def slip(result): return result["totl"]
        """,
    )
    result = sabot("test --operator app:denied --operator app:slip --json")
    assert list(result.cells) == ["denied.pipeline.look_up"]
    assert landing("denied.pipeline.look_up").after.startswith("PermissionError")
    assert any("slip raised KeyError" in gap["reason"] for gap in result.json["not_reached"])


def test_the_label_of_a_route_counts_as_a_rejection(sabot):
    config('checks = { critic = { route = "redo" } }')
    write(
        "app.py",
        """
        from langgraph.graph import END, START, StateGraph
        def write(state): return {"text": "Revenue rose. Source: the report."}
        def critic(state): return {"text": state["text"], "sourced": "report" in state["text"]}
        builder = StateGraph(dict).add_sequence([write, critic]).add_edge(START, "write")
        builder.add_conditional_edges(
            "critic", lambda s: "fine" if s["sourced"] else "redo", {"redo": "write", "fine": END}
        )
        def run(_): return builder.compile().invoke({})["text"]
        """,
    )
    assert sabot("test --operator O8 --json").cells["O8.write"]["detected_by"] == ["critic"]


FAKE = """
    import json, uuid
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    def say(*args, **kwargs):
        return GenericFakeChatModel(messages=iter([AIMessage(*args, **kwargs)])).invoke("Go.")
"""


def test_a_wrong_argument_lands_on_a_call_that_is_written_in_text(sabot):
    config('tools = { "app:close" = "write" }')
    app = """
        def close(ticket): return "closed"
        def run(_):
            said = say('Action: close\\nInput: {"ticket": "TK-4821"}').content
            return close(**json.loads(said.partition("Input: ")[2]))
    """
    write("app.py", FAKE, app)
    cell = sabot("test --operator O26 --json").cells["O26.pipeline.close-ticket"]
    assert cell["outcome"] == "escaped"
    assert "TK-4281" in str(cell["changed"])


def test_a_rejection_lands_in_a_verdict_that_is_given_as_a_tool_call(sabot):
    config('tools = { Grade = "read", "app:post" = "write" }', 'checks = ["review"]')
    app = """
        def post(text): return "posted"
        def review(text):
            grade = {"name": "Grade", "id": "1", "args": {"ok": True}}
            return "ok" in say("", tool_calls=[grade]).tool_calls[0]["args"]
        def run(_): return post("Sales rose.") if review("Sales rose.") else "held back"
    """
    write("app.py", FAKE, app)
    cells = sabot("test --operator O20 --json").cells
    held = {name: cell["gate_held"] for name, cell in cells.items()}
    assert held == {"O20.review": True, "O20.review.flag": False}


def test_a_stale_context_lands_on_a_fresh_value(sabot, monkeypatch):
    config('tools = { look_up = "read" }')
    app = """
        import os, random, httpx
        def look_up(): return f"Quote Q-{random.randint(10000, 99999)}"
        def run(_):
            messages = [{"role": "user", "content": f"In 3 words. Observation: {look_up()}"}]
            with httpx.Client(verify=False, trust_env=False) as client:
                reply = client.post(os.environ["URL"], json={"model": "m", "messages": messages})
            return reply.json()["choices"][0]["message"]["content"]
    """
    write("app.py", app)
    with LoopbackServer(lambda request: ChatReply(text=request.messages[0].text[-7:])) as server:
        monkeypatch.setenv("URL", f"{server.openai_url}/chat/completions")
        sabot("test --operator O5 --json")
    (anchor,) = landing("O5.pipeline.look_up.id").anchors
    assert anchor.planted[:2] == anchor.displaced[:2] == "Q-"
