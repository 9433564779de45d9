import pytest

from sabot.cli.main import main
from tests.report.builders import seeds
from tests.scoring.builders import clean, corrected, one_group


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    """Run `sabot report` beside the folder `run`, for its exit code and what it says."""
    monkeypatch.chdir(tmp_path)
    seeds(tmp_path / "run", caught=1, total=2)

    def report(line):
        with pytest.raises(SystemExit) as stopped:
            main(["report", *line.split()])
        printed = capsys.readouterr()
        assert printed.out == ""
        return stopped.value.code, printed.err

    return report


def test_by_default_the_page_goes_into_the_folder(report, tmp_path):
    assert report("run") == (0, "Wrote run/report.html\n")
    assert (tmp_path / "run/report.html").read_bytes().startswith(b"<!doctype html>")


def test_only_what_is_asked_for_is_written(report, tmp_path):
    assert report("run --junit out/a.xml --svg out/b.svg")[0] == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.xml", "b.svg"]
    assert not (tmp_path / "run/report.html").exists()


def test_a_comparison_goes_into_the_page(report, tmp_path):
    seeds(tmp_path / "old", caught=0, total=2)
    assert report("run --compare old --html page.html")[0] == 0
    assert b"1 cell changed" in (tmp_path / "page.html").read_bytes()


def test_an_incomplete_folder_gets_its_page_and_exit_code_3(report, tmp_path):
    one_group(tmp_path / "part", {"baseline": clean(), "O1": corrected()})
    code, said = report("part")
    assert code == 3
    assert said.startswith("Wrote part/report.html\nsabot: Incomplete: 1 planned run")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nowhere", "nowhere is not a folder"),
        ("run/traces", "is not a run folder"),
        ("run --compare nowhere", "nowhere is not a folder"),
        ("run --html run", "Cannot write run: Is a directory"),
        ("run --svg run/manifest.json/chart.svg", "Cannot write"),
        ("run --html x --junit ./x", "Two reports would be written to one file"),
    ],
)
def test_bad_input_is_named(report, line, message):
    code, said = report(line)
    assert code == 2
    assert message in said
