import os

import pytest
from playwright.sync_api import Error, expect, sync_playwright

import steerboard
from tests.support.browser import dashboard, launch
from tests.support.downloads import download_models

PATIENCE = 120_000  # Milliseconds. A step may have to load a model while another test has one of two cores.
# Lets a test cut the page's connection.
KEEP_SOCKET = "WebSocket = class extends WebSocket { constructor(...a) { super(...a); window.lastSocket = this } }"


@pytest.fixture(scope="package", autouse=True)
def browser_home(shared_home, tmp_path_factory):
    """A home for the browser tests alone, so that what the pages list does not depend on which other tests ran."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEERBOARD_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield
        steerboard.shutdown()


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        try:
            chromium = launch(playwright)
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("there is no Chromium here")
        download_models()
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens a URL as a new visitor would: in a browser that has seen nothing."""
    contexts = []

    def open_page(url):
        contexts.append(browser.new_context(viewport={"width": 1400, "height": 1100}, reduced_motion="reduce"))
        contexts[-1].set_default_timeout(PATIENCE)
        page = contexts[-1].new_page()
        page.add_init_script(KEEP_SOCKET)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with dashboard(folder / "log", cwd=folder) as url:
        yield url
    assert "Traceback" not in (folder / "log").read_text()
