"""The page, driven in headless Chromium."""

import shlex
from urllib.parse import urlencode

import pytest

from sabot.report import explorer
from sabot.report.fixes import Fix, Fixes, write_fixes
from sabot.scoring.compare import compare
from sabot.scoring.folder import score_folder
from sabot.scoring.table import show
from sabot.trace import ModelLabel
from tests.report.builders import DOUBT, GROUP, MARKUP, judged, marked_up, mixed, seeds
from tests.scoring import builders as traces

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)  # The suite shares its machine with slower tests.

OPEN_EVERYTHING = """async () => {
  for (let closed; (closed = document.querySelectorAll("details:not([open])")).length; ) {
    const filled = [...closed].map((fold) => new Promise((done) => (fold.ontoggle = done)));
    closed.forEach((fold) => (fold.open = true));
    await Promise.all(filled);
  }
}"""


@pytest.fixture
def folder(tmp_path):
    return mixed(tmp_path / "my run")


def link(cell):
    return f"#{urlencode({'cell': cell})}"


def expect_listed(page, *names):
    expect(page.locator("#list .id")).to_have_text([f"{GROUP}/{name}" for name in names])


def test_the_first_screen_gives_every_outcome_and_then_the_weaknesses(visit, tmp_path):
    model = ModelLabel("scripted:careful", scripted=True, replayed=True)
    folder = seeds(tmp_path / "run", caught=4, model=model)
    board = score_folder(folder)
    page = visit(folder)
    wanted = {
        "h1": ["8 of 12 faults escaped"],
        "#outcomes": ["8 escaped", "4 caught", "0 unknown", "0 not landed", "0 excluded"],
        "#summary .labels": ["scripted:careful", "not a finding", "replayed"],
        "#headline": ["33.3% detected", "0.0% false alarms", f"{show(board.headline.low)} to"],
        "#funnel": ["Detected 33.3% (4/12)", "Reacted 33.3% (4/12)", "Recovered 33.3% (4/12)"],
        ".weaknesses li:nth-child(1)": ["6 escaped", "write"],
        ".weaknesses li:nth-child(2)": ["2 escaped"],
    }
    for selector, texts in wanted.items():
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
        for text in texts:
            expect(page.locator(selector)).to_contain_text(text)
    page.locator(".tally").last.click()
    expect(page.locator("#matches")).to_have_text("2 of 12 cells")


def test_a_weakness_offers_the_command_and_then_its_verified_fix_to_copy(visit, tmp_path):
    details = {"config_file": {"path": "/shop/my tests.toml", "tools": {}}}
    folder = seeds(tmp_path / ".sabot" / "run", caught=4, wave=None, details=details)
    page = visit(folder)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])

    def copied(selector):
        page.locator(f"{selector} button").first.click()
        expect(page.locator(f"{selector} button").first).to_have_text("Copied")
        return page.evaluate("navigator.clipboard.readText()")

    assert copied("#find-fixes") == "sabot fix --config '/shop/my tests.toml'"
    worst = score_folder(folder).weaknesses[0]
    closed, left = worst.example.id, next(c.id for c in worst.cells if c is not worst.example)
    fix = Fix(guard="g", code=MARKUP, promise="It holds.", weaknesses=(worst.id,), cells=(closed,))
    fields = {"unfixed": (), "module": None, "config": None, "search_calls": {}}
    write_fixes(Fixes(before=8, after=2, fixes=(fix,), **fields), folder)
    page = visit(folder)
    assert copied(".weaknesses .remedy") == MARKUP
    expect(page.locator("#find-fixes")).to_have_count(0)
    page.get_by_role("link", name="See the trace").first.click()
    assert copied("dialog .remedy") == MARKUP
    page.evaluate("id => { location.hash = new URLSearchParams({cell: id}) }", left)
    expect(page.locator("#cell-title")).to_have_text(left)
    expect(page.locator("dialog")).to_contain_text("The weakness")
    expect(page.locator("dialog")).not_to_contain_text("Verified fix")


def test_a_mark_opens_the_cell_beside_its_baseline(visit, folder):
    page = visit(judged(folder, f"{GROUP}/O1", DOUBT))
    page.locator("#by-row a.mark.escaped").first.click()
    expect(page.locator("#cell-title")).to_have_text(f"{GROUP}/O1")
    (reason,) = (cell.reason for cell in score_folder(folder).cells if cell.operator == "O1")
    expect(page.locator(".verdict")).to_have_text(f"Escaped.{reason.replace('`', '')}")
    expect(page.locator(".planting")).to_be_in_viewport(ratio=1)
    expect(page.locator(".planting del")).to_have_text("8,400")
    expect(page.locator(".planting ins")).to_have_text("4,800")
    expect(page.locator(".pair:has(.tool) pre")).to_have_text(["total: 8,400", "total: 4,800"])
    expect(page.locator("blockquote")).to_have_text(DOUBT)
    page.get_by_text("What it saw").click()
    expect(page.locator(".checked pre")).to_have_text(["content: total 4,800", f"{DOUBT} APPROVE"])
    command = page.locator(".copyable pre", has_text="sabot replay").inner_text()
    assert shlex.split(command) == ["sabot", "replay", f"{GROUP}/O1", "--dir", str(folder)]
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()


def test_a_link_opens_a_cell_with_its_acts_or_its_exclusion(visit, folder):
    page = visit(folder, link(f"{GROUP}/O2"))
    expect(page.locator(".trace .act")).to_have_text(["reject", "retry with reason"])
    expect(page.locator(".remarks")).to_contain_text("4800 is wrong")
    for cell, text in (
        ("O4", "infrastructure failed: The server is down."),
        ("O99", "does not list"),
    ):
        page.evaluate("(hash) => location.hash = hash", link(f"{GROUP}/{cell}"))
        expect(page.locator("#cell-body")).to_contain_text(text)


def test_filters_narrow_the_list_and_live_in_the_address(visit, folder):
    page = visit(folder)
    expect_listed(page, "O1", "O6", "O17", "O5", "O2", "O3", "O4")
    for outcome, cells in {"escaped": "O1 O6 O17", "not_landed": "O3", "excluded": "O4"}.items():
        page.select_option("[name=outcome]", outcome)
        expect_listed(page, *cells.split())
    page.click("#clear")
    page.select_option("[name=check]", "reviewer")
    page.select_option("[name=sighting]", "missed")
    page.reload()
    expect_listed(page, "O1", "O5")
    page.select_option("[name=operator]", "O5")
    expect_listed(page, "O5")
    page.locator("#by-check tr", has_text="O6").locator(".tile").click()
    expect_listed(page, "O6")
    expect(page.locator("#list")).to_be_in_viewport()
    expect(page.locator("#list")).to_contain_text("not reached")


def test_the_search_finds_sites_checks_values_and_reasons(visit, folder):
    page = visit(folder)
    found = {"WRITER": "O6", "receipt-77": "O6", "reviewer 4800 wrong": "O2", "server down": "O4"}
    for words, cell in found.items():
        page.fill("[name=search]", words)
        expect_listed(page, cell)


def test_the_list_follows_the_address_back_and_forth(visit, folder):
    page = visit(folder)
    page.get_by_role("link", name="detected 1 fault").click()
    expect_listed(page, "O2")
    page.go_back()
    expect(page.locator("#matches")).to_have_text("7 of 7 cells")
    page.go_forward()
    expect_listed(page, "O2")


def test_a_wave_filters_by_framework_and_marks_false_alarms(visit, tmp_path):
    page = visit(traces.wave(tmp_path / "run"))
    page.select_option("[name=framework]", "langgraph")
    expect(page.locator("#matches")).to_have_text("10 of 35 cells")
    alarmed = page.locator("#list a:has(.alarm)")
    expect(alarmed.locator(".id")).to_have_text(["langgraph/default/T3/seed11/O1"])
    alarmed.click()
    expect(page.locator(".verdict")).to_contain_text("also a false alarm")


def test_a_cell_of_a_failed_baseline_shows_why_and_offers_no_command(visit, tmp_path):
    baseline = traces.clean(passed=False, result="The total is 8,100.")
    folder = traces.one_group(tmp_path / "run", {"baseline": baseline})
    page = visit(folder, answers=lambda task, seed: "The total is 8,400.")
    expect(page.locator("#unscored li")).to_have_count(1)
    page.locator("#unscored .tally").click()
    expect_listed(page, "O1", "O6")
    page.locator("#list a").first.click()
    expect(page.locator(".verdict")).to_contain_text("Excluded.No fault was planted")
    expect(page.locator(".answers :is(del, ins)")).to_have_text(["8,400", "8,100"])
    expect(page.locator("dialog .copyable")).to_have_count(0)


def test_the_keyboard_reaches_a_cell_and_comes_back(visit, folder):
    page = visit(folder)

    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("(it) => document.activeElement.matches(it)", selector):
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("#outcomes a")
    expect_listed(page, "O1", "O6", "O17")
    tab_to("#list a")
    expect(page.locator("#cell-body")).to_be_focused()
    for key, cell in (("j", "O6"), ("k", "O1")):
        page.keyboard.press(key)
        expect(page.locator("#cell-title")).to_have_text(f"{GROUP}/{cell}")
    page.keyboard.press("Escape")
    expect(page.locator("#list a").first).to_be_focused()
    page.wait_for_url("**#outcome=escaped")


def test_outcomes_differ_without_colour(visit, folder):
    shapes = visit(folder).eval_on_selector_all(
        "#outcomes .mark, #by-check .mark",
        """(marks) => marks.map((mark) => {
          const [box, glyph] = [getComputedStyle(mark), getComputedStyle(mark, "::before")];
          const shape = [glyph.content, box.borderRadius, box.borderStyle, box.backgroundImage];
          return [mark.className, shape.join()];
        })""",
    )
    assert len(dict(shapes)) == len(set(dict(shapes).values())) == 11


def test_the_picture_marks_each_site_and_the_way_back(visit, folder):
    page = visit(folder)
    expect(page.locator(".node h3")).to_have_text(["worker", "reviewer check", "writer"])
    expect(page.locator(".node").first).to_contain_text("detected by reviewer")
    expect(page.locator(".node").last.locator(".mark.escaped")).to_have_count(1)
    back = page.get_by_role("img", name="reviewer to worker, only after a fault").bounding_box()
    middles = [node.bounding_box() for node in page.locator(".node").all()[:2]]
    ends = [back["x"], back["x"] + back["width"]]
    assert ends == pytest.approx([box["x"] + box["width"] / 2 for box in middles], abs=2)


def test_a_comparison_shows_paired_intervals_and_links_what_changed(visit, tmp_path):
    before, after = seeds(tmp_path / "a", caught=1), seeds(tmp_path / "b", caught=5)
    difference = compare(score_folder(before), score_folder(after)).overall["escaped"].points
    assert difference.high < 0
    page = visit(after, compare=before)
    row = page.locator(".forest tr", has_text="Escaped")
    expect(row.locator("td")).to_have_text(
        ["Escaped", "91.7% (11/12)", "58.3% (7/12)", "", show(difference), "lower in B"]
    )
    page.get_by_text("Cells that changed").click()
    page.locator("#comparison a").first.click()
    expect(page.locator(".verdict")).to_contain_text("Caught.reviewer objected")


def test_light_and_dark_follow_the_system_and_the_switch(visit, folder):
    page = visit(folder)
    light, dark = "rgb(246, 247, 249)", "rgb(14, 18, 25)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", light)
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_nothing_sticks_out_of_a_narrow_screen(visit, tmp_path):
    folder, cell = marked_up(tmp_path / "run")
    page = visit(folder, link(cell), compare=folder)
    page.set_viewport_size({"width": 340, "height": 700})
    page.wait_for_selector(".trace")
    page.evaluate(OPEN_EVERYTHING)
    for selector in ("html", "dialog", "#cell-body"):
        assert page.eval_on_selector(selector, "(it) => it.scrollWidth - it.clientWidth") == 0


def test_markup_stays_text_everywhere(visit, tmp_path):
    folder, cell = marked_up(tmp_path / "run")
    page = visit(folder, compare=folder)
    assert page.title().startswith(MARKUP)
    page.locator("#list a").first.click()
    expect(page.locator("#cell-title")).to_have_text(cell)
    page.evaluate(OPEN_EVERYTHING)
    places = "#weaknesses #not-tested #by-row #by-check #pipeline #comparison #list #tables footer"
    for selector in (*places.split(), ".planting", ".checked", "blockquote", ".trace"):
        expect(page.locator(selector)).to_contain_text(MARKUP)
    command = page.locator(".copyable pre", has_text="sabot replay").inner_text()
    assert shlex.split(command)[2] == cell
    page.keyboard.press("j")
    expect(page.locator(".remarks")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert page.locator("script:not([type='application/gzip'])").count() == 2
    assert page.evaluate("window.broken") is None
    page.keyboard.press("Escape")
    page.locator("#by-check .tile").click()
    expect(page.locator("#matches")).to_contain_text("3 of 3 cells, with what check")


def test_a_capped_page_keeps_its_figures_and_says_what_it_left_out(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_LISTED", 9)
    monkeypatch.setattr(explorer, "MAX_TRACED", 4)
    page = visit(seeds(tmp_path / "run", caught=4))
    expect(page.locator("h1")).to_have_text("8 of 12 faults escaped")
    expect(page.locator("#cap")).to_contain_text("lists 9 of 12 cells and holds the traces of 4")
    expect(page.locator("#list .mark.escaped")).to_have_count(8)
    for cell, text in ((0, "With the fault"), (7, "does not hold this cell's trace")):
        page.locator("#list a").nth(cell).click()
        expect(page.locator("#cell-body")).to_contain_text(text)
        expect(page.locator("#cell-body")).to_contain_text("sabot show")
        page.click("#close")
