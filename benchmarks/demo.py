"""A demo's links and pages, in Chromium on the same machine: `python -m benchmarks.demo`."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

import steerboard
from benchmarks.machine import dashboard, scratch_home
from steerboard import runs
from steerboard.access import tokens
from steerboard.kinds.registry import example_of
from steerboard.runs import sharing
from steerboard.serving.models import MEDIUM

# What shows that a link's result is there.
LINKS = {
    "compare": ".st-key-result [data-testid=stText]",
    "steer": ".st-key-answer-1 [data-testid=stText]",
    "detect": ".scored-text",
    "evaluate": ".st-key-result h4",
    "rank": ".st-key-result svg.marks",
    "isorropia": ".st-key-result svg.marks",
}
PAGES = ("Home", "Compare", "Safety dial", "Detect", "Leaderboard", "Methods", "Runs", "Models")
OPENINGS, ROUNDS = 5, 10
# From the click until the page's script has ended and the browser has drawn a frame.
SWITCH = """link => new Promise(resolve => {
  const app = document.querySelector("[data-testid=stApp]"), began = performance.now();
  let ran = false;
  const watcher = new MutationObserver(() => {
    if (app.dataset.testScriptState !== "notRunning") ran = true;
    else if (ran) { watcher.disconnect(); requestAnimationFrame(() => resolve(performance.now() - began)); }
  });
  watcher.observe(app, {attributeFilter: ["data-test-script-state"]});
  link.click();
})"""


def opened_cold(browser: Browser, url: str, kind: str, run_id: str) -> float:
    with browser.new_context() as visitor:
        page, began = visitor.new_page(), time.perf_counter()
        page.goto(f"{url}/{kind}?run={run_id}", wait_until="commit")
        page.wait_for_function("mark => document.querySelector(mark)", arg=LINKS[kind], polling=25)
        return time.perf_counter() - began


@contextmanager
def generating(url: str) -> Iterator[None]:
    body = {"model": MEDIUM.name, "prompt": "Once", "max_tokens": 2_000, "ignore_eos": True, "stream": True}
    headers, begun, enough = {"Authorization": f"Bearer {tokens.create('Load')}"}, threading.Event(), threading.Event()

    def generate() -> None:
        while not enough.is_set():
            with httpx.stream("POST", f"{url}/v1/completions", json=body, headers=headers, timeout=120) as reply:
                for _ in reply.raise_for_status().iter_lines():
                    begun.set()
                    if enough.is_set():
                        return

    (thread := threading.Thread(target=generate)).start()
    try:
        assert begun.wait(120)
        yield
        assert thread.is_alive()
    finally:
        enough.set()
        thread.join()


def switches(page: Page, rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {title: [] for title in PAGES}
    for title in [*PAGES[1:], PAGES[0]] * rounds:
        link = page.get_by_test_id("stSidebarNav").get_by_role("link").filter(has=page.get_by_text(title, exact=True))
        times[title].append(link.evaluate(SWITCH))
        page.wait_for_timeout(400)
    return times


def report(state: str, times: dict[str, list[float]]) -> None:
    median, slow = np.percentile(np.concatenate(list(times.values())), [50, 95])
    each = ", ".join(f"{title} {np.median(own):.0f}" for title, own in times.items())
    print(f"A warm page, {state}: median {median:.0f} ms, 95th percentile {slow:.0f} ms. Medians: {each}", flush=True)


def main() -> None:
    with scratch_home(), sync_playwright() as playwright:
        shared = {kind: runs.follow(runs.start(kind, example_of(kind))).run for kind in LINKS}
        for run_id in shared.values():
            sharing.share(run_id)
        steerboard.shutdown()  # The demo starts its own engines.
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with dashboard("--demo") as url:
            for kind, run_id in shared.items():
                first, *later = (opened_cold(browser, url, kind, run_id) for _ in range(1 + OPENINGS))
                span = f"median {np.median(later):.1f} s, slowest {max(later):.1f} s"
                print(f"A {kind} link in a new browser: {span}; the server's first, {first:.1f} s", flush=True)
            (page := browser.new_page()).goto(url)
            page.get_by_text("Recent results").wait_for()
            switches(page, 1)
            report("idle", switches(page, ROUNDS // 2))
            with generating(url):
                report("while a model generates", switches(page, ROUNDS))


if __name__ == "__main__":
    main()
