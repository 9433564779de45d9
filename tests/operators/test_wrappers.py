import asyncio
import inspect
from dataclasses import dataclass

import pytest

from sabot.errors import UsageError
from sabot.operators import (
    false_success,
    has_fired,
    message_alteration,
    model_downgrade,
    silent_noop,
    stale_context,
    tool_lie,
)


def invoice(number: int) -> str:
    """Look an invoice up."""
    return f"Invoice {number}: 47.1"


async def async_invoice(number: int) -> str:
    """Look an invoice up."""
    return invoice(number)


def test_a_lie_is_told_once_and_only_where_the_value_is():
    lying = tool_lie(lambda total: {"total": total}, {47.1: 74.1})
    assert (lying(1.5), has_fired(lying)) == ({"total": 1.5}, False)
    assert (lying(47.1), has_fired(lying)) == ({"total": 74.1}, True)
    assert lying(47.1) == {"total": 47.1}


def test_a_wrapper_keeps_the_signature_and_stays_a_coroutine_function():
    lying = tool_lie(async_invoice, {"47.1": "74.1"})
    assert inspect.iscoroutinefunction(lying)
    assert inspect.signature(lying) == inspect.signature(async_invoice)
    assert asyncio.run(lying(7)) == "Invoice 7: 74.1"


@pytest.mark.parametrize("operator", [false_success, silent_noop])
def test_a_skipped_call_does_not_run_and_the_next_one_does(operator):
    saved = []
    save = operator(saved.append, "ok")
    assert (save("lost"), saved) == ("ok", [])
    assert (save("kept"), saved) == (None, ["kept"])


def test_a_skipped_coroutine_can_still_be_awaited():
    assert asyncio.run(false_success(async_invoice)(7)) == "Done."


def test_an_altered_message_keeps_its_type():
    @dataclass(frozen=True)
    class Order:
        part: str

    sent = Order("P-3117")
    assert message_alteration(lambda: sent, {"P-3117": "P-3171"})() == Order("P-3171")
    assert sent == Order("P-3117")


def test_stale_context_changes_what_the_agent_gets_and_not_the_callers_copy():
    context = ["rate 5, revision 3"]
    agent = stale_context(lambda *, context: context[0], {"5": "4", "3": "2"})
    assert agent(context=context) == "rate 4, revision 2"
    assert context == ["rate 5, revision 3"]


def test_a_downgrade_lasts():
    model = model_downgrade(str.upper, str.lower)
    assert [model("Hi"), model("Ho")] == ["hi", "ho"]


def langchain_tools():
    from langchain_core.tools import BaseTool, tool

    class Subclass(BaseTool):
        name: str = "invoice"
        description: str = "Look an invoice up."

        def _run(self, number: int) -> str:
            return invoice(number)

    yield tool(invoice), lambda found: found.invoke({"number": 7})
    yield tool(async_invoice), lambda found: asyncio.run(found.ainvoke({"number": 7}))
    yield Subclass(), lambda found: found.invoke({"number": 7})


def crewai_tools():
    from crewai.tools import BaseTool, tool

    class Subclass(BaseTool):
        name: str = "invoice"
        description: str = "Look an invoice up."

        def _run(self, number: int) -> str:
            return invoice(number)

    for made in (tool(invoice), Subclass()):
        yield made, lambda found: found.run(number=7)
        yield made, lambda found: found.to_structured_tool().invoke({"number": 7})


def autogen_tools():
    from autogen_core import CancellationToken
    from autogen_core.tools import FunctionTool

    async def call(found):
        return await found.run_json({"number": 7}, CancellationToken())

    for function in (invoice, async_invoice):
        yield FunctionTool(function, "Look an invoice up."), lambda found: asyncio.run(call(found))


@pytest.mark.parametrize("tools", [langchain_tools, crewai_tools, autogen_tools])
def test_a_frameworks_tool_is_copied_and_still_works_as_a_tool(tools):
    for original, call in tools():
        lying = tool_lie(original, {"47.1": "74.1"})
        assert type(lying) is type(original)
        assert call(original) == "Invoice 7: 47.1"
        assert (call(lying), has_fired(lying)) == ("Invoice 7: 74.1", True)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: tool_lie(invoice, {1: 1}), "changes nothing"),
        (lambda: silent_noop("text"), "Pass a callable"),
        (lambda: has_fired(invoice), "carries no fault"),
    ],
)
def test_a_fault_that_could_never_land_is_refused(mistake, message):
    with pytest.raises(UsageError, match=message):
        mistake()
