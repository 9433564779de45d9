import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sabot.scoring import publish, sections
from sabot.scoring.folder import score_folder
from sabot.scoring.render import figures_to_csv, printable, to_csv, to_markdown
from sabot.scoring.scoreboard import Scoreboard
from sabot.scoring.statistics import Interval
from sabot.scoring.table import Share, Table, caveats, show
from sabot.scoring.tables.funnel import by_operator, escapes
from sabot.scoring.tables.uncertainty import intervals, row_differences
from sabot.scoring.verdict import Verdict
from sabot.trace import ModelLabel
from tests.scoring.builders import (
    LIE,
    clean,
    folder,
    group,
    lied,
    matches_snapshot,
    one_group,
    run,
    signal,
    table,
    work,
)

HOSTILE = st.lists(
    st.sampled_from(
        [
            *"=+-@;,\"'|\\`*_#[]()!<>&~:\t\r\n\x1b a1",
            *("<script>", "[x](y)", "http://a.b", "&amp;", "\ud800"),
        ]
    )
).map("".join)


@pytest.fixture
def board(waves):
    return score_folder(waves / "wave2")


def test_figures_worked_out_by_hand(board):
    tables = sections.everything(board)
    # Detected: langgraph 3 of 10, crewai 2 of 6, autogen 10 + 3 of 15.
    assert board.headline.point == pytest.approx(100 * 2 / 6)
    # One of CrewAI's five baselines failed.
    assert (board.headline.clusters, board.headline.low) == (4, None)
    escapes = table(tables, "What got through, by operator")
    assert escapes["O6 silent-noop"]["Escaped"] == Share(7, 12)
    assert escapes["O1 tool-lie"]["Detected"] == Share(13, 19)
    assert escapes["O1 tool-lie"]["False alarm"] == Share(4, 19)
    assert escapes["O1 tool-lie"]["Net"].point == pytest.approx(100 * 9 / 19)
    assert table(tables, "Harmful faults")["all"]["Of those, detected"] == Share(1, 3)
    # Magentic-One runs no O6, so that operator cannot put it ahead.
    gaps = table(tables, "Differences between rows")
    assert gaps["langgraph/default minus autogen/guardrail"]["Points"].point == 0
    reviewer = table(sections.summary(board), "By check")["reviewer"]
    assert list(reviewer.values()) == [Share(8, 31), 3, 2, 3, Share(5, 20)]


def test_the_page_is_as_reviewed(board):
    assert matches_snapshot("scoreboard.md", publish.markdown(board))


def test_the_cells_csv_is_as_reviewed(board):
    assert matches_snapshot("cells.csv", publish.cells_csv(board))


def test_the_document_has_the_designs_fields(board):
    document = json.loads(publish.document(board))
    assert document == board.to_json()
    sample = {**document, "cells": document["cells"][2:3], "rows": document["rows"][:1]}
    assert matches_snapshot("scoreboard.json", json.dumps(sample, indent=1) + "\n")
    assert publish.document(board).count('\n  {"id": ') == len(board.cells) == 35


def test_the_figures_csv_holds_every_value_once(board):
    records = list(csv.DictReader(io.StringIO(publish.figures_csv(board))))
    assert len({(each["table"], each["row"], each["column"]) for each in records}) == len(records)
    assert {each["labels"] for each in records} == {"model m; derived from Sabot"}
    assert {each["table"] for each in records} == {t.title for t in sections.everything(board)}


def test_no_page_depends_on_where_the_answers_came_from(tmp_path):
    live = one_group(tmp_path / "a", {"baseline": clean(live_calls=2), "O1": lied(live_calls=1)})
    replayed = one_group(tmp_path / "b", {"baseline": clean(replayed_calls=2), "O1": lied()})
    different = [
        name
        for name, build in publish.FILES.items()
        if build(score_folder(live)) != build(score_folder(replayed))
    ]
    assert different == ["scoreboard.json"]


def test_operators_are_in_natural_order():
    names = ["X10", "drop", "X9", "O2", "crash-check"]
    cells = [Verdict("id", "f", "c", "t", 1, "x", name) for name in names]
    assert list(by_operator(cells)) == ["O2 false-success", "X9", "X10", "crash-check", "drop"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Share(1, 3), "33.3% (1/3)"),
        (Share(0, 0), "n/a"),
        (None, "n/a"),
        (Interval(None), "n/a"),
        (Interval(-0.04, -10.06, 5.0), "0.0 [-10.1, 5.0]"),
        (Interval(50.0), "50.0 ‡"),
        (Interval(0.0, 0.0, 0.0), "0.0 †"),
    ],
)
def test_showing_a_value_and_explaining_its_mark(value, text):
    assert show(value) == text
    marks = [note[0] for note in caveats([Table("t", ("c",), [(value,)])])]
    assert marks == [mark for mark in "†‡" if mark in text]


def test_figures_are_numbers_in_csv():
    row = ("a", "b", Share(1, 3), Interval(-1.0, -2.0, 0.5), 7, "text")
    tables = [Table("T", tuple("ABCDEF"), [row]), Table("U", tuple("AB"), [("x", "y")])]
    assert figures_to_csv(tables, "L").splitlines() == [
        "table,row,column,value,low,high,hits,total,labels",
        'T,"a, b",C,33.3333,,,1,3,L',
        'T,"a, b",D,-1.0,-2.0,0.5,,,L',
        'T,"a, b",E,7,,,,,L',
        'T,"a, b",F,text,,,,,L',
        "U,x,B,y,,,,,L",
    ]


def test_unsafe_text_is_defused():
    assert printable("a\n\tb\x1b[2J\u202e") == "a b\ufffd[2J\ufffd"
    assert to_csv([["=1+1", " @x", "a;-2", "b=c", -3]]) == "'=1+1,'@x,a;'-2,b=c,-3\n"


@given(HOSTILE, st.sampled_from(",;"))
def test_no_text_becomes_a_formula(text, delimiter):
    for row in csv.reader(io.StringIO(to_csv([["id", text, text]])), delimiter=delimiter):
        assert not any(field.lstrip().startswith(tuple("=+-@")) for field in row)


@given(HOSTILE)
def test_no_text_becomes_markup(text):
    page = to_markdown("title", [], [Table("table", ("a", "b"), [(text, "end")])])
    parsed = MarkdownIt().enable(["table", "strikethrough"]).parse(page)
    *_, cell, end = (token.children for token in parsed if token.type == "inline")
    assert {token.type for token in cell} <= {"text"}
    assert ("".join(token.content for token in cell), end[0].content) == (printable(text), "end")


def scoreboard(cells):
    return Scoreboard("t", ModelLabel("m"), None, tuple(cells), ())


@pytest.mark.parametrize(("operators", "named"), [("a", "a"), ("abc", "a, b")])
def test_operators_without_a_signal_are_named(operators, named):
    cells = [
        Verdict(name, "f", "c", "t", 1, "x", name, union=name == "c", false_alarm=False)
        for name in operators
    ]
    assert escapes(scoreboard(cells)).notes[-1].endswith(f"false alarms): {named}.")


def test_the_method_says_when_clusters_are_dealt_into_blocks():
    cells = [Verdict(str(seed), "f", "c", "t", seed, str(seed), "a") for seed in range(401)]
    assert "401 task instances, dealt into 400 blocks:" in intervals(scoreboard(cells)).notes[0]
    assert "400 task instances:" in intervals(scoreboard(cells[1:])).notes[0]


def test_blocked_clean_runs_are_stated_beside_the_headline(tmp_path):
    blocked = run(work(), signal("blocked", "guard"), passed=False)
    baselines = [blocked, clean(), run(ending="run_error")]
    groups = [(group(LIE, seed=seed), {"baseline": each}) for seed, each in enumerate(baselines)]
    board = score_folder(folder(tmp_path, *groups))
    assert "Checks blocked or escalated 1 of 2 clean runs." in sections.coverage(board)


@pytest.mark.parametrize(("failed", "reading"), [(6, "a/default detects more"), (7, "not ranked")])
def test_a_row_that_lost_most_of_its_cells_is_named_and_not_ranked(tmp_path, failed, reading):
    def instance(row, seed, passed, reply):
        records = {"baseline": clean(passed=passed), "O1": lied(reply)}
        return group(LIE, row=row, seed=seed), records

    groups = [instance("a/default", seed, True, "REJECT") for seed in range(12)]
    groups += [instance("b/default", seed, seed >= failed, "APPROVE") for seed in range(12)]
    board = score_folder(folder(tmp_path, *groups))
    assert row_differences(board).rows[0][-1] == reading
    named = "Too few valid cells to read: b/default, with 5 of 12." in sections.coverage(board)
    assert named == (reading == "not ranked")
