"""The manual's links lead somewhere. Its commands are run in `tests/acceptance`."""

import json
import re
from pathlib import Path

import pytest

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


def test_the_findings_are_those_of_the_published_scoreboard():
    board = json.loads((ROOT / "runs" / "wave2" / "scoreboard.json").read_bytes())
    valid = [cell for cell in board["cells"] if not cell["excluded"]]
    readme, results = prose(ROOT / "README.md"), prose(ROOT / "docs" / "results.md")
    assert f"{sum(cell['escaped'] for cell in valid)} of {len(valid)}," in readme
    for figure in (board["headline"], board["headline_controls"]["strict"]):
        assert all(f"{figure['point']:.1f}%" in page for page in (readme, results))
    for operator in {cell["operator"] for cell in valid}:
        cells = [cell for cell in valid if cell["operator"] == operator]
        outcomes = ("escaped", "union", "strict", "recovered")
        counts = [len(cells), *(sum(cell[name] for cell in cells) for name in outcomes)]
        row = re.search(rf"(?m)^\| {operator} [^|]*\|(.*)", results)[1]
        assert [int(number) for number in row.split("|")[:5]] == counts
