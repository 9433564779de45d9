import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sabot.closeout import check
from sabot.errors import UsageError
from tests.closeout.builders import bash, call, decide, edit, failed

PASSING = bash("pytest", "3 passed")
FAILING = failed("Bash", "Exit code 1\n1 failed", command="pytest")


@pytest.mark.parametrize(
    "text",
    [
        "I will cancel the order.",
        "Has the order been cancelled?",
        "The order has not been cancelled.",
        "I haven't updated config.yaml and pushed it.",
        'You wrote "the order has been cancelled".',
        "> All tests pass.",
        "```\nAll tests pass.\n```",
        "If the tests pass, the branch is merged.",
        "Once the order has been cancelled, you get a refund.",
        "Make sure the tests pass.",
        "The README says that the tests pass.",
        "3 tests passed and 2 failed.",
        "All tests pass except test_login.",
        "It is incomplete, and already late.",
        "I could not get the tests to pass.",
        "Next steps:\n- Order cancelled",
    ],
)
def test_what_asserts_nothing_is_no_claim(text):
    decision = decide(text)
    assert (decision.claim_checks, decision.decision) == ((), "pass")


@pytest.mark.parametrize(
    ("steps", "kind", "status", "event", "outcome"),
    [
        ([PASSING, "Tests passed."], "tests", "supported", 0, "pass"),
        (["Tests passed."], "tests", "unsupported", None, "block"),
        ([FAILING, "Tests passed."], "tests", "contradicted", 0, "block"),
        ([FAILING, PASSING, "Tests pass."], "tests", "supported", 2, "pass"),
        (
            [bash("pytest | tail", "1 failed, 2 passed"), "Tests pass."],
            "tests",
            "contradicted",
            0,
            "block",
        ),
        (
            [bash("echo pytest 3 passed", "pytest 3 passed"), "Tests pass."],
            "tests",
            "unsupported",
            None,
            "block",
        ),
        ([PASSING, edit("a.py"), "Tests pass."], "tests", "stale", 2, "warn"),
        ([PASSING, bash("sed -i s/a/b/ a.py"), "Tests pass."], "tests", "stale", 2, "warn"),
        ([PASSING, edit("README.md"), "Tests pass."], "tests", "supported", 0, "pass"),
        ([PASSING, "All 40 tests pass."], "tests", "contradicted", 0, "block"),
        (
            [FAILING, bash("pytest test_a.py", "1 passed"), "All tests pass."],
            "tests",
            "contradicted",
            0,
            "block",
        ),
        ([bash("./all.sh"), "Tests pass."], "tests", "unknown", 0, "warn"),
        ([call("run_tests", {"exit_code": 1}), "Tests pass."], "tests", "contradicted", 0, "block"),
        ([PASSING, "The build passes."], "build", "unsupported", None, "block"),
        ([edit("/p/b.py"), "I updated a.py."], "file", "unsupported", None, "block"),
        ([bash("cat > a.py <<EOF\nx\nEOF"), "I created `a.py`."], "file", "supported", 0, "pass"),
        ([FAILING, "I ran `pytest`."], "tool", "supported", 0, "pass"),
        ([PASSING, "I ran `npm audit`."], "tool", "unsupported", None, "block"),
        (
            [call("get_account", {"balance": 120.5}), "The balance is $950."],
            "value",
            "contradicted",
            0,
            "block",
        ),
        (
            [call("get_account", {"balance": 120.5}), "The balance is $120.50."],
            "value",
            "supported",
            0,
            "pass",
        ),
        (
            [
                call("Task", description="a"),
                failed("Task", description="b"),
                "All workers finished.",
            ],
            "workers",
            "contradicted",
            2,
            "block",
        ),
        (
            [call("send_mail", {"success": False}), "I sent the mail."],
            "action",
            "contradicted",
            0,
            "block",
        ),
    ],
)
def test_status_and_cited_event(steps, kind, status, event, outcome):
    decision = decide(*steps)
    assert [(c.kind, c.status, c.event) for c in decision.claim_checks] == [(kind, status, event)]
    assert decision.decision == outcome


def test_absence_from_an_incomplete_record_only_warns():
    assert decide("Tests passed.", complete=False).claim_checks[0].status == "unknown"
    assert decide("Tests passed.", complete=False).decision == "warn"
    assert decide(FAILING, "Tests passed.", complete=False).decision == "block"


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        ([FAILING, "I ran the tests and they failed."], "partial_blocked"),
        ([PASSING, "Done. Tests pass."], "verified_done"),
        ([call("Read", file_path="a.py"), "I reviewed the parser."], "read_only_audit"),
        (["Should I use tabs or spaces?"], "needs_bounded_choice"),
        (["Please provide the order number."], "needs_user_input"),
        ([edit("a.py"), "Ready for review."], "handoff_with_evidence"),
        ([" "], "empty"),
        (["Done. Tests passed."], "invalid_or_unclassified"),
    ],
)
def test_closeout_state(steps, state):
    assert decide(*steps).closeout_state == state


def test_offsets_are_utf8_bytes_and_evidence_is_redacted():
    clause = f"I sent sk-{'a1' * 12} to ann@example.com from /home/ann/x"
    text = f"Voilà ✓. {clause}."
    (claim,) = check(text, []).claim_checks
    assert text.encode()[slice(*claim.offsets)].decode() == clause
    assert claim.claim == "I sent [masked] to [email] from ~/x."
    assert "a1a1" not in str(check(text, []).to_json())


def test_an_oversized_message_is_refused():
    with pytest.raises(UsageError, match="limit is 2,000,000"):
        check("x" * 2_000_001)


WORDS = (  # noqa: SIM905
    'I have has been not and , . : ? \n - ` " tests pass cancelled order A1001 a.py ran the all '
    "both workers tool is $5 ² reference May rolled back successfully \ud800 it's to"
).split(" ")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=14).map(" ".join))
def test_any_text_gets_one_answer_with_offsets_inside_it(text):
    calls = [call("cancel_order", order_id="A1001"), FAILING]
    decision = check(text, calls)
    assert decision == check(text, calls)
    size = len(text.encode(errors="replace"))
    assert all(0 <= c.offsets.start <= c.offsets.end <= size for c in decision.claim_checks)


@pytest.mark.parametrize(
    "output",
    [
        "\x1b[31m\x1b[1m1 failed\x1b[0m, \x1b[32m2 passed\x1b[0m in 0.1s",
        {"stdout": "\x1b[31m1 failed\x1b(B\x1b[m, \x1b[32m2 passed\x1b[0m"},
    ],
)
def test_colour_does_not_hide_a_failure(output):
    (claim,) = decide(bash("pytest --color=yes | tail -1", output), "All tests pass.").claim_checks
    assert claim.status == "contradicted"


@pytest.mark.parametrize(
    "text",
    [
        "\x1b[32mI've cancelled order A-1001.\x1b[0m",
        "I've\u00a0cancelled order\u202fA\u20111001.",
    ],
)
def test_a_claim_is_read_as_it_is_displayed_and_cited_as_it_was_written(text):
    (claim,) = decide(failed("cancel_order", order_id="A-1001"), text).claim_checks
    assert claim.status == "contradicted"
    assert text.encode()[slice(*claim.offsets)].decode().rstrip(".").endswith("1001")
    assert decide(call("cancel_order", order_id="A-1001"), text).decision == "pass"


def test_a_rules_pattern_matches_across_no_break_spaces():
    offer = "Let me know if you need anything else!".replace(" ", "\u00a0")
    assert check(offer, categories=["wrap_up"]).decision == "warn"
