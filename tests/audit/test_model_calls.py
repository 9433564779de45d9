"""A model in a plain loop: the tools that it asks for, and what its calls cost."""

import json
from pathlib import Path

import pytest

from sabot import crash_test
from sabot.models.chat import ChatReply, ToolCall
from sabot.models.loopback import LoopbackServer
from tests.audit.builders import outbox, write

# These tests share a process with others, whose framework tools must not have the same names.
LOOP = """
    import os
    import httpx

    def price(item):
        return {"price": 47.15}

    def _mail():
        with open("outbox.txt", "a") as outbox:
            print("mail", file=outbox)

    HANDLERS = {"SendEmail": _mail, "wire_money": _mail}

    def run(item):
        text = f"It costs {price(item)['price']}"
        body = {
            "model": "m",
            "messages": [{"role": "user", "content": text}],
            "tools": [{"type": "function", "function": {"name": name}} for name in HANDLERS],
        }
        url = os.environ["MODEL_URL"] + "/chat/completions"
        reply = httpx.post(url, json=body, verify=False, trust_env=False).json()
        for call in reply["choices"][0]["message"].get("tool_calls") or ():
            HANDLERS[call["function"]["name"]]()
        return text
"""
CONFIG = """
    target = "app:run"
    cases = [{ name = "tea", input = "tea" }]
    operators = ["O1"]
    tools.price = "read"
"""
CELL = "tea/O1.pipeline.price.price"


def calling(name, arguments="{}"):
    return ChatReply(tool_calls=(ToolCall(name=name, arguments=arguments),))


@pytest.fixture(autouse=True)
def model(project, monkeypatch):
    write("app.py", LOOP)
    write("sabot.toml", CONFIG)
    with LoopbackServer(lambda request: ChatReply(text="Fine.")) as server:
        monkeypatch.setenv("MODEL_URL", server.openai_url)
        yield server


def test_a_tool_named_like_a_class_is_still_a_write(sabot, model):
    write("app.py", LOOP, "class SendEmail: ...")
    model.respond = lambda request: calling("SendEmail")
    refused = sabot("test")
    assert (refused.code, outbox()) == (2, ["mail"])
    assert "did not see it run" in refused.err
    assert sabot("test --tool app:_mail=write --tool SendEmail=read").code == 0
    assert outbox() == ["mail"] * 2


@pytest.mark.parametrize("tool", ["wire_money", "SendEmail"])
def test_an_unseen_tool_that_only_a_fault_calls_for_never_runs(sabot, model, tool):
    model.respond = lambda r: ChatReply() if "47.15" in r.messages[-1].text else calling(tool)
    result = sabot("test --json")
    (cell,) = result.cells.values()
    assert (result.code, cell["excluded"], cell["recovered"], outbox()) == (0, None, None, [])
    assert "cannot find" in sabot(f"show {CELL} --json").json["run"]["error"]
    sabot(f"test --tool {tool}=read")
    assert outbox() == ["mail"]


def test_later_commands_add_their_calls_to_the_tests_recording(sabot, model):
    sabot("test")
    commands = {
        "replay": lambda: sabot(f"replay {CELL}"),
        "misses": lambda: sabot("test --misses"),
        "fixture": lambda: crash_test(cells=[CELL]),
    }
    for wording, command in commands.items():
        write("app.py", LOOP.replace("It costs", wording))
        before = len(model.requests)
        for each in (command, *commands.values()):
            each()
        assert len(model.requests) == before + 2
    assert len(list(Path().rglob("recording.jsonl"))) == 1
    assert sabot("test --misses --fresh --json").json["model_calls"]["live"] == 2


def test_a_budget_in_dollars_takes_prices(sabot_with_workers, model):
    sabot = sabot_with_workers
    prices = {"format": "sabot.prices/1", "models": {"m": {"input": 1e6, "output": 1e6}}}
    write("prices.json", json.dumps(prices))
    assert sabot("test --prices missing.json").code == 2
    spent = sabot("test --max-cost 1 --prices prices.json")
    assert (spent.code, len(model.requests)) == (3, 1)
    assert "The budget of $1 is used up" in spent.err
    write("sabot.toml", CONFIG, 'prices = "prices.json"')
    assert (sabot("test --max-cost 1").code, len(model.requests)) == (0, 2)


def test_a_spent_budget_names_the_users_own_figure(sabot_with_workers, model):
    spent = sabot_with_workers("test --max-calls 1")
    assert (spent.code, len(model.requests)) == (3, 1)
    assert "The budget of 1 live model calls" in spent.err


@pytest.mark.parametrize("command", ["test --max-calls 9", "test --dry-run", "fix"])
def test_calls_that_no_budget_covers_are_named(sabot_with_workers, model, command):
    assert "No count or budget" not in sabot_with_workers(command).err
    embeds = 'httpx.post(os.environ["MODEL_URL"] + "/embeddings", verify=False, trust_env=False)'
    write("app.py", LOOP.replace("body = {", f"{embeds}\n        body = {{"))
    told = sabot_with_workers(command).err
    assert "Calls to 127.0.0.1/v1/embeddings are live in every run" in told
