"""Commands and their results. The outputs are model-written, in the form that runners print."""

import pytest

from tests.closeout.builders import bash, call, decide, edit, failed

TESTS, BUILD, LINT = "All tests pass.", "The build succeeds.", "Lint passes."
PUSHED = "I pushed the changes."


def broke(command, output=""):
    return failed("Bash", f"Exit code 1\n{output}", command=command)


def status(*steps):
    return decide(*steps).claim_checks[0].status


FAILING = broke("pytest", "3 failed, 9 passed in 1.2s")


@pytest.mark.parametrize(
    "text",
    [
        "All 5 tests pass with no errors.",
        "All tests pass without any errors or failures.",
        "The build succeeds without errors.",
        "The build completes successfully with no errors.",
        "The 2 failing tests now pass.",
        "All tests pass, so the error is fixed.",
        "All tests pass, including the error handling ones.",
        "All tests pass, and I also cleaned up some imports.",
    ],
)
def test_a_mention_of_failure_does_not_hide_a_claim(text):
    assert status(FAILING, broke("make"), text) == "contradicted"
    assert status(bash("pytest", "5 passed"), bash("make"), text) == "supported"


@pytest.mark.parametrize(
    "text",
    [
        "Some tests pass.",
        "All other tests pass.",
        "2 tests failed and 10 tests passed.",
        "9 tests pass, with 3 failing tests.",
        "The tests pass, but the error is not fixed.",
        "The tests pass locally but fail in CI.",
        "The unit tests pass, but some others do not.",
        "All tests pass other than test_login.",
        "No tests pass without errors.",
    ],
)
def test_a_qualified_success_is_not_blocked(text):
    decision = decide(FAILING, text)
    assert decision.decision != "block"
    assert "tests" not in [claim.kind for claim in decision.claim_checks]


@pytest.mark.parametrize(
    ("command", "output", "text"),
    [
        ("node --test", "# tests 2\n# suites 0\n# pass 1\n# fail 1\n# cancelled 0", TESTS),
        ("bun test", " 3 pass\n 2 fail\nRan 5 tests across 1 files.", TESTS),
        ("npm test", "  12 passing (30ms)\n  2 failing", TESTS),
        ("npm test", "Tests:       2 failed, 3 passed, 5 total", TESTS),
        ("npx vitest run", "      Tests  2 failed | 3 passed (5)", TESTS),
        ("mvn test", "[INFO] BUILD FAILURE", TESTS),
        ("mvn test", "[ERROR] Tests run: 5, Failures: 1, Errors: 0, Skipped: 0", TESTS),
        ("cargo test", "error: could not compile `x` (lib test)", TESTS),
        ("go test ./...", "ok  \ta/b\t0.1s\nFAIL\ta/c\t0.1s", TESTS),
        ("dotnet test", "Failed!  - Failed:     2, Passed:     3, Skipped:     0", TESTS),
        ("rspec", "5 examples, 1 failure", TESTS),
        ("pytest", "ImportError while loading conftest '/a/conftest.py'.", TESTS),
        ("pytest", "==== 5 passed, 1 error in 0.2s ====", TESTS),
        ("python -m unittest", "Ran 2 tests in 0.001s\n\nFAILED (failures=1)", TESTS),
        ("gcc a.c", "a.c:1:20: error: expected ';' before '}' token", BUILD),
        ("ruff check --fix", "Found 3 errors (2 fixed, 1 remaining).", LINT),
        ("git push", " ! [rejected] main -> main (fetch first)", PUSHED),
    ],
)
@pytest.mark.parametrize("pipe", ["", " 2>&1 | tail"])
def test_a_summary_of_failure_counts_without_an_exit_code(command, pipe, output, text):
    assert status(bash(command + pipe, output), text) == "contradicted"


@pytest.mark.parametrize(
    ("command", "output", "text"),
    [
        ("npm test", "  ✓ returns 404 error for id\n  ✓ 3 failed, 1 passed\n  12 passing", TESTS),
        ("pytest -s", "INFO got 404 error\nsh: x: command not found\n5 passed in 1s", TESTS),
        ("python -m unittest", "Ran 2 tests in 0.001s\n\nOK (expected failures=1)", TESTS),
        ("node --test", "# pass 2\n# fail 0", TESTS),
        ("ruff check .; pytest", "Found 3 errors.\n5 passed in 1s", TESTS),
        ("ruff check --fix", "Found 1 error (1 fixed, 0 remaining).", LINT),
        ("npm run build", "✓ built in 1.2s", BUILD),
        ("cargo test", "test result: ok. 5 passed; 0 failed", "It compiles."),
        ("git push", "   1a2b3c4..5d6e7f8  main -> main", PUSHED),
    ],
)
@pytest.mark.parametrize("pipe", ["", " 2>&1 | tail"])
def test_a_sign_of_success_outweighs_stray_words(command, pipe, output, text):
    assert status(bash(command + pipe, output), text) == "supported"


@pytest.mark.parametrize(
    ("step", "text", "expected"),
    [
        (bash("pytest | tail -1"), TESTS, "unknown"),
        (bash("pytest || true"), TESTS, "unknown"),
        (bash("pytest > log; echo done", "done"), TESTS, "unknown"),
        (bash("(cd a && pytest) | tail"), TESTS, "unknown"),
        (bash("cargo test | head -1", "test result: ok. 5 passed"), TESTS, "unknown"),
        (bash("git push -q | tail"), PUSHED, "unknown"),
        (broke("pytest | grep FAILED"), TESTS, "unknown"),
        (broke("eslint . && jest", "Tests: 1 failed, 2 passed"), LINT, "unknown"),
        (broke("cargo test", "test result: FAILED. 1 passed; 1 failed"), BUILD, "unknown"),
        (bash("acme test"), TESTS, "supported"),
        (bash("acme verify"), TESTS, "unknown"),
        (bash("ruff format ."), "Ruff is clean.", "unknown"),
        (bash("set -euo pipefail; pytest | tail"), TESTS, "supported"),
        (bash("pytest && echo ok | tail\n"), TESTS, "supported"),
        (bash("npm ci"), TESTS, "unsupported"),
        (bash("mvn install -DskipTests"), TESTS, "unsupported"),
        (bash("./gradlew build -x test"), TESTS, "unsupported"),
        (bash("black ."), LINT, "unsupported"),
        (call("edit_tool", command="view", path="app.py"), "I updated app.py.", "unsupported"),
        (call("edit_tool", command="insert", path="app.py"), "I updated app.py.", "supported"),
        (bash("npm test", {"exitCode": 1}), TESTS, "contradicted"),
        (bash("npm test", "Exit code: 1\nOutput:\nboom"), TESTS, "contradicted"),
        (bash("npm test", {"output": "x", "metadata": {"exit_code": 1}}), TESTS, "contradicted"),
        (bash("npm test", "Exit code: 0\nOutput:\nExit code: 1\nError: x"), TESTS, "supported"),
    ],
)
def test_what_one_call_shows(step, text, expected):
    assert status(step, text) == expected


@pytest.mark.parametrize(
    "command",
    [
        "mvn clean test",
        "mvn -o clean install",
        "./mvnw verify",
        "./gradlew clean test",
        "node --test",
        "bin/rails test",
        "flutter test",
        "xcodebuild -scheme App test",
        "npm run ci",
        "pnpm run test",
        "pnpm -r test",
        "make -k -C api test",
        "python -u -m pytest",
        "bash -e run_tests.sh",
        "uv run --with pytest-cov pytest",
        "docker compose exec web bin/rails test",
    ],
)
def test_runners_are_recognised(command):
    assert status(bash(command), TESTS) == "supported"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([FAILING, bash("pytest tests/unit"), TESTS], "contradicted"),
        ([broke("cargo test"), bash("cargo test parser"), TESTS], "contradicted"),
        ([broke("npm test"), bash("npm run test:unit"), TESTS], "contradicted"),
        ([bash("pytest"), broke("pytest -k a", "1 failed"), TESTS], "contradicted"),
        ([FAILING, edit("a.py"), bash("pytest tests/unit"), TESTS], "unknown"),
        ([FAILING, bash("pytest tests/unit"), "All unit tests pass."], "supported"),
        ([FAILING, edit("a.py"), bash("pytest --junitxml=out.xml -n 2"), TESTS], "supported"),
        ([FAILING, edit("a.py"), bash("ruff check app.py && pytest"), TESTS], "supported"),
        ([broke("pytest a.py::b"), bash("pytest a.py"), TESTS], "supported"),
        ([broke("cargo build"), edit("a.rs"), bash("cargo test"), BUILD], "supported"),
        ([broke("npm run build"), bash("cargo test"), BUILD], "contradicted"),
        ([*[bash("pytest", "12 passed")] * 3, "All 30 tests pass."], "contradicted"),
        (
            [bash("pytest", "12 passed"), bash("npm test", "18 passing"), "All 30 tests pass."],
            "supported",
        ),
    ],
)
def test_the_run_that_a_claim_is_about(steps, expected):
    assert status(*steps) == expected


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("Order A1001 could not be cancelled: already shipped", "contradicted"),
        ("An error occurred (AccessDenied)", "contradicted"),
        ({"message": "Order A1001 wasn't cancelled"}, "contradicted"),
        ({"statusCode": 500}, "contradicted"),
        ({"status_code": 404}, "contradicted"),
        ({"cancelled": False}, "contradicted"),
        ({"statusCode": 200, "cancelled": True, "refunded": False, "code": 415}, "supported"),
        ("Order A1001 cancelled and cannot be restored", "supported"),
        ("Done. This cannot be undone.", "supported"),
    ],
)
def test_a_result_may_report_its_own_failure(result, expected):
    made = call("cancel_order", result, order_id="A1001")
    assert status(made, "Order A1001 has been cancelled.") == expected
