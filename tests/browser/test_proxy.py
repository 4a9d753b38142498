"""Behind a real nginx, under a sub-path, with the block that the docs give."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.test_methods import downloaded, fill, result, upload
from tests.methods.test_multiview import tables
from tests.support import servers
from tests.support.browser import button, finished_link, go_to
from tests.support.processes import ROOT

pytestmark = pytest.mark.slow
FETCHED = "performance.getEntriesByType('resource').map(each => each.toJSON())"


def test_an_upload_runs_and_its_link_opens_under_a_sub_path(site, visit, tmp_path):
    [block] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs" / "hosting.md").read_text("utf-8"), re.DOTALL)
    with servers.nginx(block.replace("http://127.0.0.1:8501", site), tmp_path) as proxy:
        page = visit(f"{proxy}/steerboard/multiview")
        page.get_by_role("radio", name="My files").click()
        upload(page, "views", {name: text.encode() for name, text in tables().items()})
        expect(page.get_by_text(" rows and ").first).to_be_visible()
        fill(page, "Epochs", "2")
        button(page, "Run").click()
        link = finished_link(page)
        assert link.startswith(f"{proxy}/steerboard/multiview?run=")

        page = visit(link)
        expect(result(page).get_by_test_id("stVegaLiteChart").first).to_be_visible()
        scripts = [each for each in page.evaluate(FETCHED) if each["name"].endswith(".js")]
        assert sum(each["encodedBodySize"] for each in scripts) < sum(each["decodedBodySize"] for each in scripts) / 2
        assert not [each for each in scripts if "SyntaxHighlighter" in each["name"]]
        page.context.grant_permissions(["clipboard-read"])
        button(page, "Copy link").click()
        expect(button(page, "Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()") == link
        assert (
            "predicted"
            in downloaded(page, page.locator(".st-key-downloads").get_by_role("button", name="Predictions")).read_text()
        )
        go_to(page, "Runs")
        expect(page).to_have_url(f"{proxy}/steerboard/runs")
        run = link.rpartition("=")[2]
        assert httpx.get(f"{proxy}/steerboard/api/runs/{run}", trust_env=False).json()["status"] == "finished"
        assert httpx.get(f"{proxy}/steerboard/v1/models", trust_env=False).json()["data"]
