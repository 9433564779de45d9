from xml.etree import ElementTree

import pytest

from sabot.report.svg import write_svg
from sabot.scoring.folder import score_folder
from sabot.scoring.table import show
from sabot.trace import ModelLabel
from tests.report.builders import MARKUP, marked_up, seeds
from tests.scoring.builders import clean, one_group


def chart(folder):
    write_svg(folder, folder / "chart.svg")
    return ElementTree.parse(folder / "chart.svg").getroot()


def widths(root, kind):
    return [float(bar.get("width")) for bar in root.iterfind(f".//{{*}}rect[@class='{kind}']")]


def test_the_bars_are_the_scoreboards_rates(tmp_path):
    root = chart(seeds(tmp_path, caught=3, model=ModelLabel("scripted:weak", scripted=True)))
    whole = widths(root, "track")[0]
    assert [bar / whole for bar in widths(root, "detected")] == pytest.approx([0.25, 0.5, 0])
    assert [bar / whole for bar in widths(root, "escaped")] == pytest.approx([0.75, 0.5, 1])
    text = " ".join(each.text for each in root.iterfind(".//{*}text"))
    assert show(score_folder(tmp_path).row_figures["langgraph/default"]["union"]) in text
    assert "scripted, so not a finding" in text
    assert "† The resamples agree" in text


def test_a_row_without_a_valid_cell_has_no_bar(tmp_path):
    root = chart(one_group(tmp_path, {"baseline": clean(passed=False)}))
    assert (len(widths(root, "track")), widths(root, "detected")) == (2, [])


def test_markup_stays_text(tmp_path):
    root = chart(marked_up(tmp_path)[0])
    assert root.find("{*}title").text.startswith(MARKUP)
    tags = {each.tag.partition("}")[2] for each in root.iter()}
    assert tags == {"svg", "title", "desc", "style", "rect", "text", "g", "path"}
