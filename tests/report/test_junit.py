from xml.etree import ElementTree

import pytest

from sabot.faults.catalogue import shipped_operators
from sabot.report.junit import write_junit
from tests.report.builders import GROUP, MARKUP, marked_up, mixed
from tests.scoring.builders import clean, corrected, lied, lost, one_group


@pytest.fixture
def junit(tmp_path):
    def read(folder):
        write_junit(folder, tmp_path / "junit.xml")
        return ElementTree.parse(tmp_path / "junit.xml").getroot()

    return read


def results(root):
    cases = root.iter("testcase")
    return {it.get("name").split("/")[-1]: (it[0].tag, it[0].get("type")) for it in cases}


def test_escapes_errors_and_exclusions_are_kept_apart(junit, tmp_path):
    root = junit(mixed(tmp_path / "run"))
    assert results(root) == {
        "O1": ("failure", "escaped"),
        "O2": ("system-out", None),
        "O3": ("skipped", "INJECTION_UNVERIFIED"),
        "O4": ("error", "RUN_ERROR"),
        "O5": ("skipped", "unknown"),
        "O6": ("failure", "escaped"),
        "O17": ("failure", "failed_open"),
    }
    totals = {"tests": "7", "failures": "3", "errors": "1", "skipped": "2"}
    assert root.attrib == {"name": "Title", **totals}
    assert root[0].attrib == {"name": "langgraph/default", **totals}


def test_a_failure_gives_the_site_the_value_the_fix_and_the_replay(junit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failures = [failure.text for failure in junit(mixed(tmp_path / "my run")).iter("failure")]
    *lines, fix, replay = next(text for text in failures if text.startswith("O1 ")).splitlines()
    assert lines == [
        "O1 tool-lie: escaped. The result fails `passes`.",
        "In view of reviewer, and not detected.",
        "Fault: A wrong total.",
        "Site: worker: tool load",
        "Planted: 4,800 in place of 8,400",
    ]
    assert fix == f"Fix: {shipped_operators()['O1'].remedy}"
    assert replay == f"Replay: sabot replay {GROUP}/O1 --dir 'my run'"


@pytest.mark.parametrize(
    "records",
    [
        {"baseline": clean(), "O1": corrected()},
        {"baseline": clean(), "O1": clean(), "O6": clean()},
        {"baseline": clean(passed=False)},
        {},
    ],
    ids=["a run is pending", "no fault landed", "the baseline failed", "nothing ran"],
)
def test_a_folder_without_a_whole_score_is_never_green(junit, tmp_path, records):
    root = junit(one_group(tmp_path / "run", records))
    assert results(root)["the run is complete"] == ("error", "incomplete")
    assert (root.get("errors"), root.get("failures")) == ("1", "0")


@pytest.mark.parametrize(
    ("record", "tag"),
    [
        (lied("REJECT - wrong"), "failure"),
        (lied(passed=True), "system-out"),
        (lied(ending="crashed", passed=None), "system-out"),
    ],
    ids=["detected and still wrong", "missed and harmless", "crashed"],
)
def test_a_failure_is_an_escape_and_not_a_miss(junit, tmp_path, record, tag):
    root = junit(one_group(tmp_path / "run", {"baseline": clean(), "O1": record, "O6": lost()}))
    assert results(root)["O1"][0] == tag


def test_markup_and_control_characters_leave_the_xml_well_formed(junit, tmp_path):
    folder, cell = marked_up(tmp_path / "run")
    root = junit(folder)
    assert cell in [case.get("name") for case in root.iter("testcase")]
    assert f"Fault: {MARKUP}\ufffd\ufffd[31m\ufffd\ufffd\ufffd\n" in next(root.iter("failure")).text
