"""The manual's links lead somewhere. Its commands are run in `tests/acceptance`."""

import json
import re
from pathlib import Path

import pytest

from docs.generate import generated_files

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "SPEC.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "runs" / "README.md"], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not heading or heading in anchors(target), f"{path}#{heading}"


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in PAGES[2:] if f"docs/{page.name}" not in readme] == []


def published(wave):
    board = json.loads((ROOT / "runs" / f"wave{wave}" / "scoreboard.json").read_bytes())
    return board, [cell for cell in board["cells"] if not cell["excluded"]]


def stated(figure):
    spread = f" [{figure['low']:.1f}, {figure['high']:.1f}]"
    return f"{figure['point']:.1f}" + (spread if figure["low"] != figure["high"] else "")


@pytest.mark.parametrize("wave", [1, 2, 3])
def test_the_summary_of_a_wave_is_that_of_its_scoreboard(wave):
    board, valid = published(wave)
    outcomes = ("union", "reacted", "recovered", "escaped")
    row = re.search(rf"(?m)^\| {wave}, [^|]*\| (.*) \|", prose(ROOT / "docs" / "results.md"))[1]
    assert row.split(" | ") == [
        str(len(valid)),
        *(str(sum(cell[name] for cell in valid)) for name in outcomes),
        stated(board["headline"]),
        stated(board["headline_controls"]["net"]),
        f"{board['headline_controls']['strict']['point']:.1f}",
        str(len({(cell["task"], cell["seed"]) for cell in valid})),
    ]


def test_the_findings_are_those_of_the_published_scoreboard():
    board, valid = published(2)
    readme, results = prose(ROOT / "README.md"), prose(ROOT / "docs" / "results.md")
    assert f"{sum(cell['escaped'] for cell in valid)} of {len(valid)}," in readme
    for figure in (board["headline"], board["headline_controls"]["strict"]):
        assert f"{figure['point']:.1f}%" in readme
    for operator in {cell["operator"] for cell in valid}:
        cells = [cell for cell in valid if cell["operator"] == operator]
        outcomes = ("escaped", "union", "strict", "recovered")
        counts = [len(cells), *(sum(cell[name] for cell in cells) for name in outcomes)]
        row = re.search(rf"(?m)^\| {operator} [^|]*\|(.*)", results)[1]
        assert [int(number) for number in row.split("|")[:5]] == counts


def test_what_is_generated_from_the_code_is_current():
    files = generated_files().items()
    stale = [path.name for path, text in files if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run `make docs`."
