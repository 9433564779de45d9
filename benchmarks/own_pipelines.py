"""`sabot test` as people run it: on a small pipeline, a long one, and one with many cases."""

import json
import statistics
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import cache

from benchmarks.measuring import (
    ROOT,
    Row,
    megabytes_in,
    sampling_memory,
    scratch,
    time_command,
    time_sabot,
)
from sabot.models.chat import ChatReply, ChatRequest, ToolCall
from sabot.models.loopback import LoopbackServer

PIPELINES = ROOT / "benchmarks" / "pipelines"
ROUNDS = 3


def example(options: Namespace) -> Iterator[Row]:
    examples, rounds = ROOT / "examples", []
    operators = [f"--operator=O{number}" for number in range(1, 21)]
    for _ in range(ROUNDS):
        with scratch() as out:
            bare = time_command(sys.executable, "refunds.py", cwd=examples)
            arguments = ("test", "--config=refunds.toml", "--out", out, *operators)
            tested, board = time_sabot(*arguments, cwd=examples)
        rounds.append((tested.wall, bare.wall, tested.cpu, bare.cpu))
    wall, bare_wall, cpu, bare_cpu = map(statistics.median, zip(*rounds, strict=True))
    yield Row(
        f"The refunds example with O1 to O20 ({len(board['cells'])} cells), against one bare run",
        "At most 1.5x the wall time",
        f"{wall / bare_wall:.2f}x: {wall:.1f} s against {bare_wall:.1f} s, and "
        f"{cpu / bare_cpu:.2f}x the CPU",
        wall / bare_wall <= 1.5,
    )


def growth(options: Namespace) -> Iterator[Row]:
    large = _loop(40, 200)
    for measure, small in (
        ("40 turns against 4, with results of 200 kB", _loop(4, 200)),
        ("Results of 200 kB against 20 kB, in 40 turns", _loop(40, 20)),
    ):
        ratios = {name: large[name] / small[name] for name in large}
        result = ", ".join(f"{ratio:.1f}x the {name}" for name, ratio in ratios.items())
        yield Row(f"{measure}, in two cells", "At most 11x", result, max(ratios.values()) <= 11)


def long_loop(options: Namespace) -> Iterator[Row]:
    used = _loop(40, 200)
    yield Row(
        "Two cells of a 40-turn loop with results of 200 kB",
        "25 MB on disk, 400 MB of memory",
        f"{used['disk']:.0f} MB on disk, {used['memory']:.0f} MB of memory, "
        f"{used['CPU']:.0f} s of CPU",
        used["disk"] <= 25 and used["memory"] <= 400,
    )


def cap(options: Namespace) -> Iterator[Row]:
    whole, capped = _hundred_claims("--max-cells=all"), _hundred_claims()
    seen = {cell for weakness in capped["weaknesses"] for cell in weakness["cells"]}
    found = sum(not seen.isdisjoint(weakness["cells"]) for weakness in whole["weaknesses"])
    calls, every = capped["model_calls"]["live"], whole["model_calls"]["live"]
    yield Row(
        "Live calls of a 100-case test under the default cap, against all of its cells",
        "At most 15%, and every weakness",
        f"{calls / every:.0%}: {calls:,} of {every:,} calls, in {len(capped['cells']):,} of "
        f"{len(whole['cells']):,} cells, found {found} of {len(whole['weaknesses'])} weaknesses",
        calls / every <= 0.15 and found == len(whole["weaknesses"]) > 0,
    )


@cache
def _loop(turns: int, kilobytes: int) -> dict[str, float]:
    def respond(request: ChatRequest) -> ChatReply:
        server.requests.clear()  # They would take gigabytes.
        page = sum(message.role == "tool" for message in request.messages)
        if page >= turns:
            return ChatReply(text="The total is 47.15.")
        arguments = json.dumps({"page": page, "kilobytes": kilobytes})
        call = ToolCall(id=f"c{page}", name="fetch_page", arguments=arguments)
        return ChatReply(tool_calls=(call,))

    test = (
        "test",
        "ledger:run",
        "--input=Read.",
        "--tool=ledger:fetch_page=read",
        "--operator=O10",
    )
    with LoopbackServer(respond) as server, scratch() as out, sampling_memory() as memory:
        taken, board = time_sabot(*test, "--out", out, cwd=PIPELINES, MODEL_URL=server.openai_url)
        assert len(board["cells"]) == 2
        return {"CPU": taken.cpu, "memory": max(memory), "disk": megabytes_in(out)}


def _hundred_claims(*flags: str) -> dict:
    def echo(request: ChatRequest) -> ChatReply:
        return ChatReply(text=request.messages[-1].text)

    test = ("test", "--config=claims.toml", *(f"--input={number}" for number in range(100)), *flags)
    with LoopbackServer(echo) as server, scratch() as out:
        return time_sabot(*test, "--out", out, cwd=PIPELINES, MODEL_URL=server.openai_url)[1]
