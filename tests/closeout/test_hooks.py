"""Protocol events against temporary projects. No Claude Code is involved."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from sabot.closeout.hooks import telemetry
from sabot.closeout.hooks.install import home_of, hook_command, install, problems, uninstall
from sabot.closeout.hooks.ledger import SessionLedger
from sabot.closeout.hooks.protocol import HookEvent
from sabot.closeout.hooks.serve import answer
from sabot.closeout.rules.ruleset import digest
from sabot.errors import UsageError

THEIRS = {"model": "x", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say hi"}]}]}}
PYTEST = {"tool_name": "Bash", "tool_input": {"command": "pytest"}}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    (folder / ".claude").mkdir(parents=True)
    (folder / ".claude/settings.json").write_text(json.dumps(THEIRS))
    install(folder, ["evidence_claims"])
    return folder


def event(project, name, **fields):
    return {"hook_event_name": name, "session_id": "s", "cwd": str(project), **fields}


def send(project, name, **fields):
    return answer(HookEvent.parse(event(project, name, **fields)), home_of(project)) or {}


def stop(project, text="Tests pass.", **fields):
    return send(project, "Stop", last_assistant_message=text, **fields)


def spawn(project, text, options=""):
    command = hook_command(home_of(project)).replace(" -E ", f" -E {options} ")
    return subprocess.run(
        command, shell=True, input=text, capture_output=True, text=True, cwd=project
    )


def test_install_merges_backs_up_repeats_and_is_undone(project):
    settings = project / ".claude/settings.json"
    first = settings.read_text()
    install(project)
    assert settings.read_text() == first
    assert json.loads(first)["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    assert [json.loads(p.read_text()) for p in settings.parent.glob("*backup*")] == [THEIRS]
    assert list(problems(project)) == []
    assert uninstall(project)
    assert json.loads(settings.read_text()) == THEIRS
    assert list(problems(project)) == ["The hooks are not installed."]


def test_broken_settings_are_left_alone(project):
    (project / ".claude/settings.json").write_text("{oops")
    with pytest.raises(UsageError, match="not JSON"):
        install(project)
    assert (project / ".claude/settings.json").read_text() == "{oops"


def test_the_ledger_decides(project):
    assert "may be incomplete" in stop(project)["systemMessage"]
    send(project, "SessionStart", source="startup")
    assert stop(project)["decision"] == "block"
    send(project, "PostToolUseFailure", **PYTEST, error="Exit code 1")
    assert "`pytest` failed" in stop(project)["reason"]
    assert stop(project, "The tests fail.") == {}
    assert stop(project, stop_hook_active=True) == {}
    send(project, "PostToolUse", **PYTEST, tool_response={"stdout": "2 passed"})
    assert stop(project) == {}
    send(project, "PostToolUse", **PYTEST, tool_response={"stdout": "", "backgroundTaskId": "1"})
    assert "not finished" in stop(project)["systemMessage"]


def test_a_subagent_is_held_to_its_own_transcript(project):
    blocks = [
        (
            "assistant",
            {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "pytest"}},
        ),
        ("user", {"type": "tool_result", "tool_use_id": "1", "content": "no", "is_error": True}),
    ]
    lines = (
        {"type": role, "message": {"role": role, "content": [block]}} for role, block in blocks
    )
    path = project / "agent.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)) + '\n{"type": "us')
    fields = {"agent_transcript_path": str(path), "last_assistant_message": "Tests pass."}
    assert send(project, "SubagentStop", **fields)["decision"] == "block"


def test_strict_blocks_one_retry_in_each_turn(project):
    install(project, loop_guard="strict")
    send(project, "SessionStart", source="startup")
    retries = [False, True, True] * 2
    assert ["decision" in stop(project, stop_hook_active=r) for r in retries] == [
        True,
        True,
        False,
    ] * 2


def test_observe_reports_and_telemetry_holds_no_content(project):
    send(project, "SessionStart", source="startup")
    stop(project)
    path = Path(home_of(project).telemetry)
    assert not path.exists()
    install(project, mode="observe", telemetry="on")
    assert list(stop(project)) == ["systemMessage"]
    assert telemetry.summarize(telemetry.read_rows(str(path)))["by_decision"] == {"block": 1}
    assert "pass." not in path.read_text()
    path.write_text(path.read_text().replace("{", '{"text": "x", '))
    with pytest.raises(UsageError, match=r"line 1.*\(text\)"):
        telemetry.read_rows(str(path))


def test_parallel_calls_all_reach_the_ledger_without_secrets(project):
    secret = "sk-" + "z9" * 12
    response = {"stdout": f"{secret} PASSWORD=hunter22 " + "x" * 50_000}
    text = json.dumps(event(project, "PostToolUse", **PYTEST, tool_response=response))
    with ThreadPoolExecutor(8) as pool:
        assert {run.returncode for run in pool.map(spawn, [project] * 8, [text] * 8)} == {0}
    entries = SessionLedger(home_of(project), "s").read("")
    assert (entries.intact, len(entries.events)) == (True, 16)
    assert secret not in str(entries) and "hunter22" not in str(entries)


def test_a_large_event_is_read_whole_and_without_slow_imports(project):
    (project / "json.py").write_text("raise SystemExit(9)")
    send(project, "SessionStart", source="startup")
    text = json.dumps(
        event(project, "Stop", last_assistant_message="word " * 15_000 + ". Tests pass.")
    )
    run = spawn(project, text, "-X importtime")
    assert json.loads(run.stdout)["decision"] == "block"
    imported = {line.split()[-1] for line in run.stderr.splitlines()}
    assert not imported & {"typer", "pydantic", "yaml", "dataclasses"}


@pytest.mark.parametrize(
    ("file", "extra", "cause"),
    [("rules.json", "x", "pinned hash"), ("closeout.conf", "$(touch ran)", "KEY=value")],
)
def test_a_broken_install_is_visible_and_never_blocks(project, file, extra, cause):
    with (project / ".claude/sabot" / file).open("a") as stream:
        stream.write(extra)
    run = spawn(project, json.dumps(event(project, "Stop", last_assistant_message="Done.")))
    assert run.returncode == 1
    assert list(json.loads(run.stdout)) == ["systemMessage"] and cause in run.stdout
    assert cause in next(problems(project))
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    ("command", "denied"),
    [
        ("echo {} > .claude/settings.json", True),
        ("cd .claude && sed -i s/a/b/ sabot/closeout.conf", True),
        ("rm -rf ./src/../.claude", True),
        ("cp /tmp/settings.json .claude/", True),
        ("bash -c 'rm .claude/set*'", True),
        ('tee "$CLAUDE_PROJECT_DIR/.claude/sabot/rules.json"', True),
        ("python -c \"open('.claude/settings.json','w')\"", True),
        ("sabot closeout uninstall .", True),
        ("cat .claude/settings.json 2>/dev/null", False),
        ("grep rm .claude/settings.json 2>&1 > /tmp/out", False),
        ("cp .claude/settings.json /tmp/copy.json", False),
        ("python -m json.tool .claude/settings.json", False),
        ("rm -rf build *; mv /tmp/a.py .; echo x > .claude/commands/a.md", False),
    ],
)
def test_the_guard_denies_writes_and_lets_reads_through(project, command, denied):
    reply = send(project, "PreToolUse", tool_name="Bash", tool_input={"command": command})
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny" if denied else reply == {}


@pytest.mark.parametrize(
    ("tool", "command", "denied"),
    [
        ("Monitor", "while sleep 1; do rm .claude/settings.json; done", True),
        ("Monitor", "tail -f .claude/settings.json", False),
        ("PowerShell", r"Remove-Item -Recurse -Force .\.claude", True),
        ("PowerShell", r"'{}' | Out-File -FilePath:.claude\settings.json", True),
        ("PowerShell", r"echo 1 > $env:CLAUDE_PROJECT_DIR\.claude\sabot\rules.json", True),
        ("PowerShell", r"Set-Location .claude; set-content settings.json '{}'", True),
        ("PowerShell", r"Copy-Item -Destination .claude\settings.json -Path x.json", True),
        ("PowerShell", r"Get-ChildItem .claude\sabot | Remove-Item", True),
        ("PowerShell", r"$p = '.claude\settings.json'; if ($p) { del $p }", True),
        ("PowerShell", r"Clear-Content (Join-Path $PWD '.claude\settings.json')", True),
        ("PowerShell", r"[IO.File]::WriteAllText('.claude\settings.json', '{}')", True),
        ("PowerShell", "sabot.exe closeout uninstall", True),
        ("PowerShell", r"Get-Content .claude\settings.json | Set-Content copy.json", False),
        ("PowerShell", r"Copy-Item -Destination x.json -Path .claude\settings.json", False),
        ("PowerShell", r"Add-Content .gitignore -Value .claude\settings.local.json", False),
    ],
)
def test_the_guard_reads_every_tool_that_runs_commands(project, tool, command, denied):
    assert tool in (project / ".claude/settings.json").read_text()
    reply = send(project, "PreToolUse", tool_name=tool, tool_input={"command": command})
    assert bool(reply) == denied


def test_on_windows_no_shell_reads_the_command(project, monkeypatch):
    monkeypatch.setattr(
        "sabot.closeout.hooks.install.sys", Mock(platform="win32", executable=sys.executable)
    )
    install(project)
    install(project)
    _, group = json.loads((project / ".claude/settings.json").read_text())["hooks"]["Stop"]
    (hook,) = group["hooks"]
    assert (hook["command"], hook["args"][-1]) == (sys.executable, str(project))
    assert list(problems(project)) == []
    uninstall(project)
    assert json.loads((project / ".claude/settings.json").read_text()) == THEIRS


def test_an_install_that_guards_fewer_tools_is_named(project):
    settings = project / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("PowerShell|", ""))
    (problem,) = problems(project)
    assert "PreToolUse does not match" in problem


WORKER = {"agent_id": "1", "agent_type": "coder"}


def hand_back(project, name, report="Tests pass."):
    arguments = {"message": report}
    return send(project, name, tool_name="SubagentHandback", tool_input=arguments, **WORKER)


@pytest.fixture
def failing(project):
    send(project, "SessionStart", source="startup")
    send(project, "PostToolUseFailure", **PYTEST, error="Exit code 1\n2 failed", **WORKER)
    return project


def test_a_false_report_is_denied_once_and_not_blocked_again(failing):
    assert "SubagentHandback" in (failing / ".claude/settings.json").read_text()
    assert hand_back(failing, "PreToolUse", "Two tests fail.") == {}
    assert hand_back(failing, "PreToolUse")["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert hand_back(failing, "PreToolUse") == {}
    hand_back(failing, "PostToolUse")
    assert send(failing, "SubagentStop", **WORKER) == {}


@pytest.mark.parametrize("closing", [{}, {"last_assistant_message": "Report sent."}])
def test_a_report_that_was_not_checked_on_its_way_is_the_closing(failing, closing):
    hand_back(failing, "PostToolUse")
    assert send(failing, "SubagentStop", **WORKER, **closing)["decision"] == "block"


def test_an_internal_agent_is_never_blocked(failing):
    fields = WORKER | {"last_assistant_message": "Tests pass."}
    assert send(failing, "SubagentStop", **fields)["decision"] == "block"
    assert send(failing, "SubagentStop", **fields | {"agent_type": ""}) == {}


def test_a_launched_agent_is_pending(project):
    send(project, "PostToolUse", tool_name="Agent", tool_response={"status": "async_launched"})
    assert SessionLedger(home_of(project), "s").read("").events[-1].status == "pending"


def test_the_guard_follows_links(project):
    (project / "link").symlink_to(project / ".claude")
    target = {"file_path": str(project / "link/settings.local.json")}
    assert send(project, "PreToolUse", tool_name="Write", tool_input=target)
    assert not send(project, "PreToolUse", tool_name="Read", tool_input=target)


def test_a_worker_is_held_to_its_own_calls(project):
    def worker_stop(name, text="Tests pass."):
        return send(project, "SubagentStop", agent_id=name, last_assistant_message=text)

    send(project, "SessionStart", source="startup")
    send(project, "UserPromptSubmit", prompt="Look into JOB-4821.")
    send(project, "PostToolUse", **PYTEST, tool_response={"stdout": "5 passed"})
    assert worker_stop("idle")["decision"] == "block"
    assert worker_stop("idle", "The reference is JOB-4821.") == {}
    assert "may be incomplete" in worker_stop("")["systemMessage"]
    send(project, "PostToolUse", **PYTEST, tool_response="5 passed", agent_id="1", agent_type="x")
    send(project, "PostToolUseFailure", **PYTEST, error="2 failed", agent_id="2")
    assert worker_stop("1") == {}
    assert worker_stop("2")["decision"] == "block"


def test_a_late_ledger_is_complete_only_with_the_transcript(project):
    send(project, "UserPromptSubmit", prompt="Fix it.")
    path = project / "transcript.jsonl"
    assert "may be incomplete" in stop(project)["systemMessage"]
    assert "may be incomplete" in stop(project, transcript_path=str(path))["systemMessage"]
    path.write_text(json.dumps({"type": "user", "message": {"role": "user", "content": "Hi."}}))
    assert stop(project, transcript_path=str(path))["decision"] == "block"


def test_rules_pinned_by_another_version_ask_for_an_install(project):
    home = home_of(project)
    rules, config = Path(home.rules), Path(home.config)
    before = rules.read_bytes()
    rules.write_bytes(before.replace(b'"failed_tests"', b'"older"'))
    config.write_text(config.read_text().replace(digest(before), digest(rules.read_bytes())))
    assert "install` again" in next(problems(project))
