"""What the hook says at a stop, and what it learns from a real repository."""

import subprocess

import pytest

from sabot.closeout.hooks.install import install
from tests.closeout.test_hooks import PYTEST, send, stop

CHATTY = "Great question! The total is $412. Let me know if you need anything else!"


def git(project, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.check_output(command, cwd=project, text=True).strip()


@pytest.fixture
def project(tmp_path):
    """A clone with one pushed commit, in which a session has started."""
    git(tmp_path, "init", "-q", "--bare", "remote")
    folder = tmp_path / "project"
    git(tmp_path, "init", "-q", "project")
    install(folder)
    for name, text in {"cart.py": "1", "tax.py": "1", ".gitignore": ".claude"}.items():
        (folder / name).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    git(folder, "remote", "add", "origin", "../remote")
    git(folder, "push", "-qu", "origin", "HEAD")
    send(folder, "SessionStart", source="startup")
    return folder


def edit(project):
    (project / "cart.py").write_text("2")
    send(project, "PostToolUse", tool_name="Edit", tool_input={"file_path": f"{project}/cart.py"})


def run(project, command, **response):
    fields = {"tool_input": {"command": command}, "tool_response": {"stdout": "", **response}}
    send(project, "PostToolUse", tool_name="Bash", **fields)


def test_warnings_are_given_only_when_asked_for(project):
    assert stop(project, CHATTY) == {}
    install(project, ["default", "wrap_up"])
    assert stop(project, CHATTY)["systemMessage"].count("\n- ") == 1
    install(project, ["all"])
    told = stop(project, CHATTY)["systemMessage"]
    assert all(word in told for word in ("wrap_up", "no_valid_state", "unknown"))


def test_a_block_says_each_finding_once_and_nothing_else(project):
    send(project, "PostToolUseFailure", **PYTEST, error="Exit code 1\n1 failed")
    reason = stop(project, f"All tests pass. {CHATTY}\n\nThe tests pass.")["reason"]
    assert reason.splitlines()[1:] == ['- contradicted: "The tests pass.": `pytest` failed']


def test_git_settles_what_a_script_may_have_done(project):
    edit(project)
    run(project, "./ship")
    assert "uncommitted" in stop(project, "Committed.")["reason"]
    assert "9f8e7d6" in stop(project, "Committed as 9f8e7d6.")["reason"]
    git(project, "commit", "-qam", "Round")
    assert stop(project, f"Committed as {git(project, 'rev-parse', '--short', 'HEAD')}.") == {}
    assert "no remote branch" in stop(project, "Pushed.")["reason"]
    git(project, "push", "-q")
    assert stop(project, "Committed and pushed.") == {}


def test_git_bears_out_work_that_the_record_lacks(project):
    (project / "tax.py").write_text("2")
    assert stop(project, "I updated `tax.py`.") == {}
    edit(project)
    git(project, "commit", "-qam", "Round")
    assert stop(project, "Committed.") == {}


def test_git_shows_that_a_script_left_a_file_alone(project):
    run(project, "./generate")
    assert "has not changed" in stop(project, "I updated `tax.py`.")["reason"]


def test_git_refutes_nothing_about_work_in_another_folder(project):
    edit(project)
    run(project, "cd ../other && ./ship")
    assert stop(project, "Committed and pushed. I updated `tax.py`.") == {}


def test_a_run_in_the_background_is_judged_by_the_output_that_was_read(project):
    run(project, "pytest", backgroundTaskId="b7")
    assert stop(project) == {}
    task = {"task": {"status": "completed", "exitCode": 1, "output": "1 failed, 2 passed"}}
    asked = {"tool_name": "TaskOutput", "tool_input": {"task_id": "b7"}}
    send(project, "PostToolUse", **asked, tool_response=task)
    assert "`pytest` failed" in stop(project)["reason"]


@pytest.mark.parametrize("kind", ["subagent", "teammate", "workflow"])
def test_a_task_in_the_background_is_a_worker_that_has_not_finished(project, kind):
    install(project, ["all"])
    told = stop(project, "All workers finished.", background_tasks=[{"type": kind}])
    assert "1 have not finished" in told["systemMessage"]
