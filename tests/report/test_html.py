"""What can be said of the page without a browser."""

import base64
import gzip
import json
import re
from dataclasses import replace
from html import unescape
from pathlib import Path
from random import Random

import pytest

from sabot.report import bundle, explorer, heat
from sabot.report.findings import Findings
from sabot.report.html import write_html
from sabot.report.pipeline import draw_pipelines
from sabot.scoring.folder import score_folder
from sabot.scoring.table import Share
from sabot.scoring.tables import controls, funnel
from sabot.trace import Anchor
from tests.report.builders import GROUP, marked_up, missed, mixed, planted, seeds
from tests.scoring.builders import (
    LIE,
    clean,
    corrected,
    folder,
    group,
    lied,
    one_group,
    review,
    run,
    signal,
    step,
    tool,
    work,
    write,
)

ORIGINAL = Path(__file__).resolve().parents[3] / "shared/data/original-sample"


def page_of(path, out=None):
    out = (out or path) / "page.html"
    write_html(path, out)
    return out.read_text(encoding="utf-8")


def words_of(page):
    return " ".join(unescape(re.sub(r"(?s)<(script|style).*?</\1>|<.*?>", "", page)).split())


def unpacked(packed):
    return json.loads(gzip.decompress(base64.b64decode(packed)))


def only_cell(path, baseline, record, fault=LIE):
    findings = Findings(folder(path, (group(fault), {"baseline": baseline, "O1": record})))
    return unpacked(bundle.pack_traces(findings.board.cells, findings))["cells"][f"{GROUP}/O1"]


def test_the_heat_maps_agree_with_the_scoreboards_tables(tmp_path):
    guarded = run(work(), signal("passed", "guard"), review(), write())
    board = score_folder(
        folder(
            tmp_path,
            (group(LIE, seed=1), {"baseline": clean(), "O1": corrected()}),
            (group(LIE, seed=2), {"baseline": clean(), "O1": clean()}),
            (group(LIE, row="crewai/guardrail"), {"baseline": guarded, "O1": missed()}),
        )
    )
    rows, checks = heat.by_row(board), heat.by_check(board)
    assert [tile.detected for tile in rows.tiles["O1"]] == list(funnel.grid(board).rows[0][1:])
    shown = dict(zip(checks.columns, (tile.detected for tile in checks.tiles["O1"]), strict=True))
    assert shown == {row[0]: row[1] for row in controls.checks(board, pooled=True).rows}
    assert shown == {"reviewer": Share(1, 2), "guard": Share(0, 1)}
    assert [tile.counts for tile in checks.tiles["O1"]] == [
        {"detected": 1, "missed": 1, "not_landed": 1},
        {"unreached": 1},
    ]


def test_the_picture_drops_wrappers_and_names_tools_without_a_fault(tmp_path):
    baseline = run(step("flow", "", work(), review()), step("mailer", "", tool("mailer", "send")))
    path = folder(tmp_path, (group(LIE), {"baseline": baseline, "O1": missed()}))
    (picture,) = draw_pipelines(Findings(path))
    assert [(node.agent, node.is_check, node.untested_tools) for node in picture.nodes] == [
        ("worker", False, []),
        ("reviewer", True, []),
        ("mailer", False, ["tool send"]),
    ]
    assert [(arrow.start, arrow.end) for arrow in picture.arrows] == [(0, 1), (1, 2)]


@pytest.mark.parametrize(
    ("records", "heading"),
    [
        ({}, "No fault was scored"),
        ({"baseline": clean(passed=False)}, "No fault was scored"),
        ({"baseline": clean(), "O1": lied(passed=None)}, "Whether any fault escaped is unknown"),
    ],
)
def test_missing_evidence_is_not_shown_as_a_clean_result(tmp_path, records, heading):
    words = words_of(page_of(one_group(tmp_path, records)))
    assert heading in words
    assert "There is no evidence either way" in words


def test_an_unfinished_run_is_no_all_clear(tmp_path):
    page = page_of(one_group(tmp_path, {"baseline": clean(), "O1": lied(passed=True)}))
    for text in ("0 of 1 fault escaped", "1 harmless", "incomplete: 1 run to make"):
        assert text in words_of(page)
    assert 'class="good"' not in page


def test_an_unknown_cell_has_both_deliveries_side_by_side(tmp_path):
    records = {
        "baseline": clean(passed=None, result="The order is on its way to you."),
        "O1": lied(passed=None, result="The parcel is on its way to you."),
    }
    details = {"found": {"tools": {"load": "read", "write": "write"}}}
    page = page_of(folder(tmp_path, (group(LIE), records), wave=None, details=details))
    assert re.findall(r"<(del|ins)>(.*?)<", page) == [("del", "order"), ("ins", "parcel")]


def test_a_case_that_fails_without_a_fault_is_shown_beside_what_was_expected(tmp_path):
    planned = group(details={"expected": "It is 42."})
    records = {"baseline": clean(passed=False, result="It is 41.")}
    words = words_of(page_of(folder(tmp_path, (planned, records), wave=None)))
    assert "ExpectedIt is 42. GivenIt is 41." in words


def test_a_users_own_operator_criterion_and_untested_places_are_named(tmp_path):
    details = {
        "operators": {"mine": "wrong-currency"},
        "recovered": "recovered means that the planted value stayed out of the result",
        "not_reached": [{"place": "tool send", "operators": ["O6"], "reason": "Not sandboxed."}],
    }
    runs = (group(replace(LIE, operator="mine")), {"baseline": clean(), "mine": missed()})
    words = words_of(page_of(folder(tmp_path, runs, wave=None, details=details)))
    for text in ("mine wrong-currency", details["recovered"], "tool sendO6Not sandboxed."):
        assert text in words


def test_the_page_is_the_same_each_time_and_links_only_to_itself(tmp_path):
    page = page_of(mixed(tmp_path))
    assert page == page_of(tmp_path)
    assert not re.findall(r'(?:href|src)="(?!#|data:)|url\(|@import|https?://', page)


def test_no_markup_reaches_the_file(tmp_path):
    page = page_of(marked_up(tmp_path)[0])
    assert "&lt;img src=x" in page
    assert not re.findall(r"<img|<!--|[\x00\x1b\u202e]", page)


def test_traces_stop_at_the_byte_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_TRACE_BYTES", 12_000)
    noise = Random(0).randbytes(2500).hex()
    records = {"baseline": clean(), "O1": lied(noise)}
    findings = Findings(folder(tmp_path, *((group(LIE, seed=seed), records) for seed in range(8))))
    built = explorer.build_explorer(findings, featured=findings.board.cells[-1:])
    assert (built.listed, built.traced) == (8, 2)
    assert sum(map(len, built.bundles)) <= 12_000
    assert unpacked(built.index)["cells"][-1]["bundle"] == 0


def test_many_cells_in_a_tile_are_counted_and_not_drawn(tmp_path):
    page = page_of(seeds(tmp_path, caught=10, total=heat.MAX_MARKS + 1))
    assert '<a class="mark' not in page
    assert "32.3% 10/31 detected 21 Escaped 10 Caught" in words_of(page)


def test_a_very_long_run_is_shown_around_its_fault(tmp_path):
    chatter = [signal("tick", "worker")] * 1000
    baseline = run(*chatter, work(), *chatter)
    cell = only_cell(tmp_path, baseline, run(*chatter, work("4,800", planted(1, 2)), *chatter))
    assert cell["landed"] in [right[0] for _, right in cell["pairs"] if right]
    assert cell["left_out"] == 2003 + 2004 - 2 * bundle.MAX_EVENTS


def test_an_anchor_that_the_baseline_also_holds_is_not_marked_as_planted(tmp_path):
    fault = replace(LIE, anchors=(*LIE.anchors, Anchor("total")))
    pattern = only_cell(tmp_path, clean(), missed(), fault)["planted"]
    assert re.findall(pattern, "total 4,800 of 14,800") == ["4,800"]


@pytest.mark.skipif(not ORIGINAL.is_dir(), reason="the original Sabot's sample is not here")
def test_the_original_corpus_has_a_page_without_traces(tmp_path):
    words = words_of(page_of(ORIGINAL, tmp_path))
    assert "Jeff Otterson" in words
    assert "no traces that the page can show" in words
