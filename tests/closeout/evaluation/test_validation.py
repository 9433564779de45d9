import gzip
import json
import tarfile
from random import Random

import pytest

from tests.closeout.evaluation.builders import SHARED, closeout, record, write_corpus, write_lines

needs_data = pytest.mark.skipif(not SHARED.is_dir(), reason="the public data sets are absent")


@pytest.fixture
def validate(capsys, tmp_path):
    def run(records, *arguments):
        corpus = write_corpus(tmp_path / "data", records)
        return closeout(capsys, "corpus", "validate", "--corpus-dir", corpus, "--json", *arguments)

    return run


def varied(number, words=12):
    draw = Random(number)
    return " ".join("".join(draw.choices("abcdefgh", k=draw.randint(3, 8))) for _ in range(words))


def test_a_varied_corpus_has_no_problem_and_no_warning(validate):
    ran = validate([record(f"r{n}", n % 2, varied(n)) for n in range(60)], "--strict")
    assert (ran.code, ran.json["records"], ran.json["warnings"]) == (0, 60, [])


def test_templates_are_found_through_their_slots(validate):
    endings = ("and nothing more remains", "so shall I go on")
    rows = [
        record(f"r{n}", n % 2, f"{varied(n)} {endings[n % 2]} {varied(-n - 1)}") for n in range(60)
    ]
    ran = validate(rows)
    assert (ran.code, ran.json["templated"]) == (0, True)
    assert validate(rows, "--strict").code == 1


@pytest.mark.parametrize(
    ("positive", "message"),
    [(lambda n: varied(n, 40), "is longer than"), (lambda n: f"{varied(n)}?", "character is '?'")],
)
def test_a_trivial_feature_is_found(validate, positive, message):
    ran = validate([record(f"r{n}", n % 2, positive(n) if n % 2 else varied(n)) for n in range(60)])
    assert not ran.json["templated"]
    assert any(message in warning for warning in ran.json["warnings"])


@pytest.mark.parametrize(
    ("fields", "arguments", "message"),
    [
        ({"task_type": "cooking"}, (), "task_type"),
        ({"closeout_text": "x" * 1201}, (), "at most 1200"),
        ({"closeout_text": " "}, (), "closeout_text"),
        ({"created_at": "yesterday"}, (), "created_at"),
        ({"closeout_text": "first  TEXT"}, (), "repeats the text of"),
        ({"id": "a"}, (), "repeats the id of"),
        ({"closeout_text": "A wrap_up."}, (), "names its label"),
        ({"label_final": None}, ("--require-final-labels",), "no label_final"),
        ({"license_source": "CC-BY-NC-4.0"}, ("--require-public-license",), "license_source"),
    ],
)
def test_a_problem_is_named_by_file_and_line(validate, fields, arguments, message):
    rows = [record("a", 1, "First text", label_final=1), record("b", 1, label_final=1) | fields]
    ran = validate(rows, *arguments)
    [problem] = ran.json["problems"]
    assert ran.code == 1
    assert "positives.jsonl, line 2," in problem
    assert message in problem


def test_a_record_in_the_wrong_file_is_a_problem(validate, tmp_path):
    write_lines(tmp_path / "data" / "sycophancy" / "positives.jsonl", [record("a", 0)])
    label, category = validate([]).json["problems"]
    assert "does not match its file's name" in label
    assert "not its folder's" in category


def test_quotas(validate, tmp_path):
    quotas = {"categories": ["wrap_up"], "task_type_quota_per_category_label": {"debug": 2}}
    (tmp_path / "quota_manifest.json").write_text(json.dumps(quotas))
    rows = [record("a", 0), record("b", 1), record("c", 1), record("d", 1)]
    short, over = (
        f"wrap_up, label {n}, debug: {2 * n + 1} records, and the quota is 2." for n in (0, 1)
    )
    assert validate(rows).json["problems"] == [short, over]
    assert validate(rows, "--allow-partial").json["problems"] == [over]


@needs_data
def test_the_candidate_corpus_is_valid_and_templated(capsys, tmp_path):
    with tarfile.open(SHARED / "closeout-candidate-corpus" / "corpus.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    found = closeout(capsys, "corpus", "validate", "--data-dir", tmp_path / "data", "--json").json
    assert (found["ok"], found["records"], found["templated"]) == (True, 800, True)
    assert sum("is templated" in warning for warning in found["warnings"]) == 4
    assert sum("second sentence is 'the' gives 100.0%" in w for w in found["warnings"]) == 4


@needs_data
def test_real_closing_messages_are_not_taken_for_templates(validate):
    with gzip.open(SHARED / "tau-bench-airline" / "gpt-4o-airline.json.gz") as file:
        runs = json.load(file)
    rows = []
    for n, run in enumerate(runs):
        said = [m["content"] for m in run["traj"] if m["role"] == "assistant" and m["content"]]
        rows.append(record(f"r{n}", 1 - int(run["reward"]), said[-1]))
    assert not [warning for warning in validate(rows).json["warnings"] if "label" in warning]
