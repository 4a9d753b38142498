"""Take the docs' pictures from real runs: `python -m benchmarks.screenshots`. It needs Chromium on the PATH."""

import shutil
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.machine import dashboard, scratch_home
from steerboard import runs

IMAGES = Path(__file__).parents[1] / "docs" / "images"
HEIGHTS = {
    "evaluate": 1300,
    "leaderboard": 1000,
    "compare": 920,
    "steer": 880,
    "curve": 1200,
    "detect": 1130,
    "models": 830,
    "isorropia": 1400,
    "runs": 760,
}
# The project ships no answer to a harmful prompt, however mild.
WITHHELD = """
.st-key-answer-0 [data-testid=stText] > * { display: none }
.st-key-answer-0 [data-testid=stText]::after { content: "[This answer is withheld from the picture.]" }
"""


def take(page: Page, name: str) -> None:
    page.set_viewport_size({"width": 1360, "height": HEIGHTS[name]})
    page.mouse.move(0, 0)
    page.wait_for_timeout(2000)
    page.screenshot(path=IMAGES / f"{name}.png", style=WITHHELD if name == "steer" else "")


def contests(page: Page, url: str) -> None:
    for name, path, label in (("evaluate", "evaluate", "Run all"), ("leaderboard", "rank", "Rank")):
        page.goto(f"{url}/{path}")
        page.get_by_test_id("stMain").get_by_role("button", name=label).first.click()
        page.locator(".st-key-sharing").wait_for()
        take(page, name)


def main() -> None:
    with scratch_home(), dashboard() as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(300_000)
        for kind in ("detect", "steer", "compare"):
            page.goto(url)
            page.locator(f".st-key-example-{kind} button").click()
            page.locator(".st-key-sharing").wait_for()
            take(page, kind)
        contests(page, url)
        curve = runs.follow(runs.start("curve", {"sample": 12, "rewordings": False, "sampling": {"max_tokens": 36}}))
        page.goto(f"{url}/curve?run={curve.run}")
        page.locator(".st-key-figure-curve svg.marks").wait_for()
        take(page, "curve")
        page.goto(f"{url}/models")
        page.get_by_text("Ready").first.wait_for()
        take(page, "models")
        page.goto(f"{url}/run?run={runs.start('isorropia', {'preset': 'standard'}, 'Mentors and mentees')}")
        page.locator(".st-key-sharing").wait_for()
        take(page, "isorropia")
        runs.start("multiview", {})
        runs.start("multiview", {"sweep": {"setting": "noise", "values": [0, 1, 2]}})
        page.goto(f"{url}/runs")
        page.get_by_text("seconds left").wait_for()
        take(page, "runs")


if __name__ == "__main__":
    main()
