"""A real Chromium, and a dashboard for it to visit."""

import shutil
from contextlib import contextmanager, suppress

from tests.support.processes import BIN, free_port, server

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]  # Emulating a GPU costs more than drawing without one.
# The headless shell is Chromium without its toolbars, which take a second to draw for every new visitor.
PROGRAMS = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]


def launch(playwright):
    installed = next(filter(None, map(shutil.which, PROGRAMS)), None)
    return playwright.chromium.launch(executable_path=installed, args=QUIET + NO_GPU)


@contextmanager
def dashboard(log, command=(BIN / "steerboard", "serve", "--port"), **options):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with server([*command, str(port)], f"{url}/api/health", log, **options):
        yield url


def refresh_slowly(page):
    """Make a live run's page refresh at most once a second, for a test that only waits for the run to end.

    At its usual pace, the browser and the dashboard take half a core from the run.
    """
    page.evaluate("{ const own = setInterval; setInterval = (work, ms) => own(work, Math.max(ms, 1000)); null }")
    return page


def button(page, name):
    return page.get_by_test_id("stMain").get_by_role("button", name=name).first


def unfolded(control):
    """Open the panels that hide the control. It tries again, since a click on a moving panel can miss."""
    from playwright.sync_api import TimeoutError

    control.wait_for(state="attached")
    for _ in range(10):
        if (closed := control.locator("xpath=ancestor::details[not(@open)]/summary")).count():
            closed.first.click()
        with suppress(TimeoutError):
            control.wait_for(timeout=1_500)
            if not closed.count():
                return control
    raise AssertionError(f"{control} stays folded away")


def choose(page, label, option, within=None):
    from playwright.sync_api import TimeoutError

    for patience in (5_000, 30_000):  # A list closes again if the page moves under it.
        unfolded((within or page).get_by_role("combobox", name=label, include_hidden=True)).click()
        with suppress(TimeoutError):
            return page.get_by_role("option", name=option, exact=True).click(timeout=patience)
    raise AssertionError(f"{label} does not offer {option}")


def go_to(page, title):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()


def finished_link(page, previous=None):
    """Wait for the page's run to end, and return its link."""
    from playwright.sync_api import expect

    link = page.locator(".st-key-sharing code")
    expect(link).to_be_visible()
    if previous:
        expect(link).not_to_have_text(previous)
    return link.inner_text()
