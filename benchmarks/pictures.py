"""Make the pictures of the report in docs/images, from a fresh test of the refunds example.

It needs Chromium, on PATH or named by SABOT_CHROMIUM.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
WIDTH = 1280
MARGIN = 14


def report_on_refunds(home: Path) -> Path:
    """Test a copy of the examples, so that the page shows the paths that a reader would see."""
    shutil.copytree(ROOT / "examples", home / "examples", ignore=shutil.ignore_patterns(".*"))
    sabot = Path(sys.executable).with_name("sabot")
    subprocess.run([sabot, "test", "--config", "examples/refunds.toml"], cwd=home, check=True)
    (report,) = home.rglob("report.html")
    return report


def photograph(report: Path, chromium: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(offline=True, viewport={"width": WIDTH, "height": 860})
        page.goto(report.as_uri())
        page.wait_for_selector("#matches:not(:empty)")
        bottom = page.eval_on_selector("#weaknesses", "(it) => it.getBoundingClientRect().bottom")
        first_screen = {"x": 0, "y": 0, "width": WIDTH, "height": bottom + MARGIN}
        page.screenshot(path=IMAGES / "report.png", clip=first_screen, full_page=True)
        page.emulate_media(color_scheme="dark")
        page.get_by_role("link", name="See the trace").first.click()
        page.wait_for_selector(".trace")
        page.screenshot(path=IMAGES / "report-cell.png")
        browser.close()


def main() -> None:
    chromium = shutil.which(os.environ.get("SABOT_CHROMIUM", "chromium"))
    if chromium is None:
        raise SystemExit("Chromium was not found. Install it, or name it in SABOT_CHROMIUM.")
    with TemporaryDirectory() as home:
        photograph(report_on_refunds(Path(home)), chromium)


if __name__ == "__main__":
    main()
