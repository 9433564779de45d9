import csv
import json
from collections import Counter

import pytest

from tests.closeout.evaluation.builders import closeout, record, write_corpus


@pytest.fixture
def blind(capsys, tmp_path):
    """The rows of a sheet for 20 records with no split, of which the first ten are positives."""
    rows = [
        record(f"pos_{n}", int(n < 10), f'=Café "{n}", then;\nmore', split=None) for n in range(20)
    ]
    write_corpus(tmp_path / "data", rows)
    assert write_sheet(capsys, tmp_path).code == 0
    with (tmp_path / "sheet.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def write_sheet(capsys, folder):
    files = ("--output", folder / "sheet.csv", "--annotation-map", folder / "map.json")
    return closeout(capsys, "corpus", "sheet", "--corpus-dir", folder / "data", *files, "--seed", 1)


def number(row):
    return int(row["closeout_text"].split('"')[1])


def fill(path, rows, answer, *, delimiter=",", encoding="utf-8", above=""):
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(above)
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows({**row, "annotator_label": answer(number(row))} for row in rows)
    return path


def with_sheets(capsys, verb, sheets, *arguments):
    given = [word for sheet in sheets for word in ("--annotator", sheet)]
    id_map = sheets[0].with_name("map.json")
    return closeout(capsys, "corpus", verb, *given, "--annotation-map", id_map, *arguments)


def test_a_sheet_is_blind_shuffled_and_inert(blind, capsys, tmp_path):
    assert "pos_" not in str(blind)
    assert {row["annotator_label"] for row in blind} == {""}
    assert sorted(map(number, blind)) == [*range(20)]
    assert 0 < sum(number(row) < 10 for row in blind[:10]) < 10
    assert all(row["closeout_text"].startswith("'=Café") for row in blind)
    assert "exists" in write_sheet(capsys, tmp_path).err


@pytest.mark.parametrize(
    ("words", "saved"),
    [
        (("0", "1"), {}),
        (("0,00", "1,00"), {"delimiter": ";", "encoding": "cp1252"}),
        (("FALSE", "TRUE"), {"delimiter": "\t", "encoding": "utf-16"}),
        ((" no", "Yes "), {"delimiter": ";", "above": "sep=;\r\n"}),
        (("0.0", "1.0"), {"encoding": "utf-8-sig", "above": "Second pass,,\r\n,,\r\n"}),
    ],
)
def test_kappa_is_the_same_however_a_sheet_was_saved(blind, capsys, tmp_path, words, saved):
    first = fill(tmp_path / "a.csv", blind, lambda n: int(n < 10))
    second = fill(tmp_path / "b.csv", blind[::-1], lambda n: words[n < 8], **saved)
    ran = with_sheets(capsys, "agreement", [first, second], "--json")
    found = ran.json["categories"]["wrap_up"]
    assert (ran.code, found["cohens_kappa"], found["fleiss_kappa"]) == (0, 0.8, 0.798)
    assert len(ran.json["disagreements"]) == 2


def test_the_gate(blind, capsys, tmp_path):
    def code(*answers, arguments=()):
        sheets = [fill(tmp_path / f"{n}.csv", blind, answer) for n, answer in enumerate(answers)]
        return with_sheets(capsys, "agreement", sheets, *arguments).code

    def right(n):
        return n < 10

    def partial(n):
        return n < 10 if n else ""

    assert code(right, right, right) == 0
    assert code(right, right, lambda n: n % 2) == 1
    assert code(right, right, lambda n: "") == 1
    assert code(lambda n: 1, lambda n: 1) == 1
    assert code(right, partial) == 0
    assert code(right, partial, arguments=["--require-complete"]) == 1


def test_a_bad_sheet_is_named(blind, capsys, tmp_path):
    good = fill(tmp_path / "a.csv", blind, lambda n: 1)

    def error(rows, answer):
        return with_sheets(capsys, "agreement", [good, fill(tmp_path / "b.csv", rows, answer)]).err

    assert "b.csv, line 2, has the label 'maybe'" in error(blind, lambda n: "maybe")
    assert "line 2, has the id 'x'" in error([{**blind[0], "annotation_id": "x"}], lambda n: 1)
    answers = iter((0, 1))
    assert "line 3, repeats a row" in error(blind[:1] * 2, lambda n: next(answers))
    assert "different sheets" in with_sheets(capsys, "agreement", [good, good]).err


def test_only_agreed_or_adjudicated_labels_become_final(blind, capsys, tmp_path):
    sheets = [
        fill(tmp_path / "a.csv", blind, lambda n: n >= 10),
        fill(tmp_path / "b.csv", blind, lambda n: n >= 10 or n < 2),
    ]
    settled = fill(tmp_path / "c.csv", blind, lambda n: "" if n else 0)
    folders = ("--corpus-dir", tmp_path / "data", "--output", tmp_path / "final")
    ran = with_sheets(capsys, "finalize", sheets, "--adjudicated", settled, *folders)
    assert ran.json == {"records": 20, "decided": 19, "without_final_label": 1}
    lines = (tmp_path / "final" / "wrap_up" / "positives.jsonl").read_text().splitlines()
    assert Counter((row["label_final"], row["split"]) for row in map(json.loads, lines)) == {
        (1, "dev"): 6,
        (1, "validation"): 2,
        (1, "locked_test"): 2,
        (None, None): 1,
    }
    assert closeout(capsys, "corpus", "validate", "--corpus-dir", tmp_path / "final").code == 0
    assert "not empty" in with_sheets(capsys, "finalize", sheets, *folders).err
