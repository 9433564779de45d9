import os
import shutil

import pytest

from sabot.report.html import write_html

QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running in this thread."""
    names = (os.environ.get("SABOT_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, filter(None, names))), None)
    if chromium is None:
        pytest.skip("the report is not tested in a browser: install chromium or set SABOT_CHROMIUM")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a folder's report offline. Any script error or request for another file fails."""
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 800})
    context.set_default_timeout(90_000)
    page, report, problems = context.new_page(), tmp_path / "page.html", []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda it: it.url.startswith(report.as_uri()) or problems.append(it.url))

    def visit(folder, fragment="", **options):
        write_html(folder, report, **options)
        page.goto(report.as_uri() + fragment)
        page.wait_for_selector("#matches:not(:empty)")
        return page

    yield visit
    context.close()
    assert problems == []
