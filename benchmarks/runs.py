"""How live runs hold up: `python -m benchmarks.runs [stops] [kills] [pages]`. The last needs Chromium.

Set STEERBOARD_DATABASE to an empty database to measure PostgreSQL.
"""

import os
import random
import shutil
import statistics
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.machine import dashboard, scratch_home
from steerboard import runs, supervisor_client
from steerboard.core import settings
from steerboard.measures import series
from steerboard.store import queue, traces
from steerboard.store import runs as stored
from steerboard.store.queue import Changes, Task

KILLS = 50
DOTS = ".st-key-figure-noise .mark-symbol.role-mark path"
# Notes the moment at which each further point is first drawn.
WATCH = f"""() => {{
    window.drawn = [];
    const look = () => {{
        while (drawn.length < document.querySelectorAll('{DOTS}').length) drawn.push(Date.now() / 1000);
        requestAnimationFrame(look);
    }};
    look();
}}"""


def spread(seconds: list[float]) -> str:
    return f"median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s, of {len(seconds)}"


def delay(browser: Browser, url: str) -> None:
    """From `report` in the worker until the point is in the page."""
    diary = settings.home() / "diary"
    run = runs.start("counter", {"settings": {"steps": 1, "points": 40, "pause": 1.13, "diary": str(diary)}})
    page = browser.new_page(viewport={"width": 1360, "height": 1200})
    page.goto(f"{url}/counter?run={run}")
    page.locator(DOTS).first.wait_for(state="attached")
    page.evaluate(WATCH)
    watched_from = time.time()
    page.locator(".st-key-sharing").wait_for(timeout=120_000)
    reported = [float(line.split()[3]) for line in diary.read_text().splitlines() if line.split()[2] != "7"]  # A gap.
    pairs = zip(reported, page.evaluate("drawn")[1:], strict=False)  # The baseline's point comes first.
    print("A reported point is on screen after:", spread([seen - told for told, seen in pairs if told > watched_from]))
    page.close()


def opening(browser: Browser, url: str, ready: str, label: str) -> None:
    """Until `ready` is drawn: in a browser that has never seen the app, and in one that has."""
    cold, warm = list[float](), list[float]()
    for _ in range(7):
        page = browser.new_context(viewport={"width": 1360, "height": 1200}).new_page()
        for times in (cold, warm):
            page.goto("about:blank")
            began = time.perf_counter()
            page.goto(url, wait_until="commit")
            page.wait_for_function("selector => document.querySelector(selector)", arg=ready)
            times.append(time.perf_counter() - began)
            page.wait_for_timeout(2500)
        page.context.close()
    print(f"{label}: new browser {spread(cold)}; returning {spread(warm)}")


def store_copies(run_id: str, count: int) -> None:
    run = stored.load(run_id)
    for number in range(count):
        task = Task(run_id=stored.new_id(), start=0, stop=1, place="supervisor", claim="copy")
        queue.create(
            task.run_id,
            run.model_dump(include={"kind", "title", "request", "models"}) | {"name": f"Copy {number}"},
            run.items,
            [task],
        )
        queue.complete(task, Changes({0: (run.items[0], 1)}), "")


def pages() -> None:
    with dashboard() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        delay(browser, url)
        opening(browser, f"{url}/runs", ".st-key-listed a", "Runs, with 1 stored")
        small = runs.follow(runs.start("counter", {}))
        opening(browser, small.link, DOTS, "A run of 12 points, its charts")
        large = runs.follow(runs.start("counter", {"settings": {"steps": 10, "points": 100_000}}))
        opening(browser, large.link, ".st-key-result h4", "A run of a million points, its verdict")
        opening(browser, large.link, DOTS, "A run of a million points, its charts")
        store_copies(small.run, 10_000)
        opening(browser, f"{url}/runs", ".st-key-listed a", "Runs, with 10,000 stored")
        began = time.perf_counter()
        print(f"Searching them finds {runs.find('copy 999')[1]} in {time.perf_counter() - began:.2f} s")


def kills() -> None:
    """Each kill hits the worker, the supervisor or both, at a random moment from the start or the resumption on."""
    chance, endings, struck = random.Random(0), Counter[str](), 0
    wrong = lost = redone = finished = 0
    diary = settings.home() / "diary"
    while struck < KILLS:
        request = {"seeds": 2, "settings": {"steps": 30, "points": 40, "pause": 0.002, "diary": str(diary)}}
        run, kept = runs.start("counter", request), set[tuple[int, int]]()
        while True:
            diary.write_text("")
            runs.resume(run)
            time.sleep(chance.uniform(0, 2.5))
            if struck < KILLS and runs.load_result(run).live:
                struck += _kill(run, chance.choice(["worker", "worker", "supervisor", "both"]))
            result = runs.follow(run)
            endings[result.status] += 1
            worked = {(int(line.split()[0]), int(line.split()[1])) for line in diary.read_text().splitlines()}
            now = {(step.position, int(step.name.split()[1])) for step in traces.finished_steps(run)}
            lost, redone, kept = lost + len(kept - now), redone + len(kept & worked), now
            if not result.resumable:
                break
        unbroken = runs.follow(runs.start("counter", request))
        same = [
            np.array_equal(np.c_[a.x, a.y], np.c_[b.x, b.y], equal_nan=True)
            for a, b in zip(series.load(run), series.load(unbroken.run), strict=True)
        ]
        finished, wrong = finished + 1, wrong + (not all(same) or result.items != unbroken.items)
    print(f"{struck} kills in {finished} runs, whose attempts ended {dict(endings)}.")
    print(f"Finished steps lost: {lost}. Done again: {redone}. Runs that differ from an unbroken one: {wrong}.")


def stops() -> None:
    """Until the status says so and the worker is gone."""
    for label, more in (("working", {"steps": 1000}), ("hung", {"failing_step": 1, "fault": "hang"})):
        seconds = []
        for _ in range(5):
            run = runs.start("counter", {"settings": {"pause": 0.1, **more}})
            time.sleep(4)
            [worker] = [
                child for child in psutil.Process(supervisor_client.reach().pid).children() if _works_on(child, run)
            ]
            began = time.perf_counter()
            runs.stop(run)
            while worker.is_running() or runs.load_result(run).status != "stopped":
                time.sleep(0.01)
            seconds.append(time.perf_counter() - began)
        print(f"Stopping a {label} worker: {spread(seconds)}")


def _kill(run: str, victim: str) -> bool:
    supervisor, killed = psutil.Process(supervisor_client.reach().pid), False
    workers = [child for child in supervisor.children() if victim != "supervisor" and _works_on(child, run)]
    for process in workers + [supervisor] * (victim != "worker"):
        with suppress(psutil.NoSuchProcess):
            process.kill()
            killed = True
    return killed


def _works_on(process: psutil.Process, run: str) -> bool:
    with suppress(psutil.NoSuchProcess):
        return run in process.cmdline()
    return False


def main() -> None:
    os.environ["STEERBOARD_METHODS"] = str(Path(__file__).parents[1] / "tests" / "support" / "extra_methods")
    for name in sys.argv[1:] or ["stops", "kills", "pages"]:
        with scratch_home():
            {"pages": pages, "kills": kills, "stops": stops}[name]()


if __name__ == "__main__":
    main()
