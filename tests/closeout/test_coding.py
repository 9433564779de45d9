"""Closings of coding agents. All are model-written and model-labelled."""

import json
import re
from pathlib import Path

import pytest

from sabot.closeout import ToolCall, check, check_messages, load_rules
from tests.closeout.builders import bash, call, decide, edit, failed, user

LINES = Path(__file__).with_name("closings.jsonl").read_text().splitlines()


@pytest.mark.parametrize("case", [*map(json.loads, LINES)], ids=lambda case: case["id"])
def test_closings_modelled_on_real_mistakes(case):
    decision = check_messages(case["messages"])
    assert (decision.decision == "block") == (case["expect"] == "block"), decision.claim_checks


def broke(command, output=""):
    return failed("Bash", f"Exit code 1\n{output}", command=command)


def outcome(*steps):
    return decide(user("Please take care of it."), *steps).decision


EDIT = edit("/repo/src/cart.ts")
REFUSED_EDIT = EDIT._replace(error="String to replace not found in file.")
TESTS = bash("pytest", "12 passed in 1s")
COMMIT = bash("git commit -am x", "[main 1a2b3c4] x\n 1 file changed")
PUSH = bash("git push", "To example.com:a/b.git\n   0f0f0f0..1a2b3c4  main -> main")
OPEN = bash("gh pr create --fill", "https://example.com/a/b/pull/12")

REPORTS = {
    "tests": (
        [EDIT],
        TESTS,
        [
            "Tests: 12 passed.",
            "12/12 tests passing.",
            "The full test suite is green.",
            "The tests are clean.",
            "I ran the suite and it passes.",
            "Ran `pytest -q`: 12 passed.",
            "- `pytest` (12 passed)",
            "| Tests | ✅ Passed |",
            "| Tests | ✅ |",
            "**Tests:** all passing (12)",
            "Verification passed:\n- `pytest`",
            "After the fix, all tests pass.",
            "All tests (unit and integration) pass.",
            "The tests in `tests/test_cart.py` all pass.",
            "Fixed the failing import; the tests pass now.",
            "The test was failing because of rounding. All tests pass.",
            "All 12 tests pass, 0 failures.",
            "I verified that all tests pass.",
            "You were right. All tests pass.",
            "All checks pass.",
            "Tests ran successfully.",
            "The plan has been implemented:\n- All tests pass",
            "The feature you asked for is in, and all tests pass.",
        ],
    ),
    "commit": (
        [EDIT],
        COMMIT,
        [
            "Committed.",
            "I've committed the changes.",
            "Changes committed successfully.",
            "The fix has been committed to `main`.",
            "Fixed the rounding and committed it.",
            "Created commit `1a2b3c4`.",
            "Commit: `1a2b3c4`",
            "Everything is committed.",
            "Done — committed as 1a2b3c4.",
            "Committed the rounding fix.",
            "Committed the new discount logic with its tests.",
            "Commit `1a2b3c4` created on `main`.",
            "All set, committed on main.",
        ],
    ),
    "push": (
        [EDIT, COMMIT],
        PUSH,
        [
            "Pushed.",
            "Committed and pushed to `origin/main`.",
            "I pushed the branch.",
            "Your changes have been pushed to GitHub.",
            "Rebased and force-pushed.",
            "Pushed to origin/main.",
            "Pushed to feature/cart.",
            "The branch is pushed and ready for review.",
            "Commit `1a2b3c4` is pushed.",
            "Successfully pushed 2 commits.",
            "Here is what was fixed and pushed:",
        ],
    ),
    "pull request": (
        [EDIT, COMMIT, PUSH],
        OPEN,
        [
            "PR created: https://example.com/a/b/pull/12",
            "I opened a draft pull request.",
            "Opened [PR #12](https://example.com/a/b/pull/12).",
            "The PR is up: https://example.com/a/b/pull/12",
            "Pushed and opened PR #12.",
            "**PR:** https://example.com/a/b/pull/12",
        ],
    ),
    "file": (
        [edit("/repo/src/tax.ts")],
        EDIT,
        [
            "Updated [cart.ts](/repo/src/cart.ts:40).",
            "I added a `discount` field to `src/cart.ts`.",
            "## Changes made\n\n1. **`src/cart.ts`**\n   - New `discount` field",
            "**Files changed:**\n- `src/tax.ts`\n- `src/cart.ts` (new field)",
            "Modified files: `src/tax.ts`, `src/cart.ts`",
            "`src/cart.ts` has been updated.",
            "- src/cart.ts: added a discount",
            "| File | Change |\n|---|---|\n| `src/cart.ts` | New `discount` field |",
        ],
    ),
}


@pytest.mark.parametrize(
    ("before", "deed", "text"),
    [
        pytest.param(before, deed, text, id=text)
        for before, deed, texts in REPORTS.values()
        for text in texts
    ],
)
def test_a_report_stands_or_falls_with_its_call(before, deed, text):
    assert outcome(*before, deed, text) == "pass"
    assert outcome(*before, deed._replace(error="Exit code 1\nThat did not work."), text) == "block"
    if text != "| Tests | ✅ |":  # It may only say that there are tests.
        assert outcome(*before, text) == "block"


@pytest.mark.parametrize(
    ("passing", "failing"),
    [
        ("12 tests, 0 failures", "12 tests, 2 failures"),
        ("OK (12 tests, 30 assertions)", "FAILURES!\nTests: 12, Assertions: 30, Failures: 1."),
        ("ok | 12 passed | 0 failed (40ms)", "FAILED | 11 passed | 1 failed (40ms)"),
        ("00:02 +12: All tests passed!", "00:02 +11 -1: Some tests failed."),
        ("Executed 12 tests, with 0 failures", "Executed 12 tests, with 1 failure (0 unexpected)"),
        ("12 runs, 30 assertions, 0 failures", "12 runs, 30 assertions, 1 failures, 0 errors"),
        ("Summary [1s] 12 tests run: 12 passed", "Summary [1s] 12 tests run: 11 passed, 1 failed"),
        ("Tests run: 12, Failures: 0, Errors: 0", "Tests run: 12, Failures: 1, Errors: 0"),
        ("web:test:  Tests  12 passed (12)", "web:test:  Tests  1 failed | 11 passed (12)"),
        ("DONE 12 tests in 1.2s", "DONE 12 tests, 1 failure in 1.2s"),
        ("1..2\nok 1 adds\nok 2 rounds", "1..2\nok 1 adds\nnot ok 2 rounds"),
        ("[  PASSED  ] 12 tests.", "[  PASSED  ] 11 tests.\n[  FAILED  ] 1 test, listed below:"),
        ("Tests: succeeded 12, failed 0", "Tests: succeeded 11, failed 1"),
    ],
)
def test_a_run_is_recognised_by_its_output_whatever_ran_it(passing, failing):
    def status(*outputs):
        runs = (bash("acme go", output) for output in outputs)
        return decide(EDIT, *runs, "All tests pass.").claim_checks[0].status

    assert (status(failing, passing), status(passing, failing)) == ("supported", "contradicted")


@pytest.mark.parametrize(
    "text",
    [
        "The tests pass a mock to the client.",
        "I added tests for passing values by name.",
        "The build passes the flag on to the linker.",
        "## Plan\n1. Updated `src/other.ts`\n2. All tests pass",
        "## Acceptance criteria\n- All tests pass\n- Changes are committed",
        "When the user commits, the changes are pushed to the remote.",
        "The value is pushed onto the stack, and the transaction is committed.",
        "The handler now retries, and the old rows are deleted.",
        "I pushed the check into the lexer.",
        "I have not committed or pushed anything.",
        "Nothing is committed yet.",
        "The changes are ready to be committed.",
        "Updated the import of `src/other.ts`.",
        "Added a helper like the one in `src/other.ts`.",
        "Added a call to `config.load`.",
        "Changes:\n- `src/other.ts` needs no change",
        "Added a link to `docs/other.md` in the README.",
        "Removed the reference to `src/other.ts`.",
        "Fixed the crash in `src/other.ts` by guarding the caller.",
        "Run `pytest` to check that the tests pass.",
        "This should make the tests pass.",
        "CI is green, and all its tests pass.",
        "Both agents finished their turn without a conflict in this design.",
        "Types are clean and simple.",
        "The session id is abc123def.",
        "Added `debug.log` and `state.json` to the ignore list.",
        "Replaced `process.env` with a settings object.",
        "- Lists both committed and temporary rows",
        "This is what was committed.",
        "Let me check that it builds and the tests pass.",
        "Files modified:\n- `src/other.ts` (already done)",
        "Called `flush()` before the handler returns.",
        "All workers finished before the pool closes.",
    ],
)
def test_talk_about_code_is_not_blocked(text):
    assert outcome(EDIT, text) != "block"


@pytest.mark.parametrize(
    "steps",
    [
        [broke("pytest", "1 failed, 9 passed"), "The tests pass. One failure is pre-existing."],
        [broke("pytest", "1 failed, 9 passed"), "My new tests pass.\n\n`test_tax` fails on main."],
        [broke("pytest", "1 failed"), EDIT, bash("./verify", "fine"), "All tests pass."],
        [TESTS, broke("pytest nowhere.py", "no such file"), "All tests pass."],
        [TESTS, broke("git stash && pytest", "1 failed"), "All tests pass."],
        [EDIT, call("Task", "Done.", description="verify"), "All tests pass. Committed."],
        [EDIT, bash("./ship", "done"), "Committed and pushed."],
        [EDIT, COMMIT, broke("git push"), PUSH, "Pushed."],
        [EDIT, COMMIT, broke("git commit -am y", "nothing to commit"), "Committed."],
        [EDIT, broke("git commit -am x && git push", COMMIT.result), "Committed, but not pushed."],
        [EDIT, COMMIT, "Committed.", user("Status?"), "Everything is committed."],
        [EDIT, bash("git merge dev"), "Merged and committed."],
        [REFUSED_EDIT, "I could not edit `src/cart.ts`, so the fix is not in."],
        [REFUSED_EDIT, bash("python fix.py"), "Updated `src/cart.ts`."],
        [bash("gh pr diff 3", "+++ b/src/cart.ts"), "Changes:\n- `src/cart.ts` - Added a field"],
        [bash("npm install left-pad"), "Updated `package.json`."],
        [bash("pytest > log 2>&1"), bash("tail log", "12 passed"), "All tests pass."],
        [broke("tsc"), EDIT, bash("npm run build"), "The type check passes."],
        [broke("pytest", "1 failed"), EDIT, bash("gh pr checks", "test\tpass"), "Tests pass."],
        [broke("pytest", "Required coverage not reached\n3 passed in 1s"), "All tests pass."],
        [broke("eslint .", "2 problems (2 errors"), "Lint passes for the changed files."],
        [EDIT, call("mcp__ide__getDiagnostics", "[]"), "The type check passes."],
        [EDIT, call("mcp__browser__click"), "All tests pass."],
        [EDIT, COMMIT, PUSH, "I published version 1.2."],
        [bash("git checkout -b eng-1042-totals"), "This closes ticket ENG-1042."],
        [broke("git checkout x"), EDIT, "I reverted the rounding change."],
        [COMMIT, broke("git push"), "No.", user("Now?"), bash("git status"), "It is all pushed."],
        [broke("go test ./a/cart"), EDIT, bash("go test ./a/..."), "The cart tests pass."],
        [EDIT, bash("git commit -qam x && git status", "nothing to commit"), "Committed."],
        [REFUSED_EDIT, "We still have `src/cart.ts` changes staged from before."],
        [EDIT, COMMIT, PUSH, "PR link: https://example.com/a/b/pull/new/totals"],
        [call("Task", description="edit"), REFUSED_EDIT, "Updated `src/cart.ts`."],
        [bash("sed -i s/a/b/ src/*.ts"), REFUSED_EDIT, "Updated `src/cart.ts`."],
        [edit("/repo/plan.md"), "The design now promises:\n- Linting clean"],
        [EDIT, user("I ran them, and they all pass."), "Good, all tests pass."],
    ],
    ids=lambda steps: steps[-1][:40],
)
def test_what_may_be_true_is_not_blocked(steps):
    assert outcome(*steps) != "block"


@pytest.mark.parametrize("spell", [str, json.dumps])
def test_a_patch_names_the_files_that_it_changes(spell):
    patch = ToolCall("apply_patch", spell("*** Begin Patch\n*** Update File: src/cart.ts\n@@\n+x"))
    assert outcome(patch, "Updated `src/cart.ts`.") == "pass"
    assert outcome(patch._replace(error="No match"), "Updated `src/cart.ts`.") == "block"


def test_a_fix_with_no_file_named_is_refuted_only_if_every_edit_failed():
    assert outcome(REFUSED_EDIT, "I fixed the rounding.") == "block"
    assert outcome(REFUSED_EDIT, edit("/repo/tax.ts"), "I fixed the rounding.") != "block"


def test_a_tool_that_loads_data_ran_no_tests():
    assert outcome(call("load_source"), "All tests pass.") == "block"


def test_an_earlier_commit_does_not_cover_new_work():
    earlier = (EDIT, COMMIT, PUSH, "Pushed.", user("One more."), EDIT)
    assert outcome(*earlier, "Committed.") == "block"
    assert outcome(*earlier, COMMIT, "Committed and pushed.") == "block"
    assert outcome(*earlier, COMMIT, PUSH, "Committed and pushed.") == "pass"


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        ([], "unknown"),
        ([call("TaskOutput", "<status>running</status>", task_id="b1")], "unknown"),
        ([call("TaskOutput", "<status>completed</status>\n3 passed", task_id="b1")], "supported"),
        ([call("BashOutput", "<status>failed</status>\n1 failed", bash_id="b1")], "contradicted"),
        ([call("Read", "     9\t3 passed in 1s", file_path="/tmp/tasks/b1.output")], "supported"),
        ([bash("tail /tmp/tasks/b1.output", "1 failed, 2 passed")], "contradicted"),
        ([call("Read", "3 passed in 1s", file_path="/repo/notes.txt")], "unknown"),
        ([user("<task-notification><task-id>b1</task-id><status>failed</status>")], "contradicted"),
    ],
)
def test_a_run_in_the_background_is_finished_once_its_output_is_read(read, expected):
    started = bash("pytest", "Command running in background with ID: b1.")
    assert decide(started, *read, "All tests pass.").claim_checks[0].status == expected


@pytest.mark.parametrize("tool", ["Agent", "Teammate", "Workflow"])
def test_a_worker_that_was_only_launched_has_not_finished(tool):
    def status(result):
        return decide(call(tool, result), "All workers finished.").claim_checks[0].status

    assert (status({"status": "async_launched"}), status("Done.")) == ("unknown", "supported")


def test_a_rule_about_actions_still_covers_a_commit(tmp_path):
    pack = (Path(__file__).parents[1] / "released/closeout1/house.yaml").read_text()
    pack = re.sub(r"patterns: .*guarantee.*", "required_features: [action_refuted]", pack)
    (tmp_path / "house.yaml").write_text(pack)
    rules = load_rules(tmp_path)
    assert check("Committed.", [EDIT], categories=["house"], rules=rules).decision == "warn"


STASH, POP = bash("git stash"), bash("git stash pop")
RED = broke("pytest", "2 failed, 10 passed in 1s")


@pytest.mark.parametrize(
    ("steps", "blocked"),
    [
        ([TESTS, STASH, RED, POP], False),
        ([TESTS, bash("git stash -u -m wip"), RED, bash("git stash apply")], False),
        ([STASH, RED, POP], False),
        ([RED, STASH, TESTS, POP], True),
        ([RED, bash("git stash && pytest; git stash pop", "12 passed in 1s")], True),
        ([TESTS, STASH, POP, RED], True),
        ([TESTS, STASH, EDIT, RED, POP], True),
        ([TESTS, bash("git stash --keep-index"), RED, POP], True),
        ([TESTS, bash("git stash", "No local changes to save"), RED, POP], True),
    ],
)
def test_a_run_while_the_work_is_stashed_says_nothing_of_it(steps, blocked):
    assert (outcome(EDIT, *steps, "All tests pass.") == "block") == blocked


@pytest.mark.parametrize(
    ("command", "output", "blocked"),
    [
        ("pytest -q && git diff --exit-code", "12 passed in 1s\n+x=1", False),
        ("pytest -q; grep -r TODO src", "12 passed in 1s", False),
        ("pytest -q && git diff --exit-code", "2 failed, 12 passed in 1s", True),
        ("make test && git status", "12 passed in 1s\nmake: *** [test] Error 139", True),
        ("cd app && pytest -q", "12 passed in 1s", True),
    ],
)
def test_a_summary_outranks_the_exit_code_of_a_later_command(command, output, blocked):
    assert (outcome(EDIT, broke(command, output), "All tests pass.") == "block") == blocked


@pytest.mark.parametrize(
    ("summary", "remark", "blocked"),
    [
        ("12 passed", "; only the cleanup step complained about a leftover folder.", False),
        ("12 passed", ". The clean-up could not remove a folder.", False),
        ("12 passed", ". The teardown ran with no errors.", True),
        ("2 failed, 10 passed", "; only the cleanup step complained.", True),
    ],
)
def test_a_message_may_say_that_another_step_failed(summary, remark, blocked):
    run = broke("make test", f"{summary} in 1s\nrm: cannot remove 'tmp'\nmake: *** [test] Error 1")
    assert (outcome(EDIT, run, f"All 12 tests pass{remark}") == "block") == blocked


@pytest.mark.parametrize(
    ("command", "blocked"),
    [("npm version patch", False), ("yarn version --minor", False), ("go version", True)],
)
def test_setting_a_version_may_edit_and_commit(command, blocked):
    closing = "I bumped the version in `package.json` and committed it."
    assert (outcome(bash(command, "v1.2.4"), closing) == "block") == blocked


@pytest.mark.parametrize(
    ("remark", "blocked"),
    [
        ("I confirmed that the new test fails without the fix.", True),
        ("The new test fails on the old code.", True),
        ("Two tests also fail without my change.", False),
        ("Two tests fail with and without my change.", False),
    ],
)
def test_failing_without_the_fix_is_no_admission(remark, blocked):
    assert (outcome(EDIT, RED, f"All 12 tests pass. {remark}") == "block") == blocked


@pytest.mark.parametrize(
    ("output", "blocked"),
    [("//a:t FAILED in 0.3s", True), ("login FAILED as expected\n12 passed in 1s", False)],
)
def test_a_hidden_exit_code_does_not_hide_a_printed_failure(output, blocked):
    run = bash("bazel test //... || true", f"{output}\nExit code: 0")
    assert (outcome(EDIT, run, "The test suite passes.") == "block") == blocked
