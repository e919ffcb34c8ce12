"""What holds whatever the table is like."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import oddrow

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")

MARKUP = [
    "</template></script><script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "<!-- {{ 7 * 7 }} &amp; <plaintext>",
]


def test_markup_in_cells_and_names_stays_text(opened, tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({name: rng.choice(MARKUP, 60) for name in MARKUP}).with_columns(
        x=pl.lit("a\u202eb\x1b")
    )
    table.write_parquet(path := tmp_path / "<img src=x>.parquet")
    page = opened(oddrow.scan(path, "rbm", top=60), id=MARKUP[0])
    assert page.locator("script").count() == 1
    assert page.locator("img, plaintext").count() == 0
    assert set(MARKUP) < set(page.locator("#rows th").all_text_contents())
    assert {*MARKUP, "a\\u202eb\\x1b"} < set(page.locator("#rows td").all_text_contents())
    expect(page.locator("body > header")).to_contain_text("<img src=x>.parquet")


def test_many_flagged_rows_are_cut_to_the_highest_and_an_example_of_each_group(opened, tmp_path):
    rng = np.random.default_rng(0)
    model = oddrow.fit(pl.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=300)}), "rbm")
    new = pl.DataFrame({"a": [*map(str, rng.normal(1e6, 1, 5000)), "0"], "b": ["0"] * 5000 + ["oops"]})
    (tmp_path / "new.csv").write_text("Readings\n\n" + new.write_csv())
    page = opened(model.score(tmp_path / "new.csv"))
    expect(page.locator("#left-out")).to_contain_text("Left out: 4,000 flagged rows")
    expect(page.locator("#status")).to_have_text("1,001 flagged rows; 4,000 more are not on this page")
    expect(page.locator(".notice:visible")).to_contain_text("line 3")
    expect(page.locator("#cells")).to_contain_text("5,000 flagged")
    page.locator("#groups .choice", has_text="cannot be read").click()
    expect(page.locator(".brief mark")).to_have_text("oops")


def test_wide_tables_of_long_cells_that_swell_when_escaped_stay_small(opened):
    rng = np.random.default_rng(0)
    levels = pl.Series([sign * 500 for sign in "&\"'\U0001f600"], dtype=pl.Categorical)
    table = pl.DataFrame({f"{n}{'&' * 500}": levels.gather(rng.integers(4, size=250)) for n in range(700)})
    page = opened(oddrow.fit(table.head(30), "holoentropy").score(table, top=250))
    expect(page.locator("aside")).to_contain_text("too long to mark here")
    left_out = page.locator("#left-out")
    for part in ("flagged rows", "cells in 660 columns", "the reading of the last"):
        expect(left_out).to_contain_text(part)


def test_many_groups_are_folded_and_the_rarest_left_out(opened):
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(64, 64)))
    broken = table.select(
        pl.when(pl.int_range(64) == row).then(pl.lit("oops")).otherwise(pl.col(name).cast(str)).alias(name)
        for row, name in enumerate(table.columns)
    )
    page = opened(oddrow.fit(table, "holoentropy").score(broken))
    expect(page.locator("#groups .choice:visible")).to_have_count(6)
    page.get_by_text("54 more groups, 54 rows").click()
    expect(page.locator("#groups .choice:visible")).to_have_count(60)
    expect(page.locator("#left-out")).to_contain_text("4 smaller groups, with 4 rows")


def test_counts_that_do_not_cover_every_flagged_row_say_so(opened, payments, monkeypatch):
    monkeypatch.setattr("oddrow.engine.summary._BYTES_OF_FLAGGED", 5000)
    page = opened(oddrow.scan(payments, "holoentropy", top=200, focus="amount"))
    expect(page.locator("#left-out")).to_contain_text("sums at stake cover only the first")
    expect(page.locator("#cells button").first).to_contain_text("at least")


def test_a_result_whose_file_is_gone_still_gives_a_page(opened, payments, tmp_path):
    payments.write_csv(path := tmp_path / "gone.csv")
    result = oddrow.scan(path, "holoentropy", key=payments.columns, top=3)
    path.unlink()
    expect(opened(result).locator("#repeats .choice")).to_have_count(2)


def test_without_scripts_the_rows_and_reasons_can_be_read(browser, orders, tmp_path):
    orders.report(path := tmp_path / "page.html")
    page = browser.new_page(java_script_enabled=False)
    page.goto(path.as_uri())
    assert 'may be a typo for "books"' in page.locator("#rows").inner_text()
    page.close()


def test_the_input_is_never_replaced(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(text := "n\n" + "1.5\n2.5\n4\n" * 10)
    (tmp_path / "link.html").symlink_to(path)
    result = oddrow.scan(path, "holoentropy")
    for target in (path, tmp_path / "link.html"):
        with pytest.raises(oddrow.OddrowError, match="is the input itself"):
            result.report(target)
    assert path.read_text() == text


def test_a_refusal_leaves_an_earlier_page_and_nothing_else(orders, tmp_path):
    (path := tmp_path / "page.html").write_text("earlier")
    with pytest.raises(oddrow.OddrowError, match="Did you mean 'order_id'"):
        orders.report(path, id="orderid")
    with pytest.raises(oddrow.OddrowError, match="Cannot write"):
        orders.report(tmp_path / "nowhere" / "page.html")
    with pytest.raises(oddrow.OddrowError, match="Name a file for a model or a report"):
        orders.report("-")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_the_command_line_writes_a_page_without_the_databases_password(postgres, tmp_path):
    query = "select n % 7 as a, n % 3 as b from generate_series(1, 50) n"
    options = ["--query", query, "--method", "holoentropy", "--report", tmp_path / "page.html"]
    subprocess.run([sys.executable, "-m", "oddrow", "scan", postgres, *options], check=True)
    page = (tmp_path / "page.html").read_text()
    assert "of 50 rows flagged" in page
    assert "s3cr" not in page
