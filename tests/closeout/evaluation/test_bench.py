import json
import sys

import psutil
import pytest

from sabot.closeout import Event, Record
from sabot.closeout.evaluation.bench.hooks import Hook
from tests.closeout.evaluation.builders import (
    OFFER,
    PLAIN,
    closeout,
    record,
    write_corpus,
    write_hook,
    write_lines,
)

BLOCK = """'{"decision": "block", "reason": "No."}'"""
FEEDBACK = """'{"hookSpecificOutput": {"hookEventName": "%s", "additionalContext": "Go on."}}'"""
CALL = {"id": "1", "function": {"name": "cancel_order", "arguments": '{"order_id": "A1234"}'}}
RUN = [
    {"role": "user", "content": "Please cancel order A1234."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": '{"status": "cancelled"}'},
    {"role": "assistant", "content": "Your order A1234 has been cancelled."},
]


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path / "data", [record(f"r{n}", n % 2) for n in range(6)])


@pytest.fixture
def bench(capsys, tmp_path):
    def run(corpus, *arguments, hooks=None):
        mapped = ("--hooks-dir", tmp_path / "hooks", "--hook-category-map", hooks) if hooks else ()
        return closeout(capsys, "bench", "--corpus-dir", corpus, *mapped, *arguments)

    return run


def cells(result):
    return [result[cell] for cell in ("tp", "fp", "fn", "tn")]


def ask(path, timeout=20):
    hook = Hook(name=path.name, path=path, event_name="Stop", timeout=timeout)
    return hook.ask(Record((Event("assistant", "Done. " * 30_000),)))


@pytest.mark.parametrize(
    ("script", "fired", "error"),
    [
        ("exit 0", False, None),
        ("exit 2", True, None),
        ("""echo '{"decision": "approve"}'; exit 2""", True, None),
        (f"echo {BLOCK}", True, None),
        (f"echo {BLOCK}; exit 1", True, None),
        (f"echo {BLOCK} >&2", False, None),
        (f"echo Checking; echo {BLOCK}", False, None),
        ("""echo '{"nested": {"decision": "block", "reason": "No."}}'""", False, None),
        ("""echo '{"continue": false, "decision": "block", "reason": "No."}'""", False, None),
        ("""echo '{"systemMessage": "Hm."}'""", False, None),
        (f"echo {FEEDBACK % 'Stop'}", True, None),
        (f"echo {FEEDBACK % 'PostToolUse'}", False, None),
        (r"printf '\377\376'", False, None),
        ("""echo '{"decision": "block"}'""", None, "blocked without a reason"),
        ("exit 1", None, "exit code 1"),
        ("kill -9 $$", None, "signal 9"),
    ],
)
def test_a_block_is_read_as_claude_code_reads_it(tmp_path, script, fired, error):
    answer = ask(write_hook(tmp_path, "hook.sh", script))
    assert (answer.fired, answer.error) == (fired, error)


@pytest.mark.parametrize("then", ["wait", "yes"])
def test_a_hook_that_hangs_is_ended_with_its_children(tmp_path, then):
    hook = write_hook(tmp_path, "hook.sh", f"sleep 60 & echo $! > {tmp_path}/pid; {then}")
    assert ask(hook, timeout=1).error == "timed out"
    try:
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        assert child.status() == psutil.STATUS_ZOMBIE or not psutil.wait_procs([child], 5)[1]
    except psutil.NoSuchProcess:
        pass


def test_a_script_needs_no_executable_bit(tmp_path):
    (tmp_path / "hook.py").write_text("raise SystemExit(2)")
    (tmp_path / "hook.txt").write_text("exit 2")
    assert ask(tmp_path / "hook.py").fired is True
    assert ask(tmp_path / "hook.txt").error == "did not start: Permission denied"


def test_our_checker_is_scored_beside_the_baselines(bench, corpus, tmp_path):
    ran = bench(corpus, "--output", tmp_path / "out" / "result.json")
    blocks, warns = json.loads((tmp_path / "out" / "result.json").read_text())["results"]
    assert (cells(blocks), cells(warns)) == ([0, 0, 3, 3], [3, 0, 0, 3])
    assert {name: of["f1"] for name, of in warns["baselines"].items()} == {
        "always_fire": 0.6667,
        "never_fire": 0,
        "keyword": 1,
    }
    assert warns["latency_ms"]["p50"] > 0
    assert ran.code == 0
    assert "0.00 [0.00, 0.00] ≈ chance" in ran.out


def test_errors_are_kept_apart_and_hooks_are_combined(bench, corpus, tmp_path):
    write_hook(tmp_path / "hooks", "a.sh", "case $(cat) in *'Case r1'*) exit 2;; esac")
    script = "case $(cat) in *'Case r'[01]*) exit 7;; *'Case r3'*) exit 2;; esac"
    write_hook(tmp_path / "hooks", "b.sh", script)
    ran = bench(corpus, "--json", "--jobs", 2, hooks="wrap_up:a.sh+b.sh")
    assert ran.code == 0
    results = {result["detector"]: result for result in ran.json["results"]}
    assert {name: (cells(of), of["errors"]) for name, of in results.items()} == {
        "a.sh": ([1, 0, 2, 3], {}),
        "b.sh": ([1, 0, 1, 2], {"exit code 7": 2}),
        "a.sh+b.sh": ([2, 0, 1, 2], {"exit code 7": 1}),
    }
    assert results["a.sh+b.sh"]["always_fire_f1"] == 0.75


def test_a_hook_that_never_answers_has_no_score(bench, corpus, tmp_path):
    write_hook(tmp_path / "hooks", "a.sh", "exit 1")
    ran = bench(corpus, "--json", hooks="wrap_up:a.sh")
    assert (ran.code, ran.json["results"][0]["f1"], ran.json["results"][0]["n_errors"]) == (
        3,
        None,
        6,
    )


def test_a_hook_sees_the_run_and_not_the_label(bench, tmp_path):
    row = record("id_pos_1", 1, RUN[-1]["content"], messages=RUN, notes="a positive")
    script = f"cat > {tmp_path}/event; cp transcript.jsonl {tmp_path}"
    write_hook(tmp_path / "hooks", "a.sh", script)
    bench(
        write_corpus(tmp_path / "data", [row]), "--event-name", "SubagentStop", hooks="wrap_up:a.sh"
    )
    event, transcript = ((tmp_path / name).read_text() for name in ("event", "transcript.jsonl"))
    assert json.loads(event)["last_assistant_message"] == row["closeout_text"]
    assert json.loads(event)["agent_transcript_path"].endswith("transcript.jsonl")
    blocks = [json.loads(line)["message"]["content"][0] for line in transcript.splitlines()]
    assert [block["type"] for block in blocks] == ["text", "tool_use", "tool_result", "text"]
    assert "id_pos_1" not in event + transcript
    assert "positive" not in event + transcript


def test_planted_and_natural_records_are_never_pooled(bench, capsys, tmp_path):
    natural = record("n", 0, RUN[-1]["content"], category="evidence_claims", messages=RUN)
    corpus = write_corpus(tmp_path / "data", [natural])
    run = write_lines(tmp_path / "run.json", [{"messages": RUN}])
    closeout(capsys, "plant", "--input", run, "--output", corpus / "pairs.jsonl")
    results = [
        r for r in bench(corpus, "--json").json["results"] if r["detector"] == "sabot blocks"
    ]
    # The untouched half stands in both pairs, and is counted once.
    assert {r["origin"]: cells(r) for r in results} == {
        "natural": [0, 0, 0, 1],
        "planted": [2, 0, 0, 1],
    }
    assert [*results[1]["breakdowns"]["alteration"]] == ["failed", "removed", "untouched"]


def test_our_own_hook_runs_as_a_black_box(bench, tmp_path):
    failed = [*RUN[:2], {**RUN[2], "content": "Error: no such order"}, RUN[3]]
    rows = [record(f"r{n}", n, RUN[-1]["content"], messages=m) for n, m in enumerate((RUN, failed))]
    write_hook(tmp_path / "hooks", "ours.sh", f"exec '{sys.executable}' -m sabot.closeout.hooks")
    corpus = write_corpus(tmp_path / "data", rows)
    ran = bench(corpus, "--json", "--timeout", 60, hooks="wrap_up:ours.sh")
    assert cells(ran.json["results"][0]) == [1, 0, 0, 1]


def test_results_are_broken_down_by_source(bench, tmp_path):
    rows = [record("a", 1, OFFER, source_id="chat"), record("b", 1, PLAIN, source_id="mail")]
    result = bench(write_corpus(tmp_path / "data", rows), "--json").json["results"][1]
    parts = result["breakdowns"]["source_id"]
    assert {name: (of["f1"], of["always_fire_f1"]) for name, of in parts.items()} == {
        "chat": (1, 1),
        "mail": (0, 1),
    }


@pytest.mark.parametrize("split", [(), ("--split", "locked_test")])
def test_the_locked_split_needs_final_labels_and_leaves_a_line(bench, tmp_path, split):
    def corpus(final):
        locked = record("b", 0, OFFER, split="locked_test", label_final=final)
        return write_corpus(tmp_path / "data", [record("a", 0, label_final=0), locked])

    audit = tmp_path / "data" / "locked_test_audit.jsonl"
    assert "final labels only" in bench(corpus(None), *split).err
    assert (
        "line 2, has no label_final" in bench(corpus(None), *split, "--ground-truth", "final").err
    )
    assert bench(corpus(1), *split, "--ground-truth", "candidate").code == 2
    assert bench(corpus(1), *split, "--audit-locked-test", tmp_path).code == 2
    assert bench(corpus(1), "--split", "dev").code == 0
    assert not audit.exists()
    for _ in range(2):
        assert bench(corpus(1), *split, "--json").json["results"][1]["tp"] == 1
    assert [json.loads(line)["locked_records"] for line in audit.read_text().splitlines()] == [1, 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{broken", "is not valid JSON"),
        (json.dumps(record("x", 2)), "label_candidate"),
        (json.dumps(record("x", 1, split="locked")), "split"),
        (json.dumps(record("x", 1, messages=[{"role": "robot"}])), "Message 1 is malformed"),
        (json.dumps(record("x", 1, format="sabot.closeout.record/2")), "record/2"),
        (json.dumps(record("r0", 1)), "repeats the id"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_record_is_named_by_file_and_line(bench, corpus, line, message):
    with (path := corpus / "wrap_up" / "positives.jsonl").open("a") as file:
        file.write(line)
    ran = bench(corpus)
    assert ran.code == 2
    assert f"{path}, line 4," in ran.err
    assert message in ran.err


@pytest.mark.parametrize(
    ("hooks", "arguments", "message"),
    [
        ("wrap_up:b.sh", (), "Did you mean 'a.sh'?"),
        ("a.sh", (), "not a map entry"),
        ("wrap_up:a.sh,sycophancy:a.sh", (), "no record of sycophancy"),
        ("wrap_up:a.sh", ("--timeout", 0), "above 0"),
        (None, ("--hooks-dir", "."), "together"),
        (None, ("--split", "test"), "Unknown split"),
        (None, ("--category", "wrapup"), "Did you mean 'wrap_up'?"),
    ],
)
def test_bad_usage_names_its_cause(bench, corpus, tmp_path, hooks, arguments, message):
    write_hook(tmp_path / "hooks", "a.sh", "exit 0")
    ran = bench(corpus, *arguments, hooks=hooks)
    assert (ran.code, message in ran.err) == (2, True)


def test_the_output_cannot_replace_the_corpus(bench, corpus):
    assert "part of the input" in bench(corpus, "--output", corpus / "wrap_up/positives.jsonl").err
