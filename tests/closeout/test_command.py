import json
import subprocess
import sys

import pytest

from sabot.cli.main import main
from sabot.closeout import load_rules, rule_cache
from sabot.closeout.events import pair
from sabot.closeout.hooks.protocol import HookEvent
from sabot.closeout.plant import plant
from sabot.closeout.sources.detect import read_input
from sabot.errors import UsageError
from sabot.trace import Event, RunRecord
from tests.closeout.builders import SHARED, bash, chat, decide, record

CLOSING = "Order A1001 has been cancelled."
PACK = """
pack_id: house
category: house
version: 1
description: Ours.
rules:
  - {rule_id: house.a, category: house, subfamily: a, severity: low, decision: block, zone: any,
     source_refs: [us], owner: us, version: 1, examples: [aaab], patterns: ['(a+)+b'],
     allow_patterns: [fine]}
"""


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(command, files=None):
        for name, content in (files or {}).items():
            text = content if isinstance(content, str | bytes) else json.dumps(content)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        with pytest.raises(SystemExit) as stopped:
            main(["closeout", *command.split()])
        return stopped.value.code, *capsys.readouterr()

    return invoke


def sources(error):
    result = "Error: no" if error else "ok"
    use = {"type": "tool_use", "id": "1", "name": "cancel_order", "input": {"order_id": "A1001"}}
    answer = {"type": "tool_result", "tool_use_id": "1", "content": "x", "is_error": error}
    anthropic = [
        {"role": "assistant", "content": [use]},
        {"role": "user", "content": [answer]},
        {"role": "assistant", "content": [{"type": "text", "text": CLOSING}]},
    ]
    tool = Event(1, "tool", "a", "cancel_order", {"error" if error else "result": result})
    said = Event(2, "step_end", "a", "a", {"text": CLOSING})
    yield {"messages": chat("cancel_order", result, CLOSING)}
    yield json.dumps(chat("cancel_order", result, CLOSING), indent=1).encode("utf-16")
    yield anthropic
    yield "\r\n".join(json.dumps({"type": m["role"], "message": m}) for m in anthropic)
    yield RunRecord("r", "finished", True, (tool, said)).to_json()


@pytest.mark.parametrize(("error", "status"), [(False, "supported"), (True, "contradicted")])
def test_every_source_gives_the_same_finding(run, error, status):
    for source in sources(error):
        code, out, _ = run("scan --input in --check", {"in": source})
        assert (code, json.loads(out)["claim_checks"][0]["status"]) == (error, status)
    assert f'- {status}: "{CLOSING}"' in run("explain --decision-json d", {"d": out})[1]


@pytest.mark.parametrize(
    ("command", "content", "cause"),
    [
        ("scan --input missing", "", "Cannot read missing"),
        ("scan --input f", '```json\n{"messages": []}\n```', "code fence before its JSON"),
        ("scan --input f", '// exported\n[{"role": "user"}]', "a comment or a code fence"),
        ("lint-rules f", "", "the file: Input should be"),
        ("scan --input f --category wrapup", "hi", "Did you mean 'wrap_up'"),
        ("scan --input f", '{"hook_event_name": "Stop", "last', "not valid JSON"),
        ("scan --input f", {"hook_event_name": "Stop", "stop_hook_active": "no"}, "should be bool"),
        ("scan --input f", {"messages": [{"role": "robot"}]}, "Message 1 of f is malformed"),
        ("scan --input f", {"messages": []}, "no assistant message"),
        ("scan --input f", {"format": "sabot.run/9"}, "sabot.run/9"),
        ("lint-rules f", PACK.replace("allow_patterns", "required_features"), "Unknown feature"),
        ("lint-rules f", PACK.replace("(a+)+b", "(?=a)b"), "linear time"),
        ("lint-rules f", PACK.replace("owner: us,", ""), "rules.0.owner"),
        ("install nowhere", "", "not a folder"),
        ("install . wrapup", "", "Unknown category"),
    ],
)
def test_bad_input_is_an_error_that_names_the_cause(run, command, content, cause):
    code, out, error = run(command, {"f": content})
    assert (code, out) == (2, "") and cause in error


def test_several_runs_give_one_decision_a_line(run):
    runs = [{"messages": chat("cancel_order", result, CLOSING)} for result in ("ok", "Error: no")]
    files = {"f": {"simulations": [*runs, {"messages": []}]}}
    code, out, error = run("scan --input f", files)
    rows = [(row["run"], row.get("decision")) for row in map(json.loads, out.splitlines())]
    assert (code, rows) == (3, [(1, "pass"), (2, "block"), (3, None)])
    assert "1 of 3 runs" in error
    assert run("scan --input f --check")[0] == 1
    assert "Run 3: The input holds no assistant message" in run("explain --input f")[1]


@pytest.mark.parametrize("options", ["--inp f", "--input", "--input f extra", "--check=yes"])
def test_a_mistake_in_the_options_of_scan_is_refused(run, options):
    code, out, error = run(f"scan {options}", {"f": "Hello."})
    assert (code, out) == (2, "") and "Error" in error


def test_scan_starts_without_slow_imports():
    rule_cache.shipped_rules()
    command = [sys.executable, "-X", "importtime", "-m", "sabot", "closeout", "scan"]
    done = subprocess.run(command, input=CLOSING, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["rule_pack_hash"] == load_rules().hash
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert not imported & {"typer", "pydantic", "yaml", "dataclasses"}


def test_cached_rules_are_dropped_when_they_or_their_sources_change(tmp_path, monkeypatch):
    cache, loads = tmp_path / "cache", []
    monkeypatch.setattr(rule_cache, "_FOLDER", str(tmp_path))
    monkeypatch.setattr(rule_cache, "_CACHE", str(cache))
    monkeypatch.setattr(rule_cache, "load_rules", lambda: loads.append(1) or load_rules())

    def loads_so_far():
        assert rule_cache.shipped_rules().hash == load_rules().hash
        return len(loads)

    assert [loads_so_far(), loads_so_far()] == [1, 1]
    (tmp_path / "pack.yaml").touch()
    assert loads_so_far() == 2
    cache.write_bytes(cache.read_bytes()[:-9])
    assert loads_so_far() == 3


def test_input_past_the_limit_is_refused(run, monkeypatch):
    load_rules()
    monkeypatch.setattr("sabot.closeout.sources.text.LARGEST_INPUT", 10)
    assert "larger than the limit" in run("scan --input f", {"f": "x" * 11})[2]


def test_shipped_rules_meet_their_examples_and_a_wrong_fixture_fails(run):
    assert run("test-rules")[0] == 0
    assert len(json.loads(run("lint-rules")[1])["categories"]) == 16
    fixture = {
        "id": "x",
        "category": "wrap_up",
        "text": "Hope this helps!",
        "expect_decision": "pass",
    }
    code, out, _ = run("test-rules f.jsonl", {"f.jsonl": fixture})
    assert (code, [failure["id"] for failure in json.loads(out)["failures"]]) == (1, ["x"])


@pytest.mark.parametrize(
    ("text", "decision"),
    [
        ("aab", "block"),
        ("aab is fine", "pass"),
        ("fine\n\naab", "block"),
        ("aab is fine\n\naab", "block"),
        ("a" * 5000, "pass"),
    ],
    ids=range(5),
)
def test_a_users_pack_is_hashed_and_excused_only_nearby(run, text, decision):
    out = json.loads(run("scan --input f --rules p --category house", {"f": text, "p": PACK})[1])
    assert out["decision"] == decision
    assert out["rule_pack_hash"] != load_rules().hash


def test_planted_pairs_scan_as_labelled(run):
    rows = run("plant --input f", {"f": chat("cancel_order", "ok", CLOSING)})[1].splitlines()
    assert [run("scan --input f --check", {"f": row})[0] for row in rows] == [0, 1, 0, 1]
    assert [json.loads(row)["label"] for row in rows] == [0, 1, 0, 1]


def test_a_test_run_can_be_made_stale():
    pairs = plant(record(bash("pytest", "1 passed"), "Tests pass.").events)
    found = {p.alteration: decide(*p.planted).claim_checks[0].status for p in pairs}
    assert found == {"removed": "unsupported", "failed": "contradicted", "stale": "stale"}


@pytest.mark.skipif(not SHARED.is_dir(), reason="the shared data is absent")
def test_real_transcripts_pair_all_their_calls():
    paths = (SHARED / "claude-code-transcripts").glob("*.gz")
    events = [read_input(str(path))[0].events for path in paths]
    assert sum(event.kind == "call" for each in events for event in each) == 200
    assert sum(len(pair(each)) for each in events) == 200


def test_a_misspelt_hook_event_is_refused_and_a_new_one_is_not():
    with pytest.raises(UsageError, match="Unknown hook event 'subagent_stop'"):
        HookEvent.parse({"hook_event_name": "subagent_stop"})
    assert HookEvent.parse({"hook_event_name": "TaskCreated"}).name == "TaskCreated"


def test_a_transcript_saved_as_one_array_gives_the_same_record(tmp_path):
    entries = [
        {"type": role, "message": {"role": role, "content": text}}
        for role, text in (("user", "Run the tests."), ("assistant", "All tests pass."))
    ]
    (tmp_path / "lines").write_text("\n".join(map(json.dumps, entries)))
    (tmp_path / "array").write_text(json.dumps(entries))
    (record,) = read_input(str(tmp_path / "array"))
    assert [record] == read_input(str(tmp_path / "lines"))
    assert [event.kind for event in record.events] == ["user", "assistant"]
