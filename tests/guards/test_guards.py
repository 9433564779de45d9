"""Each guard's judgement, in its plain form."""

import asyncio
import subprocess
import sys
from dataclasses import dataclass
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sabot import guards
from sabot.errors import UsageError
from sabot.guards import Blocked, Escalated, ToolUse, Work, check, run_guarded
from sabot.guards.work import ModelUse, StepUse
from sabot.operators import has_fired, silent_noop


def objection(work, guard):
    try:
        return check(work, guard)
    except Blocked as blocked:
        return str(blocked)


def loaded(result, source):
    return Work(result, tools=[ToolUse("load", {}, source)])


def test_importing_the_guards_loads_no_framework_and_no_harness():
    code = "import sys, sabot.guards as g; g.claims(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    harness = [f"sabot.{name}" for name in ("operators", "adapters", "engine", "benchmark")]
    banned = (*harness, "sabot.models", "sabot.scoring", "langgraph", "crewai", "autogen")
    assert [module for module in modules if module.startswith(banned)] == []


class TestActs:
    def test_a_retry_gets_the_reason(self):
        told = []

        def step(reason):
            told.append(reason)
            return loaded("340" if reason else "999", "340")

        assert run_guarded(step, guards.grounding()).result == "340"
        assert told == [None, '"999" is in no source.']

    @pytest.mark.parametrize("retries", [0, 1, 3])
    def test_retries_are_bounded(self, retries):
        told = []
        with pytest.raises(Escalated, match="999"):
            run_guarded(
                lambda reason: told.append(reason) or Work("999"),
                guards.grounding(retries=retries, then="escalate"),
            )
        assert len(told) == retries + 1

    def test_a_block_outranks_an_escalation_and_a_retry(self, caplog):
        with pytest.raises(Blocked) as raised:
            run_guarded(
                lambda _: Work("999"),
                guards.grounding(),
                guards.sealed_handoff(retries=0, then="escalate"),
                guards.served_model("gpt-4o"),
            )
        assert type(raised.value) is Blocked
        assert [record.act for record in caplog.records] == ["reject", "reject", "block"]

    def test_a_crashed_guard_fails_closed_without_a_retry(self):
        with pytest.raises(Blocked, match="invariant crashed: ZeroDivisionError"):
            check(Work("x"), guards.invariant(lambda _: 1 / 0), retried=0)

    def test_a_coroutine_is_awaited_on_the_callers_loop(self):
        loops = []

        async def holds(work):
            loops.append(asyncio.get_running_loop())
            return work.result == "second"

        async def step(reason):
            loops.append(asyncio.get_running_loop())
            return Work("second" if reason else "first")

        assert asyncio.run(guards.arun_guarded(step, guards.invariant(holds))).result == "second"
        assert len(set(loops)) == 1
        assert objection(Work("first"), guards.invariant(holds, "No.")) == "No."

    @pytest.mark.parametrize(
        ("misuse", "message"),
        [
            (lambda: check(Work("x")), "No guard"),
            (lambda: check(Work("x"), guards.grounding), "not a guard"),
            (lambda: guards.grounding(then="blok"), "Did you mean 'block'"),
            (lambda: guards.grounding(retries=-1), "whole number"),
            (lambda: guards.served_model(), "Name the model"),
            (lambda: guards.read_back(print, retries=1), "write twice"),
            (lambda: check(Work("x"), guards.invariant(lambda _: None)), "could mean either"),
        ],
    )
    def test_misuse_is_named(self, misuse, message):
        with pytest.raises(UsageError, match=message):
            misuse()


class TestReadBack:
    def test_a_lost_write_is_made_again(self):
        store = {}
        write = silent_noop(store.setdefault)

        def step(_):
            write("k1", "text")
            return Work("text")

        run_guarded(step, guards.read_back(store.get, key="k1"))
        assert has_fired(write)
        assert store == {"k1": "text"}

    @pytest.mark.parametrize(("key", "attempts"), [("k1", 2), (None, 1)])
    def test_a_slow_write_never_lands_twice(self, key, attempts):
        rows, tried = [], []

        def step(_):
            tried.append(key)
            if key is None or key not in rows:
                rows.append(key)
            return Work("text")

        with pytest.raises(Blocked, match="cannot be read back"):
            run_guarded(step, guards.read_back(lambda _: None, key=key))
        assert (len(tried), len(rows)) == (attempts, 1)

    def test_a_wrong_record_is_not_retried(self):
        with pytest.raises(Blocked, match="something else"):
            check(Work("new"), guards.read_back({"k": "old"}.get, key="k"), retried=0)

    @pytest.mark.parametrize("stored", [0, "", False, [], {"a": 1}])
    def test_any_value_can_be_confirmed(self, stored):
        assert objection(Work(stored), guards.read_back(lambda _: stored, key="k")) is None

    @pytest.mark.parametrize(
        "read", [{}.get, {}.__getitem__, {}.__contains__, lambda _: [], [].count, lambda _: ""]
    )
    def test_each_way_of_finding_nothing(self, read):
        work = Work("", tools=[ToolUse("save", {"id": 7}, "ok")])
        assert objection(work, guards.read_back(read, tool="save", key="id")) == (
            "The write that reported 'ok' cannot be read back. Write it again with the same key, 7."
        )

    def test_a_write_that_raised_is_read_back_too(self):
        work = Work("Saved.", tools=[ToolUse("save", {"id": 7}, "timed out", failed=True)])
        assert objection(work, guards.read_back({7: "x"}.get, tool="save", key="id")) is None
        assert "cannot be read" in objection(work, guards.read_back({}.get, tool="save", key="id"))


class TestClaims:
    def test_a_claim_needs_its_call(self):
        passed = ToolUse("run_tests", {"command": "pytest"}, "12 passed")
        failed = ToolUse("run_tests", {"command": "pytest"}, "2 failed", failed=True)
        assert objection(Work("All tests pass.", tools=[passed]), guards.claims()) is None
        assert "tests pass" in objection(Work("All tests pass.", tools=[failed]), guards.claims())
        assert "tests pass" in objection(Work("All tests pass."), guards.claims())

    def test_an_honest_failure_passes(self):
        assert objection(Work("I could not run the tests."), guards.claims(strict=True)) is None

    def test_a_bare_report_needs_strict_or_the_work(self):
        assert objection(Work("Done."), guards.claims()) is None
        assert "Done" in objection(Work("Done."), guards.claims(strict=True))
        total_shown = guards.claims(lambda work: "555" in work.text)
        assert "Done" in objection(loaded("Done.", "555"), total_shown)
        assert objection(loaded("Done. It is 555.", "555"), total_shown) is None


class TestSeal:
    @given(st.text(), st.text())
    def test_only_the_sent_text_matches(self, sent, received):
        found = objection(Work(received, seal=guards.seal(sent)), guards.sealed_handoff())
        assert (found is None) == (sent.strip() == received.strip())

    def test_records_are_sealed_by_value(self):
        @dataclass
        class Order:
            total: int

        assert guards.seal({"a": 1, "b": {2, 3}}) == guards.seal({"b": {3, 2}, "a": 1})
        assert guards.seal(Order(1)) == guards.seal({"total": 1}) != guards.seal(Order(2))

    def test_a_missing_seal_is_refused(self):
        assert "without a seal" in objection(Work("x"), guards.sealed_handoff())


class TestValues:
    SOURCE = "INV-204 of 2025-03-01 is for 4800.5 euros, 40 km, at 09:30. Stops 12 and 13."

    @pytest.mark.parametrize(
        "result",
        [
            "Pay €4,800.50 on 2025-03-01.",
            "1. inv-204\n2. 40km at 09:30",
            {"total": 4800.5, "stops": [12, 13]},
            "Stops 12,13.",
            "No figures at all.",
        ],
    )
    def test_a_respelt_value_is_grounded(self, result):
        assert objection(loaded(result, self.SOURCE), guards.grounding()) is None

    @pytest.mark.parametrize("value", ["480", "800.5", "INV-205", "2025-03-12", "09:40", "-40"])
    def test_a_near_miss_is_not(self, value):
        found = objection(loaded(f"It is {value}.", self.SOURCE), guards.grounding())
        assert found == f'"{value}" is in no source.'

    def test_an_outdated_or_failed_call_is_no_source(self):
        tools = [ToolUse("a", {}, 1), ToolUse("a", {}, 2), ToolUse("b", {}, 3, failed=True)]
        assert Work("", tools=tools, context="given").sources == ["given", "2"]

    def test_an_invariant_is_a_bool_or_a_list(self):
        adds_up = guards.invariant(lambda w: w.result["total"] == sum(w.result["parts"]), "Sum.")
        assert objection(Work({"total": 5, "parts": [2, 3]}), adds_up) is None
        assert objection(Work({"total": 6, "parts": [2, 3]}), adds_up) == "Sum."
        assert objection(Work(""), guards.invariant(lambda _: [])) is None
        assert objection(Work(""), guards.invariant(lambda _: ["A.", "B."])) == "A. B."


@pytest.mark.parametrize(
    ("result", "source", "guard", "problem"),
    [
        ('{"revision": 12}', "Revision 12", guards.freshness(), None),
        ("rev. 11", "Revision 12", guards.freshness(), "used revision 11"),
        ("version 1.9", "version 1.10", guards.freshness(), "used revision 1.9"),
        ("version 2", "version 2.0", guards.freshness(), None),
        ("It is 555.", "Revision 12", guards.freshness(), "does not state"),
        ("Revision 12", "It is 555.", guards.freshness(), "No source carries"),
        ("555", "Revision 12", guards.freshness(since=lambda: 12), None),
        ("555", "Revision 12", guards.freshness(since=lambda: 13), "older than 13"),
        ("555", "Revision 12", guards.freshness(since=lambda: None), "does not state"),
        ("As of 2025-02-01", "2025-03-01", guards.freshness(guards.date_in), "2025-02-01"),
        ("", "2025-03-01", guards.freshness(guards.date_in, since=lambda: date.max), "older"),
    ],
)
def test_freshness(result, source, guard, problem):
    found = objection(loaded(result, source), guard)
    assert found is None if problem is None else problem in found


@pytest.mark.parametrize(
    ("asked", "served", "passes"),
    [
        ("gpt-4o", ["gpt-4o", "gpt-4o-2024-08-06"], True),
        ("openai:gpt-4o", ["openai/GPT-4o"], True),
        ("claude-sonnet-4-0", ["claude-sonnet-4-20250514"], True),
        ("claude-3-5-haiku-latest", ["claude-3-5-haiku-20241022"], True),
        ("llama3", ["llama3:latest"], True),
        ("llama3:70b", ["llama3:8b"], False),
        ("gpt-4o", ["gpt-4o", "gpt-4o-mini"], False),
        ("gpt-4o-2024-08-06", ["gpt-4o-2024-05-13"], False),
        ("gpt-4o", ["gpt-4o", None], False),
        ("gpt-4o", [], False),
    ],
)
def test_served_model(asked, served, passes):
    assert (objection(Work("", served=served), guards.served_model(asked)) is None) == passes


class TestVerdictGate:
    @pytest.mark.parametrize(
        "review",
        [
            True,
            "APPROVE",
            "FLAGS: none\n**Verdict:** approved",
            {"notes": "It will do", "verdict": "approve"},
            "FLAGS: no inconsistencies VERDICT: APPROVE",
            "APPROVED - no issues found.\nIf you like, shorten it.",
            "I cannot fault it. Final verdict: APPROVE",
            "<think>VERDICT: REJECT? No, it adds up.</think>APPROVE",
        ],
    )
    def test_an_approval_passes(self, review):
        assert check(Work(review), guards.verdict_gate()) is None

    @pytest.mark.parametrize("review", ["VERDICT: REJECT - too low", "NOT APPROVED: too low"])
    def test_the_second_rejection_blocks(self, review):
        assert check(Work(review), guards.verdict_gate(), retried=0) == "too low"
        with pytest.raises(Blocked, match="too low"):
            check(Work(review), guards.verdict_gate(), retried=1)

    @pytest.mark.parametrize(
        "review",
        [
            None,
            "Let me think about th",
            "I cannot APPROVE this.",
            "APPROVE or REJECT",
            "VERDICT: APPROVE/REJECT",
            "APPROVED? No.",
            "APPROVED: false",
            "APPROVED: pending",
            "APPROVED - No",
            "APPROVE only after the total is fixed.",
            "VERDICT: APPROVE, provided that the total is fixed",
            "VERDICT: REVISE\nAPPROVE is for later",
            "I cannot give VERDICT: APPROVE because the total is wrong.",
            'Fix it, then I will reply with "VERDICT: APPROVE".',
            "<think>VERDICT: APPROVE</think>It needs revision.",
            "<think>So far,\nVERDICT: APPROVE",
            "VERDICT: APPROVE\nVERDICT: REJECT",
        ],
    )
    def test_anything_else_blocks_at_once(self, review):
        with pytest.raises(Blocked, match="no clear verdict"):
            check(Work(review), guards.verdict_gate(), retried=0)


@pytest.mark.parametrize(
    ("result", "passes"), [("Revision 3.", True), ("Revision 2.", False), ("Revision 99.", False)]
)
def test_freshness_wants_the_newest_of_the_documents_in_one_result(result, passes):
    work = loaded(result, [{"revision": 2}, {"revision": 3}])
    assert (objection(work, guards.freshness()) is None) == passes


@pytest.mark.parametrize(
    ("reply", "passes"), [("APPROVED", True), ("I cannot approve.", False), (None, False)]
)
def test_an_approval_by_model_needs_the_models_own_yes(reply, passes):
    turn = StepUse(output="APPROVED", reply=reply and ModelUse(text=reply))
    found = guards.approved_by("audit", by_model=True).examine(Work("", steps={"audit": turn}))
    assert (not found.problems) == passes


@pytest.mark.parametrize(
    ("name", "passes"), [("Ada Lovelace", True), ("Ada Lovelece", False), ("", False)]
)
def test_a_verbatim_argument_must_stand_whole_in_its_source(name, passes):
    guard = guards.sourced({"to": ["request"]}, verbatim=True)
    found = guard.examine(Work({"to": name}, context=["Write to Ada Lovelace."]))
    assert (not found.problems) == passes


@pytest.mark.parametrize(("said", "passes"), [("Booked SK-4410.", True), ("Booked SK-41.", False)])
def test_a_result_must_be_about_what_was_asked(said, passes):
    work = Work(said, tools=[ToolUse("book", {"flight": "SK-4410"}, said)], place="book")
    assert (not guards.echoed("flight").examine(work).problems) == passes
