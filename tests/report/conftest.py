import os
import shutil
import warnings

import numpy as np
import polars as pl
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
        if result is not None:  # Otherwise the test has written the page itself.
            result.report(path, **options)
        assert path.stat().st_size < 5_000_000
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on(
            "request",
            lambda request: request.url.startswith((path.as_uri(), "blob:")) or trouble.append(request),
        )
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert not trouble


@pytest.fixture(scope="session")
def orders(example_result):
    return example_result


@pytest.fixture(scope="session")
def payments():
    """A ledger with one vendor that overcharges, two sets of repeats, and a few wrong amounts."""
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "vendor": [f"v{number}" for number in rng.integers(1, 40, 1200)],
            "goods": rng.choice(["paper", "ink", "desks"], 1200),
            "day": [f"2024-03-{day:02}" for day in rng.integers(1, 29, 1200)],
            "amount": rng.lognormal(4, 0.3, 1200).round(2),
        }
    )
    factor = pl.when(pl.col("vendor") == "v7").then(3).when(pl.int_range(1200) % 100 == 5).then(100)
    table = table.with_columns((pl.col("amount") * factor.otherwise(1)).round(2))
    return pl.concat([table, table[[10, 10, 20]]])


@pytest.fixture(scope="session")
def audited(payments):
    with warnings.catch_warnings(action="ignore", category=oddrow.OddrowNotice):
        return oddrow.scan(payments, focus="amount", by="vendor", key=payments.columns, top=120)
