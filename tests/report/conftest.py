import os
import shutil
import warnings
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import oddrow

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-gpu",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's report, and fails the test if the page raises, complains or asks for anything."""
    context, trouble = browser.new_context(offline=True), []

    def opened(result, width=1400, **options):
        path = tmp_path / "page.html"
        result.report(path, **options)
        assert path.stat().st_size < 5_000_000
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert not trouble


@pytest.fixture(scope="session")
def orders():
    with warnings.catch_warnings(action="ignore", category=oddrow.OddrowNotice):
        return oddrow.scan(Path(__file__).parents[2] / "examples" / "orders.csv")
