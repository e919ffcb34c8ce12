"""Marking rows, keeping the marks, and handing them on."""

import csv
import shlex
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import oddrow
from tests.report.reading import FLAGGED, column, press

pytestmark = pytest.mark.filterwarnings("ignore::oddrow.OddrowNotice")


def marks(page):
    return page.locator(f"{FLAGGED} .verdict span").all_text_contents()


def downloaded(page, folder):
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def lines(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def focused(page):
    return page.evaluate("document.activeElement.id || document.activeElement.tagName")


def test_one_key_marks_a_row_and_moves_on_and_marks_survive_a_reload(opened, orders):
    page = opened(orders)
    press(page, "r", "f", "n", *"rfu", "Enter", "ArrowDown", "f")
    for _ in range(2):
        assert marks(page)[:5] == ["real", "fine", "", "fine", ""]
        assert page.locator(".note").all_text_contents()[:4] == ["", "", "rfu", ""]
        expect(page.locator("#progress")).to_have_text(f"3 of {len(marks(page))} marked: 1 real, 2 fine")
        page.reload()


def test_undo_takes_back_one_step_at_a_time(opened, orders):
    page = opened(orders)
    press(page, "r", "ArrowUp", "f", "n", *"why", "Escape", "u")
    assert (marks(page)[0], page.input_value("#note")) == ("fine", "")
    press(page, "Control+z")
    assert marks(page)[0] == "real"
    press(page, "x")
    page.reload()
    assert not any(marks(page))
    expect(page.locator("#download")).to_be_disabled()


def test_a_whole_group_takes_a_mark_and_a_note_but_exceptions_stay(opened, audited):
    page = opened(audited)
    group = page.locator("#groups .choice", has_text="too high")
    size = int(group.locator(".count").inner_text())
    group.click()
    press(page, "r", "Shift+F")
    page.fill("#bulk input", "agreed prices")
    assert marks(page) == ["real"] + ["fine"] * (size - 1)
    assert set(page.locator(".note").all_text_contents()) == {"agreed prices"}
    expect(group).to_contain_text("all marked")
    page.click("#undo")
    page.click("#undo")
    assert marks(page) == ["real"] + [""] * (size - 1)
    page.click("#clear")
    group.press("r")
    assert marks(page).count("real") == size


def test_only_the_unmarked_rows_can_be_listed(opened, orders):
    page = opened(orders)
    page.select_option("#state", "")
    before = column(page, "line")
    page.click("aside [data-verdict=fine]")
    press(page, "r")
    assert column(page, "line") == before[2:]
    press(page, "u")
    expect(page.locator("aside h3")).to_contain_text(f"Line {before[1]} ")


def test_equal_rows_share_their_mark_since_a_verdict_file_may_not_disagree(opened, audited):
    page = opened(audited)
    page.locator("#repeats .choice").first.click()
    press(page, "r", "f")
    assert page.locator(".verdict span").all_text_contents() == ["fine"] * 3


def test_marks_belong_to_one_table(opened, payments, tmp_path):
    def page_of(table, **options):
        table.write_csv(path := tmp_path / "ledger.csv")
        return opened(oddrow.scan(path, "holoentropy", **{"top": 20} | options))

    press(page_of(payments), "r", "n", *"mine")
    assert marks(page_of(payments, top=30)).count("real") == 1
    other = page_of(payments.with_columns(payments["amount"].clone().scatter(0, 55.55)))
    assert not any(marks(other))
    assert "mine" not in other.locator("#rows").text_content()


def test_a_browser_that_keeps_nothing_says_so_and_still_marks(opened, orders, tmp_path):
    page = opened(orders)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('full') } }")
    press(page, "r")
    expect(page.locator("#unsaved")).to_be_visible()
    assert [line["oddrow_verdict"] for line in lines(downloaded(page, tmp_path))] == ["real"]


def test_the_command_on_the_page_learns_from_the_download(opened, payments, tmp_path):
    def run(command):
        arguments = [sys.executable, "-m", *shlex.split(command)]
        return subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    payments.write_csv(tmp_path / "my ledger.csv")
    run("oddrow scan 'my ledger.csv' --method holoentropy --top 9 -o work.xlsx --report page.html")
    page = opened(None)
    real, fine = column(page, "line")[:2]
    press(page, "r", "f")
    first, command = downloaded(page, tmp_path), page.locator("#next code").inner_text()
    assert "work.xlsx" not in command
    assert "after verdicts on 2 rows (1 real, 1 fine)" in run(command)

    page.evaluate("localStorage.clear()")
    page.reload()
    assert fine not in column(page, "line")
    assert marks(page)[column(page, "line").index(real)] == "real"
    press(page, "j", "j", "f")
    second = downloaded(page, tmp_path)
    assert first != second
    assert {first.name, second.name} < set(page.locator("#next code").inner_text().split())


def test_awkward_cells_stay_text_in_the_download_and_still_match_their_rows(opened, tmp_path):
    rng, rows = np.random.default_rng(0), range(60)
    texts = [
        "=1+1",
        "@cmd",
        'a "b", c;d',
        "two\r\nlines",
        " padded ",
        "'quoted",
        "\u05d0\xa0x",
        "x" * 500,
        None,
    ]
    table = pl.DataFrame(
        {
            "=name": [texts[row % len(texts)] for row in rows],
            " spaced": [f"{degrees:.1f} kg" for degrees in rng.normal(0, 9, 60)],
            "float": rng.normal(size=60),
            "exact": [Decimal(row) / 8 for row in rows],
            "day": [date(2024, 1, 1 + row % 28) for row in rows],
            "zoned": pl.Series([datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=7 * row) for row in rows]),
            "took": [timedelta(seconds=1.5 * row) for row in rows],
            "paid": [row % 3 == 0 for row in rows],
            "tags": [["a", "b"][: row % 3] for row in rows],
        }
        | {f"x{place}": rng.integers(3, size=60) for place in range(40)}
    ).with_columns(pl.col("zoned").dt.convert_time_zone("Asia/Tokyo"))
    result = oddrow.scan(table, "rbm", top=60)
    page = opened(result)
    page.fill("#search", "kg")
    page.click("#bulk [data-verdict=fine]")
    page.fill("#bulk input", '=HYPERLINK("x"), <b>')
    written = lines(path := downloaded(page, tmp_path))
    assert {line["oddrow_note"] for line in written} == {'\'=HYPERLINK("x"), <b>'}
    assert {line["'=name"] for line in written} == {"'=1+1", "'@cmd", *texts[2:-1], ""}
    assert not any(line["oddrow_reason"].startswith("=") for line in written)
    assert not result.model.score(table, verdicts=path, top=60).rows["is_outlier"].any()


def test_the_list_is_one_stop_and_focus_returns_to_it(opened, audited):
    page = opened(audited)
    page.focus("#search")
    stops = []
    while not stops or stops[-1] != "note":
        press(page, "Tab")
        stops.append(focused(page))
    assert stops.count("TR") == 1
    assert len(stops) < 8
    press(page, "Escape", "End", "Enter")
    assert focused(page) == "ASIDE"
    press(page, "Escape")
    expect(page.locator("aside")).to_be_hidden()
    expect(page.locator("#rows tbody tr").last).to_be_focused()
    expect(page.locator("#rows tbody tr").last).to_be_in_viewport()


def test_choosing_a_row_leaves_the_table_in_place_and_starts_the_panel_at_its_top(opened, orders):
    page = opened(orders)
    page.set_viewport_size({"width": 1400, "height": 450})
    scrolled = "[document.querySelector('.grid').scrollLeft, document.querySelector('aside').scrollTop]"
    page.evaluate(
        "document.querySelector('.grid').scrollLeft = 500; document.querySelector('aside').scrollTop = 60"
    )
    assert page.evaluate(scrolled) == [500, 60]
    page.locator(FLAGGED).nth(3).dispatch_event("click")
    press(page, "ArrowDown")
    assert page.evaluate(scrolled) == [500, 0]


def test_print_has_every_listed_row_with_its_reason_mark_and_note(opened, audited):
    page = opened(audited)
    press(page, "n", *"ask", "Enter", "r")
    page.emulate_media(media="print")
    expect(page.locator(f"{FLAGGED}:visible")).to_have_count(120)
    assert page.locator(".grid").evaluate("grid => grid.scrollHeight <= grid.clientHeight")
    printed = page.locator(".grid").inner_text()
    assert all(reason in printed for reason in audited.findings.filter(column="amount")["reason"])
    assert page.locator("td.verdict").first.inner_text().split() == ["real", "ask"]
