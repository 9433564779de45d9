"""Adapters as strangers write them, and what happens when one is wrong."""

import asyncio
import sys
from pathlib import Path

import pytest

from sabot import IncompleteError, plant
from sabot.errors import full_disk
from sabot.frameworks.attach import attached
from sabot.runtime.live import LiveRun
from tests.audit.builders import outbox, write

KITE = """
    class Tool:
        def __init__(self, function):
            self.function = function

        def use(self, text):
            return self.function(text)

        async def ause(self, text):
            return self.function(text)

        def drip(self, text):
            yield self.function(text)

        async def adrip(self, text):
            yield self.function(text)

    class Chain(list):
        def fly(self, text):
            for tool in self:
                try:
                    text = tool.use(text)
                except Exception:
                    text = "Sorry."
            return text
"""
ADAPTER = """
    from contextlib import asynccontextmanager
    from sabot.frameworks import Envelope, Finished, InterceptedStep, InterceptedTool

    class Kite:
        packages = ["kite"]

        def install(self, seams):
            seams.intercept("kite:Tool.use", use, takes=("text",))

        def target(self, obj):
            import kite
            return Flight(obj) if isinstance(obj, kite.Chain) else None

    class Flight:
        def __init__(self, chain):
            self.chain = chain

        @asynccontextmanager
        async def open(self, case):
            yield self

        async def send(self, turn):
            return Finished(self.chain.fly(turn))

    def use(run, original, tool, text):
        name = tool.function.__name__
        return InterceptedTool(run, name, {"text": text}).call(lambda: original(tool, text))
"""
APP = """
    import kite

    def price(item):
        return "47.15"

    def send(text):
        with open("outbox.txt", "a") as outbox:
            print(text, file=outbox)
        return f"Sent {text}"

    chain = kite.Chain([kite.Tool(price), kite.Tool(send)])
"""
TEST = "test app:chain --input tea --tool price=read --operator O1 --json"


def test_an_adapter_needs_no_base_class_and_few_members(sabot, plug_in):
    plug_in(KITE, ADAPTER)
    write("app.py", APP)
    result = sabot(TEST)
    assert [cell["escaped"] for cell in result.cells.values() if "price" in cell["id"]] == [True]
    assert outbox() == ["47.15"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tool.function.__name__", "tool.title"),
        ("name = ", "assert text in ('tea', '47.15'); name = "),
        ("self.chain.fly(turn)", "self.chain.soar(turn)"),
        ("isinstance(obj, kite.Chain)", "isinstance(obj, kite.Train)"),
    ],
    ids=["in the baseline", "only after a fault", "in its conversation", "in its target"],
)
def test_a_failure_of_the_adapter_is_no_verdict_even_if_swallowed(sabot, plug_in, old, new):
    plug_in(KITE, ADAPTER.replace(old, new))
    write("app.py", APP)
    result = sabot(TEST)
    assert result.code == 3
    assert "adapter failed" in result.err
    assert "sabot_kite.py" in result.err


def test_a_failure_to_read_a_steps_output_is_the_adapters(sabot, plug_in):
    step = "InterceptedStep(run, name, text, Envelope(lambda output: output.content))"
    plug_in(KITE, ADAPTER.replace('InterceptedTool(run, name, {"text": text})', step))
    write("app.py", APP)
    assert "adapter failed" in sabot(TEST).err


@pytest.mark.parametrize(
    "imports", ["import kite", "try: import kite\nexcept Exception: import kite"]
)
def test_a_changed_seam_stops_the_test_before_anything_runs(sabot, plug_in, imports):
    plug_in(KITE, ADAPTER.replace('("text",)', '("words",)'))
    write("app.py", imports, APP)
    result = sabot(TEST)
    assert (result.code, outbox()) == (2, [])
    assert "Tool.use does not take words" in result.err


@pytest.mark.parametrize(
    ("adapter", "cause"),
    [
        ("import nowhere", "No module named 'nowhere'"),
        ("class Kite: packages = 'kite'", "must list"),
    ],
)
def test_an_adapter_that_does_not_load_is_named(sabot, plug_in, adapter, cause):
    plug_in(KITE, adapter)
    write("app.py", APP)
    result = sabot(TEST)
    assert result.code == 2
    assert cause in result.err
    assert "uninstall kite" in result.err


HOOKS = """
    class Kite:
        packages = ["kite"]

        def install(self, seams):
            for hook in (use, ause, drip, adrip):
                seams.intercept(f"kite:Tool.{hook.__name__}", hook)

    def use(run, original, *args):
        return original(*args).upper()

    async def ause(run, original, *args):
        return (await original(*args)).upper()

    def drip(run, original, *args):
        yield from (item.upper() for item in original(*args))

    async def adrip(run, original, *args):
        async for item in original(*args):
            yield item.upper()
"""


async def drained(stream):
    return [item async for item in stream][-1]


@pytest.mark.parametrize(
    "call",
    [
        lambda tool, *args: tool.use(*args),
        lambda tool, *args: asyncio.run(tool.ause(*args)),
        lambda tool, *args: list(tool.drip(*args))[-1],
        lambda tool, *args: asyncio.run(drained(tool.adrip(*args))),
    ],
    ids=["sync", "async", "stream", "async stream"],
)
def test_only_the_hooks_own_exception_is_blamed_on_it(plug_in, call):
    plug_in(KITE, HOOKS)
    with attached("kite"), LiveRun().active() as run:
        tool = sys.modules["kite"].Tool
        assert call(tool(str), "a") == "A"
        with pytest.raises(ValueError, match="invalid literal"):
            call(tool(int), "a")
        with pytest.raises(TypeError, match="missing 1 required"):
            call(tool(str))
        assert run.adapter_failure is None
        with pytest.raises(IncompleteError, match="'int' object has no attribute 'upper'"):
            call(tool(int), "1")


def test_an_error_that_is_its_own_cause_reaches_the_pipeline(plug_in):
    def failing(text):
        error = LookupError(text)
        raise error from error

    plug_in(KITE, HOOKS)
    with attached("kite"), LiveRun().active(), pytest.raises(LookupError) as raised:
        sys.modules["kite"].Tool(failing).use("a")
    assert full_disk(raised.value) is None


def test_a_planted_block_reports_a_swallowed_failure_of_the_adapter(plug_in):
    plug_in(KITE, ADAPTER.replace("tool.function.__name__", "tool.title"))
    with pytest.raises(IncompleteError, match="adapter failed"), plant("O1", at="str"):
        import kite

        assert kite.Chain([kite.Tool(str)]).fly("47.15") == "Sorry."


UNSEEN = """
    def look_up(order):
        return {"total": 47.15}

    def send(bill):
        with open("outbox.txt", "a") as outbox:
            print(bill, file=outbox)
        return f"sent {bill}"

    def go(order):
        import smolagents
        return send(look_up(order))
"""


@pytest.mark.parametrize(("top", "sent"), [("import smolagents", 0), ("", 1)])
def test_a_framework_with_no_adapter_stops_the_test_until_all_tools_are_named(sabot, top, sent):
    Path("smolagents.py").touch()
    write("app.py", top, UNSEEN)
    command = "test app:go --input A1 --tool app:look_up=read --operator O1 --json"
    refused = sabot(command)
    assert (refused.code, len(outbox())) == (2, sent)
    assert "all_tools_named" in refused.err
    result = sabot(f"{command} --tool app:send=write --all-tools-named")
    assert (result.code, len(outbox())) == (0, sent + 1)
    assert "smolagents" in {place for place, _ in result.gaps}
