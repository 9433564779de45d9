"""`sabot.guarding` as it runs in production: with no harness, and with faults that are real."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from sabot import guards
from sabot.guarding import after_step, after_tool, before_step, before_tool, guarding, on_return
from sabot.guards import Blocked, ToolUse, Work
from sabot.guards.work import ModelUse, StepUse


class Shop:
    def __init__(self, *, bill=None, mangle=str, verdict="APPROVE"):
        self.paid = []

        def look_up(order):
            return {"total": 47.15, "account": f"AC-{order}"} if bill is None else bill

        def draft(order):
            found = look_up(order)
            return f"Pay {found.get('total')} into {found.get('account')}"

        def review(text):
            return verdict

        def pay(text):
            self.paid.append(text)
            return "queued"

        def run(order):
            try:
                text = mangle(draft(order))
                review(text)
                pay(text)
            except Exception:
                return "Something went wrong."
            return "Paid."

        self.run = run
        self.parts = {
            "tools": {"look_up": look_up, "pay": pay},
            "steps": {"draft": draft, "review": review},
        }

    def guarded(self, *posts, order="20931"):
        with guarding(self.run, *posts, **self.parts) as run:
            return run(order)


POSTS = {
    "shaped": after_tool("look_up", guards.shaped({"total": float, "account": str})),
    "sourced": before_tool("pay", guards.sourced({"text": ["look_up"]})),
    "intact": before_step("review", guards.intact("draft")),
    "approved": before_tool("pay", guards.approved_by("review")),
    "grounded": after_step("draft", guards.grounding()),
    "called": on_return(guards.called("pay", if_claimed=True)),
}


def test_clean_work_passes_every_guard():
    shop = Shop()
    assert shop.guarded(*POSTS.values()) == "Paid."
    assert shop.paid == ["Pay 47.15 into AC-20931"]


@pytest.mark.parametrize(
    ("post", "fault", "reason"),
    [
        ("shaped", {"bill": {"error": "down"}}, "total is missing"),
        ("sourced", {"mangle": lambda text: text.replace("931", "391")}, '"AC-20391"'),
        ("intact", {"mangle": lambda text: text[:9]}, "did not arrive whole"),
        ("approved", {"verdict": "NOT APPROVED"}, "review did not approve"),
    ],
)
def test_an_objection_stops_the_write_although_the_pipeline_swallows_it(post, fault, reason):
    shop = Shop(**fault)
    with pytest.raises(Blocked, match=reason):
        shop.guarded(POSTS[post])
    assert shop.paid == []
    assert shop.run("20931") == "Paid."


def test_concurrent_blocks_keep_their_own_sources():
    shop = Shop(mangle=lambda text: text.replace("AC-10001", "AC-10002"))

    def attempt(order):
        try:
            return shop.guarded(POSTS["sourced"], order=order)
        except Blocked:
            return "blocked"

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(attempt, ["10001", "10002"] * 8)) == ["blocked", "Paid."] * 8


def test_a_failure_that_a_parallel_branch_hides_is_raised_and_the_next_turn_is_free():
    async def research(region):
        if region == "down":
            raise ConnectionError("no route")
        return region

    async def report(*regions):
        found = await asyncio.gather(*map(research, regions), return_exceptions=True)
        return [part for part in found if isinstance(part, str)]

    post = on_return(guards.succeeded("research"))
    with guarding(report, post, tools={"research": research}) as guarded:
        with pytest.raises(Blocked, match="research failed: ConnectionError"):
            asyncio.run(guarded("north", "down"))
        assert asyncio.run(guarded("south")) == ["south"]


def test_a_graph_is_guarded_as_it_is_and_keeps_its_telemetry(monkeypatch):
    from langchain_core.tools import tool
    from langgraph.graph import START, StateGraph

    paid = []

    @tool
    def pay(account: str) -> str:
        """Pay."""
        paid.append(account)
        return os.environ["OTEL_SDK_DISABLED"]

    def settle(state):
        return {"said": pay.invoke({"account": "AC-1"})}

    monkeypatch.setenv("OTEL_SDK_DISABLED", "false")
    graph = StateGraph(dict).add_node(settle).add_edge(START, "settle").compile()
    post = before_tool("pay", guards.sourced({"account": ["request"]}))
    with guarding(graph, post) as guarded:
        assert guarded.invoke({"ask": "Pay AC-1"}) == {"said": "false"}
    with guarding(graph, post) as guarded, pytest.raises(Blocked, match="AC-1"):
        guarded.invoke({"ask": "Pay AC-2"})
    assert paid == ["AC-1"]


def objects(guard, result=None, **work):
    return bool(guard.examine(Work(result, **work)).problems)


@pytest.mark.parametrize(
    ("shape", "good", "bad"),
    [
        (str, "In stock.", "Error 503: unavailable"),
        (str, "No errors found.", " "),
        ({"total": float}, '{"total": 4}', '{"total": "4"}'),
        ({"total": float, "paid": bool}, {"total": 0, "paid": False}, {"total": 0}),
        ({"total": float}, {"total": 0.5}, {"total": 0}),
        ([{"id": str}], [{"id": "a"}], []),
        (dict, {"items": [1], "has_more": False}, {"items": [1], "has_more": True}),
    ],
)
def test_a_shape_refuses_errors_blanks_and_unfinished_pages(shape, good, bad):
    assert (objects(guards.shaped(shape), good), objects(guards.shaped(shape), bad)) == (
        False,
        True,
    )


def test_an_address_must_come_from_the_named_source_and_not_from_any():
    guard = guards.sourced({"to": ["request"]})
    given = {"context": ["Mail ada@example.com"], "tools": [ToolUse("read", {}, "eve@example.org")]}
    assert not objects(guard, {"to": "ada@example.com"}, **given)
    assert objects(guard, {"to": "eve@example.org"}, **given)


@pytest.mark.parametrize(
    ("reading", "step", "approves"),
    [
        ({}, StepUse(output=True), True),
        ({}, StepUse(output=True, failed=True), False),
        ({}, StepUse(output=True, reply=ModelUse(text="I cannot APPROVE")), False),
        ({"says": "None"}, StepUse(reply=ModelUse(text="None.")), True),
        ({"says": "None"}, StepUse(reply=ModelUse(text="None of it is sourced.")), False),
        ({"field": "ok"}, StepUse(output={"ok": "no"}), False),
        ({}, StepUse(failed=True, allowed=True), True),
        ({}, StepUse(output=True, allowed=False), False),
    ],
)
def test_only_a_clear_approval_counts(reading, step, approves):
    guard = guards.approved_by("review", **reading)
    assert objects(guard, steps={"review": step}) is not approves
    assert objects(guard)


def test_a_write_that_has_begun_may_not_begin_again():
    begun = [ToolUse("pay", {"id": 1}, "TimeoutError", failed=True)]
    assert objects(guards.once(), {"id": 1}, place="pay", tools=begun)
    assert not objects(guards.once(), {"id": 2}, place="pay", tools=begun)


def test_a_fields_name_is_no_claim_of_success():
    guard = guards.called("buy", if_claimed=True)
    assert not objects(guard, {"ok": False, "answer": "Held for a person"})
    assert objects(guard, {"answer": "It is booked."})
