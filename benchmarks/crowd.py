"""25 visitors use a demo for ten minutes, each in a browser of their own: `python -m benchmarks.crowd [MINUTES]`."""

import asyncio
import re
import shutil
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

import httpx
import numpy as np
import psutil
from playwright.async_api import Browser, BrowserContext, Error, Page, async_playwright

from benchmarks.machine import dashboard, scratch_home
from steerboard import runs
from steerboard.kinds.detect.example import ESSAY
from steerboard.kinds.registry import example_of

VISITORS, PAUSE_SECONDS, PATIENCE_SECONDS = 25, 30, 180
# Each job's page, field, button and text.
JOBS = {
    "compare": ("Compare", "Prompt", "Compare", "Why do banks pay interest? Answer in two sentences."),
    "steer": ("Safety dial", "Prompt", "Steer", example_of("steer")["prompts"][0]),
    "detect": ("Detect", "Text", "Detect", ESSAY),
}


@dataclass
class Visit:
    number: int
    context: BrowserContext
    outcomes: list[tuple[str, str, float]] = field(default_factory=list)  # The job, its end, and the seconds.
    runs: dict[str, str] = field(default_factory=dict)  # The mark in each one's text.
    foreign_marks: int = 0


async def do(page: Page, visit: Visit, job: str, mark: str) -> str:
    title, label, button, text = JOBS[job]
    main = page.get_by_test_id("stMain")
    await page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
    await (start := main.get_by_role("button", name=re.compile(rf"{button}$"))).wait_for()
    await main.locator(".st-key-sharing").first.wait_for()
    await main.get_by_label(label, exact=True).fill(f"{text} ({mark})")
    await start.click()
    while not await (refusal := main.get_by_test_id("stAlertContentError")).count():
        if (linked := page.url.partition("?run=")[2]) and linked not in visit.runs:
            visit.runs[linked] = mark
            await main.get_by_role("button", name="Stop").wait_for(state="detached")
            while runs.summary(linked).status in runs.LIVE:
                await asyncio.sleep(0.5)
            await main.get_by_text("Only this browser can open it").wait_for()
            if not await refusal.count():
                return "finished"
        await asyncio.sleep(0.5)
    return "busy" if "busy" in (said := await refusal.first.inner_text()) else said


async def visit_for(browser: Browser, url: str, number: int, until: float) -> Visit:
    """All come from one address, as a class does."""
    await asyncio.sleep(number * PAUSE_SECONDS / VISITORS)
    visit = Visit(number, await browser.new_context(reduced_motion="reduce"))
    visit.context.set_default_timeout(1_000 * PATIENCE_SECONDS)
    await (page := await visit.context.new_page()).goto(url)
    for turn in count():
        if (began := time.monotonic()) > until:
            break
        job = list(JOBS)[(number + turn) % len(JOBS)]
        try:
            outcome = await asyncio.wait_for(do(page, visit, job, f"visitor-{number}-{turn}."), PATIENCE_SECONDS)
        except (Error, TimeoutError) as error:
            outcome = f"no answer: {str(error)[:120]}"
        visit.outcomes.append((job, outcome, time.monotonic() - began))
        visit.foreign_marks += len(set(re.findall(r"visitor-(\d+)-", await page.content())) - {str(number)})
        await asyncio.sleep(min(PAUSE_SECONDS, until - time.monotonic() + 0.1))
    return visit


async def audit(url: str, visit: Visit, neighbour: Visit) -> tuple[int, int]:
    """How many of their runs are lost, and how much they can see of others'."""
    ask = visit.context.request
    lost = 0
    for run_id, mark in visit.runs.items():
        whole = await (await ask.get(f"{url}/api/export?run={run_id}")).text()
        lost += mark not in whole or runs.summary(run_id).status != "finished"
    listed = (await (await ask.get(f"{url}/api/runs")).json())["runs"]
    strange = {run["run"] for run in listed if run["visibility"] != "recorded"} - visit.runs.keys()
    opened = [(await ask.get(f"{url}/api/runs/{run_id}")).ok for run_id in neighbour.runs]
    return lost, visit.foreign_marks + len(strange) + sum(opened)


def usage() -> str:
    """The memory of the server's processes and of the browsers, and their processor time so far."""
    held, spent = Counter[str](), Counter[str]()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            for name in ("streamlit", "supervisor", "embedded", "chromium"):
                if name in " ".join(process.cmdline()[:5]):
                    held[name] += process.memory_info().rss
                    spent[name] += round(sum(process.cpu_times()[:2]))
    return ", ".join(f"{name} {size / 1e6:,.0f} MB {spent[name]} s" for name, size in held.items())


async def crowd(url: str, minutes: int) -> None:
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        until = time.monotonic() + 60 * minutes
        visiting = asyncio.gather(*(visit_for(browser, url, number, until) for number in range(VISITORS)))
        for minute in range(1, minutes + 1):
            await asyncio.sleep(60)
            print(f"Minute {minute}: {usage()}", flush=True)
        visits = await visiting
        lost, seen = np.sum([await audit(url, each, visits[each.number - 1]) for each in visits], axis=0)
    outcomes = [outcome for visit in visits for outcome in visit.outcomes]
    print(f"{len(outcomes)} requests: {dict(Counter(end for _, end, _ in outcomes))}")
    whole = sum({job for job, end, _ in visit.outcomes if end == "finished"} == JOBS.keys() for visit in visits)
    print(f"{whole} of {VISITORS} completed every job. Runs lost: {lost}. Seen by another visitor: {seen}.")
    for job in JOBS:
        median, slow = np.percentile([took for own, _, took in outcomes if own == job], [50, 95])
        served = np.median([run.updated - run.created for run in runs.find(kinds=[job], limit=1_000)[0] if run.expires])
        print(f"{job}: median {median:.0f} s, 95th percentile {slow:.0f} s. The run itself: median {served:.0f} s")


def main() -> None:
    with scratch_home(), dashboard("--demo") as url:
        for job in JOBS:  # The demo loads its models.
            started = httpx.post(f"{url}/api/runs", json={"kind": job, "request": example_of(job)}, timeout=60)
            runs.follow(started.json()["run"])
        asyncio.run(crowd(url, int(sys.argv[1]) if sys.argv[1:] else 10))


if __name__ == "__main__":
    main()
